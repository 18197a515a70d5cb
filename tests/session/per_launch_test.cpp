// Each launch's own time and counts.
// lint flags: -Itests/fake/cpu
#include "fake/session.hpp"
#include "fake/views.hpp"
#include "session/kernel.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

using namespace fake;

namespace {

using Rows = std::vector<std::string>;

/// Such as "op[]/k 1000 ns 5/32 64 trips"; "?" for counts that are not known.
Rows launches_in(const Profile& profile) {
  Rows rows;
  for (const auto& launch : profile.launches) {
    std::string row = (launch.op.empty() ? "" : launch.op + '/') + launch.kernel + ' ' +
                      std::to_string(launch.duration_ns.value_or(0)) + " ns";
    for (const auto& site : launch.sites) row += ' ' + share_of(site);
    for (const auto& loop : launch.loops) row += ' ' + std::to_string(loop.trips) + " trips";
    rows.push_back(launch.counted ? row : row + " ?");
  }
  return rows;
}

Options per_launch(std::size_t launches) { return with(&Options::per_launch_limit, launches); }

}  // namespace

TEST_CASE("launches of one key keep their own times and counts") {
  const auto work = [] {
    in_op("op", [] { queue_annotated("k", 5, 2); });
    run("plain", 700);
    queue_annotated("k", 9, 3);
  };
  const Profile profile = profile_of(work, per_launch(10));
  CHECK(launches_in(profile) ==
        Rows{"op[]/k 1000 ns 5/32 64 trips", "plain 700 ns", "k 1000 ns 9/32 96 trips"});
  CHECK(profile.launches[0].start_ns == 0);
  CHECK(profile.launches[1].start_ns >= 1000);
  CHECK(profile.launches[0].block[0] == 32);
  CHECK(share_of(the_only(profile.sites)) == "14/64");
  CHECK(warnings_in(profile) == "");
  CHECK(profile_of(work).launches.empty());
}

TEST_CASE("past max_launches nothing waits, the totals go on, and a warning says so") {
  use_device();
  Session session(per_launch(2));
  for (const unsigned idle : {1U, 2U}) run_annotated("k", idle);
  const Count readings = calls_of("cuMemcpyDtoHAsync_v2");
  for (const unsigned idle : {4U, 8U, 16U}) run_annotated("k", idle);
  CHECK(calls_of("cuMemcpyDtoHAsync_v2") == readings);
  const Profile profile = session.stop();
  CHECK(launches_in(profile) == Rows{"k 1000 ns 1/32 32 trips", "k 1000 ns 2/32 32 trips"});
  CHECK(share_of(the_only(profile.sites)) == "31/160");
  CHECK_CONTAINS(warnings_in(profile),
                 "first 2 launches are listed; the totals also include the other 3");
}

TEST_CASE("a graph's kernels have separate counts at each replay, unless they share a key") {
  const auto work = [] {
    const Graph graph = instantiate(capture([] {
      Launch wide = annotated("wide", 3);
      wide.grid = {2};
      launch(wide);
      run_annotated("twin", 1);
      run_annotated("twin", 2);
    }));
    replay(graph, 2);
  };
  const std::string wide = "wide 1000 ns 6/64 64 trips";
  const std::string twin = "twin 1000 ns ?";
  CHECK(launches_in(profile_of(work, per_launch(10))) == Rows{wide, twin, twin, wide, twin, twin});
  // The limit is reached inside a replay, whose kernels are read together.
  CHECK(launches_in(profile_of(work, per_launch(4))) == Rows{wide, twin, twin, "wide 1000 ns ?"});
}

TEST_CASE("launches of the warm-up do not count against max_launches") {
  use_device();
  Session session(with(&Options::warmup_steps, 1, per_launch(1)));
  run_annotated("k", 1);
  session.step();
  run_annotated("k", 2);
  run_annotated("k", 4);
  CHECK(launches_in(session.stop()) == Rows{"k 1000 ns 2/32 32 trips"});
}

TEST_CASE("without CUPTI, a warning explains why per_launch has no launches") {
  const Profile profile =
      profile_of([] { run_annotated("k", 1); }, with(&Options::cupti, false, per_launch(5)));
  CHECK(profile.launches.empty());
  CHECK_CONTAINS(warnings_in(profile), "per_launch lists no launches");
}

TEST_CASE("a kernel's resources include its registers and the limits of an SM") {
  Launch kernel{"k", {}, {16, 8}};
  kernel.registers = 72;
  const auto resources = the_only(profile_of([&] { launch(kernel); }).kernels)
                             .resources.value_or(autokernel::Resources{});
  CHECK(resources.registers == 72);
  CHECK(resources.block_threads == 128);
  CHECK(resources.sm_threads == 2048);
}
