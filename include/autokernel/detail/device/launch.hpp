// autokernel::launch under nvcc: a kernel launch written as a function call.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/register_advice.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdio>

AK_DETAIL_NAMESPACE_BEGIN

struct LaunchConfig {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

namespace detail {
inline namespace AK_DETAIL_MODE {

/// Explains a launch that failed for lack of registers, once, unless a session will report it.
template <class Kernel>
static void explain_lack_of_registers([[maybe_unused]] Kernel* kernel,
                                      [[maybe_unused]] dim3 block) {
#if !defined(AUTOKERNEL_DISABLE)
  if (cudaPeekAtLastError() != cudaErrorLaunchOutOfResources ||
      load_shared(process_state().tracing) != 0)
    return;
  static Kernel* explained = nullptr;
  cudaFuncAttributes limits{};
  const unsigned threads = block.x * block.y * block.z;
  // The error may be an earlier launch's.
  if (cudaFuncGetAttributes(&limits, kernel) != cudaSuccess ||
      threads <= static_cast<unsigned>(limits.maxThreadsPerBlock) ||
      __atomic_exchange_n(&explained, kernel, __ATOMIC_RELAXED) == kernel)
    return;
  static_cast<void>(std::fprintf(
      stderr,
      "autokernel: A launch of %u threads a block failed: with %d registers each, %d fit. %s\n",
      threads, limits.numRegs, limits.maxThreadsPerBlock, register_advice));
#endif
}

}  // namespace AK_DETAIL_MODE
}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// `kernel<<<grid, block, shared_bytes, stream>>>(args...)`. Check for failure with
/// cudaGetLastError(), as usual.
///
/// Each shared object may link its own CUDA runtime, and only that one can launch its kernels. It
/// is static so that the loader cannot replace it with another object's copy.
template <class... Parameters, class... Args>
static void launch(void (*kernel)(Parameters...), const LaunchConfig& config, Args&&... args) {
  static_assert(sizeof...(Parameters) == sizeof...(Args),
                "autokernel::launch needs one argument for each parameter of the kernel");
  kernel<<<config.grid, config.block, config.shared_bytes, config.stream>>>(
      static_cast<Args&&>(args)...);
  detail::explain_lack_of_registers(kernel, config.block);
}

}  // namespace AK_DETAIL_MODE

AK_DETAIL_NAMESPACE_END
