// Formats a run's wall time for the top of a report.
#pragma once

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/model/profile.hpp>

#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "summed over 8 ranks" for a merged profile; empty for one process.
inline std::string wall_time_sum(const Profile& profile) {
  if (profile.run.ranks.size() > 1)
    return "summed over " + counted(profile.run.ranks.size(), "rank");
  return profile.source == "merged" ? "summed over the merged files" : "";
}

/// Empty if the program marked its steps, or if nothing looked for them.
inline std::string step_kind_text(const Run& run) {
  if (run.step_kind == "mixed") return "the merged files count them differently";
  if (!run.step_kind.empty()) return fmt::format("one for each call of {}", run.step_name);
  return run.host && run.iterations <= 1
             ? "no repeated step was found; autokernel.step() marks them"
             : "";
}

/// Names and values: the wall time, and what is known of the steps and the warm-up.
inline std::vector<std::pair<std::string, std::string>> wall_time_fields(const Profile& profile) {
  const Run& run = profile.run;
  std::string wall = "unknown, as is the GPU's idle share";
  if (run.wall_ns) {
    wall = milliseconds(run.wall_ns) + " ms";
    list_item(wall, wall_time_sum(profile), " ");
    wall += run.gpu_idle_ns && *run.wall_ns > 0
                ? fmt::format(", with the GPU idle for {} of it",
                              percent(*run.gpu_idle_ns, *run.wall_ns))
                : "; the GPU's idle share is unknown";
  }
  std::vector<std::pair<std::string, std::string>> fields;
  const auto add = [&](const std::string& name, const std::string& value) {
    fields.emplace_back(name, value);
  };
  add("Wall time", wall);
  if (run.steps) {
    const Timing& steps = run.steps->wall;
    add("Step wall time",
        fmt::format("median {}, from {} to {} ({})", duration(percentile_ns(steps, 50)),
                    duration(steps.min_ns), duration(steps.max_ns), counted(steps.calls, "step")));
  }
  if (const std::string kind = step_kind_text(run); !kind.empty()) add("Steps", kind);
  if (const auto& warmup = profile.warmup) {
    std::string text =
        fmt::format("{} ({})", duration(warmup->wall_ns), counted(warmup->steps, "step"));
    if (warmup->compile_ns != 0)
      text += fmt::format(", of which {} is compiling", duration(warmup->compile_ns));
    add("Warm-up", text + "; left out of all other figures");
  }
  return fields;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
