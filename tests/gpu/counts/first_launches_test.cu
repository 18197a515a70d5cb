// A key's first launch takes the slow path, in which single lanes insert cells and copy texts.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

__device__ int warp_total(int value) {
  AK_SCOPE();
  AK_FOR_STATIC(int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

/// Counts in `broken` the threads that a macro diverged from their warp, or that got a wrong sum.
__global__ void block_total(int* broken) {
  AK_KERNEL();
  __shared__ int totals[8];
  const int mine = warp_total(1);
  const bool is_whole = __activemask() == ~0U;
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = mine;
  __syncthreads();
  const int all = warp_total(AK_LOAD(totals + threadIdx.x % 32, threadIdx.x % 32 < 8));
  if (!is_whole || all != 256) atomicAdd(broken, 1);
}

TEST_CASE_ON_GPU("first launches leave warps converged, between shuffles and barriers") {
  const DeviceArray<int> broken(1);
  for (int session = 0; session < 10; ++session) {
    const Profile profile = profile_of([&] {
      for (int blocks = 2001; blocks <= 2100; ++blocks) block_total<<<blocks, 256>>>(broken.data());
    });
    const Count threads = Count{2001 + 2100} * 50 * 256;
    expect_site(profile, "AK_LOAD(totals + threadIdx.x % 32, threadIdx.x % 32 < 8)", threads,
                threads / 4 * 3);
    expect_loop(profile, "AK_FOR_STATIC(int distance = 16; distance > 0; distance /= 2)",
                {2 * threads, 10 * threads, 5, 5});
  }
  CHECK(broken.read()[0] == 0);
}

}  // namespace
}  // namespace gpu_test
