// Computes an imported file's wall time, as the sum over its processes.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>

#include <autokernel/detail/aggregate/wall_time.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

namespace command::import {

/// Empty unless the time is a number that is small enough to add to another.
inline std::optional<std::uint64_t> time_ns_of(std::string_view microseconds) {
  const std::optional<Decimal> time = parse_decimal(microseconds, 3);
  if (!time || time->value < 0 || time->value >= Int128{1} << 62U) return std::nullopt;
  return static_cast<std::uint64_t>(time->value);
}

/// One process's steps and GPU activity. No time may be 0, which means "unknown" to WallTime.
struct Recording {
  /// In ascending order: the start of each step, and the end of the last.
  std::vector<std::uint64_t> boundaries_ns;
  std::vector<autokernel::detail::WallTime::Activity> activities;
};

inline void add_wall_time(autokernel::Run& sum, Recording recording) {
  using autokernel::detail::WallTime;
  // A file may list streams one after another, and WallTime compares only recent records.
  const auto earlier = [](const WallTime::Activity& a, const WallTime::Activity& b) {
    return a.start_ns < b.start_ns;
  };
  std::vector<WallTime::Activity>& activities = recording.activities;
  if (!std::is_sorted(activities.begin(), activities.end(), earlier))
    std::sort(activities.begin(), activities.end(), earlier);

  WallTime time(std::numeric_limits<std::size_t>::max());
  for (const std::uint64_t boundary_ns : recording.boundaries_ns) time.add_boundary(boundary_ns);
  for (const WallTime::Activity& activity : activities) time.add(activity);
  autokernel::Run run;
  time.fill(run);
  if (!run.wall_ns) return;

  if (!sum.wall_ns) sum.wall_ns = sum.gpu_idle_ns = 0;
  add_checked(*sum.wall_ns, *run.wall_ns, "the wall times");
  *sum.gpu_idle_ns += *run.gpu_idle_ns;
  if (run.steps) autokernel::detail::add(sum.steps ? *sum.steps : sum.steps.emplace(), *run.steps);
}

}  // namespace command::import
