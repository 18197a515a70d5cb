// The usual steps from a naive SGEMM to a tiled one. Each computes c = a * b for square matrices.
#pragma once

#define SGEMM(name) extern "C" __global__ void name(const float* a, const float* b, float* c, int n)

__device__ inline void dot(const float* a, const float* b, float* c, int n, int row, int col) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[(row * n) + k] * b[(k * n) + col];
  c[(row * n) + col] = sum;
}

SGEMM(sgemm_naive) {
  dot(a, b, c, n, (blockIdx.x * 32) + threadIdx.x, (blockIdx.y * 32) + threadIdx.y);
}

SGEMM(sgemm_coalesced) {
  dot(a, b, c, n, (blockIdx.y * 32) + threadIdx.y, (blockIdx.x * 32) + threadIdx.x);
}

SGEMM(sgemm_shared) {
  __shared__ float left[32][32];
  __shared__ float right[32][32];
  const int row = (blockIdx.y * 32) + threadIdx.y;
  const int col = (blockIdx.x * 32) + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k += 32) {
    left[threadIdx.y][threadIdx.x] = a[(row * n) + k + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[((k + threadIdx.y) * n) + col];
    __syncthreads();
    for (int i = 0; i < 32; ++i) sum += left[threadIdx.y][i] * right[i][threadIdx.x];
    __syncthreads();
  }
  c[(row * n) + col] = sum;
}

/// Tiles of 128 x 128 x 8. A thread has eight rows and eight columns: adjacent ones, or with
/// `InFours` two groups of four that are 64 apart.
template <bool InFours>
__device__ void in_registers(const float* a, const float* b, float* c, int n) {
  __shared__ __align__(16) float left[8][128];
  __shared__ __align__(16) float right[8][128];
  const auto place = [](unsigned thread, int i) {
    return InFours ? (i / 4 * 64) + (4 * thread) + (i % 4) : (8 * thread) + i;
  };
  const unsigned t = threadIdx.x;
  a += blockIdx.y * 128 * n;
  b += blockIdx.x * 128;
  float sums[8][8] = {};
  for (int k = 0; k < n; k += 8) {
    const float4 four = *reinterpret_cast<const float4*>(&a[(t / 2 * n) + k + (t % 2 * 4)]);
    const float values[] = {four.x, four.y, four.z, four.w};
    for (int i = 0; i < 4; ++i) left[(t % 2 * 4) + i][t / 2] = values[i];
    *reinterpret_cast<float4*>(&right[t / 32][t % 32 * 4]) =
        *reinterpret_cast<const float4*>(&b[((k + (t / 32)) * n) + (t % 32 * 4)]);
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      float row[8];
      float col[8];
      for (int i = 0; i < 8; ++i) row[i] = left[step][place(t / 16, i)];
      for (int i = 0; i < 8; ++i) col[i] = right[step][place(t % 16, i)];
#pragma unroll
      for (int i = 0; i < 64; ++i) sums[i / 8][i % 8] += row[i / 8] * col[i % 8];
    }
    __syncthreads();
  }
  c += (blockIdx.y * 128 * n) + (blockIdx.x * 128);
#pragma unroll
  for (int i = 0; i < 64; i += 4) {
    const float* sum = &sums[i / 8][i % 8];
    *reinterpret_cast<float4*>(&c[(place(t / 16, i / 8) * n) + place(t % 16, i % 8)]) = {
        sum[0], sum[1], sum[2], sum[3]};
  }
}

SGEMM(sgemm_eights) { in_registers<false>(a, b, c, n); }
SGEMM(sgemm_fours) { in_registers<true>(a, b, c, n); }
