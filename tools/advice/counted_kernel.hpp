// What the rules for a kernel that a twin has counted receive.
#pragma once

#include <advice/demand.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace advice {

struct CountedKernel {
  explicit CountedKernel(KernelContext& of)
      : context(of),
        workload(of.workload),
        demand(demand_of(workload)),
        time_ns(std::max(of.headroom.time_ns - (min_kernel_ns * real(workload.calls)), 1.0)) {}

  /// What it would save to have only the demand `after`. A kernel that takes over twice its demand
  /// waits for something else too, which the change would leave.
  [[nodiscard]] double gain_ns(const Demand& after) const {
    const double now_ns = demand.together();
    return now_ns > 0 ? std::min(time_ns, 2 * now_ns) * (1 - (after.together() / now_ns)) : 0;
  }

  /// The time that its demand leaves unexplained.
  [[nodiscard]] double waiting_ns() const {
    return std::max(time_ns - (1.25 * demand.together()), 0.0);
  }

  /// Removes the library's findings of this cause in this workload, and returns the first.
  std::optional<Finding> take(Cause cause) const {
    std::vector<Finding>& all = context.findings;
    const auto found = std::find_if(all.begin(), all.end(), [&](const Finding& finding) {
      return finding.cause == cause && finding.subject.kernel != nullptr &&
             finding.subject.workload == context.subject.workload;
    });
    if (found == all.end()) return std::nullopt;
    Finding finding = *found;
    all.erase(found);
    finding.saving.reset();
    finding.workloads.clear();
    return finding;
  }

  void report(Cause cause, const Place* place, FindingText text, double cost_ns) const {
    Finding finding{cause, 0, 0, place};
    finding.text = std::move(text);
    context.estimate(finding, std::min(cost_ns, time_ns));
  }

  KernelContext& context;
  const Workload& workload;
  Demand demand;
  double time_ns;  ///< without that of starting and draining
};

// access_rules.cpp
void weigh_uncoalesced(const CountedKernel& kernel);
void weigh_bank_conflicts(const CountedKernel& kernel);
void weigh_local_memory(const CountedKernel& kernel);
void find_atomics(const CountedKernel& kernel);
void find_low_reuse(const CountedKernel& kernel);
// Macros give enough evidence for these.
void find_annotated_atomics(KernelContext& context);
void find_narrow_access(KernelContext& context);

// warp_rules.cpp
void find_stray_fp64(const CountedKernel& kernel);
void find_idle_lanes(const CountedKernel& kernel);
void weigh_imbalance(const CountedKernel& kernel);
void find_short_loops(const CountedKernel& kernel);
void weigh_occupancy(const CountedKernel& kernel);

}  // namespace advice
