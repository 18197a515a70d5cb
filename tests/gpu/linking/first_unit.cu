// One of the two translation units of units_test.cpp.
#include "gpu/linking/shared_helper.cuh"
#include "gpu/linking/units.hpp"

namespace gpu_test {

static __global__ void first_unit_kernel(int n) {
  AK_KERNEL(n);
  shared_helper(blockIdx.x * 32 + threadIdx.x, n);
  static_cast<void>(AK_MASK(threadIdx.x < 1));
}

void run_first_unit(int n) { first_unit_kernel<<<4, 32>>>(n); }

}  // namespace gpu_test
