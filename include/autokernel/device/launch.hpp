// A kernel launch spelt as a function call.
#pragma once

#include <autokernel/model/version.hpp>

#include <cuda_runtime.h>

#include <cstddef>

AK_DETAIL_NAMESPACE_BEGIN

struct LaunchConfig {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

/// `kernel<<<grid, block, shared_bytes, stream>>>(args...)`. As there, cudaGetLastError() tells
/// whether it failed.
template <class... Parameters, class... Args>
void launch(void (*kernel)(Parameters...), const LaunchConfig& config, Args&&... args) {
  static_assert(sizeof...(Parameters) == sizeof...(Args),
                "autokernel::launch needs one argument for each parameter of the kernel");
  kernel<<<config.grid, config.block, config.shared_bytes, config.stream>>>(
      static_cast<Args&&>(args)...);
}

AK_DETAIL_NAMESPACE_END
