// Property tests of histograms, sums and percentiles.
#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/histogram.hpp>

#include "analysis/equal_trips.hpp"
#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace {

using namespace autokernel;
using detail::add;
using sample::Seeded;
using Values = std::vector<std::uint64_t>;

constexpr std::uint64_t seeds = 200;

/// Adds random pairs until one part is left, so every order and grouping can come up.
template <typename Part>
Part add_in_any_order(std::vector<Part> parts, Seeded& random) {
  parts.resize(parts.size() + 2);  // empty parts must change nothing
  while (parts.size() > 1) {
    std::swap(parts[random.below(parts.size())], parts.back());
    const Part taken = std::move(parts.back());
    parts.pop_back();
    add(parts[random.below(parts.size())], taken);
  }
  return parts.front();
}

/// Whether the buckets rise without overlap and each counts the `values` within it, none left out.
bool describes(const Histogram& histogram, const Values& values) {
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < histogram.size(); ++i) {
    const Bucket& bucket = histogram[i];
    std::uint64_t inside = 0;
    for (const std::uint64_t value : values) inside += value >= bucket.low && value <= bucket.high;
    if (inside == 0 || inside != bucket.count) return false;
    if (i > 0 && histogram[i - 1].high >= bucket.low) return false;
    seen += inside;
  }
  return seen == values.size();
}

std::uint64_t sum_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), std::uint64_t{0});
}

TEST_CASE("a time bucket holds its duration and is at most a 32nd of it wide") {
  Seeded random(1);
  for (int i = 0; i < 5000; ++i) {
    const std::uint64_t time_ns = random.of_any_size();
    CAPTURE(time_ns);
    const Bucket bucket = detail::time_bucket(time_ns);
    REQUIRE(bucket.low <= time_ns);
    REQUIRE(time_ns <= bucket.high);
    REQUIRE(bucket.high - bucket.low <= bucket.low / 32);
    REQUIRE(detail::time_bucket(bucket.low).high == bucket.high);
    REQUIRE(detail::time_bucket(bucket.high).low == bucket.low);
  }
}

TEST_CASE("trip buckets are 0, 1, 2, 3, powers of two, then 4,096 and more") {
  constexpr std::array<std::uint64_t, 15> lows = {0,  1,   2,   3,   4,    8,    16,  32,
                                                  64, 128, 256, 512, 1024, 2048, 4096};
  for (std::uint64_t trips = 0; trips < 9000; ++trips) {
    const auto* const next = std::upper_bound(lows.begin(), lows.end(), trips);
    const Bucket bucket = detail::trip_bucket(trips);
    REQUIRE(bucket.low == *(next - 1));
    REQUIRE(bucket.high == (next == lows.end() ? UINT64_MAX : *next - 1));
  }
}

TEST_CASE("histograms add up to the same buckets in any order") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Seeded random(seed);
    Values values;
    std::vector<Histogram> parts(5);
    for (std::uint64_t i = random.below(60); i > 0; --i) {
      const std::uint64_t value = random.of_any_size();
      const std::uint64_t count = random.below(3);
      values.insert(values.end(), count, value);
      add(parts[random.below(parts.size())], detail::time_bucket(value, count));
    }
    CHECK(describes(add_in_any_order(parts, random), values));
  }
}

TEST_CASE("timings add up in any order, and untimed calls count only as calls") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Seeded random(seed);
    const std::uint64_t calls = random.below(30);
    Values times_ns;
    std::vector<Timing> parts(4);
    for (std::uint64_t i = 0; i < calls; ++i) {
      std::optional<std::uint64_t> time_ns;
      if (random.below(3) > 0) time_ns = times_ns.emplace_back(random.of_any_size(50));
      detail::add_call(parts[random.below(parts.size())], time_ns);
    }
    const Timing sum = add_in_any_order(parts, random);
    CHECK(sum.calls == calls);
    CHECK(describes(sum.histogram, times_ns));
    if (times_ns.empty()) {
      CHECK_FALSE((sum.total_ns || sum.min_ns || sum.max_ns));
      continue;
    }
    CHECK(sum.total_ns == sum_of(times_ns));
    CHECK(sum.min_ns == *std::min_element(times_ns.begin(), times_ns.end()));
    CHECK(sum.max_ns == *std::max_element(times_ns.begin(), times_ns.end()));
  }
}

TEST_CASE("elements add up in any order, in 64 bits") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Seeded random(seed);
    Values units(random.below(20));
    std::vector<Elements> parts;
    for (std::uint64_t& unit : units) {
      unit = random.of_any_size(50);
      parts.push_back({3 * unit, unit, 8 * unit});
    }
    const Elements sum = add_in_any_order(parts, random);
    CHECK(sum.total == 3 * sum_of(units));
    CHECK(sum.false_count == sum_of(units));
    CHECK(sum.bytes == 8 * sum_of(units));
  }
}

TEST_CASE("trips add up in any order to what the entries made") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Seeded random(seed);
    const std::uint64_t scale = 1 + random.below(16);
    Values entries = {scale * random.below(3)};
    std::vector<Trips> parts = {sample::equal_trips(entries[0], 1)};
    for (std::uint64_t i = random.below(8); i > 0; --i) {
      const std::uint64_t each = scale * random.of_any_size(14);
      const std::uint64_t count = random.below(4);
      entries.insert(entries.end(), count, each);
      parts.push_back(sample::equal_trips(each, count));
    }
    std::uint64_t divisor = 0;
    for (const std::uint64_t each : entries) divisor = std::gcd(divisor, each);

    const Trips sum = add_in_any_order(parts, random);
    CHECK(sum.entries == entries.size());
    CHECK(sum.trips == sum_of(entries));
    CHECK(sum.min_trips == *std::min_element(entries.begin(), entries.end()));
    CHECK(sum.max_trips == *std::max_element(entries.begin(), entries.end()));
    CHECK(sum.trip_multiple == (divisor == 0 ? 0 : std::gcd(divisor, std::uint64_t{1} << 63U)));
    CHECK(describes(sum.histogram, entries));
  }
}

TEST_CASE("a percentile is within 1.6% of the call at that rank") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Seeded random(seed);
    Values times_ns(1 + random.below(400));
    Timing timing;
    for (std::uint64_t& time_ns : times_ns) {
      time_ns = random.of_any_size(34);
      detail::add_call(timing, time_ns);
    }
    detail::add_call(timing, std::nullopt);
    std::sort(times_ns.begin(), times_ns.end());
    for (const std::uint64_t percent : {50U, 99U}) {
      const std::uint64_t exact = times_ns[(((times_ns.size() * percent) + 99) / 100) - 1];
      const std::uint64_t estimate = detail::percentile_ns(timing, percent).value();
      CHECK(std::max(exact, estimate) - std::min(exact, estimate) <= exact / 64);
    }
  }
}

TEST_CASE("calls without times have no percentile") {
  Timing timing;
  detail::add_call(timing, std::nullopt);
  CHECK_FALSE(detail::percentile_ns(timing, 50).has_value());
}

}  // namespace
