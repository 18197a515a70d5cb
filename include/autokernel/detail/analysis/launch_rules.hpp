// Findings from launch records. docs/advice.md has the model behind each.
#pragma once

#include <autokernel/detail/analysis/counting_cost.hpp>
#include <autokernel/detail/analysis/finding.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A kernel this short spends much of its time starting and draining.
inline constexpr double tiny_kernel_ns = 5000;
/// Fewer launches in an iteration are not worth batching.
inline constexpr std::uint64_t many_launches = 16;
/// What is left of the gap before a kernel when it is part of a graph.
inline constexpr double graph_gap_ns = 1000;

/// What tracing adds to a launch, and so to the gap before a late one.
inline constexpr double tracing_ns = 2000;
/// The launch after a wait for the GPU is late in any program. This many in an iteration point to a
/// slow host.
inline constexpr std::uint64_t least_late_launches = 4;

/// The gaps as they are with no tracing, less `kept_ns` of each.
inline double removable_gaps_ns(const Waits& waits, double kept_ns) {
  return std::max(static_cast<double>(waits.launch_gap_ns) -
                      ((tracing_ns + kept_ns) * static_cast<double>(waits.late_launches)),
                  0.0);
}

/// Launches that are each a fraction of a wave could run side by side, in the time of one. True
/// if there is a finding, and the other rules are then skipped.
inline bool find_tiny_launches(const RuleContext& it, std::uint64_t iterations) {
  const Workload& workload = it.workload;
  const std::optional<Residency> residency = residency_of(workload);
  if (!residency || workload.calls / iterations < many_launches ||
      it.headroom.time_ns > tiny_kernel_ns * static_cast<double>(workload.calls)) {
    return false;
  }
  const std::uint64_t blocks = workload.setups[0].blocks;
  if (blocks >= residency->wave / 2) return false;
  const Waits waits = workload.waits.value_or(Waits{});
  Finding finding{Cause::tiny_launches, 0, nullptr, blocks, residency->wave};
  const double running_ns = it.headroom.is_timed_fairly
                                ? it.headroom.time_ns
                                : least_kernel_ns * static_cast<double>(workload.calls);
  finding.cost_ns =
      (running_ns * (1 - share(blocks, residency->wave))) + removable_gaps_ns(waits, 0);
  finding.gap_ns = waits.launch_gap_ns;
  finding.saving = up_to(finding.cost_ns);
  it.keep(finding);
  return true;
}

inline void find_late_launches(const RuleContext& it) {
  const Waits waits = it.workload.waits.value_or(Waits{});
  if (!is_launch_bound(it.workload)) return;
  Finding finding{Cause::late_launches, 0, nullptr, waits.late_launches, it.workload.calls};
  finding.cost_ns = removable_gaps_ns(waits, graph_gap_ns);
  finding.gap_ns = waits.launch_gap_ns;
  finding.saving = up_to(finding.cost_ns);
  if (finding.cost_ns > 0) it.keep(finding);
}

/// The SM with the most blocks finishes last, while the others idle; unless other kernels use them.
inline void find_idle_sms(const RuleContext& it, bool kernels_overlap) {
  const Workload& workload = it.workload;
  const std::uint64_t sms = workload.gpu.sms;
  if (sms == 0) return;
  Finding worst;
  double cost_ns = 0;
  double most_ns = 0;
  for (const LaunchSetup& setup : workload.setups) {
    if (setup.blocks == 0) continue;
    const double idle = 1 - (share(setup.blocks, sms) / share(quotient_up(setup.blocks, sms), 1));
    if (idle < 0.2) continue;
    const double working_ns = (it.headroom.time_ns * share(setup.total_ns, workload.total_ns)) -
                              (least_kernel_ns * static_cast<double>(setup.calls));
    const double own_ns = idle * std::max(working_ns, 0.0);
    cost_ns += own_ns;
    if (own_ns <= most_ns) continue;
    most_ns = own_ns;
    worst = {setup.blocks < sms ? Cause::small_grid : Cause::tail, 0, nullptr, setup.blocks, sms};
  }
  if (cost_ns <= least_gain * it.headroom.time_ns) return;
  // So short a kernel is a few waits for memory, one after another, however it is spread.
  const bool is_tiny = it.headroom.time_ns <= tiny_kernel_ns * static_cast<double>(workload.calls);
  if (is_tiny) return;
  if (kernels_overlap) return it.suspect(worst);
  it.estimate_share(worst, cost_ns / it.headroom.time_ns);
}

/// These trade warps, and a few spills, for large tiles in registers.
inline bool is_tiled_product(const Kernel& kernel) {
  return kernel.op_type == OpType::matmul || kernel.op_type == OpType::convolution ||
         kernel.op_type == OpType::flash_attention;
}

/// Few warps may be enough, so this needs a kernel that is known to be slow.
inline void find_low_occupancy(const RuleContext& it) {
  const Workload& workload = it.workload;
  if (workload.setups.empty() || !it.headroom.is_below_roof || is_tiled_product(*workload.kernel))
    return;
  LaunchSetup own = workload.setups[0];
  if (workload.instrumentation != Instrumentation::none) {
    own.registers -= std::min(own.registers - 1, counters_registers);
    own.occupancy.reset();
  }
  const std::optional<Residency> at_best = residency_of(workload.gpu, own);
  const std::optional<Residency> actual = residency_of(workload);
  if (!at_best || !actual || workload.gpu.sms == 0) return;
  const std::uint64_t supplied =
      quotient_up(own.blocks, workload.gpu.sms) * quotient_up(own.block_threads, warp_size);
  if (own.blocks >= workload.gpu.sms &&
      std::min(at_best->warps, supplied) <= at_best->most_warps / 4)
    it.suspect(
        {Cause::low_occupancy, 0, nullptr, std::min(actual->warps, supplied), actual->most_warps});
}

/// The counters have a stack frame of their own, which hides a kernel's.
inline void find_local_memory(const RuleContext& it) {
  const Workload& workload = it.workload;
  if (workload.setups.empty() || workload.instrumentation != Instrumentation::none) return;
  // sinf and its kin keep 32 bytes for a path that they seldom take.
  const std::uint32_t harmless_bytes = is_tiled_product(*workload.kernel) ? 256 : 32;
  const std::uint32_t bytes = workload.setups[0].local_bytes.value_or(0);
  if (bytes > harmless_bytes) it.suspect({Cause::local_memory, 0, nullptr, bytes});
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
