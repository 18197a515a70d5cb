// The real device macros and counters under a host compiler, for kernels that fake::launch runs.
// Include it in place of <autokernel/device.hpp>, with tests/fake/cpu first on the include path.
// lint flags: -Itests/fake/cpu
#pragma once

// Brings in what is not device code, which must not see __CUDA_ARCH__.
#include <autokernel/detail/device/gpu.hpp>

#define __CUDA_ARCH__ 750
#include <autokernel/detail/device/counting.hpp>
#ifdef AUTOKERNEL_DEEP
#include <autokernel/detail/device/deep.hpp>
#endif
#undef __CUDA_ARCH__

#include <autokernel/detail/device/macros.hpp>

#include "fake/runtime.hpp"

#include <cstdint>

namespace fake {

/// The running thread's number in its grid.
inline std::uint64_t thread_number() {
  const auto flat = [](const Dim& index, const Dim& size) {
    return (std::uint64_t{index.z} * size.y + index.y) * size.x + index.x;
  };
  return flat(blockIdx, gridDim) * blockDim.count() + flat(threadIdx, blockDim);
}

}  // namespace fake
