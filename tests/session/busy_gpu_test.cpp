// Sessions that start, stop or take a snapshot while kernels run or a stream is being captured.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "session/kernel.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <thread>

using namespace fake;

namespace {

void copy_for_700_ns(Fate fate) { transfer(cupti::copy_kind, 1, 4, 700, 0, false, fate); }

void with_and_without_cupti(const std::function<void(const Options&)>& test) {
  use_device();
  for (const bool cupti : {true, false}) {
    CAPTURE(cupti);
    const Count broken = broken_captures();
    test(with(&Options::cupti, cupti));
    CHECK(broken_captures() == broken);
  }
}

/// Four blocks of 32 threads, with 5 idle in each. Another thread runs `look` as each block begins.
/// The sixth site is in a cell of its own, which is joined to the first only once block 0 has run.
void run_watched(const Work& look) {
  const auto kernel = [&] {
    if (threadIdx.x == 0) std::thread(look).join();
    AK_KERNEL();
    AK_MASK(threadIdx.x < 100);
    AK_MASK(threadIdx.x < 101);
    AK_MASK(threadIdx.x < 102);
    AK_MASK(threadIdx.x < 103);
    AK_MASK(threadIdx.x < 104);
    AK_MASK(threadIdx.x >= 5);
  };
  launch({"watched", {4}, {32}, kernel});
}

}  // namespace

TEST_CASE("a session waits for queued kernels at both ends") {
  with_and_without_cupti([](const Options& options) {
    queue_annotated("before", 1);
    const Profile profile = profile_of([] { queue_annotated("k", 2); }, options);
    CHECK(share_of(the_only(profile.sites)) == "2/32");
    CHECK(warnings_in(profile) == "");
  });
}

TEST_CASE("a session may start inside a capture that it never saw begin") {
  with_and_without_cupti([](const Options& options) {
    queue_annotated("before", 1);
    std::unique_ptr<Session> session;
    const Graph graph = capture([&] {
      session = std::make_unique<Session>(options);
      run_annotated("k", 2);
    });
    replay(instantiate(graph), 3);
    const Profile profile = session->stop();
    CHECK(share_of(the_only(profile.sites)) == "6/96");
    CHECK(warnings_in(profile) == "");
  });
}

TEST_CASE("a whole session may run inside a capture that it cannot detect") {
  with_and_without_cupti([](const Options& options) {
    begin_stream_capture();
    const Profile profile = profile_of([] { run_annotated("k", 2); }, options);
    end_stream_capture();
    CHECK(share_of(the_only(profile.sites)) == "2/32");
    CHECK(warnings_in(profile) == "");
  });
}

TEST_CASE("a captured launch reveals a capture that began before the session") {
  use_device();
  const Count broken = broken_captures();
  capture([] {
    Session session;
    run("captured");
    std::thread([] { run("running", 1, Fate::withheld); }).join();
    CHECK_CONTAINS(warnings_in(session.stop()), "a stream was being captured");
  });
  CHECK(broken_captures() == broken);
}

TEST_CASE("a launch whose record was lost is not taken for a running kernel for ever") {
  use_device();
  const Count broken = broken_captures();
  Session session;
  run("k");
  run("k", 1, Fate::lost);
  run("k", 1, Fate::dropped);
  session.snapshot();
  begin_stream_capture();
  const Profile profile = session.stop();
  end_stream_capture();
  CHECK(broken_captures() == broken);
  CHECK(ledger_in(profile) == "3 launched, 1 timed, 1 dropped, 1 unaccounted");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a kernel that runs during a snapshot keeps its time, though the wait is skipped") {
  use_device();
  Session session;
  run("k", 1, Fate::running);
  capture([&] { session.snapshot(); });
  CHECK(ledger_in(session.stop()) == "1 launched, 1 timed");
}

TEST_CASE("a kernel that another thread launches during a snapshot keeps its time") {
  use_device();
  Session session;
  run("earlier");
  queue_work([] { std::thread([] { run("later", 1, Fate::running); }).join(); });  // in the wait
  session.snapshot();
  CHECK(ledger_in(session.stop()) == "2 launched, 2 timed");
}

TEST_CASE("no flush is forced on a kernel or a copy that another thread begins during a wait") {
  use_device();
  const Work kernel = [] { run("later", 1, Fate::running); };
  const Work copy = [] { copy_for_700_ns(Fate::running); };
  for (const Work& work : {kernel, copy}) {
    for (const bool takes_snapshot : {true, false}) {
      const std::size_t before = forced_unfinished_records();
      Session session;
      queue_work([&] { std::thread(work).join(); });  // in the next wait
      if (takes_snapshot) session.snapshot();
      session.stop();
      CHECK(forced_unfinished_records() == before);
    }
  }
}

TEST_CASE("a snapshot leaves a long copy for a later profile, and says so") {
  use_device();
  Session session;
  copy_for_700_ns(Fate::withheld);
  const Profile early = session.snapshot();
  CHECK(early.transfers.empty());
  CHECK_CONTAINS(warnings_in(early), "another thread was copying memory");
  const Profile profile = session.stop();
  CHECK(the_only(profile.transfers).total_ns == 700);
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a copy that begins during a snapshot's wait does not hold back the earlier ones") {
  use_device();
  Session session;
  copy_for_700_ns(Fate::timed);
  queue_work([] { std::thread([] { copy_for_700_ns(Fate::withheld); }).join(); });
  const Profile early = session.snapshot();
  CHECK(the_only(early.transfers).calls == 1);
  CHECK(warnings_in(early) == "");
  CHECK(the_only(session.stop().transfers).calls == 2);
}

TEST_CASE("a session does not count an earlier copy whose record arrives late") {
  use_device();
  Session outer;
  copy_for_700_ns(Fate::withheld);
  CHECK(profile_of([] { run("k"); }).transfers.empty());
  CHECK(the_only(outer.stop().transfers).total_ns == 700);
}

TEST_CASE("a record that arrives after it was marked as lost is still matched to its launch") {
  use_device();
  Session session;
  cupti::KernelRecord late{};
  in_op("op", [] { run("k", 1, Fate::lost); });
  late.correlation = static_cast<std::uint32_t>(new_number() - 1);
  CHECK(ledger_in(session.snapshot()) == "1 launched, 1 unaccounted");
  late.kind = cupti::kernel_kind;
  late.name = "k";
  late.start = late.end = 1;
  add_record(late);
  const Profile profile = session.stop();
  CHECK(ledger_in(profile) == "1 launched, 1 timed");
  CHECK(calls_in(profile) == "op[]/k 1");
}

TEST_CASE("snapshots during a kernel are inexact, and leave the final counts exact") {
  use_device();
  in_every_mode([] {
    for (int round = 0; round < 2; ++round) {  // which block is first differs from launch to launch
      Session session;
      Count exact_sites = 0;
      run_watched([&] {
        const Profile early = session.snapshot();
        for (const auto& site : early.sites) exact_sites += site.exact ? 1 : 0;
      });
      const Profile profile = session.stop();
      CHECK(exact_sites == 0);
      CHECK(splits_of(at_macro(profile.sites, "AK_MASK(threadIdx.x >= 5)")) == "watched 1x 20/128");
      CHECK(warnings_in(profile) == "");
    }
  });
}

TEST_CASE("a session that starts during a kernel is inexact, and the outer one is exact") {
  use_device();
  Session outer;
  std::unique_ptr<Session> inner;
  run_watched([&] { inner = std::make_unique<Session>(); });
  CHECK_CONTAINS(warnings_in(inner->stop()), "may include earlier work");
  const Profile profile = outer.stop();
  CHECK(share_of(at_macro(profile.sites, "AK_MASK(threadIdx.x >= 5)")) == "20/128");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("two contexts on one GPU each have their own counters") {
  const Profile profile = profile_of([] {
    in_op("primary", [] { run_annotated("k", 1); });
    use_device(side_context);
    in_op("side", [] { queue_annotated("k", 2); });
    reset_device();
    use_device(0);
    in_op("primary", [] { run_annotated("k", 4); });
  });
  CHECK(splits_of(the_only(profile.sites)) == "primary[]/k 2x 5/64; side[]/k 1x 2/32");
  CHECK(ledger_in(profile) == "3 launched, 3 timed");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a context destroyed before its kernels could be waited for leaves inexact counts") {
  const Profile profile = profile_of([] {
    run_annotated("k", 1);
    queue_annotated("k", 2);
    const Failing by_event("cuEventCreate", 1);
    const Failing by_unloading("cuModuleUnload", 1);
    reset_device();
  });
  CHECK_FALSE(the_only(profile.sites).exact);
  CHECK_CONTAINS(warnings_in(profile), "when a CUDA context was destroyed");
}
