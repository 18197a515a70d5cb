// Tests that every launch is either timed or accounted for in the ledger.
#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <thread>
#include <vector>

using namespace fake;

namespace {

void run_at(std::uint64_t start_ns, std::uint64_t duration_ns) {
  launch({"k", {}, {}, {}, duration_ns, start_ns});
}

}  // namespace

TEST_CASE("a kernel's calls and times add up, from the session's very first launch") {
  const Profile profile = profile_of([] {
    for (const Count duration_ns : {300U, 100U, 200U}) run("_Z4gemmPf", duration_ns);
  });
  const auto kernel = named(profile.kernels, "gemm(float*)");
  CHECK(kernel.calls == 3);
  CHECK(kernel.total_ns == 600);
  CHECK(kernel.min_ns == 100);
  CHECK(kernel.max_ns == 300);
  CHECK(kernel.op_type == autokernel::OpType::matmul);
  CHECK(profile.source == "cupti");
  CHECK(profile.run.gpu == "Fake GPU 0");
  CHECK(ledger_in(profile) == "3 launched, 3 timed");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a record that needs a forced flush is fetched") {
  const Profile profile = profile_of([] { run("k", 700, Fate::withheld); });
  CHECK(ledger_in(profile) == "1 launched, 1 timed");
  CHECK(the_only(profile.kernels).total_ns == 700);
}

TEST_CASE("an untimed record is a call without a time") {
  const Profile profile = profile_of([] {
    run("half", 500);
    run("half", 500, Fate::untimed);
    run("never", 500, Fate::untimed);
  });
  CHECK(ledger_in(profile) == "3 launched, 1 timed, 2 untimed");
  CHECK(calls_in(profile) == "half 2; never 1");
  CHECK(named(profile.kernels, "half").min_ns == 500);
  CHECK_FALSE(named(profile.kernels, "never").total_ns.has_value());
}

TEST_CASE("records that CUPTI reports as dropped are counted apart from those that go missing") {
  const Profile profile = profile_of([] {
    run("k");
    for (int i = 0; i < 2; ++i) run("k", 1, Fate::dropped);
    for (int i = 0; i < 4; ++i) run("k", 1, Fate::lost);
  });
  CHECK(ledger_in(profile) == "7 launched, 1 timed, 2 dropped, 4 unaccounted");
}

TEST_CASE("one session's lost records do not count in the next") {
  profile_of([] {
    run("k", 1, Fate::dropped);
    run("k", 1, Fate::lost);
  });
  CHECK(ledger_in(profile_of([] { run("k"); })) == "1 launched, 1 timed");
}

TEST_CASE("a launch that fails is not counted") {
  const Profile profile = profile_of([] {
    Launch refused{"refused"};
    refused.status = 1;
    launch(refused);
    run("k");
  });
  CHECK(ledger_in(profile) == "1 launched, 1 timed");
}

TEST_CASE("a launch that is only captured is not counted") {
  const Profile profile = profile_of([] {
    instantiate(capture([] { run("captured"); }));
    run("eager");
  });
  CHECK(ledger_in(profile) == "1 launched, 1 timed");
  CHECK(calls_in(profile) == "eager 1");
}

TEST_CASE("a graph of 3 kernels replayed 100 times is 300 launches") {
  const Profile profile = profile_of([] {
    const Graph graph = capture([] {
      for (const char* name : {"a", "b", "c"}) run(name);
    });
    replay(instantiate(graph), 100);
  });
  CHECK(ledger_in(profile) == "300 launched, 300 timed");
  CHECK(calls_in(profile) == "a 100; b 100; c 100");
}

TEST_CASE("a kernel that goes missing from a graph is noticed") {
  const Profile profile = profile_of([] {
    const Graph graph = capture([] {
      run("a");
      run("b", 1, Fate::lost);
    });
    replay(instantiate(graph), 5);
  });
  CHECK(ledger_in(profile) == "10 launched, 5 timed, 5 unaccounted");
}

TEST_CASE("a graph built before the session is timed, and marked as unverified") {
  const Graph executable = instantiate(capture([] {
    run("a");
    run("b", 1000, Fate::withheld);
  }));
  const Profile profile = profile_of([&] { in_op("step", [&] { replay(executable, 4); }); });
  CHECK(ledger_in(profile) == "8 launched, 8 timed, 8 unverified");
  CHECK(calls_in(profile) == "step[]/a 4; step[]/b 4");
}

TEST_CASE("a graph whose nodes cannot be listed is still timed") {
  const Failing listing("cuGraphGetNodes", 1);
  const Profile profile =
      profile_of([] { replay(instantiate(capture([] { in_op("op", [] { run("k"); }); })), 3); });
  CHECK(ledger_in(profile) == "3 launched, 3 timed, 3 unverified");
  CHECK(calls_in(profile) == "op[]/k 3");
}

TEST_CASE("kernels in a conditional node are timed, and marked as unverified") {
  const Profile profile = profile_of([] {
    const Graph graph = capture([] { run("in_body"); });
    define_graph(graph.id, {{new_number(), autokernel::detail::cu::conditional_node, 0}});
    replay(instantiate(graph), 10);
  });
  CHECK(ledger_in(profile) == "10 launched, 10 timed, 10 unverified");
  CHECK(calls_in(profile) == "in_body 10");
}

TEST_CASE("a memset of our own comes between a copy and a graph, and is not listed") {
  Options options;
  options.masks = options.loops = false;
  const auto memsets_in = [&](const Work& work) {
    const Count before = calls_of("cuMemsetD8Async");
    const Profile profile = profile_of(
        [&] {
          const Graph graph = instantiate(capture([] { run("a"); }));
          transfer(cupti::copy_kind, 8, 100, 10);
          work();
          replay(graph, 3);
        },
        options);
    CHECK(the_only(profile.transfers).calls == 1);
    return calls_of("cuMemsetD8Async") - before;
  };
  std::thread([&] {
    use_device();
    CHECK(memsets_in([] {}) == 1);
    CHECK(memsets_in([] { run("k"); }) == 0);
    CHECK(memsets_in([] { capture([] { run("k"); }); }) == 1);
    reset_device();
    use_device();
    CHECK(memsets_in([] {}) == 1);
  }).join();
}

TEST_CASE("copies and memsets are listed apart from kernels, without the profiler's own") {
  const Profile profile = profile_of([] {
    transfer(cupti::copy_kind, 1, 100, 10);
    transfer(cupti::copy_kind, 1, 200, 30);
    transfer(cupti::copy_kind, 2, 50, 10);
    transfer(cupti::peer_copy_kind, 10, 8, 10);
    transfer(cupti::memset_kind, 1, 4096, 10);
  });
  CHECK(transfers_in(profile) ==
        "memcpy DtoH 1x 50; memcpy HtoD 2x 300; memcpy PtoP 1x 8; memset 1x 4096");
  CHECK(profile.kernels.empty());
  CHECK(profile.run.gpu_busy_ns == 0);
}

TEST_CASE("GPU-busy time is the union of overlapping kernels, and total time is their sum") {
  const Profile profile = profile_of([] {
    run_at(1000, 500);
    run_at(1200, 500);
    run_at(1300, 100);
    run_at(5000, 50);
  });
  CHECK(the_only(profile.kernels).total_ns == 1150);
  CHECK(profile.run.gpu_busy_ns == 700 + 50);
}

TEST_CASE("a fatal error in CUPTI shows in the profile") {
  CHECK_CONTAINS(warnings_in(profile_of(announce_fatal_error)), "fatal error");
}

TEST_CASE("snapshots taken while other threads launch leave nothing unaccounted") {
  use_device();
  Session session;
  std::atomic<int> running{3};
  std::vector<std::thread> threads;
  for (const char* name : {"a", "b", "c"}) {
    threads.emplace_back([name, &running] {
      for (int i = 0; i < 3000; ++i) in_op(name, [] { run("k"); });
      --running;
    });
  }
  Count unaccounted = 0;
  while (running != 0) unaccounted += session.snapshot().ledger->unaccounted;
  for (std::thread& thread : threads) thread.join();
  const Profile profile = session.stop();
  CHECK(unaccounted == 0);
  CHECK(ledger_in(profile) == "9000 launched, 9000 timed");
  CHECK(calls_in(profile) == "a[]/k 3000; b[]/k 3000; c[]/k 3000");
}
