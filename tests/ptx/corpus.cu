// The kernels of the benchmarks and of the demo, whose twins must assemble.
// lint flags: -I. -DAUTOKERNEL_DISABLE
#define BENCH_VARIANT bench

#include <bench/kernels/attention.cuh>
#include <bench/kernels/rows.cuh>
#include <bench/kernels/streams.cuh>
#include <bench/kernels/tiles.cuh>
#include <examples/transformer/gemm.cuh>
#include <examples/transformer/kernels.cuh>
