// A unit built with loop tracking off, in a program whose other units have it on.
#define AUTOKERNEL_DISABLE_LOOPS
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

__global__ void untracked_loops(int* out, int trips) {
  AK_KERNEL(trips);
  int sum = 0;
  AK_FOR(int k = 0; k < trips; ++k) {
    sum += AK_MASK(k < 3) ? 1 : 0;
  }
  AK_FOR_UNROLL(2, int k = 0; k < trips; ++k) {
    ++sum;
  }
  AK_FOR_STATIC(int k = 0; k < 6; ++k) {
    ++sum;
  }
  AK_WHILE(trips-- > 0) {
    ++sum;
  }
  out[threadIdx.x] = sum;
}

TEST_CASE_ON_GPU("AUTOKERNEL_DISABLE_LOOPS leaves a unit's masks, and other units' loops") {
  const DeviceArray<int> out(32);
  const Profile profile = profile_of([&] {
    untracked_loops<<<1, 32>>>(out.data(), 10);
    run_looped(4);
  });

  expect_site(profile, "AK_MASK(k < 3)", 320, 224);
  expect_loop(profile, looped_loop, {32, 128, 4, 4});
  CHECK(profile.loops.size() == 1);
  CHECK(out.at(0) == 3 + 10 + 6 + 10);
}

}  // namespace
}  // namespace gpu_test
