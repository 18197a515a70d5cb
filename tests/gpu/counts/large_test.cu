// Counts that do not fit in 32 bits.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

constexpr Count two_to(unsigned power) { return Count{1} << power; }

__global__ void every_fourth(unsigned* out, unsigned trips) {
  AK_KERNEL();
  unsigned hits = 0;
  AK_FOR(unsigned k = 0; k < trips; ++k) {
    hits += AK_MASK(k % 4 == 0) ? 1 : 0;
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) *out = hits;
}

constexpr auto fourth_site = "AK_MASK(k % 4 == 0)";
constexpr auto fourth_loop = "AK_FOR(unsigned k = 0; k < trips; ++k)";

TEST_CASE_ON_GPU("a grid's counts pass 2^32") {
  const DeviceArray<unsigned> out(1);
  const Profile profile = profile_of([&] { every_fourth<<<8192, 256>>>(out.data(), 4096); });

  expect_site(profile, fourth_site, two_to(33), 3 * two_to(31));
  expect_loop(profile, fourth_loop, {two_to(21), two_to(33), 4096, 4096});
}

TEST_CASE_ON_GPU("one warp's counts pass 2^32") {
  constexpr unsigned trips = (1U << 27U) + 4;
  const DeviceArray<unsigned> out(1);
  const Profile profile = profile_of([&] { every_fourth<<<1, 32>>>(out.data(), trips); });

  expect_site(profile, fourth_site, Count{32} * trips, Count{24} * trips);
  expect_loop(profile, fourth_loop, {32, Count{32} * trips, trips, trips});
  CHECK(out.at(0) == trips / 4);
}

// Unrolled, the empty trips fold into one addition; one by one they would take many seconds.
__global__ void endless(Count trips, const char* data) {
  AK_KERNEL();
  // NOLINTNEXTLINE(bugprone-branch-clone): the body is empty
  AK_FOR_UNROLL(256, Count k = 0; k < trips; ++k) {
  }
  static_cast<void>(AK_READ(data, trips));
}

TEST_CASE_ON_GPU("one thread's trips and bytes pass 2^32") {
  constexpr Count trips = two_to(32) + 5;
  const Profile profile = profile_of([&] { endless<<<2, 32>>>(trips, nullptr); });

  expect_loop(profile, "AK_FOR_UNROLL(256, Count k = 0; k < trips; ++k)",
              {64, 64 * trips, trips, trips});
  CHECK(expect_site(profile, "AK_READ(data, trips)", 64, 0).bytes == 64 * trips);
}

}  // namespace
}  // namespace gpu_test
