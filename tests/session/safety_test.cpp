// Tests that a session loses its own data rather than hang the program or break its stream capture.
// Each case runs in a child process, since the choice of wait depends on all that the process has
// done before.
// lint flags: -Itests/fake/cpu
#include <autokernel/detail/cuda/dummy_modules.hpp>
#include <autokernel/detail/process/units.hpp>

#include "device/modes.hpp"
#include "session/in_child.hpp"
#include "session/kernel.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>

using namespace fake;

namespace {

/// Returns "hung; ", "broke; " or "safe; " for what a real GPU would have done, then `work`'s
/// result.
std::string outcome_of(const std::function<std::string()>& work) {
  return in_child([&] {
    setenv("AUTOKERNEL_WAIT_MS", "200", 1);
    use_device();
    const std::string text = work();
    return (hangs() != 0 ? "hung; " : broken_captures() != 0 ? "broke; " : "safe; ") + text;
  });
}

/// Such as "2/32 exact; ", and then the warnings.
std::string counts_of(const Profile& profile) {
  const auto& site = profile.sites.at(0);
  return share_of(site) + (site.exact ? " exact; " : " inexact; ") + warnings_in(profile);
}

/// `Unit::locate` of a shared object whose annotated code is not yet loaded into the context.
int locate_new_unit(void** address) {
  static const char symbol = 0;
  *address = symbol_address(&symbol);
  load_code();
  return 0;
}

}  // namespace

TEST_CASE("a first session starts nothing that would wait for a running persistent kernel") {
  for (const bool cupti : {true, false}) {
    const std::string outcome = outcome_of([&] {
      const auto work = [] { in_op("op", [] { run_annotated("k", 2); }); };
      set_persistent_kernel(true);
      const Profile during = profile_of(work, with(&Options::cupti, cupti));
      const Count loads = calls_of("cuptiActivityEnable") + calls_of("cudaGetSymbolAddress");
      set_persistent_kernel(false);
      const Profile after = profile_of(work, with(&Options::cupti, cupti));
      return std::to_string(loads) + " loads; " + std::to_string(during.ops.size()) + " op; " +
             share_of(after.sites.at(0)) + warnings_in(after) + "; " + warnings_in(during);
    });
    CHECK_CONTAINS(outcome, "safe; 0 loads; 1 op; 2/32; ");
    CHECK_CONTAINS(outcome, "counted: when the session began, the GPU was still busy after 200 ms");
  }
}

TEST_CASE(
    "a persistent kernel launched after the first session causes no hang, with or without graphs") {
  for (const bool cupti : {true, false}) {
    for (const bool has_graph : {true, false}) {
      const std::string outcome = outcome_of([&] {
        if (has_graph) capture([] {});
        Session first(with(&Options::cupti, false));
        set_persistent_kernel(true);
        const std::string warnings = warnings_in(first.stop());
        const Profile later =
            profile_of([] { run_annotated("k", 2); }, with(&Options::cupti, cupti));
        return counts_of(later) + warnings;
      });
      CHECK_CONTAINS(outcome, "safe; 2/32");
      CHECK_CONTAINS(outcome, " inexact; ");
      CHECK_CONTAINS(outcome, "still busy after 200 ms");
    }
  }
}

TEST_CASE("new annotated code is not loaded while a persistent kernel runs") {
  for (const bool cupti : {true, false}) {
    for (const bool has_graph : {true, false}) {
      const std::string outcome = outcome_of([&] {
        if (has_graph) capture([] {});
        Session session(with(&Options::cupti, cupti));
        set_persistent_kernel(true);
        const autokernel::detail::UnitRegistration unit(locate_new_unit);
        in_op("op", [] { run_annotated("k", 2); });
        set_persistent_kernel(false);
        return counts_of(session.stop());
      });
      CHECK_CONTAINS(outcome, "safe; 2/32 inexact; ");
      CHECK_CONTAINS(outcome, "can be loaded only while no kernel runs");
    }
  }
}

TEST_CASE("another thread's launch of a persistent kernel is delayed until a load has finished") {
  CHECK(outcome_of([] {
          Session session;
          std::atomic<bool> has_begun{false};
          std::atomic<bool> may_launch{false};
          std::thread launcher([&] {
            run("first");  // so that its next launch has no code of its own to load
            has_begun = true;
            while (!may_launch) usleep(100);
            launch({"persistent", {}, {}, [] { set_persistent_kernel(true); }});
          });
          while (!has_begun) usleep(100);
          // A new context has no dummy modules, so the first wait for it loads some.
          const Count loads = calls_of("cuModuleLoadData");
          before_next_call("cuModuleLoadData", [&] {
            may_launch = true;
            usleep(50'000);  // time for the launch to get through, if it were not blocked
          });
          use_device(side_context);
          session.snapshot();
          launcher.join();
          set_persistent_kernel(false);
          return std::string(calls_of("cuModuleLoadData") > loads ? "loaded" : "");
        }) == "safe; loaded");
}

TEST_CASE("without CUPTI, snapshots and stops load nothing, and the final counts stay exact") {
  const std::string outcome = outcome_of([] {
    Session session(with(&Options::cupti, false));
    const Count loads = calls_of("cuModuleLoadData") + calls_of("cuMemFree_v2");
    const Count event_waits = calls_of("cuCtxRecordEvent");
    run_annotated("k", 2);
    const std::string first = counts_of(session.snapshot());
    for (std::size_t i = 0; i < autokernel::detail::DummyModules::capacity; ++i) session.snapshot();
    const std::string last = counts_of(session.snapshot());
    queue_annotated("k", 2);
    const std::string final = counts_of(session.stop());
    const bool took_risk = calls_of("cuModuleLoadData") + calls_of("cuMemFree_v2") != loads ||
                           calls_of("cuCtxRecordEvent") != event_waits;
    return (took_risk ? "risk; " : "") + first + final + last;
  });
  CHECK_CONTAINS(outcome, "safe; 2/32 exact; 4/64 exact; 2/32 inexact; ");
  CHECK_CONTAINS(outcome, "the GPU was not waited for");
}

TEST_CASE("a capture that begins just as a wait does is not broken") {
  CHECK(outcome_of([] {
          Session session;
          queue_annotated("k", 2);
          std::atomic<bool> may_end{false};
          std::thread capturer;
          before_next_call("cuCtxRecordEvent", [&] {
            capturer = std::thread([&] {
              capture([&] {
                while (!may_end) usleep(100);
              });
            });
            // Time for the capture to begin, if it were not blocked.
            usleep(50'000);
          });
          const Profile profile = session.snapshot();
          may_end = true;
          capturer.join();
          return share_of(profile.sites.at(0));
        }) == "safe; 2/32");
}

TEST_CASE("an undetected capture survives while traced kernels still run") {
  CHECK(outcome_of([] {
          begin_stream_capture();
          Session session;
          queue_annotated("k", 2);
          return counts_of(session.stop());
        }) == "safe; 2/32 exact; ");
}

TEST_CASE("an undetected capture survives after a wait has timed out") {
  for (const bool cupti : {true, false}) {
    CHECK(outcome_of([&] {
            begin_stream_capture();
            Session session(with(&Options::cupti, cupti));
            set_persistent_kernel(true);
            session.snapshot();
            session.snapshot();
            set_persistent_kernel(false);
            queue_annotated("k", 2);
            return counts_of(session.stop());
          }) == "safe; 2/32 exact; ");
  }
}

TEST_CASE("a capture survives a first session, even if graph numbers cannot be read") {
  for (const char* function : {"", "cuGraphCreate", "cuGraphDebugDotPrint"}) {
    CHECK(outcome_of([&] {
            const Failing failing(function, unknown_error);
            begin_stream_capture();
            return counts_of(profile_of([] { run_annotated("k", 2); }));
          }) == "safe; 2/32 exact; ");
  }
}

TEST_CASE("with no PTX compiler, stop() neither hangs nor breaks a capture, and gives a warning") {
  const std::string outcome = outcome_of([] {
    const Failing failing("cuModuleLoadData", unknown_error);
    begin_stream_capture();
    Session session;
    run_annotated("k", 2);
    set_persistent_kernel(true);
    return counts_of(session.stop());
  });
  CHECK_CONTAINS(outcome, "safe; 2/32 inexact; ");
  CHECK_CONTAINS(outcome, "the GPU was not waited for");
}

TEST_CASE("a record from a forced flush is not taken as proof that its kernel has ended") {
  const std::string outcome = in_child([] {
    setenv("AUTOKERNEL_WAIT_MS", "200", 1);
    Session session;  // before the context exists, so no dummy modules are loaded
    launch({"persistent", {}, {}, [] { set_persistent_kernel(true); }, 1000, 0, Fate::withheld});
    session.snapshot();
    const autokernel::detail::UnitRegistration unit(locate_new_unit);
    capture([] { run_annotated("k", 2); });
    return std::to_string(hangs()) + " hangs";
  });
  CHECK(outcome == "0 hangs");
}

TEST_CASE("after a fatal error in CUPTI, a capture that it cannot report survives") {
  CHECK_CONTAINS(outcome_of([] {
                   Session session;
                   run_annotated("k", 2);
                   announce_fatal_error();
                   begin_stream_capture();
                   return counts_of(session.stop());
                 }),
                 "safe; 2/32");
}

TEST_CASE("a tool that traces without subscribing keeps its records, whichever comes first") {
  const std::string before = outcome_of([] {
    trace_without_subscribing(true);
    const std::string warnings = warnings_in(profile_of([] { run("k"); }));
    return enabled_kinds() + "; " + warnings;
  });
  CHECK_CONTAINS(before, "safe; 10; Kernels are not timed: CUPTI is in use by another tool");

  const std::string during = outcome_of([] {
    const std::string warnings = warnings_in(profile_of([] {
      trace_without_subscribing(true);
      run("k");
    }));
    const bool still_traces = contains(enabled_kinds(), "10");
    trace_without_subscribing(false);
    return calls_in(profile_of([] { run("later"); })) + (still_traces ? "; " : "; stopped; ") +
           warnings;
  });
  CHECK_CONTAINS(during, "safe; later 1; Kernels and copies are missing: another tool");
}
