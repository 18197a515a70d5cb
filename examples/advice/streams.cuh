// Elementwise kernels: one launched too often, one memory-bound, and one compute-bound.
#pragma once

#include <autokernel/device.hpp>

#include "harness.hpp"

namespace {

/// out = x + rate y, four floats to a thread.
__global__ void add_scaled(const float* x, const float* y, float rate, float* out) {
  AK_KERNEL();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 a = *AK_READ(reinterpret_cast<const float4*>(x) + i);
  const float4 b = *AK_READ(reinterpret_cast<const float4*>(y) + i);
  *AK_WRITE(reinterpret_cast<float4*>(out) + i) =
      make_float4(a.x + rate * b.x, a.y + rate * b.y, a.z + rate * b.z, a.w + rate * b.w);
}

/// An optimiser's step over 500 small tensors that are contiguous in memory.
advice::Trial tiny_launches() {
  constexpr int tensors = 500, size = 8192, total = tensors * size;
  const float* weights = advice::random_floats(total);
  const float* steps = advice::random_floats(total);
  float* out = advice::floats(total);
  const auto one_by_one = [=] {
    for (int at = 0; at < total; at += size)
      add_scaled<<<size / 1024, 256>>>(weights + at, steps + at, 0.01F, out + at);
  };
  return {one_by_one, [=] { add_scaled<<<total / 1024, 256>>>(weights, steps, 0.01F, out); }, out,
          total};
}
ADVICE_CASE(tiny_launches, "Many tiny launches");

advice::Trial tuned_add() {
  constexpr int size = 1 << 26;
  const float* x = advice::random_floats(size);
  const float* y = advice::random_floats(size);
  float* out = advice::floats(size);
  return {[=] { add_scaled<<<size / 1024, 256>>>(x, y, 0.01F, out); }, {}, out, size};
}
ADVICE_CASE(tuned_add, "");

constexpr int series_terms = 256;

/// 1 + x + x^2 + ..., by Horner's rule.
__global__ void geometric_series(const float4* in, float4* out) {
  AK_KERNEL();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 x = *AK_READ(in + i);
  float4 sum = x;
  AK_FOR_STATIC(int term = 0; term < series_terms; ++term) {
    sum = make_float4(sum.x * x.x + 1, sum.y * x.y + 1, sum.z * x.z + 1, sum.w * x.w + 1);
  }
  *AK_WRITE(out + i) = sum;
}

advice::Trial tuned_series() {
  constexpr int size = 1 << 24;
  const auto* in = reinterpret_cast<const float4*>(advice::random_floats(size));
  float* out = advice::floats(size);
  advice::Trial trial{
      [=] { geometric_series<<<size / 1024, 256>>>(in, reinterpret_cast<float4*>(out)); },
      {},
      out,
      size};
  trial.flops = 2.0 * series_terms * size;
  return trial;
}
ADVICE_CASE(tuned_series, "");

}  // namespace
