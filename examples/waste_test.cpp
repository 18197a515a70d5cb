// A test that gates a merge on a kernel's waste, on a machine with no GPU:
//
//   g++ -std=c++17 -Iinclude examples/waste_test.cpp -lfmt -o waste_test && ./waste_test
//
// With `nvcc -x cu` in place of g++, it runs on a GPU.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <autokernel/emulate.hpp>

#include <doctest/doctest.h>

__global__ void scale_rows(float* x, unsigned cols, float factor) {
  AK_KERNEL(cols);
  float* element = x + blockIdx.x * cols + threadIdx.x;
  const float value = AK_LOAD(element, threadIdx.x < cols);
  AK_STORE(element, value * factor, threadIdx.x < cols);
}

/// The code under test, which picks the block size. A power of two would waste 41% at 600 columns.
void scale(float* x, unsigned rows, unsigned cols, float factor) {
  const unsigned threads = (cols + 31) / 32 * 32;
  autokernel::launch(scale_rows, {rows, threads}, x, cols, factor);
}

TEST_CASE("scale's load wastes under 10% of its lanes") {
  constexpr unsigned rows = 64, cols = 600;
  float* x = nullptr;
  REQUIRE(cudaMalloc(&x, sizeof(float) * rows * cols) == cudaSuccess);
  cudaMemset(x, 0, sizeof(float) * rows * cols);

  autokernel::Session session;
  scale(x, rows, cols, 2.0f);
  CHECK(autokernel::wasted(session.stop(), "AK_LOAD(element") < 0.10);
  cudaFree(x);
}
