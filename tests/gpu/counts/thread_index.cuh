// A thread's index in a one-dimensional grid.
#pragma once

namespace gpu_test {

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

}  // namespace gpu_test
