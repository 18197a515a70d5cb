// Counts across translation units. Built with and without -rdc.
#include "gpu/linking/units.hpp"
#include "gpu/harness.hpp"

namespace gpu_test {
namespace {

Profile profile_both_units() {
  return profile_of([] {
    run_first_unit(100);
    run_second_unit(50);
  });
}

TEST_CASE_ON_GPU("kernels of two translation units count in one session") {
  const Profile profile = profile_both_units();

  expect_ledger(profile, 2);
  const auto& first = expect_site(profile, "AK_MASK(threadIdx.x < 1)", 128, 124);
  const auto& second = expect_site(profile, "AK_MASK(threadIdx.x < 2)", 128, 120);
  CHECK(split_from(first, "first_unit_kernel").launches.value() == 1);
  CHECK(split_from(second, "second_unit_kernel").launches.value() == 1);
}

TEST_CASE_ON_GPU("a header's macro is one row, however many units include it") {
  const Profile profile = profile_both_units();

  CHECK(profile.sites.size() == 4);
  expect_site(profile, "AK_MASK(i < n)", 256, 28 + 78);
  expect_site(profile, "AK_MASK(i + k < n)", 512, 28 + 29 + 78 + 79);
  expect_loop(profile, "AK_FOR(int k = 0; k < 2; ++k)", {256, 512, 2, 2});
}

}  // namespace
}  // namespace gpu_test
