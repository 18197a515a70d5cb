// Made-up counts of a loop.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>

#include <cstdint>

namespace sample {

/// `entries` entries that each made `each` trips.
inline autokernel::Trips equal_trips(std::uint64_t each, std::uint64_t entries) {
  using namespace autokernel::detail;
  if (entries == 0) return {};
  return {entries, each * entries, each, each, lowest_set_bit(each), {trip_bucket(each, entries)}};
}

}  // namespace sample
