// Kernels that do little but move memory, so that every extra cycle in a thread is measurable.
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

/// The same with no scope.
__global__ void unscoped_add(const float* a, const float* b, float* c, int n) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const float x = AK_LOAD(a + i, i < n);
  const float y = AK_LOAD(b + i, i < n);
  AK_STORE(c + i, x + y, i < n);
}

__global__ void copy4(const float4* from, float4* to, int n) {
  AK_KERNEL(n);
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (AK_EXIT_IF(i >= n)) return;
  *AK_WRITE(to + i) = *AK_READ(from + i);
}

/// 32 x 32 tiles, by 32 x 8 threads.
__global__ void transpose(const float* in, float* out, unsigned n) {
  AK_KERNEL(n);
  __shared__ float tile[32][33];
  const unsigned left = blockIdx.x * 32;
  const unsigned top = blockIdx.y * 32;
  const unsigned x = threadIdx.x;
  AK_FOR_STATIC(unsigned j = 0; j < 32; j += 8) {
    const unsigned y = threadIdx.y + j;
    tile[y][x] = AK_LOAD(in + ((top + y) * n + left + x), top + y < n && left + x < n);
  }
  __syncthreads();
  AK_FOR_STATIC(unsigned j = 0; j < 32; j += 8) {
    const unsigned y = threadIdx.y + j;
    AK_STORE(out + ((left + y) * n + top + x), tile[x][y], left + y < n && top + x < n);
  }
}

/// A grid-stride loop, then a sum over each warp.
__global__ void reduce(const float* in, float* sums, int n) {
  AK_KERNEL(n);
  const int first = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  float sum = 0;
  AK_FOR(int i = first; i < n; i += static_cast<int>(gridDim.x * blockDim.x)) {
    sum += *AK_READ(in + i);
  }
  AK_FOR_STATIC(int d = 16; d > 0; d /= 2) {
    sum += __shfl_xor_sync(~0U, sum, d);
  }
  AK_STORE(sums + first / 32, sum, first % 32 == 0);
}

/// Five points, with zeros beyond the edges.
__global__ void stencil(const float* in, float* out, unsigned n) {
  AK_KERNEL(n);
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (AK_EXIT_IF(x >= n || y >= n)) return;
  const float* at = in + (y * n + x);
  const float sideways = AK_LOAD(at - 1, x > 0) + AK_LOAD(at + 1, x + 1 < n);
  const float upright = AK_LOAD(at - n, y > 0) + AK_LOAD(at + n, y + 1 < n);
  *AK_WRITE(out + (y * n + x)) = sideways + upright - 4 * *AK_READ(at);
}

/// The mean of nine neighbours in a row, a block to a row.
__global__ void window(const float* in, float* out, int cols) {
  AK_KERNEL(cols);
  const int row = static_cast<int>(blockIdx.x) * cols;
  const int col = static_cast<int>(threadIdx.x);
  float sum = 0;
  AK_FOR_STATIC(int k = -4; k <= 4; ++k) {
    sum += AK_LOAD(in + (row + col + k), col + k >= 0 && col + k < cols);
  }
  AK_STORE(out + (row + col), sum / 9, col < cols);
}

/// A block to a row, with little work for each thread.
__global__ void strided(const float* a, const float* b, float* c, int cols) {
  AK_KERNEL(cols);
  const unsigned row = blockIdx.x * static_cast<unsigned>(cols);
  AK_FOR(unsigned col = threadIdx.x; col < static_cast<unsigned>(cols); col += blockDim.x) {
    *AK_WRITE(c + row + col) = a[row + col] * b[row + col];
  }
}

}  // namespace BENCH_VARIANT
