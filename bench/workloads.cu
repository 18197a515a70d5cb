// lint flags: -DBENCH_VARIANT=annotated
#include "workloads.hpp"

#include "kernels.cuh"

namespace BENCH_VARIANT {

std::vector<Workload> workloads(const Buffers& buffers) {
  const float* a = buffers.a;
  const float* b = buffers.b;
  float* c = buffers.c;
  const auto registers = [](auto* kernel) {
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess ? attributes.numRegs : 0;
  };
  const auto blocks = [](int threads) { return static_cast<unsigned>(threads + 255) / 256; };
  const auto add_of = [=](int n) { return [=] { add<<<blocks(n), 256>>>(a, b, c, n); }; };
  const auto softmax_of = [=](int cols) {
    return [=] { softmax<<<65536 / 4, 128>>>(a, c, cols); };
  };
  constexpr int n = buffer_floats - 100;
  const auto add4_all = [=] {
    add4<<<blocks(n / 4), 256>>>(reinterpret_cast<const float4*>(a),
                                 reinterpret_cast<const float4*>(b), reinterpret_cast<float4*>(c),
                                 n / 4);
  };
  return {
      {"add", true, registers(add), add_of(n), buffer_floats, n},
      {"add float4", true, registers(add4), add4_all, buffer_floats / 4, n / 4},
      {"softmax", true, registers(softmax), softmax_of(576), 65536ULL * 1024, 65536ULL * 576},
      {"gemm", true, registers(gemm), [=] { gemm<<<dim3(33, 33), 256>>>(a, b, c, 2049); },
       33ULL * 33 * 1024 * 129, 33ULL * 2049 * 2049},
      // In the next two, threads differ, so many warps cannot skip their write.
      {"strided", false, registers(strided), [=] { strided<<<32768, 1024>>>(a, b, c, 1408); },
       32768ULL * 1408, 32768ULL * 1408},
      {"softmax, 577", false, registers(softmax), softmax_of(577), 65536ULL * 1024, 65536ULL * 577},
      {"small add", false, registers(add), add_of(100'000), blocks(100'000) * 256ULL, 100'000},
  };
}

}  // namespace BENCH_VARIANT
