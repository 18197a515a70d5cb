// Tests which work a session includes and which it leaves out.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "session/kernel.hpp"
#include "session/plugin.hpp"

#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/recorder_api.hpp>

#include <doctest/doctest.h>

#include <string>
#include <thread>
#include <vector>

using namespace fake;

TEST_CASE("work before and after a session is left out") {
  run_annotated("before", 1);
  Session session;
  run_annotated("k", 2);
  const Profile profile = session.stop();
  run_annotated("after", 4);
  CHECK(calls_in(profile) == "k 1");
  CHECK(share_of(the_only(profile.sites)) == "2/32");
  CHECK(calls_in(session.stop()) == "k 1");
  CHECK(calls_in(session.snapshot()) == "k 1");
}

TEST_CASE("the warm-up is excluded from calls, counts, and minimum and maximum trips") {
  in_every_mode([] {
    Session session(with(&Options::warmup_steps, 2));
    for (const unsigned trips : {100U, 1U, 4U, 12U, 8U}) {
      in_op("step", [&] { run_annotated("k", 3, trips); });
      session.step();
    }
    const Profile profile = session.stop();
    CHECK(profile.run.iterations == 3);
    CHECK(ops_in(profile) == "step[] 3");
    CHECK(ledger_in(profile) == "3 launched, 3 timed");
    CHECK(splits_of(the_only(profile.sites)) == "step[]/k 3x 9/96");
    CHECK(trips_of(the_only(profile.loops)) == "96 entries, 768 trips, 4..12");
    CHECK(the_only(profile.loops).trip_multiple == 4);
    CHECK(warnings_in(profile) == "");
  });
}

TEST_CASE("a session stopped during its warm-up says so") {
  use_device();
  Session session(with(&Options::warmup_steps, 3));
  run("k");
  session.step();
  const Profile profile = session.stop();
  CHECK(calls_in(profile) == "k 1");
  CHECK_CONTAINS(warnings_in(profile), "profile of the warm-up");
}

TEST_CASE("steps after the warm-up do not wait for the GPU") {
  use_device();
  Session session(with(&Options::warmup_steps, 1));
  session.step();
  const auto waits = [] {
    return calls_of("cuCtxRecordEvent") + calls_of("cuMemFree_v2") + calls_of("cuModuleUnload");
  };
  const Count before = waits();
  session.step();
  CHECK(waits() == before);
  session.stop();
  CHECK(waits() > before);
}

TEST_CASE("snapshots are running totals") {
  in_every_mode([] {
    Session session;
    for (Count taken = 1; taken <= 3; ++taken) {
      run_annotated("k", 5);
      const Profile profile = session.snapshot();
      CHECK(the_only(profile.kernels).calls == taken);
      CHECK(share_of(the_only(profile.sites)) == share_of({32 * taken, 5 * taken, 0}));
    }
  });
}

TEST_CASE("overlapping sessions each have what ran while they were open") {
  in_every_mode([] {
    Session first;
    in_op("a", [] { run_annotated("k", 1, 9); });
    Session second;
    in_op("b", [] { run_annotated("k", 2, 5); });
    const Profile early = first.stop();
    in_op("b", [] { run_annotated("k", 4, 3); });
    const Profile late = second.stop();
    CHECK(calls_in(early) == "a[]/k 1; b[]/k 1");
    CHECK(share_of(the_only(early.sites)) == "3/64");
    CHECK(trips_of(the_only(early.loops)) == "64 entries, 448 trips, 5..9");
    CHECK(ops_in(late) == "b[] 2");
    CHECK(splits_of(the_only(late.sites)) == "b[]/k 2x 6/64");
    CHECK(trips_of(the_only(late.loops)) == "64 entries, 256 trips, 3..5");
  });
}

TEST_CASE("an inner session that records more changes nothing for the outer one") {
  const Options masks_only = with(&Options::cupti, false, with(&Options::loops, false));
  Profile inner;
  const auto work = [&] {
    run_annotated("k", 1);
    inner = profile_of([] { run_annotated("k", 2); });
    CHECK_FALSE(has_subscriber());
    run_annotated("k", 4);
  };
  const Profile outer = profile_of(work, masks_only);
  CHECK(splits_of(the_only(inner.sites)) == "k 1x 2/32");
  CHECK(the_only(inner.loops).entries == 32);
  CHECK(share_of(the_only(outer.sites)) == "7/96");
  CHECK(outer.loops.empty());
  CHECK(ledger_in(outer) == "none");
}

TEST_CASE("a session that is destroyed unsubscribes from CUPTI") {
  {
    const Session session;
    CHECK(has_subscriber());
  }
  CHECK_FALSE(has_subscriber());
}

TEST_CASE("sessions that threads open at once each see their own thread's work") {
  use_device();
  std::vector<std::thread> threads;
  for (const std::string name : {"a", "b", "c"}) {
    threads.emplace_back([name] {
      for (int i = 0; i < 5; ++i) {
        const Profile profile = profile_of([&] { in_op(name, [&] { run(name, 70); }); });
        CHECK_CONTAINS(calls_in(profile), name + "[]/" + name + " 1");
        CHECK(profile.ledger->unaccounted == 0);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_CASE("past max_rows, ops merge into other and no time is lost") {
  const auto work = [] {
    for (const char* op : {"a", "b", "c", "d", "a"}) in_op(op, [] { run("k", 10); });
  };
  const Profile profile = profile_of(work, with(&Options::max_rows, 2));
  // Which ones are merged depends on the order of the records, which CUPTI leaves open.
  CHECK(profile.ops.size() <= 3);
  CHECK(named(profile.ops, "other").calls >= 2);
  Count calls = 0;
  for (const auto& op : profile.ops) {
    CHECK(op.gpu_ns == 10 * op.calls);
    calls += op.calls;
  }
  CHECK(calls == 5);
  CHECK_CONTAINS(warnings_in(profile), "Raise max_rows");
  CHECK(warnings_in(profile_of(work, with(&Options::max_rows, 4))) == "");
}

TEST_CASE("past max_rows, kernels merge into other too") {
  const auto work = [] {
    for (const char* kernel : {"a", "b", "c", "d", "e"}) run(kernel);
  };
  const Profile profile = profile_of(work, with(&Options::max_rows, 2));
  CHECK(profile.kernels.size() == 3);
  CHECK(named(profile.kernels, "other").calls == 3);
  CHECK(ledger_in(profile) == "5 launched, 5 timed");
}

TEST_CASE("ops of the warm-up do not count against max_rows") {
  use_device();
  Session session(with(&Options::max_rows, 2, with(&Options::warmup_steps, 1)));
  for (const char* op : {"tune", "compile"}) in_op(op, [] { run("k"); });
  session.step();
  in_op("step", [] { run("k"); });
  CHECK(calls_in(session.stop()) == "step[]/k 1");
}

TEST_CASE("counts on two devices add up") {
  set_device_count(2);
  const Profile profile = profile_of([] {
    run_annotated("k", 1);
    use_device(1);
    run_annotated("k", 2);
    reset_device();
    use_device(0);
  });
  set_device_count(1);
  CHECK(splits_of(the_only(profile.sites)) == "k 2x 3/64");
  REQUIRE(the_only(profile.kernels).splits.size() == 2);
  CHECK(profile.kernels[0].splits[1].device == 1);
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("counts on both sides of a device reset add up") {
  const Profile profile = profile_of([] {
    run_annotated("k", 1);
    reset_device();
    run_annotated("k", 2);
  });
  CHECK(splits_of(the_only(profile.sites)) == "k 2x 3/64");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a session may be stopped after the last device reset") {
  const Profile profile = profile_of([] {
    run_annotated("k", 1);
    reset_device();
  });
  CHECK(splits_of(the_only(profile.sites)) == "k 1x 1/32");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("without CUPTI a device reset loses the counts, and the profile says so") {
  const auto work = [] {
    run_annotated("k", 1);
    reset_device();
  };
  CHECK_CONTAINS(warnings_in(profile_of(work, with(&Options::cupti, false))), "was destroyed");
}

TEST_CASE("with no memory for the counters, kernels are still timed") {
  reset_device();
  const Failing allocation("cuMemAlloc_v2", 2);
  const Profile profile = profile_of([] { run_annotated("k", 1); });
  CHECK(calls_in(profile) == "k 1");
  CHECK(profile.sites.empty());
  CHECK_CONTAINS(warnings_in(profile), "CUDA_ERROR_OUT_OF_MEMORY");
}

TEST_CASE("after a kernel faults, the counts read before it are kept as inexact") {
  use_device();
  Session session;
  run_annotated("k", 1);
  session.snapshot();
  const Failing copy("cuMemcpyDtoHAsync_v2", 700);
  const Profile profile = session.stop();
  CHECK(share_of(the_only(profile.sites)) == "1/32");
  CHECK_FALSE(the_only(profile.sites).exact);
  CHECK_CONTAINS(warnings_in(profile), "CUDA_ERROR_ILLEGAL_ADDRESS");
}

TEST_CASE("a shared object that is loaded and unloaded within a session is recorded") {
  const Profile profile = profile_of([] {
    in_op("host", [] { Plugin().work(); });
    CHECK_FALSE(Plugin::is_loaded());
  });
  CHECK(calls_in(profile) == "host[]/plugin[]/p 1");
  CHECK(splits_of(the_only(profile.sites)) == "plugin[]/p 1x 7/32");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a shared object's session shares the program's recorder") {
  const Plugin plugin;
  const auto both = [&] {
    in_op("host", [] { run_annotated("h", 1); });
    plugin.work();
  };
  Profile inner;
  const Profile outer = profile_of([&] {
    run("before");
    inner = plugin.profile(both);
  });
  CHECK(calls_in(outer) == "before 1; host[]/h 1; plugin[]/p 1");
  CHECK(calls_in(inner) == "host[]/h 1; plugin[]/p 1");
  CHECK(splits_of(the_only(inner.sites)) == "host[]/h 1x 1/32; plugin[]/p 1x 7/32");
  CHECK(warnings_in(inner) == "");
}

TEST_CASE("a thread that alternates between devices binds each only once") {
  set_device_count(2);
  const Profile profile = profile_of([] {
    const auto alternate = [](int launches) {
      for (int i = 0; i < launches; ++i) {
        use_device(i % 2);
        run_annotated("k", 1);
      }
    };
    alternate(4);
    const auto calls = calls_of("cuCtxSetCurrent");
    alternate(20);
    CHECK(calls_of("cuCtxSetCurrent") == calls);
    reset_device();
    use_device(0);
  });
  set_device_count(1);
  CHECK(share_of(the_only(profile.sites)) == "24/768");
}

TEST_CASE("a fatal error of CUPTI during the warm-up is still reported") {
  Session session(with(&Options::warmup_steps, 1));
  announce_fatal_error();
  session.step();
  CHECK_CONTAINS(warnings_in(session.stop()), "fatal error");
}

TEST_CASE("a range around both the warm-up and the steps has one call") {
  Session session(with(&Options::warmup_steps, 1));
  in_op("generate", [&] {
    session.step();
    run("k");
  });
  CHECK(the_only(session.stop().ops).calls == 1);
}

TEST_CASE("a kernel fault suggests compute-sanitizer, even with no counters to read") {
  Session session(with(&Options::masks, false, with(&Options::loops, false)));
  run("k");
  const Failing release("cuMemFree_v2", 700);
  const Failing unload("cuModuleUnload", 700);
  const Failing query("cuEventQuery", 700);
  const Failing wait("cuCtxSynchronize", 700);
  CHECK_CONTAINS(warnings_in(session.stop()), "compute-sanitizer");
}

TEST_CASE("emulated launches get a profile of their own, and are never mixed with GPU launches") {
  const auto emulate = [] {
    autokernel::detail::EmulatedLaunch launch{};
    launch.name = "on_cpu";
    autokernel::detail::process_state().recorder->emulated(&launch);
  };
  const Profile alone = profile_of(emulate);
  CHECK(alone.source == "emulator");
  CHECK(the_only(alone.kernels).name == "on_cpu");

  const Profile mixed = profile_of([&] {
    emulate();
    run("k");
  });
  CHECK(mixed.source == "cupti");
  CHECK(calls_in(mixed) == "k 1");
  CHECK_CONTAINS(warnings_in(mixed), "Emulated launches are left out");
}
