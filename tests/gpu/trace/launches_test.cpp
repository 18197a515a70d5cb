// The ways to launch a kernel other than <<<...>>>, and launches that fail.
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/libraries.hpp"
#include "gpu/resources.hpp"

#include <cuda.h>

namespace gpu_test {
namespace {

CUresult launch_by_driver(CUfunction function, unsigned grid, unsigned block, void** arguments) {
  return GPU_TEST_DRIVER(cuLaunchKernel)(function, grid, 1, 1, block, 1, 1, 0, nullptr, arguments,
                                         nullptr);
}

CUfunction masked_function() {
  CUfunction function = nullptr;
  REQUIRE_CUDA(cudaFree(nullptr));  // makes a context current, as the driver needs
  REQUIRE_CUDA(cudaGetFuncBySymbol(&function, masked_kernel_address()));
  return function;
}

TEST_CASE_ON_GPU("a launch through the driver API is timed, counted and attributed to its op") {
  CUfunction function = masked_function();
  int n = 100;
  void* arguments[] = {&n};
  const Profile profile = profile_of([&] {
    in_op("driver", [&] { REQUIRE(launch_by_driver(function, 4, 32, arguments) == CUDA_SUCCESS); });
  });

  expect_ledger(profile, 1);
  CHECK(split_under(kernel_of(profile, "masked_kernel"), "driver[]").calls == 1);
  CHECK(split_under(expect_site(profile, masked_site, 128, 28), "driver[]").total == 128);
}

TEST_CASE_ON_GPU("a kernel loaded from PTX in mid-session is timed") {
  constexpr auto ptx =
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry from_ptx() { ret; }\n";
  REQUIRE_CUDA(cudaFree(nullptr));
  const Profile profile = profile_of([&] {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    REQUIRE(GPU_TEST_DRIVER(cuModuleLoadData)(&module, ptx) == CUDA_SUCCESS);
    REQUIRE(GPU_TEST_DRIVER(cuModuleGetFunction)(&function, module, "from_ptx") == CUDA_SUCCESS);
    REQUIRE(launch_by_driver(function, 1, 1, nullptr) == CUDA_SUCCESS);
    REQUIRE_CUDA(cudaDeviceSynchronize());
    REQUIRE(GPU_TEST_DRIVER(cuModuleUnload)(module) == CUDA_SUCCESS);
  });

  expect_ledger(profile, 1);
  CHECK(kernel_of(profile, "from_ptx").name == "from_ptx");
}

TEST_CASE_ON_GPU(
    "extended, cooperative and per-thread-stream launches are attributed to their ops") {
  CUfunction function = masked_function();
  int n = 100;
  void* arguments[] = {&n};
  const Profile profile = profile_of([&] {
    in_op("extended", [&] {
      cudaLaunchConfig_t config{};
      config.gridDim = 4;
      config.blockDim = 32;
      REQUIRE_CUDA(cudaLaunchKernelExC(&config, masked_kernel_address(), arguments));
    });
    in_op("cooperative", [&] {
      REQUIRE_CUDA(
          cudaLaunchCooperativeKernel(masked_kernel_address(), 4, 32, arguments, 0, nullptr));
    });
    in_op("per_thread", [&] {
      const auto launch = driver_function<decltype(cuLaunchKernel)>("cuLaunchKernel_ptsz");
      REQUIRE(launch(function, 4, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr) == CUDA_SUCCESS);
    });
  });

  expect_ledger(profile, 3);
  for (const char* op : {"extended[]", "cooperative[]", "per_thread[]"}) {
    CHECK(split_under(kernel_of(profile, "masked_kernel"), op).calls == 1);
  }
  expect_site(profile, masked_site, 3 * 128, 3 * 28);
}

TEST_CASE_ON_GPU("a launch that fails is not unaccounted") {
  CUfunction function = masked_function();
  int n = 100;
  void* arguments[] = {&n};
  const Profile profile = profile_of([&] {
    run_invalid();
    CHECK(cudaGetLastError() != cudaSuccess);
    CHECK(launch_by_driver(function, 1, 2048, arguments) != CUDA_SUCCESS);
    run_masked(100);
  });

  expect_ledger(profile, 1);
  expect_site(profile, masked_site, 128, 28);
}

}  // namespace
}  // namespace gpu_test
