// Runs all operations concurrently, mainly for ThreadSanitizer.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/cupti.hpp"
#include "gpu/scratch.hpp"
#include "session/kernel.hpp"
#include "session/snapshots.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

using namespace fake;

namespace {

/// Calls each of `repeated` over and over, on a thread of its own, until each of `finite` has
/// returned from its one call on another.
void at_once(const std::vector<Work>& repeated, const std::vector<Work>& finite) {
  std::atomic<std::size_t> running{finite.size()};
  std::vector<std::thread> threads;
  threads.reserve(repeated.size() + finite.size());
  for (const Work& work : repeated) {
    threads.emplace_back([&] {
      for (; running != 0; usleep(1000)) work();
    });
  }
  for (const Work& work : finite) {
    threads.emplace_back([&] {
      work();
      --running;
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void replay_new_graph() {
  replay(instantiate(capture([] { in_op("captured", [] { run("node"); }); })), 2);
}

}  // namespace

TEST_CASE("threads launch, capture, step, snapshot, start and stop at once, and nothing is lost") {
  use_device();
  const gpu_test::Scratch folder;
  const Count broken = broken_captures();
  Session session(with(&Options::snapshot_seconds, 0.02, snapshots_to(folder.path() / "run.json")));
  std::atomic<Count> eager{0};
  std::atomic<Count> graphs{0};
  const Work launcher = [&] {
    in_op("op" + std::to_string(eager++ % 7), [] { run_annotated("k", 3); });
  };
  const Work capturer = [&] {
    replay_new_graph();
    ++graphs;
  };
  const Work snapshots = [&] {
    for (int i = 0; i < 2; ++i) CHECK(session.snapshot().ledger->unaccounted == 0);
  };
  const Work sessions = [] { profile_of([] {}); };
  at_once({launcher, launcher, capturer, [&] { session.step(); }}, {snapshots, sessions, sessions});

  launcher();  // in case the launcher threads never ran

  Profile first;
  Profile second;
  at_once({}, {[&] { first = session.stop(); }, [&] { second = session.stop(); }});
  const std::string launches = std::to_string(eager + 2 * graphs);
  CHECK(ledger_in(first) == launches + " launched, " + launches + " timed");
  CHECK(ledger_in(second) == ledger_in(first));
  CHECK(share_of(the_only(first.sites)) == share_of({32 * eager, 3 * eager, 0}));
  CHECK(warnings_in(first) == "");
  CHECK(broken_captures() == broken);
}

TEST_CASE("the recorder starts and stops while other threads launch and open ranges") {
  use_device();
  const gpu_test::Scratch folder;
  const Work launcher = [] { in_op("other", [] { run("other"); }); };
  const auto sessions = [&](bool cupti) {
    const Options options =
        snapshots_to(folder.path() / (cupti ? "a" : "b"), with(&Options::cupti, cupti));
    for (int i = 0; i < 3; ++i) {
      const Profile profile = profile_of([] { in_op("own", [] { run("own"); }); }, options);
      CHECK(named(profile.ops, "own[]").calls >= 1);
      if (cupti) CHECK(named(profile.kernels, "own").calls >= 1);
    }
  };
  at_once({launcher, launcher, replay_new_graph}, {[&] { sessions(true); }});
  at_once({launcher, replay_new_graph}, {[&] { sessions(true); }, [&] { sessions(false); }});
  CHECK_FALSE(has_subscriber());
}

TEST_CASE("the records are not switched off during another thread's launch call") {
  use_device();
  Session session;
  std::atomic<bool> is_in_call{false};
  std::string kinds_in_call;
  const std::string kinds = enabled_kinds();
  std::thread launcher([&] {
    launch({"slow", {}, {}, [&] {
              is_in_call = true;
              usleep(200'000);
              kinds_in_call = enabled_kinds();
            }});
  });
  wait_until([&] { return is_in_call.load(); });
  session.stop();
  launcher.join();
  CHECK(kinds_in_call == kinds);
  CHECK(enabled_kinds() == "");
}

TEST_CASE("a thread that is 32 buffers ahead of CUPTI waits for a flush") {
  Session session;
  const auto launch_with = [](int buffers) {
    for (int i = 0; i < buffers; ++i) hoard_buffer();
    run("k");
    return hoarded_buffers();
  };
  std::thread([&] {
    CHECK(launch_with(32) == 32);
    CHECK(launch_with(1) == 0);
  }).join();
  for (std::size_t light = 1; light <= 40; ++light)
    std::thread([&] { CHECK(launch_with(1) == light); }).join();

  const Work heavy = [&] {
    for (int i = 0; i < 50; ++i) launch_with(1);
  };
  at_once({}, {heavy, heavy, heavy, heavy});
  CHECK(hoarded_buffers() < 200);
  CHECK(ledger_in(session.stop()) == "242 launched, 242 timed");
}
