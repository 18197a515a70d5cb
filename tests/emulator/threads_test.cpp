// Grids, shared memory, barriers and atomics.
// lint flags: -DAUTOKERNEL_EMULATE -Iinclude/autokernel/emulator/toolkit
#include "emulator/harness.hpp"

#include <cooperative_groups.h>

#include <numeric>

namespace {

__global__ void write_own_number(unsigned* out) { out[thread_in_grid()] += thread_in_grid() + 1; }

TEST_CASE_ANYWHERE("each thread of a 3-D grid of 3-D blocks runs once") {
  std::vector<unsigned> expected(2 * 3 * 4 * 5 * 3 * 7);
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(output_of(write_own_number, {dim3(2, 3, 4), dim3(5, 3, 7)}, expected.size()) == expected);
}

/// `__restrict__` must not let a compiler keep `sums[t]` in a register across the barrier.
__device__ unsigned block_sum(unsigned* __restrict__ sums, unsigned value) {
  const unsigned t = threadIdx.x;
  sums[t] = value;
  __syncthreads();
  for (unsigned half_size = blockDim.x / 2; half_size > 0; half_size /= 2) {
    if (t < half_size) sums[t] += sums[t + half_size];
    __syncthreads();
  }
  return sums[0];
}

__global__ void __launch_bounds__(1024, 1) sum_three_ways(unsigned* failed) {
  __shared__ unsigned plain[1024];
  static __shared__ __align__(16) unsigned declared_static[1024];
  AK_DYNAMIC_SHARED(unsigned, dynamic);
  const unsigned expected = blockDim.x * (blockDim.x - 1) / 2 + blockDim.x * blockIdx.x;
  EXPECT(block_sum(plain, threadIdx.x + blockIdx.x) == expected);
  EXPECT(block_sum(declared_static, threadIdx.x + blockIdx.x) == expected);
  EXPECT(block_sum(dynamic, threadIdx.x + blockIdx.x) == expected);
}

TEST_CASE_ANYWHERE("each block has its own static and dynamic shared memory") {
  for (const unsigned threads : {1U, 32U, 1024U}) {
    CHECK(failed_line(sum_three_ways, {9, threads, threads * sizeof(unsigned)}) == 0);
  }
}

__global__ void reverse_in_group(unsigned* failed) {
  __shared__ unsigned ranks[60];
  const cooperative_groups::thread_block block = cooperative_groups::this_thread_block();
  ranks[block.thread_rank()] = thread_in_block();
  cooperative_groups::sync(block);
  EXPECT(ranks[block.size() - 1 - block.thread_rank()] == 59 - thread_in_block());
}

TEST_CASE_ANYWHERE("the block is a cooperative group") {
  CHECK(failed_line(reverse_in_group, {2, dim3(5, 4, 3)}) == 0);
}

AK_DYNAMIC_SHARED(int, at_file_scope);

__global__ void alias_dynamic(unsigned* failed) {
  AK_DYNAMIC_SHARED(unsigned char, bytes);
  at_file_scope[threadIdx.x] = 0x01010101 * static_cast<int>(threadIdx.x);
  __syncthreads();
  EXPECT(bytes[4 * (63 - threadIdx.x)] == 63 - threadIdx.x);
}

TEST_CASE_ANYWHERE("all dynamic shared arrays begin at one address") {
  CHECK(failed_line(alias_dynamic, {3, 64, 256}) == 0);
  CHECK(failed_line(alias_dynamic, {3, 64, 4096}) == 0);
}

__global__ void vote_at_barriers(unsigned* failed) {
  EXPECT(__syncthreads_count(threadIdx.x % 3 == 0) == 34);
  EXPECT(__syncthreads_and(threadIdx.x < 100) && !__syncthreads_and(threadIdx.x != 77));
  EXPECT(__syncthreads_or(threadIdx.x == 99) && !__syncthreads_or(threadIdx.x == 100));
}

TEST_CASE_ANYWHERE("barriers count their votes") {
  CHECK(failed_line(vote_at_barriers, {2, 100}) == 0);
}

__global__ void leave_before_barrier(unsigned* failed) {
  __shared__ unsigned numbers[128];
  if (AK_EXIT_IF(threadIdx.x >= 40)) return;
  numbers[threadIdx.x] = threadIdx.x;
  __syncthreads();
  EXPECT(numbers[39 - threadIdx.x] == 39 - threadIdx.x);
}

TEST_CASE_ANYWHERE("threads may leave by AK_EXIT_IF before a barrier") {
  CHECK(
      profile_of([] { CHECK(failed_line(leave_before_barrier, {2, 128}) == 0); }).warnings.empty());
}

__global__ void integer_atomics(unsigned* out) {
  const unsigned t = thread_in_grid();
  atomicAdd(out, t);
  atomicSub(out + 1, 2);
  atomicMax(out + 2, t);
  atomicMin(reinterpret_cast<int*>(out + 3), -static_cast<int>(t));
  atomicOr(out + 4, 1U << t % 20);
  atomicXor(out + 5, t + 1);
  atomicInc(out + 6, 999);
  atomicDec(out + 7, 999);
  atomicAdd(out + 9, atomicExch(out + 8, t));
  for (unsigned seen = 0, before = 1; before != seen;) {
    before = seen;
    seen = atomicCAS(out + 10, before, before + 3);
  }
}

TEST_CASE_ANYWHERE("integer atomics lose no update between blocks") {
  constexpr unsigned n = 64 * 100;
  const auto out = output_of(integer_atomics, {64, 100}, 11);
  CHECK(out[0] == n * (n - 1) / 2);
  CHECK(out[1] == 0U - 2 * n);
  CHECK(out[2] == n - 1);
  CHECK(out[3] == 0U - (n - 1));
  CHECK(out[4] == 0xfffff);
  CHECK(out[5] == n);  // the xor of 1 to a multiple of 4
  CHECK(out[6] == n % 1000);
  CHECK(out[7] == 1000 - n % 1000);
  CHECK(out[8] + out[9] == n * (n - 1) / 2);
  CHECK(out[10] == 3 * n);
}

template <class T>
__global__ void add_one(T* out) {
  atomicAdd(out, static_cast<T>(1.0F));
}

TEST_CASE_ANYWHERE("atomicAdd takes each kind of number") {
  CHECK(output_of(add_one<float>, {50, 100}, 1)[0] == 5000);
  CHECK(output_of(add_one<double>, {50, 100}, 1)[0] == 5000);
  CHECK(output_of(add_one<unsigned long long>, {50, 100}, 1)[0] == 5000);
  CHECK(static_cast<float>(output_of(add_one<__half>, {10, 100}, 2)[0]) == 1000);
}

/// Each warp waits for a later one, which is not yet running when the emulator starts the first.
__global__ void pass_token(unsigned* out) {
  __shared__ unsigned turn;
  if (threadIdx.x == 0) turn = 3;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  while (atomicAdd(&turn, 0) != threadIdx.x / 32) {
  }
  out[blockIdx.x] = atomicAdd(out + blockIdx.x, 0) * 10 + threadIdx.x / 32 + 1;
  __threadfence();
  atomicSub(&turn, 1);
}

TEST_CASE_ANYWHERE("a thread may spin on an atomic until another of its block writes") {
  CHECK(output_of(pass_token, {3, 128}, 3) == std::vector<unsigned>(3, 4321));
}

/// Blocks take tickets, and each adds to the sum of the one before, as a single-pass scan does.
__global__ void chain_blocks(unsigned* out) {
  const unsigned ticket = atomicAdd(out, 1) + 1;
  unsigned before = 0;
  while (ticket > 1 && (before = atomicAdd(out + ticket - 1, 0)) == 0) __nanosleep(10);
  atomicExch(out + ticket, before + ticket);
}

TEST_CASE_ANYWHERE("a block may wait for one that began earlier") {
  CHECK(output_of(chain_blocks, {200, 1}, 201)[200] == 200 * 201 / 2);
}

__constant__ int weights[2];
__device__ int last_weight;

__global__ void read_weights(int* out, long long converted) {
  last_weight = weights[1];
  *out = weights[0] + static_cast<int>(converted);
}

TEST_CASE_ANYWHERE("kernels see constants, globals and converted arguments") {
  const int given[] = {30, 7};
  int seen = 0;
  CHECK(cudaMemcpyToSymbol(weights, given, sizeof given) == cudaSuccess);
  CHECK(output_of(read_weights, {1, 1}, 1, short{12})[0] == 42);
  CHECK(cudaMemcpyFromSymbol(&seen, last_weight, sizeof seen) == cudaSuccess);
  CHECK(seen == 7);
}

}  // namespace
