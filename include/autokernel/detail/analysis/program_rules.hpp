// Rules about the time in which no kernel computes. docs/causes.md has the model behind each.
#pragma once

#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/analysis/rule.hpp>
#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/detail/analysis/wall_split.hpp>
#include <autokernel/detail/base/numbering.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The gap that remains before a kernel when it is part of a graph.
inline constexpr double graph_gap_ns = 1000;
/// A smaller copy costs its latency, whatever kind of memory it uses.
inline constexpr std::uint64_t large_copy_bytes = 256 * 1024;

/// The outermost of PyTorch's nested ops is the one that the program called, such as aten::item.
template <class Split>
const std::string& called_op(const Split& split) {
  for (const std::string& parent : split.parents) {
    if (is_aten(parent)) return parent;
  }
  return split.op;
}

inline std::uint64_t rounded_ns(double time_ns) {
  return static_cast<std::uint64_t>(std::clamp(time_ns + 0.5, 0.0, 0x1p62));
}

/// Adds up times by op and Python line, to find the one that a finding should name.
class Culprits {
 public:
  template <class Split>
  void add(const Split& split, double time_ns) {
    add(called_op(split), site_of(split), time_ns);
  }

  void add(const std::string& op, const CallSite* site, double time_ns) {
    if (time_ns <= 0) return;
    total_ns += time_ns;
    std::size_t& sum_ns =
        times_[site != nullptr ? op + site->file + std::to_string(site->line) : op];
    sum_ns += rounded_ns(time_ns);
    if (sum_ns < most_ns_) return;
    most_ns_ = sum_ns;
    worst_.op = op;
    worst_.site = site;
  }

  /// A finding whose subject has `stake_ns` at stake.
  [[nodiscard]] Finding finding(Cause cause, double stake_ns, std::uint64_t part = 0,
                                std::uint64_t whole = 0) const {
    Finding result{cause, part, whole};
    result.subject = worst_;
    result.subject.total_ns = rounded_ns(stake_ns);
    result.others = std::max<std::size_t>(times_.size(), 1) - 1;
    return result;
  }

  double total_ns = 0;

 private:
  NumberByName times_;
  std::size_t most_ns_ = 0;
  Subject worst_;
};

/// One cause makes one finding. If a kernel or two have most of the gaps, that is their tiny
/// launches, and otherwise it is this.
inline void find_launch_bound(ProgramContext& context) {
  const WallSplit& split = context.split;
  const double idle_ns = split[Part::launching];
  const double saved_ns = idle_ns - (graph_gap_ns * real(split.late_launches));
  const std::uint64_t late = std::min(split.late_launches, split.launches);
  if (late / iterations_of(context.profile.run) < min_late_launches &&
      2 * idle_ns < split.steady_ns)
    return;
  Finding bound = Culprits().finding(Cause::launch_bound, idle_ns, late, split.launches);
  if (saved_ns < 0.03 * split.steady_ns && split.is_much_traced() && split.slowdown > 1) {
    bound.subject.total_ns = rounded_ns(idle_ns + split.tracing_ns);
    return context.findings.push_back(bound);
  }
  if (saved_ns < 0.01 * split.steady_ns) return;
  std::vector<Finding> others;
  NumberByName tiny_kernels;
  double tiny_ns = 0;
  for (const Finding& finding : context.findings) {
    if (finding.cause != Cause::tiny_launches) {
      others.push_back(finding);
      continue;
    }
    tiny_ns += finding.idle_ns;
    number_of(tiny_kernels, finding.subject.kernel->name);
  }
  if (tiny_kernels.size() <= 2 && 2 * tiny_ns > idle_ns + split.tracing_ns) return;
  context.findings.swap(others);
  context.estimate(bound, saved_ns, idle_ns);
}

/// For an idle part that would vanish with its cause.
inline void estimate_gaps(ProgramContext& context, Cause cause, GapKind kind, Part part) {
  const Gap& gaps = gaps_of(context.profile, kind);
  Culprits culprits;
  // A loader's workers deliver in bursts, so its waits may be few.
  for (const TransferSplit& gap : gaps.splits)
    culprits.add(gap, kind == GapKind::data ? time_of(gap) : context.split.recurring.ns(gap));
  std::uint64_t count = gaps.calls;
  if (part == Part::host_work && !context.split.is_pytorch)
    count += gaps_of(context.profile, GapKind::short_work).calls;
  const double idle_ns = context.split[part];
  context.estimate(culprits.finding(cause, idle_ns, count), idle_ns, idle_ns);
}

inline void find_host_gaps(ProgramContext& context) {
  estimate_gaps(context, Cause::data_loading, GapKind::data, Part::loading_data);
  estimate_gaps(context, Cause::host_gap, GapKind::long_work, Part::host_work);
  estimate_gaps(context, Cause::allocator, GapKind::allocation, Part::allocating);
}

/// Large copies between the host and a GPU that recur.
struct HostCopies {
  Culprits culprits;
  std::uint64_t bytes = 0;
  std::uint64_t calls = 0;
  std::uint64_t download_bytes = 0;
};

inline HostCopies host_copies(const ProgramContext& context, bool pageable, NumberByName& ops) {
  const Profile& profile = context.profile;
  HostCopies copies;
  for (const char* kind : {"memcpy HtoD", "memcpy DtoH"}) {
    const std::uint64_t before = copies.bytes;
    for (const TransferSplit& split : find_kind(profile.transfers, kind).splits) {
      const double time_ns = context.split.recurring.ns(split);
      if (split.pageable != pageable || time_ns <= 0 ||
          split.bytes / std::max<std::uint64_t>(split.calls, 1) < large_copy_bytes)
        continue;
      copies.culprits.add(split, time_ns);
      copies.bytes += split.bytes;
      copies.calls += split.calls;
      ops[split.op] += rounded_ns(time_ns);
    }
    copies.download_bytes = copies.bytes - before;
  }
  return copies;
}

/// What a copy from pinned memory typically reaches over the PCIe link of the GPU's generation.
inline double pinned_bytes_per_ns(const Profile& profile) {
  const std::uint32_t major = profile.gpus.empty() ? 8 : profile.gpus[0].compute_major;
  if (major >= 9) return 50;
  return major == 8 ? 24 : 12;
}

/// A large copy from pageable memory also synchronizes, so these two rules share those gaps.
inline void find_copies_and_syncs(ProgramContext& context) {
  const Profile& profile = context.profile;
  const WallSplit& split = context.split;
  if (!split.is_wall) return;
  NumberByName copy_times;  // by op
  const HostCopies pageable = host_copies(context, /*pageable=*/true, copy_times);

  const Gap* both[] = {&gaps_of(profile, GapKind::sync), &gaps_of(profile, GapKind::after_sync)};
  const double measured_ns = split.recurring.ns(*both[0]) + split.recurring.ns(*both[1]);
  Culprits syncs;
  double after_copies_ns = 0;
  for (const Gap* gaps : both) {
    for (const TransferSplit& gap : gaps->splits) {
      // Outside any op, other synchronizations are in the same split.
      const double copied_ns = real(copy_times[gap.op]);
      const double idle_ns =
          split.recurring.ns(gap) * split[Part::synchronizing] / std::max(measured_ns, 1.0);
      if (gap.op.empty() ? 5 * copied_ns > idle_ns : copied_ns > 0) {
        after_copies_ns += idle_ns;
      } else {
        syncs.add(gap, idle_ns);
      }
    }
  }
  std::uint64_t calls = 0;
  for (const ApiCall& call : profile.api_calls)
    calls += contains_any(call.kind, "sync") ? call.calls : 0;
  context.estimate(syncs.finding(Cause::sync, syncs.total_ns, calls), syncs.total_ns,
                   split.sum(Part::launching, Part::host_work));

  const auto estimate = [&](Cause cause, const HostCopies& copies, double copy_ns, double idle_ns) {
    const double stake_ns = copies.culprits.total_ns * split.gap_scale;
    Finding finding = copies.culprits.finding(cause, stake_ns, copies.bytes, copies.calls);
    finding.idle_ns = idle_ns;
    finding.argument = 2 * copies.download_bytes > copies.bytes ? "DtoH" : "HtoD";
    context.estimate(finding, std::min(copy_ns * split.gap_scale, split[Part::copies]) + idle_ns,
                     stake_ns + (1.2 * idle_ns));
  };
  const double pageable_ns = pageable.culprits.total_ns;
  const double download = share(pageable.download_bytes, pageable.bytes);
  // A C++ program often uploads its input and downloads a result of the same size.
  if (split.is_pytorch && download > 0.45 && download < 0.55) {
    estimate(Cause::round_trip, pageable, pageable_ns, after_copies_ns);
  } else {
    const double pinned_ns = real(pageable.bytes) / pinned_bytes_per_ns(profile);
    estimate(Cause::pageable_copy, pageable, std::max(pageable_ns - pinned_ns, 0.0),
             after_copies_ns);
  }

  const HostCopies pinned = host_copies(context, /*pageable=*/false, copy_times);
  const double exposed_ns = std::min({pinned.culprits.total_ns, split[Part::copies] - pageable_ns,
                                      split.sum(Part::matmul, Part::other_kernels)});
  if (exposed_ns > 0.1 * split.steady_ns)
    estimate(Cause::exposed_copy, pinned, split.gain_ns(0.8 * exposed_ns), 0);
}

/// A collective lasts until the last rank arrives, so it is shortest on that rank.
inline void find_communication(ProgramContext& context) {
  const Run& run = context.profile.run;
  Culprits culprits;
  RankTimes times;
  Positions workloads;
  for (const Kernel& kernel : context.profile.kernels) {
    if (kernel.op_type != OpType::communication) continue;
    add_by_rank(times, kernel, run);
    for (const KernelSplit& split : kernel.splits) culprits.add(split, time_of(split));
  }
  for (std::size_t at = 0; at < context.workloads.size(); ++at) {
    if (context.workloads[at].kernel->op_type == OpType::communication) workloads.push_back(at);
  }
  const double exposed_ns = context.split[Part::communication];
  if (!context.split.is_wall || workloads.empty()) return;
  const auto last = std::min_element(times.begin(), times.end());
  const double waiting_ns =
      times.size() < 2 || *last == 0 ? 0 : culprits.total_ns - (real(*last) * real(times.size()));
  const double waiting = waiting_ns > 0.2 * culprits.total_ns ? waiting_ns / culprits.total_ns : 0;
  Finding finding = culprits.finding(Cause::communication, exposed_ns, run.exposed_communication_ns,
                                     rounded_ns(culprits.total_ns));
  finding.workloads = workloads;
  context.estimate(finding, exposed_ns * (1 - waiting) / 2, exposed_ns);
  if (waiting == 0) return;
  finding.cause = Cause::straggler;
  finding.part = run.ranks[static_cast<std::size_t>(last - times.begin())];
  finding.whole = rounded_ns(waiting_ns);
  // With equal work the straggler's extra time is shared out, so not all the waiting goes.
  context.estimate(finding, 0.75 * exposed_ns * waiting, exposed_ns);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
