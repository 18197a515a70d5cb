// Percentiles of a duration, estimated from its histogram.
#pragma once

#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Estimates the shortest duration that `percent`% of the timed calls did not exceed: the middle of
/// that call's bucket, clamped to the minimum and the maximum.
AK_DETAIL_NOT_INLINED std::optional<std::uint64_t> percentile_ns(const Timing& timing,
                                                                 std::uint64_t percent) {
  if (timing.min_ns && timing.min_ns == timing.max_ns) return timing.min_ns;
  std::uint64_t timed = 0;
  for (const Bucket& bucket : timing.histogram) timed += bucket.count;
  if (timed == 0) return std::nullopt;

  // Rounded up, in two parts so that the product cannot overflow.
  const std::uint64_t rank = (timed / 100 * percent) + (((timed % 100 * percent) + 99) / 100);
  if (rank <= 1 && timing.min_ns) return timing.min_ns;
  if (rank >= timed && timing.max_ns) return timing.max_ns;

  std::uint64_t seen = 0;
  for (const Bucket& bucket : timing.histogram) {
    seen += bucket.count;
    if (seen < rank) continue;
    const std::uint64_t middle = bucket.low + ((bucket.high - bucket.low) / 2);
    const std::uint64_t raised = std::max(middle, timing.min_ns.value_or(0));
    return std::min(raised, timing.max_ns.value_or(raised));
  }
  return std::nullopt;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
