// Tests of Merger. Most are in tests/command/merge_test.py.
#include <common/merge.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace {

using namespace autokernel;

Profile busy_for(std::optional<std::uint64_t> busy_ns, std::uint64_t kernels_ns) {
  Profile profile;
  profile.run.gpu_busy_ns = busy_ns;
  detail::add_call(profile.kernels.emplace_back(), kernels_ns);
  return profile;
}

Profile merged(const Profile& first, const Profile& second) {
  detail::Merger merger;
  merger.add(first);
  merger.add(second);
  return std::move(merger).result();
}

TEST_CASE("a merge records that kernels overlapped, in any order and grouping") {
  const Profile overlapped = busy_for(500, 1000);
  const Profile serial = busy_for(100'000, 100'000);
  const Profile unknown = busy_for(std::nullopt, 1000);
  for (const Profile& sum :
       {merged(overlapped, unknown), merged(unknown, overlapped),
        merged(merged(overlapped, serial), unknown), merged(overlapped, merged(serial, unknown))}) {
    CHECK(!sum.run.gpu_busy_ns);
    CHECK(sum.run.overlapping);
  }
  CHECK(!merged(serial, unknown).run.overlapping);
  const Profile both = merged(overlapped, overlapped);
  CHECK(both.run.gpu_busy_ns == 2 * 500);
  CHECK(!both.run.overlapping);  // its busy time says so
}

}  // namespace
