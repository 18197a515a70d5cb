// Updates the times that derive from a profile's kernels, after those have changed.
#pragma once

#include <cli/library.hpp>
#include <common/call_sites.hpp>

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace command {

/// Recomputes the times of ops. Drops the times of the whole run, which cannot be recomputed.
inline void update_derived_times(Profile& profile) {
  profile.run.gpu_busy_ns = profile.run.wall_ns = profile.run.gpu_idle_ns = std::nullopt;
  profile.run.host_wait_ns.reset();
  profile.run.gpu_bound_ns = profile.run.exposed_communication_ns = 0;
  profile.gaps.clear();
  profile.run.steps.reset();
  profile.run.host.reset();
  detail::choose_call_sites(profile);
  std::unordered_map<std::string_view, Op*> ops;
  for (Op& op : profile.ops) {
    op.gpu_ns = op.inclusive_ns = std::nullopt;
    ops[op.name] = &op;
  }
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      if (!split.total_ns) continue;
      // A range that is nested in another of the same name counts once.
      std::unordered_set<std::string_view> ranges(split.parents.begin(), split.parents.end());
      ranges.insert(split.op);
      for (const std::string_view name : ranges) {
        const auto found = ops.find(name);
        if (found == ops.end()) continue;
        Op& op = *found->second;
        op.gpu_ns = op.gpu_ns.value_or(0) + (name == split.op ? *split.total_ns : 0);
        op.inclusive_ns = op.inclusive_ns.value_or(0) + *split.total_ns;
      }
    }
  }
}

}  // namespace command
