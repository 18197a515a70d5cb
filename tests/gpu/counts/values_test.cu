// A kernel's geometry and AK_KERNEL values form its key: splits, and more keys than the table
// holds.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

#include <array>

namespace gpu_test {
namespace {

__global__ void keyed(int key, int live) {
  AK_KERNEL(key);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  AK_FOR(int k = 0; k < 2; ++k) {
    static_cast<void>(AK_MASK(i < live));
  }
}

// Each thread is two elements.
constexpr auto keyed_site = "AK_MASK(i < live)";
constexpr auto keyed_loop = "AK_FOR(int k = 0; k < 2; ++k)";

TEST_CASE_ON_GPU("each AK_KERNEL value is a split, with its launches") {
  const Profile profile = profile_of([] {
    for (const int live : {100, 70, 100, 100}) keyed<<<4, 32>>>(live, live);
  });

  const auto& site = expect_site(profile, keyed_site, 4 * 256, 2 * (3 * 28 + 58));
  CHECK(site.splits.size() == 2);
  const auto& hundred = split_with(site, 100);
  CHECK(hundred.values.size() == 1);
  CHECK(hundred.values[0].name == "key");
  CHECK(hundred.launches.value_or(0) == 3);
  CHECK(hundred.total == 3 * 256);
  CHECK(hundred.false_count == 3 * 56);
  CHECK_FALSE(hundred.merged);
  CHECK(split_with(site, 70).launches.value_or(0) == 1);
  CHECK(split_with(site, 70).false_count == 116);
  CHECK(loop_of(profile, keyed_loop).splits.size() == 2);
}

__global__ void three_values(int small, long long large, bool flag) {
  AK_KERNEL(min(small, 0), large, flag);
  static_cast<void>(AK_MASK(flag));
}

TEST_CASE_ON_GPU("AK_KERNEL keeps three values exactly, under their names") {
  const Profile profile = profile_of([] { three_values<<<1, 32>>>(-5, 1LL << 40, true); });

  const auto& values = split_with(expect_site(profile, "AK_MASK(flag)", 32, 0), -5).values;
  REQUIRE(values.size() == 3);
  CHECK(values[0].name == "min(small, 0)");
  CHECK(values[1].name == "large");
  CHECK(values[1].value == 1LL << 40);
  CHECK(values[2].name == "flag");
  CHECK(values[2].value == 1);
}

TEST_CASE_ON_GPU("launches of one key may count differently") {
  constexpr int threads = 2000 * 128;
  const Profile profile = profile_of([] {
    for (const int live : {threads, 0, threads, 1000, threads - 1}) keyed<<<2000, 128>>>(0, live);
  });
  expect_site(profile, keyed_site, 2 * 5 * threads, 2 * (threads + (threads - 1000) + 1));
}

TEST_CASE_ON_GPU("launches on concurrent streams add up, on shared keys and their own") {
  const std::array<Stream, 4> streams;
  const Profile profile = profile_of([&] {
    for (int round = 0; round < 50; ++round) {
      for (int s = 0; s < 4; ++s) keyed<<<100, 64, 0, streams[s]>>>(s / 3, 6000 + s);
    }
  });

  const auto& site = expect_site(profile, keyed_site, 200 * 12800, 100 * (400 + 399 + 398 + 397));
  CHECK(split_with(site, 0).launches.value_or(0) == 150);
  CHECK(split_with(site, 1).launches.value_or(0) == 50);
  expect_loop(profile, keyed_loop, {200 * 6400, 200 * 12800, 2, 2});
}

__global__ void uneven_values() {
  AK_KERNEL(blockIdx.x % 2);
  static_cast<void>(AK_MASK(threadIdx.x < 64));
}

TEST_CASE_ON_GPU("values that differ across the grid are splits") {
  const Profile profile = profile_of([] {
    uneven_values<<<4096, 64>>>();
    keyed<<<4, 32>>>(100, 100);
  });

  const auto& site = expect_site(profile, "AK_MASK(threadIdx.x < 64)", 4096 * 64, 0);
  CHECK(split_with(site, 0).total == 2048 * 64);
  CHECK(split_with(site, 1).total == 2048 * 64);
  expect_site(profile, keyed_site, 256, 56);
}

TEST_CASE_ON_GPU("totals stay exact over thousands of geometries") {
  constexpr Count launches = 5000;
  const Profile profile = profile_of([] {
    for (unsigned grid = 1; grid <= launches; ++grid) keyed<<<grid, 32>>>(0, 20);
  });

  constexpr Count threads = 32 * launches * (launches + 1) / 2;
  expect_site(profile, keyed_site, 2 * threads, 2 * (threads - 20 * launches));
  expect_loop(profile, keyed_loop, {threads, 2 * threads, 2, 2});
}

TEST_CASE_ON_GPU("totals stay exact over thousands of values, and merged splits say so") {
  constexpr int launches = 5000;
  const Profile profile = profile_of([] {
    for (int key = 0; key < launches; ++key) keyed<<<4, 32>>>(key, 100);
  });

  const auto& site = expect_site(profile, keyed_site, launches * 256, launches * 56);
  expect_loop(profile, keyed_loop, {launches * 128, launches * 256, 2, 2});
  Count unmarked = 0;
  for (const auto& split : site.splits) unmarked += !split.merged && split.total != 256 ? 1 : 0;
  CHECK(unmarked == 0);
}

}  // namespace
}  // namespace gpu_test
