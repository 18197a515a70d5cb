// Compiled twice, with and without AUTOKERNEL_DISABLE, into the namespace that BENCH_VARIANT names.
// lint flags: -DBENCH_VARIANT=annotated
#include "workloads.hpp"

#include "kernels/attention.cuh"
#include "kernels/ragged.cuh"
#include "kernels/rows.cuh"
#include "kernels/streams.cuh"
#include "kernels/tiles.cuh"

namespace BENCH_VARIANT {
namespace {

using Count = std::uint64_t;

struct Expected {
  Count total;
  Count live;
  Count trips = 0;
};

template <class... Parameters, class... Args>
Workload workload(const char* name, const Expected& expected, void (*kernel)(Parameters...),
                  dim3 grid, dim3 block, Args... args) {
  cudaFuncAttributes attributes{};
  int blocks = 0;
  const int threads = static_cast<int>(block.x * block.y);
  cudaFuncGetAttributes(&attributes, kernel);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0);
  return {name,
          {attributes.numRegs, static_cast<int>(attributes.localSizeBytes), blocks * threads / 32},
          [=] { kernel<<<grid, block>>>(args...); },
          expected.total,
          expected.live,
          expected.trips};
}

}  // namespace

std::vector<Workload> workloads(const Buffers& buffers) {
  const auto [a, b, c, starts, columns] = buffers;
  constexpr Count all = buffer_floats;
  constexpr int n = buffer_floats - 100;
  constexpr Count side = 8190;
  constexpr Count rows = 65536;
  const auto softmax_of = [&](const char* name, auto* kernel, int cols) {
    return workload(name, {rows * 1024, rows * static_cast<Count>(cols), rows * 1024}, kernel,
                    rows / 4, 128, buffers.a, buffers.c, cols);
  };
  Count entries = 0;
  for (int row = 0; row < sparse_rows; ++row) entries += static_cast<Count>(sparse_row_length(row));
  constexpr unsigned sparse_blocks = (sparse_rows + 7) / 8;
  constexpr unsigned row_blocks = (sparse_rows + 255) / 256;

  std::vector<Workload> list = {
      workload("add", {all, n}, add, all / 256, 256, a, b, c, n),
      workload("copy float4", {all / 4, n / 4}, copy4, all / 1024, 256,
               reinterpret_cast<const float4*>(a), reinterpret_cast<float4*>(c), n / 4),
      workload("transpose", {all, side * side, all}, transpose, {256, 256}, {32, 8}, a, c,
               unsigned{side}),
      workload("reduction", {n, n, n}, reduce, 4096, 256, a, c, n),
      softmax_of("softmax", softmax<Loads::in_kernel>, 576),
      workload("layernorm", {rows * 1000, rows * 1000, rows * 1000}, layernorm, rows / 4, 128, a, b,
               c, 1000),
      workload("gemm", {33ULL * 33 * 1024 * 129, 33ULL * 2049 * 2049, 33ULL * 33 * 256 * 129}, gemm,
               {33, 33}, 256, a, b, c, 2049),
      workload("attention", {128ULL * 512 * 32, 128ULL * 500 * 32, 128ULL * 512 * 32}, attention,
               {8, 128}, 64, a, b, c, 500),
      workload("CSR SpMV", {sparse_blocks * 256ULL, sparse_rows * 32ULL, entries}, spmv,
               sparse_blocks, 256, starts, columns, a, b, c, sparse_rows),
      workload("stencil", {all, side * side}, stencil, {256, 1024}, {32, 8}, a, c, unsigned{side}),
      softmax_of("softmax, 577", softmax<Loads::in_kernel>, 577),
      workload("strided", {32768ULL * 1408, 32768ULL * 1408, 32768ULL * 1408}, strided, 32768, 1024,
               a, b, c, 1408),
      workload("small add", {391ULL * 256, 100'000}, add, 391, 256, a, b, c, 100'000),
      workload("two strided loops", {rows * 777, rows * 777, rows * 777}, normalize, rows / 8, 256,
               a, c, 777),
      // The loads to the right miss 1 + 2 + 3 + 4 elements at the start of a row.
      workload("window", {rows * 1024 * 9, rows * (9 * 1000 - 10), rows * 1024 * 9}, window, rows,
               1024, a, c, 1000),
      workload("sgemm", {16ULL * 2048 * 2048, 16ULL * 2048 * 2048, 16ULL * 16 * 256 * 256}, sgemm,
               {16, 16}, 256, a, b, c, 2048),
      workload("segment softmax", {sparse_blocks * 256ULL, sparse_rows * 32ULL, entries},
               segment_softmax, sparse_blocks, 256, starts, a, c, sparse_rows),
      workload("row sums", {row_blocks * 256ULL, sparse_rows, entries}, row_sums, row_blocks, 256,
               starts, a, c, sparse_rows),
      workload("many row sums", {entries, entries, sparse_rows * 32ULL}, many_row_sums, 4096, 256,
               starts, a, c, sparse_rows),
  };
  for (Workload with_helpers : {
           workload("rmsnorm, helpers", {rows * 1024, rows * 1000, rows * 1024}, rmsnorm, rows / 4,
                    128, a, c, 1000),
           softmax_of("softmax, unscoped", softmax<Loads::in_unscoped_helper>, 576),
           softmax_of("softmax, AK_SCOPE", softmax<Loads::in_scoped_helper>, 576),
           workload("add, unscoped", {all, n}, unscoped_add, all / 256, 256, a, b, c, n),
       }) {
    with_helpers.has_helpers = true;
    list.push_back(with_helpers);
  }
  return list;
}

}  // namespace BENCH_VARIANT
