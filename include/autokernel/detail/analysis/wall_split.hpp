// Splits a profile's wall time into parts that add up, and works out what a change would save of
// it. docs/causes.md has the model.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The time that tracing CUDA alone adds to a launch call, and so to the gap before a late launch.
inline constexpr double traced_launch_ns = 2000;
/// How much `autokernel run` slows a launch-bound PyTorch program, with its ops and modules.
inline constexpr std::uint32_t hooks_percent = 48;
/// The launch after a synchronization is late in any program. This many late launches in an
/// iteration indicate a slow host.
inline constexpr std::uint64_t min_late_launches = 4;

/// Kernels come first, then communication and copies, then the GPU's idle time.
enum class Part : std::uint8_t {
  matmul,
  convolution,
  attention,
  pointwise,
  reduction,
  other_kernels,
  communication,
  copies,
  launching,
  synchronizing,
  allocating,
  loading_data,
  host_work,
  pauses,
  other_idle,
};
inline constexpr std::size_t part_count = static_cast<std::size_t>(Part::other_idle) + 1;

constexpr Part part_of(OpType type) {
  if (type == OpType::matmul) return Part::matmul;
  if (type == OpType::convolution) return Part::convolution;
  if (type == OpType::flash_attention) return Part::attention;
  if (type == OpType::communication) return Part::communication;
  if (is_pointwise(type) || type == OpType::optimizer) return Part::pointwise;
  return is_memory_bound(type) ? Part::reduction : Part::other_kernels;
}

inline double time_of(const Timing& timing) { return real(timing.total_ns.value_or(0)); }

/// The total, but a call that is longer than all the others together counts like one of them.
inline double without_outlier_ns(const Timing& timing) {
  const double others_ns = std::max(time_of(timing) - real(timing.max_ns.value_or(0)), 0.0);
  if (timing.calls < 3 || 2 * others_ns >= time_of(timing)) return time_of(timing);
  return others_ns * share(timing.calls, timing.calls - 1);
}

/// Tells the gaps and copies of a program's loop from those of its start-up.
class Recurrence {
 public:
  Recurrence() = default;

  explicit Recurrence(const Profile& profile) {
    const Run& run = profile.run;
    const std::uint64_t processes = processes_of(run);
    in_op_ *= processes;
    outside_ *= processes;
    if (has_steps(run)) {
      steps_ = run.steps ? run.steps->wall.calls : run.iterations - 1;
      in_op_ = std::min((steps_ + 1) / 2, in_op_);
      outside_ = std::min((steps_ + 1) / 2, outside_);
      return;
    }
    // A loop runs no more often than the rarest of its main kernels.
    double kernels_ns = 0;
    for (const Kernel& kernel : profile.kernels) kernels_ns += time_of(kernel);
    std::uint64_t rounds = UINT64_MAX;
    for (const Kernel& kernel : profile.kernels) {
      if (time_of(kernel) >= 0.05 * kernels_ns) rounds = std::min(rounds, kernel.calls);
    }
    if (rounds >= in_op_) outside_ = std::clamp(rounds / 2, in_op_, outside_);
  }

  /// Its time if it recurs, and otherwise 0.
  [[nodiscard]] AK_DETAIL_NOT_INLINED double ns(const TransferSplit& split) const {
    return split.calls < (split.op.empty() ? outside_ : in_op_) ? 0 : without_outlier_ns(split);
  }

  [[nodiscard]] double ns(const Transfer& transfer) const {
    double sum_ns = 0;
    for (const TransferSplit& split : transfer.splits) sum_ns += ns(split);
    return sum_ns;
  }

  [[nodiscard]] bool is_frequent(const Timing& timing) const { return timing.calls >= outside_; }

  /// As `ns`, but a gap in every step may end at a different op each time.
  [[nodiscard]] double anywhere_ns(const Gap& gap) const {
    const bool is_in_each = steps_ > 1 && gap.calls >= std::max<std::uint64_t>(steps_, 10);
    return std::max(is_in_each ? without_outlier_ns(gap) : 0, ns(gap));
  }

 private:
  std::uint64_t steps_ = 0;
  std::uint64_t in_op_ = 3;     ///< the fewest calls that recur
  std::uint64_t outside_ = 32;  ///< outside any op, where unrelated calls are all in one split
};

/// Times are over the whole profile, as they would be without tracing.
struct WallSplit {
  bool is_wall = false;  ///< if not, the parts are only the kernels and the gaps before launches
  bool is_pytorch = false;
  bool knows_gaps = false;  ///< whether the profile says what the host did in them
  double parts[part_count] = {};
  double tracing_ns = 0;  ///< the measured time is this much more than the sum of the parts
  /// The sum without what happens only once, such as start-up. It is the base of priorities.
  double steady_ns = 0;
  double kernel_scale = 1;  ///< the wall time in a nanosecond of kernels, which may overlap
  double gap_scale = 1;     ///< the same for a Gap, of which each GPU has its own
  double slowdown = 1;      ///< of the host, by tracing
  double slack_ns = 0;      ///< how much faster the GPU could be before the host is the limit
  double launch_ns = 0;     ///< the host's time for one launch
  std::uint64_t launches = 0;
  std::uint64_t late_launches = 0;
  Recurrence recurring;

  double& operator[](Part part) { return parts[static_cast<std::size_t>(part)]; }
  double operator[](Part part) const { return parts[static_cast<std::size_t>(part)]; }

  [[nodiscard]] double sum(Part first = Part::matmul, Part last = Part::other_idle) const {
    double sum_ns = 0;
    for (auto at = static_cast<std::size_t>(first); at <= static_cast<std::size_t>(last); ++at)
      sum_ns += parts[at];
    return sum_ns;
  }

  /// Whether so much was taken out for tracing that an error in that estimate would matter.
  [[nodiscard]] bool is_much_traced() const { return tracing_ns > 0.4 * steady_ns; }

  /// The wall time that is saved by taking `gpu_ns` off the kernels and `host_ns` off the host.
  /// Each side gains only until it has to wait for the other.
  [[nodiscard]] double gain_ns(double gpu_ns, double host_ns = 0) const {
    gpu_ns *= kernel_scale;
    const double idle_ns = sum(Part::launching, Part::synchronizing);
    return std::min({gpu_ns + host_ns, gpu_ns + idle_ns, host_ns + slack_ns});
  }
};

/// An empty one if the profile has none of this kind.
inline const Transfer& find_kind(const std::vector<Transfer>& transfers, std::string_view kind) {
  for (const Transfer& transfer : transfers) {
    if (transfer.kind == kind) return transfer;
  }
  static const Transfer* const none = new Transfer;  // a report may be printed during exit
  return *none;
}

inline const Gap& gaps_of(const Profile& profile, GapKind kind) {
  return find_kind(profile.gaps, kind_name(kind));
}

/// The part of a kind of gap that the next step would have too.
inline double steady_gap_ns(const Profile& profile, const Recurrence& recurring, GapKind kind) {
  const Gap& gap = gaps_of(profile, kind);
  if (kind == GapKind::data) {
    std::uint64_t batches = 0;
    for (const Op& op : profile.ops)
      batches += contains_any(op.name, "enumerate(DataLoader)") ? op.calls : 0;
    // A loader's workers deliver in bursts, so one long wait is start-up only among many batches.
    if (std::max(batches, profile.run.iterations) < 16) return time_of(gap);
    return gap.calls < 3 ? 0 : without_outlier_ns(gap);
  }
  if (kind == GapKind::allocation) {
    // A cache that is still filling frees nothing.
    const std::uint64_t frees = find_kind(profile.api_calls, "free").calls +
                                find_kind(profile.api_calls, "pinned free").calls;
    if (frees <= gap.calls / 16) return 0;
  }
  return kind == GapKind::long_work ? recurring.anywhere_ns(gap) : recurring.ns(gap);
}

/// cuDNN runs some convolutions as GEMMs.
inline bool is_convolution(const Kernel& kernel, std::string_view op) {
  return kernel.op_type == OpType::convolution ||
         (kernel.op_type == OpType::matmul && is_aten(op) && contains_any(op, "conv"));
}

/// Fills the parts up to `copies`, so that they add up to the time in which the GPU was not idle.
inline void split_busy_time(WallSplit& split, const Profile& profile) {
  const Run& run = profile.run;
  std::uint64_t devices = 0;  // a set of bits
  for (const Kernel& kernel : profile.kernels) {
    split[part_of(kernel.op_type)] += time_of(kernel);
    split.launches += kernel.calls;
    for (const KernelSplit& each : kernel.splits) {
      devices |= std::uint64_t{1} << (each.device % 64);
      if (kernel.op_type != OpType::matmul || !is_convolution(kernel, each.op)) continue;
      const double moved_ns = std::min(time_of(each), split[Part::matmul]);
      split[Part::matmul] -= moved_ns;
      split[Part::convolution] += moved_ns;
    }
  }
  if (!split.is_wall) return;
  const double active_ns = real(*run.wall_ns - *run.gpu_idle_ns);
  const double busy_ns = real(run.gpu_busy_ns.value_or(0));
  if (busy_ns > active_ns) {
    const double gpus = share(static_cast<std::uint64_t>(__builtin_popcountll(devices)),
                              std::max<std::size_t>(run.ranks.size(), 1));
    split.gap_scale = std::min(1 / std::max(gpus, 1.0), active_ns / busy_ns);
  }
  const double computing_ns = split.sum(Part::matmul, Part::other_kernels);
  // A rule of the user's may have made more kernels communication since the run.
  const double exposed_ns =
      std::min(std::max(real(run.exposed_communication_ns),
                        std::min(busy_ns - computing_ns, split[Part::communication])),
               busy_ns);
  if (computing_ns > 0)
    split.kernel_scale = (busy_ns - exposed_ns) * split.gap_scale / computing_ns;
  for (double& part : split.parts) part *= split.kernel_scale;
  split[Part::communication] = exposed_ns * split.gap_scale;
  split[Part::copies] = std::max(active_ns - split.sum(Part::matmul, Part::communication), 0.0);
}

inline void split_idle_time(WallSplit& split, const Profile& profile) {
  const Run& run = profile.run;
  const auto gaps = [&](GapKind kind) -> const Gap& { return gaps_of(profile, kind); };
  for (const GapKind kind : {GapKind::launch, GapKind::copy_launch, GapKind::short_work}) {
    // Between two launches, PyTorch often runs several ops that launch nothing.
    Part part = kind != GapKind::short_work || split.is_pytorch ? Part::launching : Part::host_work;
    if (!split.recurring.is_frequent(gaps(kind))) part = Part::pauses;
    split[part] += time_of(gaps(kind));
    // Without steps, the late copies may all be those of the start-up.
    if (part == Part::launching && (kind != GapKind::copy_launch || has_steps(run)))
      split.late_launches += gaps(kind).calls;
  }
  constexpr std::pair<GapKind, Part> parts[] = {{GapKind::sync, Part::synchronizing},
                                                {GapKind::allocation, Part::allocating},
                                                {GapKind::data, Part::loading_data},
                                                {GapKind::long_work, Part::host_work}};
  for (const auto& [kind, part] : parts) {
    const double steady_ns = steady_gap_ns(profile, split.recurring, kind);
    split[part] += steady_ns;
    split[Part::pauses] += std::max(time_of(gaps(kind)) - steady_ns, 0.0);
  }
  // A first launch loads its kernel. Those that are slow again and again stay in `other_idle`.
  for (const TransferSplit& gap : gaps(GapKind::slow_launch).splits)
    split[Part::pauses] += time_of(gap) - (gap.calls < 3 ? 0 : split.recurring.ns(gap));
  const Gap& after = gaps(GapKind::after_sync);
  split[Part::synchronizing] += split.recurring.ns(after);
  split[Part::launching] += std::max(time_of(after) - split.recurring.ns(after), 0.0);

  const double idle_ns = real(*run.gpu_idle_ns);
  const double known_ns = split.sum(Part::launching, Part::pauses);
  if (known_ns * split.gap_scale > idle_ns) split.gap_scale = idle_ns / known_ns;
  for (auto at = static_cast<std::size_t>(Part::launching); at < part_count; ++at)
    split.parts[at] *= split.gap_scale;
  split[Part::other_idle] = std::max(idle_ns - (known_ns * split.gap_scale), 0.0);
}

inline std::optional<Waits> waits_of(const Profile& profile) {
  std::optional<Waits> waits;
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& each : kernel.splits) add(waits, each.waits);
  }
  return waits;
}

/// For a profile with no wall time.
inline void add_waits(WallSplit& split, const Profile& profile) {
  const std::optional<Waits> waits = waits_of(profile);
  if (!waits || waits->late_launches / iterations_of(profile.run) < min_late_launches) return;
  split.late_launches = waits->late_launches;
  split[Part::launching] = real(waits->launch_gap_ns);
}

/// Takes the cost of tracing out of the gaps, and sets the figures of the host.
inline void remove_tracing(WallSplit& split, const Run& run) {
  const std::uint32_t percent = std::max(run.tracing_percent, run.host ? hooks_percent : 0);
  split.slowdown = 1 + (percent / 100.0);
  const double added = 1 - (1 / split.slowdown);
  const double wait_ns = real(run.host_wait_ns.value_or(0)) * split.gap_scale;
  const double awake_ns = split.sum() - split.sum(Part::allocating, Part::pauses);
  const double host_ns = split.is_wall ? std::max(awake_ns - wait_ns, 0.0) : split[Part::launching];
  // The host's work behind a busy GPU was slowed too, which made it fall behind sooner. But that
  // added to no gap if it then had to wait anyway.
  const double shaded_ns = std::max((real(run.gpu_bound_ns) * split.gap_scale) - wait_ns, 0.0);
  const double cost_ns =
      percent != 0 ? added * host_ns : traced_launch_ns * real(split.late_launches);
  const double in_gaps_ns = std::max(cost_ns - (added * shaded_ns), 0.0);
  const double in_syncs_ns = std::min(added * split[Part::synchronizing], in_gaps_ns);
  const double in_launches_ns = std::min(in_gaps_ns - in_syncs_ns, split[Part::launching]);
  split[Part::synchronizing] -= in_syncs_ns;
  split[Part::launching] -= in_launches_ns;
  split.tracing_ns = in_syncs_ns + in_launches_ns;

  const double launches = std::max(real(split.launches), 1.0);
  const double typical_ns = split.is_pytorch ? 10'000 : 3'000;
  split.launch_ns = std::clamp((host_ns - cost_ns) / launches, typical_ns / 2, 2 * typical_ns);
  // A host may also wait unseen, in a full launch queue or by polling. The less idle the GPU is,
  // the likelier that is.
  const double late_ns = split[Part::launching] + split.sum(Part::loading_data, Part::host_work);
  const double unseen_ns =
      split.sum() - split[Part::pauses] - (typical_ns * launches) - (5 * late_ns);
  split.slack_ns =
      split.knows_gaps ? std::max(wait_ns + cost_ns - split.tracing_ns, unseen_ns) : split.sum();
}

inline WallSplit wall_split_of(const Profile& profile) {
  const Run& run = profile.run;
  WallSplit split;
  split.is_wall = run.wall_ns && run.gpu_idle_ns && *run.gpu_idle_ns < *run.wall_ns &&
                  (run.gpu_busy_ns || profile.kernels.empty());
  split.knows_gaps = split.is_wall && run.host_wait_ns;
  split.is_pytorch = is_pytorch(profile);
  split.recurring = Recurrence(profile);
  split_busy_time(split, profile);
  if (split.is_wall) {
    split_idle_time(split, profile);
  } else {
    add_waits(split, profile);
  }
  remove_tracing(split, run);

  double copies_ns = 0;
  double once_ns = 0;
  for (const Transfer& transfer : profile.transfers) {
    copies_ns += time_of(transfer);
    if (!transfer.splits.empty()) once_ns += time_of(transfer) - split.recurring.ns(transfer);
  }
  split.steady_ns = split.sum() - split[Part::pauses];
  if (once_ns > 0) split.steady_ns -= split[Part::copies] * once_ns / copies_ns;
  return split;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
