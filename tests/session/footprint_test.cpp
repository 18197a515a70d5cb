// Tests a session's overhead: its memory does not grow, and it leaves nothing enabled after it
// stops.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "session/kernel.hpp"
#include "support/heap.hpp"

#include <doctest/doctest.h>

#include <string>

using namespace fake;

TEST_CASE("memory does not grow over 1,000 sessions") {
  // Reading the counters is slow without optimisation, so only some sessions count.
  const Options times_only = with(&Options::masks, false, with(&Options::loops, false));
  const auto cycle = [&](int sessions) {
    for (int i = 0; i < sessions; ++i) {
      const Profile profile =
          profile_of([&] { in_op(std::to_string(i), [] { run_annotated("k", 1); }); },
                     i % 20 == 0 ? Options{} : times_only);
      REQUIRE(ledger_in(profile) == "1 launched, 1 timed");
    }
  };
  cycle(40);
  const std::size_t gpu_bytes = allocated_bytes();
  CHECK(heap_growth([&] { cycle(1000); }) < 16'000);  // the smallest allocation is 32 bytes
  CHECK(allocated_bytes() == gpu_bytes);
}

TEST_CASE("replaying a graph built before the session uses constant memory") {
  const Graph executable = instantiate(capture([] { run("k"); }));
  Session session(with(&Options::masks, false, with(&Options::loops, false)));
  const auto replay_many = [&](int times) {
    replay(executable, times);
    session.snapshot();
  };
  replay_many(70'000);  // more than the tracer keeps
  CHECK(heap_growth([&] { replay_many(30'000); }) < 30'000 * 8);
  CHECK(ledger_in(session.stop()) == "100000 launched, 100000 timed, 100000 unverified");
}

TEST_CASE("launches under an unbounded number of ops use constant memory") {
  use_device();
  Session session(with(&Options::max_rows, 100));
  int ops = 0;
  const auto launch_many = [&](int times) {
    for (int i = 0; i < times; ++i) in_op(std::to_string(ops++), [] { run("k"); });
    session.snapshot();
  };
  launch_many(40'000);
  CHECK(heap_growth([&] { launch_many(20'000); }) < 20'000 * 8);
  const Profile profile = session.stop();
  CHECK(ledger_in(profile) == "60000 launched, 60000 timed");
  CHECK(profile.ops.size() <= 100 + 1);
}

TEST_CASE("only record kinds that need no privileges and let kernels overlap are enabled") {
  const Session session;
  CHECK(enabled_kinds() == "1 2 9 10 22");  // copies, memsets, concurrent kernels, peer copies
}

TEST_CASE("no launch waits for the one before") {
  use_device();
  Session session;
  bool has_run = false;
  Launch first{"first", {}, {}, [&] { has_run = true; }};
  first.is_queued = true;
  launch(first);
  in_op("op", [] { run_annotated("second", 1); });
  CHECK_FALSE(has_run);
  CHECK(calls_in(session.stop()) == "first 1; op[]/second 1");
}

TEST_CASE("after stop(), CUPTI is free and kernels count nothing") {
  profile_of([] { run_annotated("k", 1); });
  CHECK_FALSE(has_subscriber());
  CHECK(enabled_kinds() == "");
  Count mode = 1;
  launch({"after", {}, {}, [&] { mode = autokernel::detail::binding().mode; }});
  CHECK(mode == 0);
}
