// Compares BusyTime with the set of all busy nanoseconds.
#include <autokernel/detail/aggregate/busy_time.hpp>

#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <set>

using autokernel::detail::BusyTime;

namespace {

struct WithReference {
  explicit WithReference(std::size_t max_intervals) : busy(max_intervals) {}

  void add(std::uint64_t start, std::uint64_t length) {
    busy.add(start, start + length);
    for (std::uint64_t time = start; time < start + length; ++time) timeline.insert(time);
    sum += length;
  }

  BusyTime busy;
  std::set<std::uint64_t> timeline;
  std::uint64_t sum = 0;
};

}  // namespace

TEST_CASE("busy time is the union of intervals in any order, while they fit") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    WithReference both(100);
    for (int i = 1; i <= 60; ++i) {
      both.add(1 + random.below(1000), random.below(40));
      if (i % 20 == 0) CHECK(both.busy.total() == both.timeline.size());
    }
    CHECK_FALSE(both.busy.estimated());
  }
}

TEST_CASE("intervals that come nearly in order stay exact in little memory") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    WithReference both(16);
    for (std::uint64_t i = 1; i <= 500; ++i) both.add(20 * i + random.below(60), random.below(25));
    CHECK(both.busy.total() == both.timeline.size());
    CHECK_FALSE(both.busy.estimated());
  }
}

TEST_CASE("intervals that come too late give an estimate between the union and the sum") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    WithReference both(4);
    for (int i = 0; i < 100; ++i) both.add(1 + random.below(1000), 1 + random.below(1 + seed));
    CHECK(both.busy.estimated());
    CHECK(both.busy.total() >= both.timeline.size());
    CHECK(both.busy.total() <= both.sum);
    CHECK(both.busy.total() <= *both.timeline.rbegin() + 1 - *both.timeline.begin());
  }
}
