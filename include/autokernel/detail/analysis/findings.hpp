// The plan: why kernels are slow, in the order of the time that could be saved.
#pragma once

#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/launch_rules.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// It points into its profile.
struct Findings {
  std::vector<Workload> workloads;
  /// The largest saving first, then those with no estimate. Savings in one kernel do not add up.
  std::vector<Finding> ranked;
  /// Of each kernel with 3% of the time and no finding, the slowest workload, slowest first.
  std::vector<std::size_t> healthy;      ///< near a peak of the GPU
  std::vector<std::size_t> unexplained;  ///< the rest
  /// What savings are shares of: the kernels' time, and the gaps that findings are about.
  std::uint64_t total_ns = 0;
};

/// Its time is mostly a wait for other ranks, and replaying it under ncu would hang them.
inline bool is_collective(const Workload& workload) {
  return workload.kernel->op_type == OpType::communication;
}

/// One finding for each cause at each line of a kernel, and one for all late launches.
inline std::vector<Finding> joined(const std::vector<Finding>& findings,
                                   const std::vector<Workload>& workloads) {
  const auto address = [](const void* of) {
    return ' ' + std::to_string(reinterpret_cast<std::uintptr_t>(of));
  };
  const auto by_saving = [&](const Finding& finding) {
    return weight(finding.saving.value_or(Saving{}).high_ns, workloads[finding.workload].total_ns);
  };
  NumberByName numbers;
  std::vector<Finding> all;
  for (const Finding& more : in_order(findings, by_saving)) {
    std::string key = std::to_string(static_cast<int>(more.cause));
    if (more.cause != Cause::late_launches)
      key += address(workloads[more.workload].kernel) + address(more.place);
    const std::size_t number = number_of(numbers, key);
    if (number == all.size()) {
      all.push_back(more);
      continue;
    }
    Finding& finding = all[number];
    if (finding.saving.has_value() != more.saving.has_value()) continue;
    ++finding.others;
    finding.gap_ns += more.gap_ns;
    finding.other_calls += workloads[more.workload].calls;
    if (more.cause == Cause::late_launches) {
      finding.part += more.part;
      finding.whole += more.whole;
    }
    if (finding.saving && more.saving)
      finding.saving = up_to(real(finding.saving->high_ns) + real(more.saving->high_ns));
  }
  return all;
}

/// Fills in `healthy` and `unexplained`.
inline void sort_out_the_rest(Findings& findings, const Profile& profile) {
  const std::vector<Workload>& workloads = findings.workloads;
  std::vector<std::size_t> mentions(profile.kernels.size());
  const auto mention = [&](const Workload& workload) {
    return ++mentions[static_cast<std::size_t>(workload.kernel - profile.kernels.data())];
  };
  for (const Finding& finding : findings.ranked) mention(workloads[finding.workload]);
  const auto by_time = [](const Workload& workload) {
    return weight(workload.kernel->total_ns.value_or(0), workload.total_ns);
  };
  for (const std::size_t number : heaviest_first(workloads, by_time)) {
    const Workload& workload = workloads[number];
    if (priority_of(workload.kernel->total_ns.value_or(0), findings.total_ns) == Priority::low)
      break;
    if (mention(workload) > 1 || is_collective(workload)) continue;
    (headroom_of(workload).is_at_roof ? findings.healthy : findings.unexplained).push_back(number);
  }
}

inline Findings findings_of(const Profile& profile) {
  Findings findings;
  findings.workloads = workloads_of(profile);
  const std::vector<Workload>& workloads = findings.workloads;
  for (const Workload& workload : workloads) findings.total_ns += workload.total_ns;
  const bool overlap = kernels_overlap(profile);

  const std::uint64_t iterations = iterations_of(profile.run);
  std::vector<Finding> found;
  for (std::size_t number = 0; number < workloads.size(); ++number) {
    const Workload& workload = workloads[number];
    if (workload.total_ns == 0) continue;
    Headroom headroom = headroom_of(workload);
    headroom.is_below_roof &= has_all_peaks(point_of(workload));
    const RuleContext it{workload, number, headroom, found};
    if (find_tiny_launches(it, iterations)) continue;
    find_late_launches(it);
    if (is_collective(workload)) continue;
    find_idle_sms(it, overlap);
    find_low_occupancy(it);
    find_local_memory(it);
    find_oversized_grid(it);
    find_masked_lanes(it);
    find_uncoalesced(it);
    find_bank_conflicts(it);
    find_runtime_bounds(it);
    find_imbalance(it);
  }

  std::vector<Finding> kept;
  for (const Finding& finding : joined(found, workloads)) {
    const std::uint64_t kernel_ns = workloads[finding.workload].kernel->total_ns.value_or(0);
    if (!finding.saving && priority_of(kernel_ns, findings.total_ns) == Priority::low) continue;
    if (finding.cause == Cause::late_launches && finding.part / iterations < least_late_launches)
      continue;
    kept.push_back(finding);
  }
  for (const Finding& finding : kept)
    findings.total_ns = saturating_sum(findings.total_ns, finding.gap_ns);
  for (Finding& finding : kept)
    finding.priority =
        priority_of(finding.saving.value_or(Saving{}).middle_ns(), findings.total_ns);
  // Two causes that could each take all of a kernel's room are told apart by their costs.
  findings.ranked = in_order(kept, [&](const Finding& finding) {
    const std::uint64_t cost_ns = up_to(finding.cost_ns).high_ns;
    // Below zero, so that it follows every finding with an estimate.
    if (!finding.saving)
      return Weight{share(workloads[finding.workload].total_ns, findings.total_ns) - 1, cost_ns};
    return weight(finding.saving->high_ns + 1, cost_ns);
  });
  sort_out_the_rest(findings, profile);
  return findings;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
