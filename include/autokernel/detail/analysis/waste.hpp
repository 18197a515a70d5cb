// Measures lanes that do no work: masked off at a site, or finished with a loop before the others.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// `idle` of `total` elements or trips did no work.
struct Waste {
  std::uint64_t idle = 0;
  std::uint64_t total = 0;
};

constexpr std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) {
  return a + b < a ? std::numeric_limits<std::uint64_t>::max() : a + b;
}

constexpr std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  return b != 0 && a > most / b ? most : a * b;
}

inline void add(Waste& waste, const Waste& more) {
  waste.idle = saturating_sum(waste.idle, more.idle);
  waste.total = saturating_sum(waste.total, more.total);
}

inline Waste waste_of(const Elements& elements) { return {elements.false_count, elements.total}; }

/// Compares the trips with what they would be if every entry lasted as long as the longest. This is
/// an upper bound: the longest entry may be in another block, for which no lane waits.
inline Waste waste_of(const Trips& trips) {
  const std::uint64_t slots = saturating_product(trips.entries, trips.max_trips);
  return {slots > trips.trips ? slots - trips.trips : 0, slots};
}

/// Sums over the splits, since a short launch does not wait for a long one.
inline Waste idle_lanes(const Loop& loop) {
  if (loop.splits.empty()) return waste_of(loop);
  Waste sum;
  for (const LoopSplit& split : loop.splits) add(sum, waste_of(split));
  return sum;
}

/// The trips for which lanes were idle while their own warp was still in the loop.
inline Waste idle_in_warps(const Trips& trips) {
  const std::uint64_t idle = trips.idle_trips.value_or(0);
  return {idle, saturating_sum(trips.trips, idle)};
}

inline std::uint64_t warps_of(const Requests& requests) {
  return saturating_sum(saturating_sum(requests.warps_on, requests.warps_off),
                        requests.warps_split);
}

inline Waste extra_sectors(const Requests& requests) {
  return {requests.sectors - std::min(requests.sectors, requests.ideal_sectors), requests.sectors};
}

inline Elements total_of(const std::vector<Site>& sites, SiteKind kind) {
  Elements sum;
  for (const Site& site : sites) {
    if (site.kind == kind) add(sum, site);
  }
  return sum;
}

inline Weight by_amount(const Waste& waste) { return weight(waste.idle, waste.total); }
inline Weight by_share(const Waste& waste) { return {share(waste.idle, waste.total), waste.total}; }

inline Positions by_false_elements(const std::vector<Site>& sites) {
  return heaviest_first(sites, [](const Site& site) { return by_amount(waste_of(site)); });
}

inline Positions by_inefficiency(const std::vector<Site>& sites) {
  return heaviest_first(sites, [](const Site& site) { return by_share(waste_of(site)); });
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
