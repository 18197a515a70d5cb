// Tests of the wall time of a recording and of its steps.
#include <autokernel/detail/aggregate/wall_time.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <utility>
#include <vector>

using autokernel::Run;
using autokernel::Steps;
using autokernel::detail::WallTime;

namespace {

Run run_of(WallTime& time) {
  Run run;
  time.fill(run);
  return run;
}

}  // namespace

TEST_CASE("the wall time runs from the first launch call, and idle time is a mean over GPUs") {
  WallTime time;
  CHECK(!run_of(time).wall_ns);
  time.add({100, 100, 150, 350, 0, true});
  time.add({110, 110, 300, 450, 0, false});  // with the kernel, 300 on device 0
  time.add({120, 120, 1000, 1100, 1, true});
  const Run run = run_of(time);
  CHECK(run.wall_ns == 1000);
  CHECK(run.gpu_idle_ns == 1000 - ((300 + 100) / 2));
  CHECK(!run.steps);
}

TEST_CASE("a step ends when the later of the host and the GPU is done") {
  WallTime time;
  for (const std::uint64_t at : {1000U, 1100U, 5000U}) time.add_boundary(at);
  time.add({10, 10, 20, 1200, 0, true});  // start-up, which lasts into the first step
  time.add({1050, 1050, 1200, 2000, 0, true});
  time.add({1150, 1150, 2000, 2500, 0, false});
  time.add({6000, 6000, 6000, 9000, 0, true});  // after the last step
  const Steps steps = run_of(time).steps.value_or(Steps{});
  CHECK(steps.wall.calls == 2);
  CHECK(steps.wall.min_ns == 2000 - 1200);
  CHECK(steps.wall.max_ns == 5000 - 2000);
  CHECK(steps.kernels.total_ns == 800);
  CHECK(steps.transfers.total_ns == 500);
}

TEST_CASE("steps add up whatever the order of the records, and however few are kept open") {
  sample::Seeded random(7);
  for (int round = 0; round < 50; ++round) {
    WallTime time(8);
    std::vector<WallTime::Activity> pending;
    std::uint64_t now = 1000;
    std::uint64_t kernels_ns = 0;
    time.add_boundary(now);
    for (int step = 1; step <= 40; ++step) {
      for (auto launches = 1 + random.below(4); launches != 0; --launches) {
        const std::uint64_t duration = 1 + random.below(500);
        pending.push_back({now, now, now + 5, now + 5 + duration, 0, true});
        now += 10 + duration;
        kernels_ns += duration;
      }
      time.add_boundary(now);
      if (step % 5 != 0) continue;
      for (; !pending.empty(); pending.pop_back()) {
        std::swap(pending[random.below(pending.size())], pending.back());
        time.add(pending.back());
      }
    }
    const Run run = run_of(time);
    const Steps steps = run.steps.value_or(Steps{});
    CHECK(steps.wall.calls == 40);
    CHECK(steps.wall.total_ns == now - 1000);
    CHECK(steps.kernels.total_ns == kernels_ns);
    CHECK(run.gpu_idle_ns == now - 5 - 1000 - kernels_ns);
  }
}
