// Tests what a session records about launches: setups, waits, failures and declared work.
// lint flags: -Itests/fake/cpu
#include <autokernel/detail/process/units.hpp>
#include <autokernel/ops/work.hpp>

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"
#include "support/stderr.hpp"

#include <autokernel/detail/analysis/wall_split.hpp>
#include <autokernel/detail/base/clock.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <string>

using namespace fake;
using autokernel::declare_work;
using autokernel::DType;

namespace {

autokernel::Work work_of(const Profile& profile, const std::string& op) {
  for (const autokernel::Op& each : profile.ops) {
    if (each.name == op + "[]") return each.work.value_or(autokernel::Work{});
  }
  return {-1, -1, ""};
}

}  // namespace

TEST_CASE("a kernel's launches are kept by setup, up to a bound") {
  const Profile profile = profile_of([] {
    for (unsigned i = 0; i < 40; ++i) {
      Launch kernel{"k", {1 + (i % 20), 23}, {16, 8}};
      kernel.local_bytes = 400;
      launch(kernel);
    }
  });
  const auto& setups = the_only(the_only(profile.kernels).splits).setups;
  REQUIRE(setups.size() == 8);
  CHECK(setups[1].blocks % 23 == 0);
  CHECK(setups[1].block_threads == 128);
  CHECK(setups[1].calls == 2);
  CHECK(setups[1].total_ns == 2000);
  CHECK(setups[1].local_bytes == 400U);
  CHECK(the_only(profile.gpus).sms == 132);
  CHECK(the_only(profile.gpus).memory_bus_bits == 6016);
}

TEST_CASE("the gap before a late launch is attributed to its kernel, except under per_launch") {
  const auto work = [] {
    // On a clock behind the host's, so that each launch is late.
    launch({"first", {}, {}, {}, 2000, 100'000});
    launch({"second", {}, {}, {}, 1000, 107'000});
  };
  const auto waits_of_second = [](const Profile& profile) {
    return the_only(profile.kernels.at(1).splits).waits;
  };
  CHECK(waits_of_second(profile_of(work)).value_or(autokernel::Waits{}).launch_gap_ns == 5000);
  CHECK(!waits_of_second(profile_of(work, with(&Options::per_launch_limit, 5))));
}

TEST_CASE("a synchronization is charged its gap, though its call arrives before any record") {
  const Profile profile = profile_of([] {
    launch({"first", {}, {}, {}, 1000, autokernel::detail::steady_ns()});
    synchronize_stream(3000);
    launch({"second", {}, {}, {}, 1000, autokernel::detail::steady_ns() + 1'000'000});
  });
  const auto& gap = autokernel::detail::gaps_of(profile, autokernel::detail::GapKind::sync);
  CHECK(gap.total_ns >= 2'990'000);
}

TEST_CASE("if CUPTI rejects our clock, kernels are timed but not compared with host times") {
  const auto work = [] { run("k", 700); };
  {
    const Failing clock("cuptiActivityRegisterTimestampCallback", 15);
    const Profile profile = profile_of(work, with(&Options::timeline, 10));
    CHECK(the_only(profile.kernels).total_ns == 700);
    CHECK(!the_only(the_only(profile.kernels).splits).waits);
    CHECK(!the_only(profile.timeline.value_or(autokernel::Timeline{}).gpu).called_ns);
    CHECK_CONTAINS(warnings_in(profile), "TimestampCallback failed with CUPTI_ERROR_NOT_INIT");
  }
  CHECK(warnings_in(profile_of(work)) == "");
}

TEST_CASE("a launch that the macros may have broken names its own cause, and prints it once") {
  constexpr int no_kernels_in_unit = 13;  // cudaErrorInvalidSymbol
  const autokernel::detail::UnitRegistration unit([](void**) { return no_kernels_in_unit; });
  const auto warning_for = [](int status) {
    Launch kernel{"too_large"};
    kernel.status = status;
    std::string warning;
    const std::string printed = sample::stderr_of([&] {
      warning = warnings_in(profile_of([&] {
        launch(kernel);
        launch(kernel);
      }));
    });
    CHECK(printed == "autokernel: " + warning + '\n');
    return warning;
  };
  CHECK_CONTAINS(warning_for(701), "error 701: it needs more registers");

  const std::string cooperative = warning_for(720);
  CHECK_CONTAINS(cooperative,
                 "error 720: its cooperative grid has more blocks than can be resident");
  CHECK_CONTAINS(cooperative, "their registers can lower that limit");
  CHECK_FALSE(contains(cooperative, "needs more registers"));
}

TEST_CASE("declared work goes to the innermost range, and leaves out the warm-up") {
  declare_work(1, 1, DType::fp32);
  Session session(with(&Options::warmup_steps, 1));
  for (int step = 1; step <= 3; ++step) {
    declare_work(1, 1, DType::fp32);
    in_op("outer", [&] {
      in_op("inner", [&] { declare_work(100 * step, 10, DType::bf16); });
      in_op("mixed", [&] { declare_work(5, 0, step == 2 ? DType::fp16 : DType::fp32); });
      declare_work(NAN, -1, DType::fp32);
    });
    session.step();
  }
  const Profile profile = session.stop();
  CHECK(work_of(profile, "inner").flops == 500);
  CHECK(work_of(profile, "inner").bytes == 20);
  CHECK(work_of(profile, "inner").dtype == "bf16");
  CHECK(work_of(profile, "mixed").dtype == "");
  CHECK(work_of(profile, "outer").flops == 0);
}

TEST_CASE("a graph's declared work counts at each replay, and not at capture") {
  const Profile profile = profile_of([] {
    const Graph graph = instantiate(capture([] {
      in_op("op", [] {
        declare_work(100, 0, DType::fp32);
        run("a");
        run("b");
      });
    }));
    in_op("elsewhere", [&] { replay(graph, 3); });
  });
  CHECK(work_of(profile, "op").flops == 300);
}
