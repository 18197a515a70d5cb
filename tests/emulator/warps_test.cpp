// Shuffles, votes and warp reductions.
// lint flags: -DAUTOKERNEL_EMULATE
#include "emulator/harness.hpp"

namespace {

__global__ void shuffle_every_way(unsigned* failed) {
  const int t = static_cast<int>(thread_in_block());
  for (int width = 2; width <= 32; width *= 2) {
    const int place = t % width;
    for (int by = 0; by < width; ++by) {
      const auto distance = static_cast<unsigned>(by);
      EXPECT(__shfl_sync(all_lanes, t, by + width, width) == t - place + by);
      EXPECT(__shfl_up_sync(all_lanes, t, distance, width) == (place >= by ? t - by : t));
      EXPECT(__shfl_down_sync(all_lanes, t, distance, width) == (place + by < width ? t + by : t));
      EXPECT(__shfl_xor_sync(all_lanes, t, by, width) == (t ^ by));
    }
  }
  // An xor reads from an earlier segment, but not from a later one.
  EXPECT(__shfl_xor_sync(all_lanes, t, 8, 8) == (t & ~8));
  EXPECT(__shfl_sync(all_lanes, t, -1) == (t | 31));
}

TEST_CASE_ANYWHERE("shuffles read the right lane at every width and distance") {
  CHECK(failed_line(shuffle_every_way, {2, dim3(8, 4, 2)}) == 0);
}

__global__ void shuffle_every_type(unsigned* failed) {
  const unsigned t = threadIdx.x;
  EXPECT(__shfl_xor_sync(all_lanes, t + 0.25, 1) == (t ^ 1) + 0.25);
  EXPECT(__shfl_xor_sync(all_lanes, static_cast<float>(t), 1) == static_cast<float>(t ^ 1));
  EXPECT(__shfl_xor_sync(all_lanes, -(1LL << 40) * t, 1) == -(1LL << 40) * (t ^ 1));
  EXPECT(__shfl_xor_sync(all_lanes, t % 2 == 0, 1) == static_cast<int>(t % 2));
  const __half2 pair = __floats2half2_rn(static_cast<float>(t), -1);
  EXPECT(__low2float(__shfl_xor_sync(all_lanes, pair, 1)) == static_cast<float>(t ^ 1));
}

TEST_CASE_ANYWHERE("shuffles carry 64 bits, floats and halves") {
  CHECK(failed_line(shuffle_every_type, {1, 32}) == 0);
}

__global__ void vote(unsigned* failed) {
  const unsigned lane = threadIdx.x % 32;
  int all_match = 0;
  EXPECT(__ballot_sync(all_lanes, lane % 4 == 0) == 0x11111111);
  EXPECT(__any_sync(all_lanes, lane == 31) && !__any_sync(all_lanes, 0));
  EXPECT(__all_sync(all_lanes, 7) && !__all_sync(all_lanes, lane != 5));
  EXPECT(__uni_sync(all_lanes, 0) && !__uni_sync(all_lanes, lane == 0));
  EXPECT(__match_any_sync(all_lanes, lane / 8) == 0xffU << lane / 8 * 8);
  EXPECT(__match_all_sync(all_lanes, 3, &all_match) == all_lanes && all_match);
  EXPECT(__match_all_sync(all_lanes, lane / 31, &all_match) == 0 && !all_match);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  const int centred = static_cast<int>(lane) - 20;
  EXPECT(__reduce_add_sync(all_lanes, centred) == 31 * 16 - 20 * 32);
  EXPECT(__reduce_min_sync(all_lanes, centred) == -20 &&
         __reduce_max_sync(all_lanes, centred) == 11);
  EXPECT(__reduce_min_sync(all_lanes, lane - 20) == 0 &&
         __reduce_max_sync(all_lanes, lane - 20) == ~0U);
  EXPECT(__reduce_and_sync(all_lanes, lane | 64) == 64 && __reduce_or_sync(all_lanes, lane) == 31);
  EXPECT(__reduce_xor_sync(all_lanes, lane + 1) == 32);
#endif
}

TEST_CASE_ANYWHERE("votes, matches and reductions span the warp") {
  CHECK(failed_line(vote, {2, 96}) == 0);
}

__global__ void split_warp(unsigned* failed) {
  const unsigned lane = threadIdx.x;
  if (lane % 2 == 0) {
    EXPECT(__activemask() == 0x55555555);
    for (int i = 0; i < 3; ++i) EXPECT(__shfl_sync(0x55555555, lane, 4) == 4);
  } else {
    EXPECT(__ballot_sync(0xaaaaaaaa, lane < 8) == 0xaa);
  }
  __syncwarp();
  EXPECT(__activemask() == all_lanes);
  EXPECT(__shfl_xor_sync(0xffU << lane / 8 * 8, lane, 7) == (lane ^ 7));
}

TEST_CASE_ANYWHERE("subsets of a warp can make separate warp calls") {
  CHECK(failed_line(split_warp, {1, 32}) == 0);
}

/// One atomic for all the lanes that call it together.
__device__ void count_together(unsigned* counter) {
  const unsigned lanes = __activemask();
  if (static_cast<int>(threadIdx.x % 32) == __ffs(static_cast<int>(lanes)) - 1)
    atomicAdd(counter, static_cast<unsigned>(__popc(lanes)));
}

__global__ void count_by_branch(unsigned* out) {
  if (threadIdx.x % 4 == 0) {
    count_together(out);
    atomicAdd(out + 2, 1);
  } else {
    count_together(out + 1);
  }
}

TEST_CASE_ANYWHERE("__activemask in a helper keeps its callers apart") {
  CHECK(output_of(count_by_branch, {1, 64}, 3) == std::vector<unsigned>{16, 48, 16});
}

__global__ void short_warps(unsigned* failed) {
  __shared__ unsigned numbers[64];
  if (threadIdx.x % 32 >= 20) return;
  EXPECT(__ballot_sync(all_lanes, 1) == (threadIdx.x < 32 ? 0xfffffU : 0xffU));
  numbers[threadIdx.x] = threadIdx.x;
  __syncwarp();
  EXPECT(numbers[threadIdx.x ^ 3] == (threadIdx.x ^ 3));
}

TEST_CASE_ANYWHERE("lanes that have exited, or lie beyond the block, are not waited for") {
  CHECK(failed_line(short_warps, {2, 40}) == 0);
}

}  // namespace
