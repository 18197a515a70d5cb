// What a rule receives, for each kind of subject, and the bounds on a kernel's estimated saving.
#pragma once

#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/analysis/wall_split.hpp>
#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The share of a peak that good kernels reach.
inline constexpr double attainable = 0.9;
/// The time that a kernel takes to start and to drain, however little it does.
inline constexpr double min_kernel_ns = 1500;
/// A saving below this share of a kernel's time is not worth reporting.
inline constexpr double min_gain = 0.1;

/// How much of a workload's time any change could remove.
struct Headroom {
  double time_ns = 0;
  double floor_ns = 0;      ///< the time that its bytes or FLOPs need, plus its launch overhead
  double removable_ns = 0;  ///< the rest; 0 near a peak
  bool is_at_roof = false;
  bool is_below_roof = false;    ///< its work is known, and the GPU could have done it much faster
  bool is_time_reliable = true;  ///< false under AUTOKERNEL_DEEP, which slows kernels many times
};

inline Headroom headroom_of(const Workload& workload) {
  const RooflinePoint point = point_of(workload);
  // A rate above the peak came from a cache, and says nothing about DRAM.
  const auto possible = [](double part) { return part <= 1 ? part : 0; };
  const double used = std::max(possible(point.memory_share()), possible(point.compute_share()));
  Headroom headroom;
  headroom.time_ns = real(workload.total_ns);
  headroom.floor_ns =
      (headroom.time_ns * used / attainable) + (min_kernel_ns * real(workload.calls));
  headroom.is_at_roof = is_at_roof(point.bound);
  if (!headroom.is_at_roof)
    headroom.removable_ns = std::max(headroom.time_ns - headroom.floor_ns, 0.0);
  headroom.is_time_reliable = workload.instrumentation != Instrumentation::deep_counters;
  headroom.is_below_roof = used > 0 && !headroom.is_at_roof && point.memory_share() <= 1 &&
                           headroom.is_time_reliable && has_all_peaks(point);
  return headroom;
}

/// What every rule has.
struct RuleContext {
  const Profile& profile;
  const WallSplit& split;
  std::vector<Finding>& findings;  ///< of the rules so far
};

template <class Split>
const CallSite* site_of(const Split& split) {
  return split.call_site ? &*split.call_site : nullptr;
}

/// A rule that takes this runs once, after those for kernels. It sets its findings' subjects.
struct ProgramContext : RuleContext {
  const std::vector<Workload>& workloads;

  /// Adds `finding` with a saving of `wall_ns`, plus or minus a third, lowered to fit `most_ns`.
  /// That may be exceeded by `margin`, for the launches and gaps that go with it and are not in it.
  void estimate(Finding finding, double wall_ns, double most_ns, double margin = 0.1) const {
    if (finding.cost_ns == 0) finding.cost_ns = wall_ns;
    finding.saving = up_to(std::min({wall_ns * 4 / 3, (1 + margin) * most_ns, split.steady_ns}));
    // A cause that is worth under 1% is only noise in the plan.
    if (finding.cost_ns >= 0.01 * split.steady_ns) findings.push_back(finding);
  }

  /// For a change that takes `gpu_ns` off the kernels of the finding, and `host_ns` off the host.
  void estimate_on_gpu(Finding finding, double gpu_ns, double host_ns = 0) const {
    const double wall_ns = split.gain_ns(gpu_ns, host_ns);
    finding.cost_ns = (gpu_ns * split.kernel_scale) + std::min(host_ns, wall_ns);
    if (wall_ns < gpu_ns * split.kernel_scale / 2) finding.hidden_ns = gpu_ns;
    const double all_ns = std::max(real(finding.subject.total_ns), gpu_ns) * split.kernel_scale;
    // A change that only speeds kernels up removes no launches.
    estimate(finding, wall_ns, all_ns + host_ns, host_ns > 0 ? 0.1 : 0);
  }
};

/// A rule that takes this runs for each workload with GPU time.
struct KernelContext : RuleContext {
  Subject subject;
  const Workload& workload;
  Headroom headroom;
  bool kernels_overlap;            ///< of the whole profile
  bool skips_later_rules = false;  ///< a rule may set this; it applies to this workload only

  void add(Finding finding) const {
    finding.subject = subject;
    finding.workloads.push_back(subject.workload);
    findings.push_back(finding);
  }

  /// For a cost that follows from counts and the GPU's rates. If it is large enough, adds `finding`
  /// with a saving of that cost, plus or minus a third, lowered to fit the headroom.
  void estimate(Finding finding, double cost_ns) const {
    finding.cost_ns = cost_ns;
    const bool is_reliable = headroom.is_time_reliable;
    const bool is_large = std::min(cost_ns, headroom.removable_ns) > min_gain * headroom.time_ns;
    // Without a reliable time, a cost is certain to matter only if it exceeds the floor. Such a
    // time is no upper bound either, so the range then ends at the cost.
    if (is_large && (is_reliable || cost_ns > headroom.floor_ns)) {
      finding.saving =
          up_to(std::min(is_reliable ? cost_ns * 4 / 3 : cost_ns, headroom.removable_ns));
      add(finding);
    } else if (!is_reliable &&
               cost_ns > min_gain * std::max(headroom.floor_ns, min_gain * headroom.time_ns)) {
      add_unestimated(finding);
    }
  }

  /// For a cost that is a share of the kernel's time.
  void estimate_share(Finding finding, double part) const {
    finding.cost_ns = part * headroom.time_ns;
    if (headroom.is_time_reliable) return estimate(finding, finding.cost_ns);
    if (part > min_gain) add_unestimated(finding);
  }

  /// For a cost of `amount` at a rate of `per_ns`, which is 0 if unknown.
  void estimate_at_rate(const Finding& finding, double amount, double per_ns) const {
    if (per_ns > 0) return estimate(finding, amount / per_ns);
    add_unestimated(finding);
  }

  /// Adds `finding` without a saving, unless the kernel has too little headroom.
  void add_unestimated(const Finding& finding) const {
    if (headroom.removable_ns > min_gain * headroom.time_ns) add(finding);
  }
};

/// `number` is the workload's position among all.
inline KernelContext kernel_context(const RuleContext& rules, const Workload& workload,
                                    std::size_t number, bool kernels_overlap) {
  const CallSite* site = workload.splits.empty() ? nullptr : site_of(*workload.splits[0]);
  const Subject subject{
      workload.calls, workload.total_ns, workload.op, workload.kernel, number, site};
  return {rules, subject, workload, headroom_of(workload), kernels_overlap};
}

/// A function that looks for a cause. The type of its parameter determines its subject.
struct Rule {
  // NOLINTBEGIN(*-explicit-con*): a list of rules is a plain list of functions
  constexpr Rule(void (*find)(ProgramContext&)) : for_program(find) {}
  constexpr Rule(void (*find)(KernelContext&)) : for_kernel(find) {}
  // NOLINTEND(*-explicit-con*)

  void (*for_program)(ProgramContext&) = nullptr;
  void (*for_kernel)(KernelContext&) = nullptr;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
