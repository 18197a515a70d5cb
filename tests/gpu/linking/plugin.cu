// A shared object with its own copies of the library and of the CUDA runtime, all hidden.
#include <autokernel/profile.hpp>

namespace {

__global__ void plugin_kernel(int live) {
  AK_KERNEL(live);
  static_cast<void>(AK_MASK(blockIdx.x * 32 + threadIdx.x < live));
}

}  // namespace

// Each runs 4 blocks of 32 and returns a cudaError_t.
extern "C" {

__attribute__((visibility("default"))) int plugin_run(int live) {
  plugin_kernel<<<4, 32>>>(live);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? cudaDeviceSynchronize() : status;
}

__attribute__((visibility("default"))) int plugin_run_in_range(int live) {
  const autokernel::OpRange range("plugin");
  return plugin_run(live);
}
}
