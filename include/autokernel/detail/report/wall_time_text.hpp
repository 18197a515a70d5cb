// A run's wall time in words, for the top of a report.
#pragma once

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/model/profile.hpp>

#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// What a merged profile's wall time is a sum over; empty for one process.
inline std::string wall_time_sum(const Profile& profile) {
  if (profile.run.ranks.size() > 1)
    return "summed over " + counted(profile.run.ranks.size(), "rank");
  return profile.source == "merged" ? "summed over the merged files" : "";
}

/// Names and values: the wall time, and that of a step if the run has steps.
inline std::vector<std::pair<std::string, std::string>> wall_time_fields(const Profile& profile) {
  const Run& run = profile.run;
  std::string wall = "unknown, as is the GPU's idle share";
  if (run.wall_ns) {
    wall = milliseconds(run.wall_ns) + " ms";
    list_item(wall, wall_time_sum(profile), " ");
    wall += run.gpu_idle_ns && *run.wall_ns > 0
                ? ", with the GPU idle for " + percent(*run.gpu_idle_ns, *run.wall_ns) + " of it"
                : "; the GPU's idle share is unknown";
  }
  std::vector<std::pair<std::string, std::string>> fields{{"Wall time", wall}};
  if (run.steps) {
    const Timing& steps = run.steps->wall;
    fields.emplace_back("Step wall time", "median " + duration(percentile_ns(steps, 50)) +
                                              ", from " + duration(steps.min_ns) + " to " +
                                              duration(steps.max_ns) + " (" +
                                              counted(steps.calls, "step") + ')');
  }
  return fields;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
