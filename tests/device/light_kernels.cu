// Kernels that must keep their occupancy when they are counted.
#define BENCH_VARIANT bench
#include "../../bench/kernels/streams.cuh"

#ifdef WITH_ATTENTION
#include "../../bench/kernels/attention.cuh"
#endif
