// Ranges under nvcc, and with the Toolkit's own types. Needs no GPU.
#include "names_test.cpp"  // the same cases, another compiler

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#if __has_include(<cuda/std/mdspan>) && CUDART_VERSION >= 12090
#include <cuda/std/mdspan>

TEST_CASE("the Toolkit's mdspan works as it is") {
  using Extents = cuda::std::extents<int, 4, cuda::std::dynamic_extent>;
  CHECK(shapes_of(cuda::std::mdspan<const __half, Extents>(nullptr, 9)) == "[(4,9)fp16]");
}
#endif

TEST_CASE("tensor() knows CUDA's element types") {
  const auto of = [](auto* data) { return autokernel::tensor(data, {2}); };
  CHECK(shapes_of(of(static_cast<__half*>(nullptr)), of(static_cast<__nv_bfloat16*>(nullptr)),
                  of(static_cast<__nv_fp8_e4m3*>(nullptr)),
                  of(static_cast<const __nv_fp8_e5m2*>(nullptr))) ==
        "[(2)fp16,(2)bf16,(2)fp8e4m3,(2)fp8e5m2]");
}
