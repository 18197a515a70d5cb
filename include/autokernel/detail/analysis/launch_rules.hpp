// Rules that need only a kernel's launch records. docs/advice.md has the model behind each.
#pragma once

#include <autokernel/detail/analysis/counting_cost.hpp>
#include <autokernel/detail/analysis/rule.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A kernel this short spends much of its time starting and draining.
inline constexpr double tiny_kernel_ns = 5000;
/// Fewer launches in an iteration are not worth batching.
inline constexpr std::uint64_t many_launches = 16;

/// A library's kernel cannot be re-tiled, so only the rules for the program and for ops apply to
/// it. A collective mostly waits for other ranks.
inline void skip_vendor_kernels(KernelContext& context) {
  const Workload& workload = context.workload;
  context.skips_later_rules =
      workload.is_vendors || workload.kernel->op_type == OpType::communication;
}

/// Launches that each fill a fraction of a wave could run together, in the time of one. Batching
/// them changes everything else about the kernel, so the later rules are skipped.
inline void find_tiny_launches(KernelContext& context) {
  const Workload& workload = context.workload;
  const std::optional<Residency> residency = residency_of(workload);
  if (!residency || workload.calls / iterations_of(context.profile.run) < many_launches ||
      context.headroom.time_ns > tiny_kernel_ns * real(workload.calls)) {
    return;
  }
  const std::uint64_t blocks = workload.setups[0].blocks;
  if (blocks >= residency->wave / 2) return;
  const Waits waits = workload.waits.value_or(Waits{});
  Finding finding{Cause::tiny_launches, blocks, residency->wave};
  const double running_ns = context.headroom.is_time_reliable
                                ? context.headroom.time_ns
                                : min_kernel_ns * real(workload.calls);
  finding.idle_ns = real(waits.launch_gap_ns);
  const double gaps_ns =
      (finding.idle_ns / context.split.slowdown) - (traced_launch_ns * real(waits.late_launches));
  finding.cost_ns = (running_ns * (1 - share(blocks, residency->wave))) + std::max(gaps_ns, 0.0);
  finding.saving = up_to(1.1 * finding.cost_ns);  // as the cost of tracing is an estimate
  context.add(finding);
  context.skips_later_rules = true;
}

/// The SM with the most blocks finishes last. The others are idle meanwhile, unless other kernels
/// run on them.
inline void find_idle_sms(KernelContext& context) {
  const Workload& workload = context.workload;
  const std::uint64_t sms = workload.gpu.sms;
  if (sms == 0) return;
  Finding worst;
  double cost_ns = 0;
  double most_ns = 0;
  for (const LaunchSetup& setup : workload.setups) {
    if (setup.blocks == 0) continue;
    const double idle = 1 - (share(setup.blocks, sms) / share(quotient_up(setup.blocks, sms), 1));
    if (idle < 0.2) continue;
    const double working_ns =
        (context.headroom.time_ns * share(setup.total_ns, workload.total_ns)) -
        (min_kernel_ns * real(setup.calls));
    const double own_ns = idle * std::max(working_ns, 0.0);
    cost_ns += own_ns;
    if (own_ns <= most_ns) continue;
    most_ns = own_ns;
    worst = {setup.blocks < sms ? Cause::small_grid : Cause::tail, setup.blocks, sms};
  }
  if (cost_ns <= min_gain * context.headroom.time_ns) return;
  // A kernel this short is a few memory latencies in sequence, whatever its grid.
  const bool is_tiny = context.headroom.time_ns <= tiny_kernel_ns * real(workload.calls);
  if (is_tiny) return;
  if (context.kernels_overlap) return context.add_unestimated(worst);
  context.estimate_share(worst, cost_ns / context.headroom.time_ns);
}

/// A block takes a whole warp, and an SM holds too few blocks of one warp to fill it.
inline void find_small_blocks(KernelContext& context) {
  const std::optional<Residency> residency = residency_of(context.workload);
  if (!residency) return;
  const LaunchSetup& setup = context.workload.setups[0];
  if (setup.block_threads > warp_size || setup.blocks < residency->wave ||
      residency->limit != Limit::blocks)
    return;
  context.estimate_share({Cause::small_blocks, setup.block_threads},
                         1 - share(setup.block_threads, 3 * warp_size));
}

/// Few warps may be enough, so this applies only to a kernel that is known to be slow. Products
/// accept low occupancy and a few spills, to keep large tiles in registers.
inline void find_low_occupancy(KernelContext& context) {
  const Workload& workload = context.workload;
  if (workload.setups.empty() || !context.headroom.is_below_roof ||
      is_product(workload.kernel->op_type))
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
      std::min(at_best->warps, supplied) <= at_best->max_warps / 4)
    context.add_unestimated(
        {Cause::low_occupancy, std::min(actual->warps, supplied), actual->max_warps});
}

/// The counters have a stack frame of their own, which hides a kernel's.
inline void find_local_memory(KernelContext& context) {
  const Workload& workload = context.workload;
  if (workload.setups.empty() || workload.instrumentation != Instrumentation::none) return;
  // sinf and similar functions reserve 32 bytes for a path that they seldom take.
  const std::uint32_t harmless_bytes = is_product(workload.kernel->op_type) ? 256 : 32;
  const std::uint32_t bytes = workload.setups[0].local_bytes.value_or(0);
  if (bytes > harmless_bytes) context.add_unestimated({Cause::local_memory, bytes});
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
