// Helpers for the emulator's tests. Cases that use TEST_CASE_ANYWHERE are also built by nvcc, so
// that a real GPU checks their expected values.
#pragma once

#include <autokernel/device.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <vector>

#ifdef __CUDACC__
#include "support/gpu.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define TEST_CASE_ANYWHERE(name) TEST_CASE((name) * doctest::skip(!has_gpu()))
#else
#define TEST_CASE_ANYWHERE(name) TEST_CASE(name)
#endif

#include "emulator/session.hpp"

constexpr unsigned all_lanes = ~0U;

/// Launches `kernel(out, args...)` on `size` zeroes, and returns what it left there.
template <class T, class... Parameters, class... Args>
std::vector<T> output_of(void (*kernel)(T*, Parameters...), const autokernel::LaunchConfig& config,
                         std::size_t size, Args... args) {
  T* out = nullptr;
  std::vector<T> values(size);
  REQUIRE(cudaMalloc(&out, size * sizeof(T)) == cudaSuccess);
  cudaMemset(out, 0, size * sizeof(T));
  autokernel::launch(kernel, config, out, args...);
  CHECK(cudaMemcpy(values.data(), out, size * sizeof(T), cudaMemcpyDeviceToHost) == cudaSuccess);
  CHECK(cudaGetLastError() == cudaSuccess);
  cudaFree(out);
  return values;
}

/// For a kernel whose first parameter is `unsigned* failed`: stores there the last line that
/// failed.
#define EXPECT(...) \
  if (!(__VA_ARGS__)) atomicMax(failed, __LINE__)

/// The line of an EXPECT that failed in some thread, or 0.
template <class... Parameters, class... Args>
unsigned failed_line(void (*kernel)(unsigned*, Parameters...),
                     const autokernel::LaunchConfig& config, Args... args) {
  return output_of(kernel, config, 1, args...)[0];
}

__device__ inline unsigned thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }

__device__ inline unsigned thread_in_grid() {
  return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * block_size() +
         thread_in_block();
}
