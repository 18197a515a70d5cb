// A call from one unit's device code into another's, which only -rdc allows.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {

__device__ int count_below(int i, int n);

namespace {

__global__ void call_across(int* out, int n) {
  AK_KERNEL(n);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int hits = count_below(i, n);
  AK_STORE(out + i, hits, i < n);
}

TEST_CASE_ON_GPU("a device function in another unit counts under -rdc") {
  const DeviceArray<int> out(100);
  const Profile profile = profile_of([&] { call_across<<<4, 32>>>(out.data(), 100); });

  expect_site(profile, "AK_STORE(out + i, hits, i < n)", 128, 28);
  const auto& site = expect_site(profile, "AK_MASK(i < n - k)", 384, 28 + 29 + 30);
  expect_loop(profile, "AK_FOR(int k = 0; k < 3; ++k)", {128, 384, 3, 3});
  CHECK(split_from(site, "call_across").total == 384);
  CHECK(out.at(0) == 3);
  CHECK(out.at(99) == 1);
}

}  // namespace
}  // namespace gpu_test
