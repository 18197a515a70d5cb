// Runs findings about the program and about ops through joining, ranking and the text report.
#include <autokernel/detail/report/plan_section.hpp>

#include "sample_rules.hpp"

#include <doctest/doctest.h>

#include <string>

namespace {

using namespace scene;

std::string plan_text(const Profile& profile, const Findings& findings) {
  const KernelNameShortener shortener;
  KernelLabels labels(shortener);
  Page page;
  print_findings(page, findings, labels, ShortPlaces(profile));
  return page.text();
}

TEST_CASE("findings about the program, ops and kernels are ranked together by their savings") {
  const Scene scene = four_ops();
  const Findings all =
      apply_rules(scene.profile, {find_idle_sms, find_unbatched_op, find_idle_program});
  CHECK(all.total_ns == 20'000'000);
  REQUIRE(all.ranked.size() == 3);

  CHECK(all.ranked[0].subject.kind == Subject::Kind::program);
  CHECK(all.ranked[0].saving.value_or(Saving{}).high_ns == 5'000'000);
  CHECK(all.ranked[0].priority == Priority::high);  // 3.75 ms of 20

  CHECK(all.ranked[1].subject.kind == Subject::Kind::op);
  CHECK(all.ranked[1].subject.op == "batch[2]");
  CHECK(all.ranked[1].others == 1);
  CHECK(all.ranked[1].saving.value_or(Saving{}).high_ns == (2'000'000 + 6'898'500) / 5);
  CHECK(all.ranked[1].priority == Priority::medium);  // 1.33 ms of 20

  CHECK(all.ranked[2].subject.kernel == scene.profile.kernels.data());
  CHECK(all.ranked[2].subject.op == "op");
}

TEST_CASE("the plan names no kernel for the program, and only the op for an op") {
  const Scene scene = four_ops();
  const Findings all = apply_rules(scene.profile, {find_unbatched_op, find_idle_program});
  CHECK(plan_text(scene.profile, all) == R"(HIGH    The GPU waits for the host
        Could save: 2.50 ms to 5.00 ms (13% to 25% of 20.0 ms in and outside kernels)
        Evidence:   The GPU was idle for 10.0 ms, waiting for the CPU to make 30 of 40 launches.
        Change:     Capture these launches in a CUDA graph, with no synchronization between them.

MEDIUM  Many tiny launches
        Could save: 890 us to 1.78 ms (4.4% to 8.9% of GPU time)
        Op:         batch[2]
                    and 1 other op or shape
        Evidence:   100 launches of 69.0 us each have 8 blocks, where the GPU holds 800. Other ops
                    or shapes make 1 more.
        Change:     Do their work in one launch: batch them if they are independent, else fuse them.

)");
  CHECK(all.unexplained.size() == 1);  // neither finding explains the kernel
}

TEST_CASE(
    "without an estimate, larger subjects come first, and only a kernel gets an ncu command") {
  const Scene scene = four_ops();
  Findings all = apply_rules(scene.profile, {find_spills<OpContext>, find_spills<ProgramContext>});
  REQUIRE(all.ranked.size() == 2);
  CHECK(all.ranked[0].subject.kind == Subject::Kind::program);
  CHECK(all.ranked[1].subject.op == "batch[2]");
  CHECK(plan_text(scene.profile, all).find("ncu ") == std::string::npos);

  all = apply_rules(scene.profile, {find_spills<KernelContext>});
  CHECK(plan_text(scene.profile, all).find("ncu --set") != std::string::npos);
}

TEST_CASE("an op with under 3% of the time needs an estimate to be reported") {
  Scene scene = four_ops();
  scene.profile.ops = {scene.profile.ops.back()};
  CHECK(apply_rules(scene.profile, {find_spills<OpContext>}).ranked.empty());
  scene.profile.ops[0].name = "batch[3]";
  CHECK(apply_rules(scene.profile, {find_unbatched_op}).ranked.size() == 1);
}

}  // namespace
