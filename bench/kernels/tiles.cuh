// Kernels that compute on tiles in shared memory, with loops inside loops.
#pragma once

#include <autokernel/device.hpp>

#include <cstddef>

namespace BENCH_VARIANT {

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

/// Tiles of 128 x 128 x 8 and 8 x 8 outputs a thread, with a macro on each access to shared memory.
/// `n` is a multiple of 128.
__global__ void __launch_bounds__(256) sgemm(const float* a, const float* b, float* c, int n) {
  AK_KERNEL(n);
  __shared__ __align__(16) float a_tile[8][128];
  __shared__ __align__(16) float b_tile[8][128];
  float sums[8][8] = {};
  const int t = static_cast<int>(threadIdx.x);
  const int top = static_cast<int>(blockIdx.y * 128);
  const int left = static_cast<int>(blockIdx.x * 128);
  AK_FOR(int k0 = 0; k0 < n; k0 += 8) {
    AK_FOR_STATIC(int i = 0; i < 4; ++i) {
      const int at = t + 256 * i;
      a_tile[at % 8][at / 8] = AK_LOAD(a + ((top + at / 8) * n + k0 + at % 8));
      b_tile[at / 128][at % 128] = AK_LOAD(b + ((k0 + at / 128) * n + left + at % 128));
    }
    __syncthreads();
    AK_FOR_STATIC(int k = 0; k < 8; ++k) {
      float column[8];
      float row[8];
      AK_FOR_STATIC(int i = 0; i < 8; ++i) {
        column[i] = AK_LOAD(&a_tile[k][t / 16 * 8 + i]);
        row[i] = AK_LOAD(&b_tile[k][t % 16 * 8 + i]);
      }
      AK_FOR_STATIC(int i = 0; i < 64; ++i) {
        sums[i / 8][i % 8] += column[i / 8] * row[i % 8];
      }
    }
    __syncthreads();
  }
  AK_FOR_STATIC(int i = 0; i < 64; ++i) {
    AK_STORE(c + ((top + t / 16 * 8 + i / 8) * n + left + t % 16 * 8 + i % 8), sums[i / 8][i % 8]);
  }
}

}  // namespace BENCH_VARIANT
