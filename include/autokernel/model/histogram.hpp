// Histograms whose buckets are fixed by the file format, so that any two can be added.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

/// `count` values lay between `low` and `high`, both included.
struct Bucket {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint64_t count = 0;
};

/// The buckets that are not empty, in ascending order.
using Histogram = std::vector<Bucket>;

namespace detail {

/// The bucket of a duration: 32 to each power of two, so its middle is within 1.6% of any member.
inline Bucket time_bucket(std::uint64_t duration_ns, std::uint64_t count = 1) {
  const int top_bit = 63 - __builtin_clzll(duration_ns | 1U);
  const std::uint64_t spread = (std::uint64_t{1} << std::max(top_bit - 5, 0)) - 1;
  return {duration_ns & ~spread, duration_ns | spread, count};
}

/// The bucket of a trip count: 0, 1, 2, 3, then one to each power of two, then 4,096 and more.
inline Bucket trip_bucket(std::uint64_t trips, std::uint64_t count = 1) {
  if (trips < 4) return {trips, trips, count};
  if (trips >= 4096) return {4096, std::numeric_limits<std::uint64_t>::max(), count};
  const std::uint64_t low = std::uint64_t{1} << (63 - __builtin_clzll(trips));
  return {low, 2 * low - 1, count};
}

inline void add(Histogram& histogram, const Bucket& bucket) {
  if (bucket.count == 0) return;
  const auto place =
      std::lower_bound(histogram.begin(), histogram.end(), bucket.low,
                       [](const Bucket& held, std::uint64_t low) { return held.low < low; });
  if (place != histogram.end() && place->low == bucket.low) {
    place->count += bucket.count;
  } else {
    histogram.insert(place, bucket);
  }
}

inline void add(Histogram& histogram, const Histogram& more) {
  for (const Bucket& bucket : more) add(histogram, bucket);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
