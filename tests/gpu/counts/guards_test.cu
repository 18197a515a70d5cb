// Threads that never reach AK_KERNEL: a guard above it, an `if` around it, or a cancelled block.
#include <autokernel/device.hpp>

#include "gpu/counts/thread_index.cuh"
#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

#if __CUDACC_VER_MAJOR__ >= 13
#include <cuda/work_stealing>
#endif

#include <array>

namespace gpu_test {
namespace {

__global__ void early(float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  AK_KERNEL(n);
  AK_STORE(x + i, 1.0F, true);
}

TEST_CASE_ON_GPU("a return above AK_KERNEL leaves the counts, the launches and the op right") {
  const DeviceArray<float> x(1000);
  const Profile profile = profile_of([&] {
    for (int i = 0; i < 10; ++i) in_op("fill", [&] { early<<<16, 256>>>(x.data(), 1000); });
  });

  const auto& site = expect_site(profile, "AK_STORE(x + i, 1.0F, true)", 10'000, 0);
  CHECK(site.bytes == 40'000);
  CHECK(split_with(site, 1000).launches.value_or(0) == 10);
  CHECK(split_with(site, 1000).op == "fill[]");
  CHECK(warnings_of(profile).find("AK_KERNEL") == std::string::npos);
}

// More blocks than any GPU holds at once.
constexpr int blocks = 4000;
constexpr int block_size = 256;
constexpr int grid_threads = blocks * block_size;

/// The threads from `first` on and before `end`.
struct Live {
  int first;
  int end;

  [[nodiscard]] Count count() const { return static_cast<Count>(end - first); }
};

/// Full launches first. Then without lanes, a warp and blocks at either end; one thread; none.
constexpr std::array<Live, 10> lives = {{{0, grid_threads},
                                         {0, grid_threads},
                                         {0, grid_threads - 5},
                                         {0, grid_threads - 32},
                                         {0, grid_threads / 2},
                                         {1, grid_threads},
                                         {32, grid_threads},
                                         {3 * block_size, grid_threads},
                                         {1000, 1001},
                                         {0, 0}}};

Count all_live() {
  Count sum = 0;
  for (const Live& live : lives) sum += live.count();
  return sum;
}

__global__ void set_live(Live* to, Live live) { *to = live; }

__global__ void guarded(const Live* live) {
  const int i = thread_index();
  if (i < live->first || i >= live->end) return;
  AK_KERNEL(7);
  static_cast<void>(AK_MASK(i >= 0));
}

/// The whole block synchronizes after the scope has ended.
__global__ void under_if(const Live* live, int* broken) {
  const int i = thread_index();
  if (i >= live->first && i < live->end) {
    AK_KERNEL();
    AK_FOR(int k = 0; k < 3; ++k) {
      static_cast<void>(AK_MASK(k != 0));
    }
  }
  if (__syncthreads_count(1) != block_size) atomicAdd(broken, 1);
}

constexpr auto guarded_site = "AK_MASK(i >= 0)";

TEST_CASE_ON_GPU("any threads may be missing from a launch that comes after full ones") {
  const DeviceArray<Live> live(1);
  const DeviceArray<int> broken(1);
  const auto work = [&] {
    for (const Live& each : lives) {
      set_live<<<1, 1>>>(live.data(), each);
      guarded<<<blocks, block_size>>>(live.data());
      under_if<<<blocks, block_size>>>(live.data(), broken.data());
    }
  };
  for (const Without without : {Without::nothing, Without::cupti, Without::nothing}) {
    const Profile profile = profile_of(work, without);
    const auto& site = expect_site(profile, guarded_site, all_live(), 0);
    CHECK_FALSE(split_with(site, 7).launches.has_value());
    expect_site(profile, "AK_MASK(k != 0)", 3 * all_live(), all_live());
    expect_loop(profile, "AK_FOR(int k = 0; k < 3; ++k)", {all_live(), 3 * all_live(), 3, 3});
  }
  CHECK(broken.read()[0] == 0);
}

TEST_CASE_ON_GPU("a kernel whose first block never passes AK_KERNEL keeps its values and op") {
  const DeviceArray<Live> live(1);
  const Profile profile = profile_of([&] {
    set_live<<<1, 1>>>(live.data(), {block_size, grid_threads});
    in_op("rest", [&] { guarded<<<blocks, block_size>>>(live.data()); });
  });
  CHECK(split_with(expect_site(profile, guarded_site, grid_threads - block_size, 0), 7).op ==
        "rest[]");
}

TEST_CASE_ON_GPU("a graph's guard may read another bound at each replay") {
  const DeviceArray<Live> live(1);
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph graph(stream, [&] { guarded<<<blocks, block_size, 0, stream>>>(live.data()); });
    for (const Live& each : lives) {
      set_live<<<1, 1, 0, stream>>>(live.data(), each);
      graph.replay(2);
    }
  });
  expect_site(profile, guarded_site, 2 * all_live(), 0);
}

TEST_CASE_ON_GPU("guarded launches of one key add up across concurrent streams") {
  const DeviceArray<Live> live(lives.size());
  const std::array<Stream, lives.size()> streams;
  const Profile profile = profile_of([&] {
    for (std::size_t s = 0; s < lives.size(); ++s)
      set_live<<<1, 1, 0, streams[s]>>>(live.data() + s, lives[s]);
    for (int round = 0; round < 5; ++round) {
      for (std::size_t s = 0; s < lives.size(); ++s)
        guarded<<<blocks, block_size, 0, streams[s]>>>(live.data() + s);
    }
  });
  expect_site(profile, guarded_site, 5 * all_live(), 0);
}

#if __CUDACC_VER_MAJOR__ >= 13
/// From sm_100 a block cancels others and does their work. Before, each does only its own.
__global__ void stealing(int* started) {
  AK_KERNEL();
  if (AK_MASK(threadIdx.x == 0)) atomicAdd(started, 1);
  cuda::for_each_canceled_block<1>([&](dim3 block) { static_cast<void>(AK_MASK(block.x != 0)); });
}

TEST_CASE_ON_GPU("cancelled blocks count as the work that others did for them") {
  const DeviceArray<int> started(1);
  const Profile profile = profile_of([&] {
    for (int i = 0; i < 3; ++i) stealing<<<blocks, block_size>>>(started.data());
  });
  const auto ran = static_cast<Count>(started.read()[0]);
  expect_site(profile, "AK_MASK(threadIdx.x == 0)", ran * block_size, ran * (block_size - 1));
  expect_site(profile, "AK_MASK(block.x != 0)", 3 * grid_threads, 3 * block_size);
}
#endif

}  // namespace
}  // namespace gpu_test
