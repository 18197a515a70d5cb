// The two units reach the shared header with different values of the preprocessor's counter.
static_assert(__COUNTER__ >= 0);

#include "gpu/linking/shared_helper.cuh"
#include "gpu/linking/units.hpp"

namespace gpu_test {

static __global__ void second_unit_kernel(int n) {
  AK_KERNEL(n);
  shared_helper(blockIdx.x * 32 + threadIdx.x, n);
  static_cast<void>(AK_MASK(threadIdx.x < 2));
}

void run_second_unit(int n) { second_unit_kernel<<<4, 32>>>(n); }

}  // namespace gpu_test
