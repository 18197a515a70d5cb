// Tests what periodic snapshots contain, and that they disturb nothing. process_test.cpp has more.
// lint flags: -Itests/fake/cpu
#include "session/snapshots.hpp"

#include "device/modes.hpp"
#include "gpu/scratch.hpp"
#include "session/kernel.hpp"

#include <doctest/doctest.h>
#include <pthread.h>

#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <string>

using namespace fake;

namespace {

struct WithFile {
  WithFile() { use_device(); }

  gpu_test::Scratch folder;
  std::string path = folder.path() / "run.json";
};

Count waits() {
  return calls_of("cuCtxRecordEvent") + calls_of("cuCtxSynchronize") + calls_of("cuMemFree_v2") +
         calls_of("cuModuleUnload");
}

}  // namespace

TEST_CASE_FIXTURE(
    WithFile, "a snapshot has everything so far and is labelled as one, and stop() replaces it") {
  Session session(snapshots_to(path));
  in_op("op", [] { run_annotated("k", 5); });
  wait_for_snapshots(2);
  const std::string early = squeezed(path);
  CHECK_CONTAINS(early, R"("launched":1,"timed":1,)");
  CHECK_CONTAINS(early, R"("total":32,"false":5,)");
  CHECK_CONTAINS(early, R"("exact":false)");
  CHECK_CONTAINS(early, "periodicsnapshot");

  run_annotated("k", 2);
  CHECK(warnings_in(session.stop()) == "");
  const std::string last = squeezed(path);
  CHECK_CONTAINS(last, R"("total":64,"false":7,)");
  CHECK_FALSE(contains(last, R"("exact":false)"));

  std::filesystem::remove(path);
  session.stop();
  CHECK_FALSE(std::filesystem::exists(path));
}

TEST_CASE_FIXTURE(WithFile, "a snapshot neither waits for the GPU nor forces a flush") {
  Session session(snapshots_to(path));
  const Count waits_before = waits();
  run("running", 700, Fate::withheld);
  queue_annotated("queued", 1);
  CHECK_CONTAINS(wait_for_snapshot(path, "without2launches"), R"("launched":0,)");
  wait_for_snapshots(3);
  CHECK_CONTAINS(squeezed(path), "without2launches");
  CHECK(waits() == waits_before);
  CHECK(ledger_in(session.stop()) == "2 launched, 2 timed");
}

TEST_CASE_FIXTURE(WithFile, "without CUPTI, a snapshot has the counts that the last range found") {
  Session session(snapshots_to(path, with(&Options::cupti, false)));
  const Count calls = calls_of("cuCtxSetCurrent");
  run_annotated("k", 5);
  wait_for_snapshot(path, "periodicsnapshot");
  CHECK(calls_of("cuCtxSetCurrent") == calls);  // the context might be in mid-destruction
  wait_until([&] {
    in_op("op", [] {});  // which does not wait if the writer is busy just then
    return contains(squeezed(path), R"("total":32,"false":5,)");
  });
  CHECK(the_only(session.stop().sites).exact);
}

TEST_CASE_FIXTURE(WithFile, "a failed read in a snapshot does not affect the final profile") {
  Session session(snapshots_to(path));
  run_annotated("k", 5);
  {
    const Failing copy("cuMemcpyDtoHAsync_v2", 1);
    wait_for_snapshots(2);
  }
  const Profile profile = session.stop();
  CHECK(share_of(the_only(profile.sites)) == "5/32");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE_FIXTURE(WithFile, "after a fault, the counts of the last snapshot are kept") {
  Session session(snapshots_to(path));
  run_annotated("k", 5);
  wait_for_snapshots(2);
  const Failing copy("cuMemcpyDtoHAsync_v2", 700);
  const auto site = the_only(session.stop().sites);
  CHECK(share_of(site) == "5/32");
  CHECK_FALSE(site.exact);
}

TEST_CASE_FIXTURE(WithFile, "snapshots run through the warm-up and through device resets") {
  Session session(snapshots_to(path, with(&Options::warmup_steps, 1)));
  wait_for_snapshot(path, "profileofthewarm-up");
  session.step();
  for (int i = 0; i < 3; ++i) {
    run_annotated("k", 1);
    wait_for_snapshots(1);
    reset_device();
  }
  const Profile profile = session.stop();
  CHECK(share_of(the_only(profile.sites)) == "3/96");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE_FIXTURE(WithFile, "the thread that writes snapshots receives no signals") {
  const Session session(snapshots_to(path));
  sigset_t user{};
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user, nullptr);
  kill(getpid(), SIGUSR1);  // which would end the process, if any thread took it
  wait_for_snapshots(2);
  const timespec no_wait{};
  CHECK(sigtimedwait(&user, nullptr, &no_wait) == SIGUSR1);
  pthread_sigmask(SIG_UNBLOCK, &user, nullptr);
}

TEST_CASE_FIXTURE(WithFile, "a session that is destroyed without stop() saves its final profile") {
  {
    const Session session(snapshots_to(path));
    run("k");
    wait_for_snapshot(path, R"("launched":1,)");
    run("k", 700, Fate::withheld);  // which no periodic snapshot has
  }
  CHECK_CONTAINS(squeezed(path), R"("launched":2,"timed":2,)");
  CHECK_CONTAINS(squeezed(path), R"("partial":false)");
}

TEST_CASE_FIXTURE(WithFile, "a session that an exception destroys saves its final profile") {
  const auto fail = [this] {
    const Session session(with(&Options::snapshot_seconds, 1e6, snapshots_to(path)));
    run("k");
    throw std::runtime_error("the program's own");
  };
  CHECK_THROWS_AS(fail(), std::runtime_error);
  CHECK_CONTAINS(squeezed(path), R"("launched":1,"timed":1,)");
}

TEST_CASE_FIXTURE(WithFile, "stop() does not wait for the snapshot period to end") {
  Session session(with(&Options::snapshot_seconds, 1e6, snapshots_to(path)));
  run("k");
  session.stop();
  CHECK_CONTAINS(squeezed(path), R"("launched":1,"timed":1,)");
}
