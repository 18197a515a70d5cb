// Device code in a header, of which every unit that includes it has a copy.
#pragma once

#include <autokernel/device.hpp>

namespace gpu_test {

__device__ inline bool unscoped_helper(int i, int n) { return AK_MASK(i < n); }

__device__ inline void shared_helper(int i, int n) {
  AK_SCOPE();
  AK_FOR(int k = 0; k < 2; ++k) {
    static_cast<void>(AK_MASK(i + k < n));
  }
  static_cast<void>(unscoped_helper(i, n));
}

}  // namespace gpu_test
