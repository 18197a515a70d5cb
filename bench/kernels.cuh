// Kernels that stress the counters in different ways. Compiled twice, with and without
// AUTOKERNEL_DISABLE, into the namespace that BENCH_VARIANT names.
#pragma once

#include <autokernel/device.hpp>

#include <cstddef>

namespace BENCH_VARIANT {

/// One float a thread: the most threads for the least work.
__global__ void add(const float* a, const float* b, float* c, int n) {
  AK_KERNEL(n);
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const float x = AK_LOAD(a + i, i < n);
  const float y = AK_LOAD(b + i, i < n);
  AK_STORE(c + i, x + y, i < n);
}

__global__ void add4(const float4* a, const float4* b, float4* c, int n) {
  AK_KERNEL(n);
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (AK_EXIT_IF(i >= n)) return;
  const float4 x = *AK_READ(a + i);
  const float4 y = *AK_READ(b + i);
  *AK_WRITE(c + i) = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

/// A warp to a row, in 1,024 lanes held in registers.
__global__ void softmax(const float* in, float* out, int cols) {
  AK_KERNEL(cols);
  const std::size_t row =
      std::size_t{blockIdx.x * 4 + threadIdx.x / 32} * static_cast<unsigned>(cols);
  const int lane = static_cast<int>(threadIdx.x % 32);
  float values[32];
  float most = -1e30F;
  AK_FOR_STATIC(int k = 0; k < 32; ++k) {
    values[k] = AK_LOAD(in + row + k * 32 + lane, k * 32 + lane < cols, -1e30F);
    most = fmaxf(most, values[k]);
  }
  for (int d = 16; d > 0; d /= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, d));
  float sum = 0;
  AK_FOR_STATIC(float& value : values) {
    value = __expf(value - most);
    sum += value;
  }
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0U, sum, d);
  const float scale = 1 / sum;
  AK_FOR_STATIC(int k = 0; k < 32; ++k) {
    AK_STORE(out + row + k * 32 + lane, values[k] * scale, k * 32 + lane < cols);
  }
}

/// A block to a row, with little work for each thread.
__global__ void strided(const float* a, const float* b, float* c, int cols) {
  AK_KERNEL(cols);
  const unsigned row = blockIdx.x * static_cast<unsigned>(cols);
  AK_FOR(unsigned col = threadIdx.x; col < static_cast<unsigned>(cols); col += blockDim.x) {
    *AK_WRITE(c + row + col) = a[row + col] * b[row + col];
  }
}

/// 64 x 64 tiles, 4 x 4 outputs a thread, with masks in the inner loop.
__global__ void __launch_bounds__(256) gemm(const float* a, const float* b, float* c, int n) {
  AK_KERNEL(n);
  __shared__ float a_tile[16][68];
  __shared__ float b_tile[16][64];
  float sums[4][4] = {};
  const int t = static_cast<int>(threadIdx.x);
  const int tx = t % 16;
  const int ty = t / 16;
  const int top = static_cast<int>(blockIdx.y * 64);
  const int left = static_cast<int>(blockIdx.x * 64);
  AK_FOR(int k0 = 0; k0 < n; k0 += 16) {
    AK_FOR_STATIC(int j = 0; j < 4; ++j) {
      const int row = top + ty + 16 * j;
      const int a_k = k0 + tx;
      a_tile[tx][ty + 16 * j] = AK_LOAD(a + (row * n + a_k), row < n && a_k < n);
      const int b_k = k0 + t / 64 + 4 * j;
      const int col = left + t % 64;
      b_tile[t / 64 + 4 * j][t % 64] = AK_LOAD(b + (b_k * n + col), b_k < n && col < n);
    }
    __syncthreads();
    AK_FOR_STATIC(int k = 0; k < 16; ++k) {
      AK_FOR_STATIC(int i = 0; i < 16; ++i) {
        sums[i / 4][i % 4] += a_tile[k][ty * 4 + i / 4] * b_tile[k][tx * 4 + i % 4];
      }
    }
    __syncthreads();
  }
  AK_FOR_STATIC(int i = 0; i < 16; ++i) {
    const int row = top + ty * 4 + i / 4;
    const int col = left + tx * 4 + i % 4;
    AK_STORE(c + (row * n + col), sums[i / 4][i % 4], row < n && col < n);
  }
}

}  // namespace BENCH_VARIANT
