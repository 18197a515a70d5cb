// The same cases on a GPU.
// lint flags: -DAUTOKERNEL_DEEP
#include "kernels_test.cpp"

#define BENCH_VARIANT bench
#include "../../bench/kernels/attention.cuh"

TEST_CASE("warps that race for new cells after a ragged loop never deadlock" *
          doctest::skip(!has_gpu())) {
  constexpr std::size_t floats = 128 * 500 * 32;
  float* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, 2 * floats * sizeof(float)) == cudaSuccess);
  cudaMemset(memory, 0, 2 * floats * sizeof(float));
  for (int session = 0; session < 60; ++session) {
    const auto profile = profile_of(
        [&] { bench::attention<<<dim3(8, 128), 64>>>(memory, memory, memory + floats, 500); });
    CHECK(at_macro(profile.sites, "AK_STORE").bytes == floats * sizeof(float));
  }
  cudaFree(memory);
}
