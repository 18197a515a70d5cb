// A softmax whose masked-off lanes cost time at one row width and not at another.
#pragma once

#include <autokernel/device.hpp>

#include "harness.hpp"

#include <cmath>

namespace {

/// A warp holds a row of up to `Lanes` columns in its registers.
template <int Lanes>
__global__ void softmax_rows(const float* __restrict__ in, float* __restrict__ out, int cols) {
  AK_KERNEL(cols);
  const int lane = threadIdx.x;
  const std::size_t row = std::size_t{blockIdx.x * blockDim.y + threadIdx.y} * cols;
  float values[Lanes / 32];
  float largest = -INFINITY;
#pragma unroll
  for (int i = 0; i < Lanes / 32; ++i) {
    const int c = i * 32 + lane;
    values[i] = AK_LOAD(in + row + c, c < cols, -INFINITY);
  }
  for (const float value : values) largest = fmaxf(largest, value);
  for (int far = 16; far > 0; far /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, far));

  float total = 0;
  for (float& value : values) total += value = __expf(value - largest);
  for (int far = 16; far > 0; far /= 2) total += __shfl_xor_sync(~0U, total, far);
  const float scale = 1 / total;
#pragma unroll
  for (int i = 0; i < Lanes / 32; ++i) {
    const int c = i * 32 + lane;
    AK_STORE(out + row + c, values[i] * scale, c < cols);
  }
}

template <int Lanes, int FewerLanes>
advice::Trial softmax(int rows, int cols) {
  const auto size = static_cast<std::size_t>(rows) * static_cast<std::size_t>(cols);
  const float* in = advice::random_floats(size);
  float* out = advice::floats(size);
  const auto with = [=](auto kernel) {
    return [=] { kernel<<<static_cast<unsigned>(rows / 4), dim3(32, 4)>>>(in, out, cols); };
  };
  advice::Trial trial{with(softmax_rows<Lanes>), {}, out, size};
  if (FewerLanes < Lanes) trial.after = with(softmax_rows<FewerLanes>);
  return trial;
}

advice::Trial oversized_tile() { return softmax<1024, 256>(262144, 160); }
ADVICE_CASE(oversized_tile, "Oversized tile");

advice::Trial tuned_softmax() { return softmax<1024, 1024>(131072, 576); }
ADVICE_CASE(tuned_softmax, "");

}  // namespace
