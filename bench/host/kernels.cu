// Implements kernels.hpp.
#include <autokernel/device.hpp>

#include "kernels.hpp"

namespace {

__global__ void empty() {}

__global__ void counted(float* never) {
  AK_KERNEL();
  if (AK_MASK(never != nullptr)) *never = 0;
}

}  // namespace

void launch_empty(cudaStream_t stream, unsigned blocks) { empty<<<blocks, 32, 0, stream>>>(); }

void launch_counted(cudaStream_t stream) { counted<<<1, 32, 0, stream>>>(nullptr); }
