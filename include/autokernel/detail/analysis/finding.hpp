// One reason why a kernel is slow, and the bounds that hold for every estimate of a gain.
#pragma once

#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/analysis/workload.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Beside each cause: what `Finding::part` counts, then what `Finding::whole` does.
enum class Cause : std::uint8_t {
  oversized_tile,   ///< the size that `value` names, and the lanes of its tile
  masked_lanes,     ///< false elements, of all
  oversized_grid,   ///< threads that left at once, of all
  uncoalesced,      ///< the fewest sectors possible, of those touched
  bank_conflicts,   ///< extra passes, for that many requests
  runtime_bound,    ///< trips of an entry, and the entries
  unbalanced_warp,  ///< idle trips, of all that warps made
  unbalanced_grid,  ///< the mean trips of an entry, and the most
  tiny_launches,    ///< the blocks of a launch, and of a wave
  late_launches,    ///< late launches, of all
  small_grid,       ///< the blocks of a launch, and the SMs
  tail,             ///< the blocks of a launch, and the SMs
  low_occupancy,    ///< warps on an SM, of the most
  local_memory,     ///< bytes of a thread
};

/// Over the whole profile. `high_ns` is at most twice `low_ns`.
struct Saving {
  std::uint64_t low_ns = 0;
  std::uint64_t high_ns = 0;

  [[nodiscard]] std::uint64_t middle_ns() const { return low_ns + ((high_ns - low_ns) / 2); }
};

/// It points into its profile. report/finding_text.hpp puts it into words.
struct Finding {
  Cause cause = Cause::masked_lanes;
  std::size_t workload = 0;      ///< in `Findings::workloads`: the one with the most to save
  const Place* place = nullptr;  ///< null if the launch is at fault
  std::uint64_t part = 0;
  std::uint64_t whole = 0;
  std::optional<Saving> saving = {};  ///< none if it cannot be estimated
  Priority priority = Priority::low;  ///< by the middle of `saving`
  std::size_t others = 0;             ///< further workloads that `saving` includes
  std::string_view value = {};        ///< the argument of AK_KERNEL that is at fault
  std::uint64_t better = 0;           ///< a size to use instead
  double cost_ns = 0;                 ///< by its rule's model, before any bound
  std::uint64_t gap_ns = 0;           ///< of its late launches, in all its workloads
  bool exact = true;                  ///< whether all of its workload's counts are
  std::uint64_t other_calls = 0;      ///< of the `others`
};

/// The share of a peak that good kernels reach.
inline constexpr double attainable = 0.9;
/// What a kernel takes to start and to drain, however little it does.
inline constexpr double least_kernel_ns = 1500;
/// A smaller share of a kernel's time is not worth advice.
inline constexpr double least_gain = 0.1;

/// How much of a workload's time any change could take away.
struct Headroom {
  double time_ns = 0;
  double floor_ns = 0;  ///< what its bytes or its FLOPs need, and its launches
  double room_ns = 0;   ///< the rest; none near a peak
  bool is_at_roof = false;
  bool is_below_roof = false;   ///< its work is known, and the GPU could have done it much sooner
  bool is_timed_fairly = true;  ///< AUTOKERNEL_DEEP may make a kernel many times slower
};

inline Headroom headroom_of(const Workload& workload) {
  const RooflinePoint point = point_of(workload);
  // More than the peak came from a cache, and tells nothing of DRAM.
  const auto possible = [](double part) { return part <= 1 ? part : 0; };
  const double used = std::max(possible(point.memory_share()), possible(point.compute_share()));
  Headroom headroom;
  headroom.time_ns = static_cast<double>(workload.total_ns);
  headroom.floor_ns = (headroom.time_ns * used / attainable) +
                      (least_kernel_ns * static_cast<double>(workload.calls));
  headroom.is_at_roof = point.bound == Bound::memory || point.bound == Bound::compute;
  if (!headroom.is_at_roof) headroom.room_ns = std::max(headroom.time_ns - headroom.floor_ns, 0.0);
  headroom.is_timed_fairly = workload.instrumentation != Instrumentation::deep_counters;
  headroom.is_below_roof =
      used > 0 && !headroom.is_at_roof && point.memory_share() <= 1 && headroom.is_timed_fairly;
  return headroom;
}

/// From half of `most_ns` to all of it.
inline Saving up_to(double most_ns) {
  const auto low_ns = static_cast<std::uint64_t>(std::clamp(most_ns, 0.0, 0x1p62) / 2);
  return {low_ns, 2 * low_ns};
}

/// What the rules are given, and where they leave what they find.
struct RuleContext {
  const Workload& workload;
  std::size_t number;  ///< of `workload`, in `Findings::workloads`
  Headroom headroom;
  std::vector<Finding>& findings;

  /// For a cost that follows from counts and the GPU's rates. Keeps `finding` if it is worth it,
  /// with a third of that cost either way, moved down to fit the room.
  void estimate(Finding finding, double cost_ns) const {
    finding.cost_ns = cost_ns;
    const bool is_worth_it = std::min(cost_ns, headroom.room_ns) > least_gain * headroom.time_ns;
    // With no fair time, a cost is known to show only if it is too large to hide behind the floor.
    if (is_worth_it && (headroom.is_timed_fairly || cost_ns > headroom.floor_ns)) {
      // Such a time bounds nothing, so the range then ends at the cost.
      finding.saving =
          up_to(std::min(headroom.is_timed_fairly ? cost_ns * 4 / 3 : cost_ns, headroom.room_ns));
      keep(finding);
    } else if (!headroom.is_timed_fairly &&
               cost_ns > least_gain * std::max(headroom.floor_ns, least_gain * headroom.time_ns)) {
      suspect(finding);
    }
  }

  /// For a cost that is a share of the kernel's time.
  void estimate_share(Finding finding, double part) const {
    finding.cost_ns = part * headroom.time_ns;
    if (headroom.is_timed_fairly) return estimate(finding, finding.cost_ns);
    if (part > least_gain) suspect(finding);
  }

  /// Keeps `finding` with no estimate, unless the kernel has no time to lose.
  void suspect(const Finding& finding) const {
    if (headroom.room_ns > least_gain * headroom.time_ns) keep(finding);
  }

  void keep(Finding finding) const {
    finding.workload = number;
    if (finding.place != nullptr) {
      for (const SiteShare& site : workload.sites) finding.exact &= site.line->exact;
      for (const LoopShare& loop : workload.loops) finding.exact &= loop.line->exact;
    }
    findings.push_back(finding);
  }
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
