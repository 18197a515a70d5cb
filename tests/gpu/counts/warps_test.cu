// Partial warps: early returns, odd block sizes, divergence and 3-D grids.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

/// Each block counts its live threads, through a barrier that the others never reach.
__global__ void leave_before_barrier(int* out, int live) {
  AK_KERNEL(live);
  __shared__ int ones[128];
  const int t = threadIdx.x;
  if (AK_EXIT_IF(t >= live)) return;
  ones[t] = 1;
  __syncthreads();
  if (AK_MASK(t == 0)) {
    for (int i = 0; i < live; ++i) out[blockIdx.x] += ones[i];
  }
}

TEST_CASE_ON_GPU("threads may return before a __syncthreads") {
  const DeviceArray<int> out(500);
  const Profile profile = profile_of([&] { leave_before_barrier<<<500, 128>>>(out.data(), 70); });

  const auto& exit = expect_site(profile, "AK_EXIT_IF(t >= live)", 500 * 128, 500 * 58);
  CHECK(exit.kind == autokernel::SiteKind::mask);
  CHECK(exit.bytes == 0);
  expect_site(profile, "AK_MASK(t == 0)", 500 * 70, 500 * 69);
  CHECK(out.read() == std::vector<int>(500, 70));
}

/// The first 16 lanes of a warp sum their numbers. A shuffle's mask may name lanes that have left.
__global__ void leave_before_shuffle(int* out, unsigned lanes) {
  AK_KERNEL();
  const int lane = threadIdx.x;
  if (AK_EXIT_IF(lane >= 16)) return;
  int sum = lane;
  AK_FOR_STATIC(int distance = 8; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(lanes, sum, distance);
  }
  AK_STORE(out + blockIdx.x, sum, lane == 0);
}

TEST_CASE_ON_GPU("lanes may return before a shuffle") {
  for (const unsigned lanes : {0xffffU, 0xffffffffU}) {
    CAPTURE(lanes);
    const DeviceArray<int> out(50);
    const Profile profile =
        profile_of([&] { leave_before_shuffle<<<50, 32>>>(out.data(), lanes); });

    expect_site(profile, "AK_EXIT_IF(lane >= 16)", 50 * 32, 50 * 16);
    expect_site(profile, "AK_STORE(out + blockIdx.x, sum, lane == 0)", 50 * 16, 50 * 15);
    expect_loop(profile, "AK_FOR_STATIC(int distance = 8; distance > 0; distance /= 2)",
                {50 * 16, 50 * 16 * 4, 4, 4});
    CHECK(out.read() == std::vector<int>(50, 15 * 16 / 2));
  }
}

__global__ void leave_unseen(int* out, int first) {
  AK_KERNEL();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < first) return;
  AK_STORE(out + i, 1, true);
}

TEST_CASE_ON_GPU("threads that return before any site count nothing, even the grid's first") {
  const DeviceArray<int> out(4000 * 64);
  const Profile profile = profile_of([&] {
    leave_unseen<<<4000, 64>>>(out.data(), 1000);
    leave_unseen<<<4000, 64>>>(out.data(), 4000 * 64);
  });
  expect_site(profile, "AK_STORE(out + i, 1, true)", 4000 * 64 - 1000, 0);
}

__global__ void fill(int* out, int n) {
  AK_KERNEL(n);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  AK_STORE(out + i, 1, i < n);
}

TEST_CASE_ON_GPU("a block need not be a whole number of warps") {
  constexpr int n = 100'003;
  const DeviceArray<int> out(n);
  for (const int block : {1, 7, 31, 33, 45, 250, 1000}) {
    CAPTURE(block);
    const int grid = n / block + 1;
    const Profile profile = profile_of([&] {
      for (int launch = 0; launch < 3; ++launch) fill<<<grid, block>>>(out.data(), n);
    });
    const Count threads = Count{3} * grid * block;
    CHECK(expect_site(profile, "AK_STORE(out + i, 1, i < n)", threads, threads - 3 * n).bytes ==
          3 * out.bytes());
  }
}

__global__ void diverge(int* out) {
  AK_KERNEL();
  const int t = threadIdx.x;
  if (t % 3 == 0) {
    AK_STORE(out + t, 1, t % 2 == 0);
  } else if (t % 3 == 1) {
    for (int k = 0; k < t; ++k) AK_STORE(out + t, k, k == 0);
    return;
  }
  AK_STORE(out + t, 3, t < 48);
}

TEST_CASE_ON_GPU("each side of a divergent branch counts its own lanes") {
  const DeviceArray<int> out(96);
  const Profile profile = profile_of([&] { diverge<<<10, 96>>>(out.data()); });

  constexpr Count middle_trips = 32 * (1 + 94) / 2;  // 1 + 4 + ... + 94
  expect_site(profile, "AK_STORE(out + t, 1, t % 2 == 0)", 10 * 32, 10 * 16);
  expect_site(profile, "AK_STORE(out + t, k, k == 0)", 10 * middle_trips, 10 * (middle_trips - 32));
  expect_site(profile, "AK_STORE(out + t, 3, t < 48)", 10 * 64, 10 * 32);
}

__global__ void fill_box(int* out, int3 size) {
  AK_KERNEL(size.x, size.y, size.z);
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (AK_EXIT_IF(x >= size.x || y >= size.y || z >= size.z)) return;
  AK_STORE(out + (z * size.y + y) * size.x + x, 1, true);
}

TEST_CASE_ON_GPU("grids and blocks may have three dimensions") {
  constexpr int inside = 30 * 20 * 10;
  const DeviceArray<int> out(inside);
  const Profile profile = profile_of([&] {
    fill_box<<<dim3(4, 5, 3), dim3(8, 4, 4)>>>(out.data(), {30, 20, 10});
    fill_box<<<dim3(5, 7, 4), dim3(7, 3, 3)>>>(out.data(), {30, 20, 10});
  });

  constexpr Count threads = 32 * 20 * 12 + 35 * 21 * 12;
  expect_site(profile, "AK_EXIT_IF(x >= size.x || y >= size.y || z >= size.z)", threads,
              threads - 2 * inside);
  expect_site(profile, "AK_STORE(out + (z * size.y + y) * size.x + x, 1, true)", 2 * inside, 0);
}

}  // namespace
}  // namespace gpu_test
