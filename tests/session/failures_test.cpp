// Makes each function that the library imports fail, on its first call and on later ones. The
// program must keep running, and each profile must be complete or have a warning.
//
// Every run is a child process, so that the library starts from its initial state. This process
// must therefore never open a session.
// lint flags: -Itests/fake/cpu
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>

#include "device/modes.hpp"
#include "session/in_child.hpp"
#include "session/kernel.hpp"
#include "support/snapshot_file.hpp"

#include <doctest/doctest.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <set>
#include <sstream>
#include <string>

using namespace fake;

namespace {
std::set<std::string> imported{"cudaGetSymbolAddress"};  // which is linked, not looked up
const char* lacking = "";
}  // namespace

// The linker redirects the library's dlsym here, so the list of functions is always complete.
extern "C" void* __real_dlsym(void* library, const char* name);
extern "C" void* __wrap_dlsym(void* library, const char* name) {
  if (std::string(name).rfind("cu", 0) == 0) imported.insert(name);
  return std::string(name) == lacking ? nullptr : __real_dlsym(library, name);
}

namespace {

struct Setting {
  bool cupti;
  bool has_context;     ///< when the first session begins
  const char* lacking;  ///< missing as in an older Toolkit, so that the fallback runs
  bool has_graph = false;
};

constexpr Setting settings[] = {{true, true, ""},
                                {false, true, ""},
                                {false, false, ""},
                                {true, true, "cuCtxRecordEvent"},
                                {true, true, "cuptiSubscribe_v2"},
                                {false, true, "", true}};

/// A graph with one annotated kernel, which is in a child graph.
Graph nested_graph() {
  const Graph graph = capture([] { in_op("captured", [] { run_annotated("node", 4, 3); }); });
  const Number child = new_number();
  define_graph(child, {{graph.nodes[0].id, autokernel::detail::cu::kernel_node, 0}});
  define_graph(graph.id, {{new_number(), autokernel::detail::cu::child_graph_node, child}});
  return instantiate(graph);
}

/// What is wrong with a profile of `work`, one line for each fault.
std::string faults_of(const Profile& profile, bool cupti) {
  std::string faults;
  const auto expect = [&](bool is_excused, const std::string& found, const std::string& wanted) {
    if (!is_excused && found != wanted) faults += "found " + found + " for " + wanted + '\n';
  };
  const bool warns = !profile.warnings.empty();
  // Without CUPTI, a context that was missed at first counts from its first range: the warning
  // says so, and the counts from then on are exact.
  const bool is_late = contains(warnings_in(profile), "only from its first op range");
  expect(warns, std::to_string(profile.sites.size() + profile.loops.size()), "2");
  for (const auto& site : profile.sites) {
    expect(warns && (!site.exact || is_late), share_of(site), "11/128");
  }
  for (const auto& loop : profile.loops) {
    expect(warns && (!loop.exact || is_late), trips_of(loop), "128 entries, 416 trips, 2..5");
  }
  if (!cupti) return faults;
  expect(warns, calls_in(profile), "captured[]/node 2; op[]/k 2");
  expect(warns, transfers_in(profile), "memset 1x 64");
  expect(warns, profile.source, "cupti");
  if (const auto& ledger = profile.ledger) {
    // Launches that had no callback are known only from their records, and count as unverified.
    const bool may_be_off =
        warns && (ledger->unverified != 0 || contains(warnings_in(profile), "cuptiActivity"));
    expect(may_be_off, std::to_string(ledger->launched), "4");
    expect(may_be_off, std::to_string(ledger->timed + ledger->unaccounted), "4");
    expect(warns, std::to_string(ledger->timed), "4");
  }
  return faults;
}

/// Four launches after a warm-up, with a snapshot in the middle and the last one left queued.
std::string profile_work(bool cupti) {
  Session session(with(&Options::warmup_steps, 1, with(&Options::cupti, cupti)));
  in_op("warm", [] { queue_annotated("k", 9, 7); });
  session.step();
  in_op("op", [] { run_annotated("k", 1, 2); });
  session.snapshot();
  replay(nested_graph(), 2);
  transfer(cupti::memset_kind, 0, 64, 10);
  in_op("op", [] { queue_annotated("k", 2, 5); });
  return faults_of(session.stop(), cupti);
}

/// Runs a session after the failures have ended. It must be correct, or have a warning.
std::string profile_afterwards(bool cupti) {
  run_annotated("between", 8);
  const Profile profile = profile_of([] { run_annotated("k", 3); }, with(&Options::cupti, cupti));
  const bool is_whole = profile.sites.size() == 1 && share_of(profile.sites[0]) == "3/32" &&
                        calls_in(profile) == (cupti ? "k 1" : "");
  // If a flush or a disable call failed, earlier records arrive in this session.
  if (is_whole || contains(warnings_in(profile), "cuptiActivity")) return "";
  return "the next session has " + calls_in(profile) + ", " + std::to_string(profile.sites.size()) +
         " sites, and warns: " + warnings_in(profile) + '\n';
}

std::string in_child_with(const Setting& setting, const std::function<std::string()>& work) {
  return in_child([&] {
    lacking = setting.lacking;
    // Only counts without patterns have minimum and maximum trips, which a driver call resets.
    setenv("AUTOKERNEL_VERIFY", setting.cupti ? "1" : "0", 1);
    if (setting.has_context) use_device();
    if (setting.has_graph) new_graph();
    return work();
  });
}

void check_failure(const Setting& setting, const std::string& function, Count successes,
                   Count times) {
  const std::string faults = in_child_with(setting, [&] {
    std::string found;
    {
      const Failing failing(function, unknown_error, successes, times);
      found = profile_work(setting.cupti);
    }
    return found + profile_afterwards(setting.cupti);
  });
  CHECK_MESSAGE(faults.empty(), function, " failed ", times, " times after ", successes,
                " calls, in setting ", &setting - settings, ":\n", faults);
}

}  // namespace

TEST_CASE("each imported function can fail, and no data is lost without a warning") {
  const autokernel::detail::Driver driver;
  const cupti::Api api;
  REQUIRE(imported.count(driver.init.name()) + imported.count(api.flush.name()) == 2);
  // These two only name other errors. The next case tests them.
  std::set<std::string> tried{driver.error_name.name(), api.error_name.name()};
  const bool tries_every_call = std::getenv("AK_EVERY_CALL") != nullptr;  // takes minutes

  for (const Setting& setting : settings) {
    std::istringstream call_counts(in_child_with(setting, [&] {
      std::string text = profile_work(setting.cupti);
      for (const std::string& name : imported) text += ' ' + std::to_string(calls_of(name));
      return text;
    }));
    for (const std::string& function : imported) {
      Count calls = 0;
      REQUIRE_MESSAGE(static_cast<bool>(call_counts >> calls), call_counts.str());
      if (calls == 0) continue;
      const bool is_new = tried.insert(function).second;
      if (!is_new && (*setting.lacking != '\0' || setting.has_graph)) continue;
      check_failure(setting, function, 0, UINT32_MAX);
      if (tries_every_call) {
        for (Count successes = 0; successes < calls; ++successes) {
          check_failure(setting, function, successes, 1);
          check_failure(setting, function, successes, UINT32_MAX);
        }
      } else if (is_new && calls > 1) {
        for (const Count successes : {Count{0}, calls / 2, calls - 1})
          check_failure(setting, function, successes, 1);
      }
    }
  }
  for (const std::string& function : imported) {
    CHECK_MESSAGE(tried.count(function) == 1, function,
                  " never failed: fake it in tests/fake, and have profile_work reach it");
  }
}

TEST_CASE("an error that cannot be named is given by its number") {
  const std::string warnings = in_child_with(settings[0], [] {
    const Failing driver_name("cuGetErrorName", 1);
    const Failing cupti_name("cuptiGetResultString", 1);
    const Failing allocation("cuMemAlloc_v2", 2);
    const Failing records("cuptiActivityEnable", 15);
    return warnings_in(profile_of([] { run_annotated("k", 1); }));
  });
  CHECK_CONTAINS(warnings, "cuMemAlloc_v2 failed with error 2");
  CHECK_CONTAINS(warnings, "cuptiActivityEnable failed with error 15");
}

TEST_CASE("before CUDA 12.5, a wait that never ends does not keep a capture from beginning") {
  const std::string outcome = in_child_with({true, true, "cuCtxRecordEvent"}, [] {
    setenv("AUTOKERNEL_WAIT_MS", "200", 1);
    Session session;
    set_persistent_kernel(true);
    const Count waits = calls_of("cuCtxSynchronize");
    const auto snapshot = std::async(std::launch::async, [&] { session.snapshot(); });
    wait_until([&] { return calls_of("cuCtxSynchronize") > waits; });
    const auto capturer = std::async(std::launch::async, [] { capture([] {}); });
    const auto status = capturer.wait_for(std::chrono::seconds(10));
    set_persistent_kernel(false);
    snapshot.wait();
    return status == std::future_status::ready ? "captured" : "held back";
  });
  CHECK(outcome == "captured");
}
