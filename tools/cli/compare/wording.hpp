// Formats a change in time for the messages and tables of a diff.
#pragma once

#include <cli/compare/changes.hpp>

#include <autokernel/detail/report/numbers.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

namespace command::compare {

inline std::string time_text(double time_ns) {
  return detail::duration(static_cast<std::uint64_t>(std::clamp(time_ns + 0.5, 0.0, 0x1p63)));
}

inline std::string time_text(const std::optional<Timed>& side) {
  return known_time(side) ? time_text(side->time_ns) : "-";
}

inline bool has_ratio(const TimeChange& change) { return has_times(change) && old_ns(change) > 0; }

/// "+12.5%" for 0.125.
inline std::string growth_text(double share) {
  return fmt::format("{}{}%", share < 0 ? '-' : '+', detail::decimal(100 * std::abs(share), 1));
}

inline std::string growth_text(const TimeChange& change) {
  return has_ratio(change) ? growth_text(growth_ns(change) / old_ns(change)) : "-";
}

inline std::string noise_text(const TimeChange& change) {
  if (!has_ratio(change)) return "-";
  return detail::decimal(100 * change.noise_ns / old_ns(change), 1) + '%';
}

/// "1.00 ms to 1.20 ms (+20.0%, noise 2.4%)". If the noise exceeds a growth that nearly all calls
/// share, the noise comes from outliers, so the shared growth is shown in its place.
inline std::string time_change_text(const TimeChange& change) {
  std::string times = fmt::format("{} to {}", time_text(change.before), time_text(change.after));
  if (!has_ratio(change)) return times;
  const double shared_ns = change.evidence.shared_ns;
  const bool is_shared =
      std::abs(growth_ns(change)) <= change.noise_ns && shared_ns * growth_ns(change) > 0;
  const double shared =
      change.of_steps.is_sure ? change.of_steps.share : shared_ns / old_ns(change);
  return fmt::format(
      "{} ({}, {})", times, growth_text(change),
      is_shared ? growth_text(shared) + " without outliers" : "noise " + noise_text(change));
}

/// Says which profile lacks `what`, such as "times". Empty if both have it.
inline std::string why_missing(const TimeChange& change, const std::string& what) {
  if (has_times(change)) return {};
  if (known_time(change.before)) return "NEW has no " + what;
  return (known_time(change.after) ? "OLD has no " : "neither profile has ") + what;
}

}  // namespace command::compare
