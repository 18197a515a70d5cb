// A simple tiled GEMM, used instead of cuBLAS in the emulator and with --own-gemm.
#pragma once

#include <autokernel/device.hpp>

namespace transformer {

/// A block of 16 x 16 threads computes 64 x 64 outputs, taking 16 steps of k at a time.
inline constexpr int gemm_threads = 16;
inline constexpr int gemm_outputs = 4;
inline constexpr int gemm_tile = gemm_threads * gemm_outputs;

/// c = a b + beta c, for row-major a (m x k), b (k x n) and c (m x n).
static __global__ void __launch_bounds__(gemm_threads* gemm_threads)
    gemm_tiled(int m, int n, int k, const float* __restrict__ a, const float* __restrict__ b,
               float beta, float* c) {
  AK_KERNEL(m, n, k);
  __shared__ float a_tile[gemm_threads][gemm_tile + 1];
  __shared__ float b_tile[gemm_threads][gemm_tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int top = blockIdx.y * gemm_tile + y * gemm_outputs;
  const int left = blockIdx.x * gemm_tile + x * gemm_outputs;

  float sums[gemm_outputs][gemm_outputs] = {};
  AK_FOR(int start = 0; start < k; start += gemm_threads) {
    for (int i = 0; i < gemm_outputs; ++i) {
      a_tile[x][y * gemm_outputs + i] =
          AK_LOAD(a + (top + i) * k + start + x, top + i < m && start + x < k);
      b_tile[y][x * gemm_outputs + i] =
          AK_LOAD(b + (start + y) * n + left + i, start + y < k && left + i < n);
    }
    __syncthreads();
    for (int step = 0; step < gemm_threads; ++step) {
      for (int i = 0; i < gemm_outputs; ++i) {
        for (int j = 0; j < gemm_outputs; ++j) {
          sums[i][j] += a_tile[step][y * gemm_outputs + i] * b_tile[step][x * gemm_outputs + j];
        }
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < gemm_outputs; ++i) {
    for (int j = 0; j < gemm_outputs; ++j) {
      const int at = (top + i) * n + left + j;
      AK_STORE(c + at, sums[i][j] + (beta != 0 ? beta * c[at] : 0.0f), top + i < m && left + j < n);
    }
  }
}

}  // namespace transformer
