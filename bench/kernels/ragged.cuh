// Kernels whose lanes make different numbers of trips.
#pragma once

#include <autokernel/device.hpp>

#include "rows.cuh"

namespace BENCH_VARIANT {

/// A warp to a row, in two strided loops.
__global__ void normalize(const float* in, float* out, int cols) {
  AK_KERNEL(cols);
  const unsigned row = (blockIdx.x * 8 + threadIdx.x / 32) * static_cast<unsigned>(cols);
  const int lane = static_cast<int>(threadIdx.x % 32);
  float sum = 0;
  AK_FOR(int c = lane; c < cols; c += 32) {
    sum += AK_LOAD(in + row + c);
  }
  const float scale = 1 / warp_sum(sum);
  AK_FOR(int c = lane; c < cols; c += 32) {
    AK_STORE(out + row + c, AK_LOAD(in + row + c) * scale);
  }
}

/// A warp to each segment of a packed batch.
__global__ void segment_softmax(const int* starts, const float* in, float* out, int segments) {
  AK_KERNEL(segments);
  const int segment = static_cast<int>(blockIdx.x * 8 + threadIdx.x / 32);
  if (AK_EXIT_IF(segment >= segments)) return;
  const int first = starts[segment] + static_cast<int>(threadIdx.x % 32);
  const int end = starts[segment + 1];
  float sum = 0;
  AK_FOR(int i = first; i < end; i += 32) {
    sum += __expf(AK_LOAD(in + i));
  }
  const float scale = 1 / warp_sum(sum);
  AK_FOR(int i = first; i < end; i += 32) {
    AK_STORE(out + i, __expf(AK_LOAD(in + i)) * scale);
  }
}

/// A warp to each of many rows in turn, so that the inner loop's trip count keeps changing.
__global__ void many_row_sums(const int* starts, const float* values, float* sums, int rows) {
  AK_KERNEL(rows);
  const int lane = static_cast<int>(threadIdx.x % 32);
  const int warps = static_cast<int>(gridDim.x * 8);
  AK_FOR(int row = static_cast<int>(blockIdx.x * 8 + threadIdx.x / 32); row < rows; row += warps) {
    const int end = starts[row + 1];
    float sum = 0;
    AK_FOR(int i = starts[row] + lane; i < end; i += 32) {
      sum += AK_LOAD(values + i);
    }
    sum = warp_sum(sum);
    if (lane == 0) sums[row] = sum;
  }
}

/// A thread to each row of a CSR matrix, so that every lane has its own trip count.
__global__ void row_sums(const int* starts, const float* values, float* sums, int rows) {
  AK_KERNEL(rows);
  const int row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (AK_EXIT_IF(row >= rows)) return;
  const int end = starts[row + 1];
  float sum = 0;
  AK_FOR(int i = starts[row]; i < end; ++i) {
    sum += AK_LOAD(values + i);
  }
  AK_STORE(sums + row, sum);
}

}  // namespace BENCH_VARIANT
