// Tests the driver query for each kernel's local memory.
// lint flags: -Itests/fake/cpu
#include <autokernel/detail/cupti/local_memory.hpp>

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"
#include "gpu/scratch.hpp"
#include "session/snapshots.hpp"

#include <doctest/doctest.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <optional>
#include <string>

using namespace fake;

namespace {

void run_with(const std::string& name, std::uint16_t local_bytes, Number function = 0) {
  Launch kernel{name};
  kernel.local_bytes = local_bytes;
  kernel.function = function;
  launch(kernel);
}

std::optional<std::uint32_t> local_bytes_of(const Profile& profile, const std::string& name) {
  return named(profile.kernels, name).splits.at(0).setups.at(0).local_bytes;
}

}  // namespace

TEST_CASE("a kernel is queried once, however often it is launched") {
  const Count before = calls_of("cuFuncGetAttribute");
  profile_of([] {
    for (int i = 0; i < 50; ++i) run(i % 2 == 0 ? "a" : "b");
  });
  CHECK(calls_of("cuFuncGetAttribute") - before == 2);
}

TEST_CASE("a wait that unloads a dummy module does not cause new queries") {
  use_device();
  capture([] {});
  Session session;
  run("k");
  session.snapshot();
  const Count asked = calls_of("cuFuncGetAttribute");
  const Count unloads = calls_of("cuModuleUnload");
  queue_work([context = current_context()] {  // runs inside cuModuleUnload
    announce_resource(cupti::module_unloading, context);
  });
  session.snapshot();
  run("k");
  REQUIRE(calls_of("cuModuleUnload") > unloads);
  CHECK(calls_of("cuFuncGetAttribute") == asked);
}

TEST_CASE("a local memory query that times out is reported, and retried in the next session") {
  const Count answers = calls_of("cuKernelGetAttribute");
  std::promise<void> go_on;
  const Profile slow = profile_of([&] {
    run_with("early", 8);
    before_next_call("cuFuncGetAttribute", [until = go_on.get_future().share()] { until.wait(); });
    run_with("k", 400);
  });
  go_on.set_value();
  wait_until([&] { return calls_of("cuKernelGetAttribute") == answers + 2; });
  CHECK(local_bytes_of(slow, "early") == 8U);
  CHECK(!local_bytes_of(slow, "k"));
  CHECK_CONTAINS(warnings_in(slow), "local memory is unknown: the driver did not answer");

  const Profile next = profile_of([] { run_with("k", 400); });
  CHECK(local_bytes_of(next, "k") == 400U);
  CHECK(warnings_in(next) == "");
}

TEST_CASE("a local memory query that fails is reported") {
  const Failing query("cuKernelGetAttribute", 2);
  const Profile profile = profile_of([] { run_with("k", 400); });
  CHECK(!local_bytes_of(profile, "k"));
  CHECK_CONTAINS(warnings_in(profile), "cuKernelGetAttribute failed with CUDA_ERROR_OUT_OF_MEMORY");
}

TEST_CASE("exceeding the capacity for function handles is reported") {
  const Profile profile = profile_of([] {
    for (Number function = 1; function <= 8300; ++function) run_with("k", 0, function);
  });
  CHECK_CONTAINS(warnings_in(profile), "local memory is unknown: thousands of kernels");
}

TEST_CASE("a kernel that reuses the handle of an unloaded one has its local memory too") {
  const Profile profile = profile_of([] {
    run_with("first", 400, 1);
    announce_resource(cupti::module_unloading, current_context());
    run_with("after_unloading", 400, 1);
    reset_device();
    run_with("after_reset", 400, 1);
  });
  for (const char* name : {"first", "after_unloading", "after_reset"})
    CHECK_MESSAGE(local_bytes_of(profile, name) == 400U, std::string(name));
}

TEST_CASE("a periodic snapshot has local memory") {
  const gpu_test::Scratch folder;
  const std::string path = folder.path() / "run.json";
  use_device();
  const Session session(snapshots_to(path));
  run_with("k", 400);
  wait_for_snapshots(2);
  CHECK_CONTAINS(squeezed(path), R"("local_bytes":400)");
}

TEST_CASE("a kernel's first launch does not wait while records are processed") {
  use_device();
  const autokernel::detail::Driver driver;
  const autokernel::detail::Observers observers;
  autokernel::detail::LocalMemory memory(driver, observers);
  auto processing = observers.lock();
  const auto launcher = std::async(std::launch::async, [&, context = current_context()] {
    memory.launched(handle_of(1), "k", context);
  });
  CHECK(launcher.wait_for(std::chrono::seconds(10)) == std::future_status::ready);
  processing.unlock();
}
