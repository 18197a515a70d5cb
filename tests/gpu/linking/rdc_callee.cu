// A device function in a unit that has no kernel.
#include <autokernel/device.hpp>

namespace gpu_test {

__device__ int count_below(int i, int n) {
  AK_SCOPE();
  int hits = 0;
  AK_FOR(int k = 0; k < 3; ++k) {
    hits += AK_MASK(i < n - k) ? 1 : 0;
  }
  return hits;
}

}  // namespace gpu_test
