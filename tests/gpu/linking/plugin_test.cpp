// Counts and ranges in shared objects that are loaded with dlopen.
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"
#include "gpu/scratch.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace gpu_test {
namespace {

constexpr auto plugin_site = "AK_MASK(blockIdx.x * 32 + threadIdx.x < live)";

/// Loads a copy of the file, so that it is new to the process whatever other cases have loaded.
class Plugin {
 public:
  Plugin() {
    const auto path = scratch_.path() / "libgpu_plugin.so";
    std::filesystem::copy_file(program_folder() / path.filename(), path);
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE_MESSAGE(handle_ != nullptr, std::string(handle_ == nullptr ? dlerror() : ""));
  }

  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  ~Plugin() { dlclose(handle_); }

  void run(int live) const { call("plugin_run", live); }
  void run_in_range(int live) const { call("plugin_run_in_range", live); }

 private:
  void call(const char* name, int live) const {
    void* function = dlsym(handle_, name);
    REQUIRE(function != nullptr);
    REQUIRE(reinterpret_cast<int (*)(int)>(function)(live) == 0);
  }

  Scratch scratch_;
  void* handle_ = nullptr;
};

TEST_CASE_ON_GPU("a shared object's kernels count beside the program's") {
  const Plugin plugin;
  const Profile profile = profile_of([&] {
    plugin.run(50);
    run_masked(100);
  });

  expect_ledger(profile, 2);
  expect_site(profile, plugin_site, 128, 78);
  expect_site(profile, masked_site, 128, 28);
}

TEST_CASE_ON_GPU("a shared object's ranges nest in the program's") {
  const Plugin plugin;
  const Profile profile = profile_of([&] { in_op("program", [&] { plugin.run_in_range(50); }); });

  CHECK(split_under(kernel_of(profile, "plugin_kernel"), "plugin[]").parents ==
        std::vector<std::string>{"program[]"});
  CHECK(split_under(expect_site(profile, plugin_site, 128, 78), "plugin[]").total == 128);
}

TEST_CASE_ON_GPU("two shared objects from one source add up in one site") {
  const Plugin one, other;
  const Profile profile = profile_of([&] {
    one.run(50);
    other.run(100);
  });
  expect_site(profile, plugin_site, 256, 78 + 28);
}

TEST_CASE_ON_GPU("a shared object loaded in mid-session counts from the next range") {
  const Profile profile = profile_of([] {
    run_masked(100);
    const Plugin plugin;
    plugin.run_in_range(50);
    plugin.run(50);
  });

  // It was also closed in mid-session, so its texts must have been copied.
  expect_ledger(profile, 3);
  CHECK(contains(expect_site(profile, plugin_site, 256, 2 * 78).file, "plugin.cu"));
}

TEST_CASE_ON_GPU("a shared object loaded in mid-session with no range is counted or warned of") {
  const Profile profile = profile_of([] {
    run_alpha();
    const Plugin plugin;
    plugin.run(50);
  });

  expect_ledger(profile, 2);
  if (profile.warnings.empty()) expect_site(profile, plugin_site, 128, 78);
}

TEST_CASE_ON_GPU("a shared object that is loaded while a persistent kernel runs hangs nothing") {
  const Stream persistent;
  const Stream other;
  const DeviceArray<int> gate(1);
  run_masked(100, other);
  setenv("AUTOKERNEL_WAIT_MS", "100", 1);
  const Profile profile = profile_of([&] {
    run_gated(gate.data(), persistent);
    const Plugin plugin;
    run_masked(100, other);
    CHECK(cudaStreamQuery(persistent) == cudaErrorNotReady);  // else we hung until its timeout
    const int open = 1;
    REQUIRE_CUDA(cudaMemcpyAsync(gate.data(), &open, sizeof open, cudaMemcpyHostToDevice, other));
    REQUIRE_CUDA(cudaStreamSynchronize(persistent));
  });
  unsetenv("AUTOKERNEL_WAIT_MS");
  expect_ledger(profile, 2);
  CHECK(contains(warnings_of(profile), "can be loaded only while no kernel runs"));
}

}  // namespace
}  // namespace gpu_test
