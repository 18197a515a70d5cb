// How long each part of the GPU would need for a kernel's counted work. docs/lines.md has the
// model.
#pragma once

#include <advice/rows.hpp>

#include <cstdint>
#include <string_view>

namespace advice {

inline bool is_branch(const SiteShare& site) { return detail::is_branch(*site.line); }
inline bool is_local(const SiteShare& site) { return contains_any(site.line->macro, ".local."); }
inline bool is_indirect(const SiteShare& site) {
  return contains_any(site.line->macro, "indirect");
}
inline bool is_atomic(const SiteShare& site) { return starts_with(site.line->macro, "atom"); }

inline Requests requests_of(const SiteShare& site) {
  return site.counts.requests.value_or(Requests{});
}

/// The requests in which any lane was on.
inline double made_requests(const SiteShare& site) {
  return real(requests_of(site).warps_on) + real(requests_of(site).warps_split);
}

/// The bytes that a lane loads or stores at once.
double lane_bytes(const SiteShare& site);

/// The sum of a member of a workload's lines.
double total(const Workload& workload, std::uint64_t CountedLine::* member);

/// The line with the most of it. The workload must have lines.
const CountedLine& most(const Workload& workload, std::uint64_t CountedLine::* member);

/// Each is the time in nanoseconds if that part were the only limit.
struct Demand {
  double issue = 0;
  double fp64 = 0;
  double special = 0;
  double l1 = 0;  ///< global, shared and local accesses all pass through it
  double dram = 0;

  /// A little above the greatest, since the parts do not overlap perfectly.
  [[nodiscard]] double together() const;
};

Demand demand_of(const Workload& workload);

/// The cycles of an SM's L1 cache that a site takes, without its extra sectors and bank conflicts.
double plain_cycles(const SiteShare& site);

/// The same for its extra sectors.
double scattered_cycles(const SiteShare& site);

}  // namespace advice
