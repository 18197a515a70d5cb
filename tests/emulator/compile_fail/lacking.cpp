// Each switch uses one feature that the emulator lacks.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#if defined(TENSOR_CORES)
#include <mma.h>
#elif defined(GRID_SYNC)
#include <cooperative_groups.h>
#endif

__global__ void kernel() {
#if defined(INLINE_PTX)
  asm volatile("cp.async.wait_all;");
#elif defined(GRID_SYNC)
  cooperative_groups::this_grid();
#elif defined(EVENTS)
  cudaEventRecord(nullptr);
#endif
}
