// Rules that need the counts at a kernel's lines. docs/advice.md has the model behind each.
#pragma once

#include <autokernel/detail/analysis/loop_advice.hpp>
#include <autokernel/detail/analysis/rule.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// DRAM is read and written two sectors at a time.
inline constexpr double dram_burst_bytes = 64;
/// An H200 starts one block every 0.6 ns, if the blocks exit immediately.
inline constexpr double block_start_cycles = 1.2;
inline constexpr double sm_instructions_per_cycle = 4;
/// The extra instructions of a loop whose bound is known only at run time. nvcc unrolls it by four,
/// so four trips share an increment, a test, a branch and an address. Each entry also has to choose
/// between the unrolled body and the remainder loop.
inline constexpr double trip_instructions = 1;
inline constexpr double entry_instructions = 16;

constexpr bool is_word_character(char c) {
  return c == '_' || names::is_digit(c) || names::is_lower(c) || names::is_upper(c);
}

inline bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at < text.size(); at = text.find(word, at + 1)) {
    if (!is_word_character(names::peek(text, at - 1)) &&
        !is_word_character(names::peek(text, at + word.size())))
      return true;
  }
  return false;
}

inline bool is_exit(const Site& site) { return site.macro.rfind("AK_EXIT_IF", 0) == 0; }

/// Rounds `size` up to a multiple of a warp and of `lanes` / 8; below a warp, to a power of two.
inline std::uint64_t fitting_lanes(std::uint64_t size, std::uint64_t lanes) {
  std::uint64_t step = size < warp_size ? 1 : warp_size;
  while (size < warp_size ? step < size : step <= lanes / 16) step *= 2;
  return quotient_up(size, step) * step;
}

/// Detects padding: the share of active lanes is exactly an argument of AK_KERNEL, divided by a
/// round tile size.
inline std::optional<Finding> padding_at(const SiteShare& site) {
  const SiteSplit& split = *site.largest;
  const std::uint64_t on = split.total - split.false_count;
  for (const NamedValue& value : split.values) {
    if (on == 0 || value.value <= 0) continue;
    // A mask that does not name the value may still be about it, unless it looks at data or at
    // bits.
    if (!has_word(site.line->macro, value.name) &&
        (split.values.size() > 1 || site.line->macro.find_first_of("%&[") != std::string::npos))
      continue;
    const auto size = static_cast<std::uint64_t>(value.value);
    const std::uint64_t product = saturating_product(size, split.total);
    const std::uint64_t lanes = product / on;
    if (product % on != 0 || lanes > 1U << 20U || lanes % 8 != 0) continue;
    Finding finding{Cause::oversized_tile, size, lanes, site.line};
    finding.argument = value.name;
    finding.better = fitting_lanes(size, lanes);
    if (finding.better < lanes) return finding;
  }
  return std::nullopt;
}

/// Whether the threads that exit at `site` are the padding of each block, rather than whole blocks.
inline bool pads_blocks(const SiteShare& site, const Workload& workload) {
  const std::optional<Finding> padding = padding_at(site);
  return padding && !workload.setups.empty() && padding->whole <= workload.setups[0].block_threads;
}

/// Blocks that exit immediately cost only their start. If fewer than half of the threads exit, they
/// may be just the ends of rows.
inline void find_oversized_grid(KernelContext& context) {
  const Workload& workload = context.workload;
  if (workload.setups.empty() || workload.gpu.clock_khz == 0) return;
  const LaunchSetup& setup = workload.setups[0];
  for (const SiteShare& site : workload.sites) {
    const Elements& counts = site.counts;
    if (!is_exit(*site.line) || share(counts.false_count, counts.total) < 0.5 ||
        pads_blocks(site, workload))
      continue;
    const double cycles = block_start_cycles * share(counts.false_count, setup.block_threads);
    context.estimate({Cause::oversized_grid, counts.false_count, counts.total, site.line},
                     cycles / (1e-6 * workload.gpu.clock_khz));
  }
}

/// A masked lane moves no bytes, but still occupies its slot in every instruction. So a saving is
/// estimated only for padding, which can be removed, in a kernel known not to be memory-bound.
inline void find_masked_lanes(KernelContext& context) {
  if (!has_macros(context.workload)) return;  // a twin counts every branch: see tools/advice
  Waste all;
  const SiteShare* worst = nullptr;
  for (const SiteShare& site : context.workload.sites) {
    if (is_exit(*site.line)) {
      // Later lines do not count the lanes that exited, although they still occupy the SM.
      if (!pads_blocks(site, context.workload)) continue;
      worst = &site;
      all = waste_of(site.counts);
      break;
    }
    add(all, waste_of(site.counts));
    // One lane that stores a warp's result is not waste.
    if (site.line->kind != SiteKind::store &&
        (worst == nullptr || site.counts.false_count > worst->counts.false_count)) {
      worst = &site;
    }
  }
  if (worst == nullptr || share(all.idle, all.total) < 0.25 ||
      share(worst->counts.false_count, worst->counts.total) < 0.25) {
    return;
  }
  const std::optional<Finding> padding = padding_at(*worst);
  const Requests requests = worst->counts.requests.value_or(Requests{});
  if (!padding && worst->line->kind == SiteKind::mask &&
      2 * requests.warps_split > warps_of(requests)) {
    context.add_unestimated(
        {Cause::divergence, requests.warps_split, warps_of(requests), worst->line});
  } else if (!padding) {
    context.add_unestimated(
        {Cause::masked_lanes, worst->counts.false_count, worst->counts.total, worst->line});
  } else if (context.headroom.is_below_roof) {
    const double removed =
        std::min(1 - share(padding->better, padding->whole), share(all.idle, all.total));
    context.estimate_share(*padding, removed);
  } else {
    context.add_unestimated(*padding);
  }
}

/// Whether a macro is on the address of an atomic, which the data usually decides.
inline bool has_atomic(const Site& site) {
  const std::size_t at = site.code.rfind('(' + site.macro);
  const std::size_t name = site.code.rfind("atomic", at);
  return at != std::string::npos && name != std::string::npos && site.code.find('(', name) == at;
}

/// An excess sector costs about one DRAM burst. The cost covers all lines; the worst one is named.
inline void find_uncoalesced(KernelContext& context) {
  Finding worst{Cause::uncoalesced};
  double excess = 0;
  for (const SiteShare& site : context.workload.sites) {
    const Requests requests = site.counts.requests.value_or(Requests{});
    if (share(requests.sectors, requests.ideal_sectors) < 1.5 || has_atomic(*site.line)) continue;
    const std::uint64_t extra = requests.sectors - requests.ideal_sectors;
    excess += real(extra);
    if (extra > worst.whole - worst.part)
      worst = {Cause::uncoalesced, requests.ideal_sectors, requests.sectors, site.line};
  }
  if (worst.place == nullptr) return;
  context.estimate_at_rate(worst, excess * dram_burst_bytes,
                           attainable * context.workload.peaks.bytes_per_ns);
}

/// An SM makes one pass through its shared-memory banks per cycle.
inline void find_bank_conflicts(KernelContext& context) {
  Finding worst{Cause::bank_conflicts};
  double passes = 0;
  bool may_merge = false;
  for (const SiteShare& site : context.workload.sites) {
    const Requests requests = site.counts.requests.value_or(Requests{});
    if (share(requests.bank_conflicts, requests.shared_requests) < 0.5) continue;
    passes += real(requests.bank_conflicts);
    if (requests.bank_conflicts > worst.part) {
      worst = {Cause::bank_conflicts, requests.bank_conflicts, requests.shared_requests, site.line};
      worst.better = site.counts.bytes /
                     std::max<std::uint64_t>(site.counts.total - site.counts.false_count, 1);
      may_merge = site.line->kind == SiteKind::load && has_macros(context.workload) &&
                  share(worst.part, worst.whole) < 4 && requests.warps_split == 0 &&
                  worst.better < 16;
    }
  }
  // A macro counts the loads of the source. If a thread's are adjacent, ptxas merges them in a
  // build without macros, and conflicts this small go away. It cannot merge masked loads.
  if (may_merge) {
    worst.argument = "unmerged";
    context.add_unestimated(worst);
  } else if (worst.place != nullptr) {
    context.estimate_at_rate(worst, passes, sm_cycles_per_ns(context.workload.gpu));
  }
}

/// The only evidence that the compiler did not know a loop's bound is an argument of AK_KERNEL in
/// the loop's header.
inline void find_runtime_bounds(KernelContext& context) {
  Finding worst{Cause::runtime_bound};
  double instructions = 0;
  double most = 0;
  for (const LoopShare& loop : context.workload.loops) {
    const Trips& trips = loop.counts;
    if (loop.line->kind == LoopKind::static_ || trips.min_trips != trips.max_trips ||
        trips.max_trips < 2 || trips.max_trips > max_trips_to_unroll_fully) {
      continue;
    }
    for (const NamedValue& value : loop.largest->values) {
      if (!has_word(loop.line->macro, value.name)) continue;
      const double own =
          ((trip_instructions * real(trips.trips)) + (entry_instructions * real(trips.entries))) /
          warp_size;
      instructions += own;
      if (own > most) {
        most = own;
        worst = {Cause::runtime_bound, trips.max_trips, trips.entries, loop.line};
        worst.argument = value.name;
      }
      break;
    }
  }
  if (worst.place == nullptr) return;
  context.estimate_at_rate(worst, instructions,
                           sm_instructions_per_cycle * sm_cycles_per_ns(context.workload.gpu));
}

/// The trips of all lanes, including the idle ones if they were counted.
inline double lane_trips(const Trips& trips) {
  return real(trips.trips) + real(trips.idle_trips.value_or(0));
}

/// A warp lasts as long as its longest lane, and a launch as long as its longest warp. The loop
/// with the most trips is assumed to take the kernel's time.
inline void find_imbalance(KernelContext& context) {
  const LoopShare* main = nullptr;
  for (const LoopShare& loop : context.workload.loops) {
    if (main == nullptr || lane_trips(loop.counts) > lane_trips(main->counts)) main = &loop;
  }
  if (main == nullptr || main->counts.trips == 0) return;
  const Trips& trips = main->counts;
  const LoopSplit& largest = *main->largest;
  // Counts that differ by up to three trips are just the end of a strided loop.
  if (largest.max_trips - largest.min_trips < 4) return;

  const double idle = 1 - (real(trips.trips) / lane_trips(trips));
  const double mean = share(largest.trips, largest.entries);
  const Finding spread{Cause::unbalanced_grid,
                       largest.trips / std::max<std::uint64_t>(largest.entries, 1),
                       largest.max_trips, main->line};
  if (idle >= 0.25) {
    const Waste waste = idle_in_warps(trips);
    return context.estimate_share({Cause::unbalanced_warp, waste.idle, waste.total, main->line},
                                  idle);
  }
  if (real(largest.max_trips) < 4 * mean) return;
  const std::optional<Residency> residency = residency_of(context.workload);
  const double threads =
      residency ? real(residency->warps) * warp_size * context.workload.gpu.sms : 0;
  if (threads > 0 && largest.launches.value_or(0) != 0) {
    const double balanced = share(largest.trips, largest.launches.value_or(0)) / threads;
    const double waiting = 1 - (std::max(balanced, mean) / real(largest.max_trips));
    if (waiting >= 0.5) return context.estimate_share(spread, waiting);
  }
  if (!trips.idle_trips) context.add_unestimated(spread);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
