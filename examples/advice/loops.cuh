// Two slow loops: one whose bound is unknown at compile time, and one whose length varies by lane.
#pragma once

#include <autokernel/device.hpp>

#include "harness.hpp"

#include <vector>

namespace {

/// Sums each window of an image whose rows are `pitch` floats apart.
__global__ void box_filter(const float* __restrict__ in, float* __restrict__ out, int pitch,
                           int window) {
  AK_KERNEL(window);
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const float* corner = in + blockIdx.y * pitch + x;
  float sum = 0;
  AK_FOR(int row = 0; row < window; ++row) {
    AK_FOR(int c = 0; c < window; ++c) sum += corner[row * pitch + c];
  }
  out[blockIdx.y * gridDim.x * blockDim.x + x] = sum;
}

template <int Window>
__global__ void box_filter_fixed(const float* __restrict__ in, float* __restrict__ out, int pitch) {
  AK_KERNEL();
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const float* corner = in + blockIdx.y * pitch + x;
  float sum = 0;
  AK_FOR_STATIC(int row = 0; row < Window; ++row) {
    AK_FOR_STATIC(int c = 0; c < Window; ++c) sum += corner[row * pitch + c];
  }
  out[blockIdx.y * gridDim.x * blockDim.x + x] = sum;
}

template <int Window>
advice::Trial box() {
  constexpr int width = 8192, height = 4096, pitch = width + 32;
  const float* in = advice::random_floats(pitch * (height + Window));
  float* out = advice::floats(width * height);
  const dim3 grid(width / 256, height);
  advice::Trial trial{[=] { box_filter<<<grid, 256>>>(in, out, pitch, Window); },
                      [=] { box_filter_fixed<Window><<<grid, 256>>>(in, out, pitch); }, out,
                      width * height};
  trial.bytes = 2.0 * sizeof(float) * width * height;
  return trial;
}

advice::Trial runtime_bound() { return box<3>(); }
ADVICE_CASE(runtime_bound, "Runtime loop bound");

__global__ void row_sums_by_thread(const int* starts, const float* values, float* sums) {
  AK_KERNEL();
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int end = starts[row + 1];
  float sum = 0;
  AK_FOR(int i = starts[row]; i < end; ++i) sum += *AK_READ(values + i);
  sums[row] = sum;
}

__global__ void row_sums_by_warp(const int* starts, const float* values, float* sums) {
  AK_KERNEL();
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const int end = starts[row + 1];
  float sum = 0;
  AK_FOR(int i = starts[row] + threadIdx.x; i < end; i += 32) sum += *AK_READ(values + i);
  for (int far = 16; far > 0; far /= 2) sum += __shfl_xor_sync(~0U, sum, far);
  if (threadIdx.x == 0) sums[row] = sum;
}

/// Most rows have 16 to 47 values, but one in 37 has 4,096.
advice::Trial unbalanced_rows() {
  constexpr int rows = 262144;
  std::vector<int> offsets = {0};
  for (int row = 0; row < rows; ++row)
    offsets.push_back(offsets.back() + (row % 37 == 0 ? 4096 : 16 + row * 7 % 32));
  const int* starts = advice::ints(offsets);
  const float* values = advice::random_floats(static_cast<std::size_t>(offsets.back()));
  float* sums = advice::floats(rows);
  return {[=] { row_sums_by_thread<<<rows / 128, 128>>>(starts, values, sums); },
          [=] { row_sums_by_warp<<<rows / 4, dim3(32, 4)>>>(starts, values, sums); }, sums, rows};
}
ADVICE_CASE(unbalanced_rows, "Unbalanced rows");

}  // namespace
