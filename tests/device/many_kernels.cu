// Annotated kernels of many kinds. Under -DPLAIN the macros are replaced by equivalent plain code.
#ifdef PLAIN
#include "textbook.hpp"
#endif

#define BENCH_VARIANT bench
#include "../../bench/kernels/rows.cuh"
#include "../../bench/kernels/streams.cuh"
#include "../../bench/kernels/tiles.cuh"

template __global__ void bench::softmax<bench::Loads::in_kernel>(const float*, float*, int);

__device__ __forceinline__ void copy_pair(void* __restrict__ to, const void* __restrict__ from) {
  *static_cast<int2*>(to) = *static_cast<const int2*>(from);
}

/// Only by following `out` into `copy_pair` does nvcc learn that `in` is read-only.
__global__ void store_in_lambda(const float* in, float* out, unsigned n) {
  AK_KERNEL(n);
  const unsigned i = threadIdx.x * 2;
  const auto store = [&](float2 pair) { copy_pair(AK_WRITE(out + i, 8), &pair); };
  if (AK_MASK(i > n)) {
    store({in[i], in[i + 1]});
  } else {
    store({in[i] * 2, in[i + 1] * 3});
  }
}
