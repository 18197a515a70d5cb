// Findings from the counts at a kernel's lines. docs/advice.md has the model behind each.
#pragma once

#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/loop_advice.hpp>
#include <autokernel/detail/analysis/waste.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// DRAM is read and written two sectors at a time.
inline constexpr double dram_burst_bytes = 64;
/// An H200 starts a block that leaves at once every 0.6 ns.
inline constexpr double block_start_cycles = 1.2;
inline constexpr double sm_instructions_per_cycle = 4;
/// What a count known only at run time adds. nvcc unrolls such a loop by four, so four trips share
/// a step, a test, a branch and an address; and each entry picks its way through body and
/// remainder.
inline constexpr double trip_instructions = 1;
inline constexpr double entry_instructions = 16;

constexpr double real(std::uint64_t count) { return static_cast<double>(count); }

constexpr bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

inline bool has_word(std::string_view text, std::string_view word) {
  const auto joins = [&](std::size_t at) {
    return at < text.size() && is_word_character(text[at]);
  };
  for (std::size_t at = text.find(word); at < text.size(); at = text.find(word, at + 1)) {
    if (!joins(at - 1) && !joins(at + word.size())) return true;
  }
  return false;
}

inline bool is_exit(const Site& site) { return site.macro.rfind("AK_EXIT_IF", 0) == 0; }

/// The next multiple of an eighth of the tile and of a warp; below a warp, a power of two.
inline std::uint64_t fitting_lanes(std::uint64_t size, std::uint64_t lanes) {
  std::uint64_t step = size < warp_size ? 1 : warp_size;
  while (size < warp_size ? step < size : step <= lanes / 16) step *= 2;
  return quotient_up(size, step) * step;
}

/// Padding, if the lanes that are on are exactly an argument of AK_KERNEL out of a round number.
inline std::optional<Finding> padding_at(const SiteShare& site) {
  const SiteSplit& split = *site.largest;
  const std::uint64_t on = split.total - split.false_count;
  for (const NamedValue& value : split.values) {
    if (on == 0 || value.value <= 0) continue;
    if (split.values.size() > 1 && !has_word(site.line->macro, value.name)) continue;
    const auto size = static_cast<std::uint64_t>(value.value);
    const std::uint64_t product = saturating_product(size, split.total);
    const std::uint64_t lanes = product / on;
    if (product % on != 0 || lanes > 1U << 20U || lanes % 8 != 0) continue;
    Finding finding{Cause::oversized_tile, 0, site.line, size, lanes};
    finding.value = value.name;
    finding.better = fitting_lanes(size, lanes);
    if (finding.better < lanes) return finding;
  }
  return std::nullopt;
}

/// Whether the threads that leave there are the padding of each block, rather than whole blocks.
inline bool pads_blocks(const SiteShare& site, const Workload& workload) {
  const std::optional<Finding> padding = padding_at(site);
  return padding && !workload.setups.empty() && padding->whole <= workload.setups[0].block_threads;
}

/// Blocks that leave at once cost no more than their start. Fewer than half of the threads may be
/// no more than the ragged ends of rows.
inline void find_oversized_grid(const RuleContext& it) {
  const Workload& workload = it.workload;
  if (workload.setups.empty() || workload.gpu.clock_khz == 0) return;
  const LaunchSetup& setup = workload.setups[0];
  for (const SiteShare& site : workload.sites) {
    const Elements& counts = site.counts;
    if (!is_exit(*site.line) || share(counts.false_count, counts.total) < 0.5 ||
        pads_blocks(site, workload))
      continue;
    const double cycles = block_start_cycles * share(counts.false_count, setup.block_threads);
    it.estimate({Cause::oversized_grid, 0, site.line, counts.false_count, counts.total},
                cycles / (1e-6 * workload.gpu.clock_khz));
  }
}

/// A masked lane moves no bytes, but takes its turn in every instruction. So it costs time only in
/// a kernel that is known not to wait for memory, and only padding is known to be removable.
inline void find_masked_lanes(const RuleContext& it) {
  Waste all;
  const SiteShare* worst = nullptr;
  for (const SiteShare& site : it.workload.sites) {
    if (is_exit(*site.line)) {
      // The lines after it no longer see those lanes, which still take up their SM.
      if (!pads_blocks(site, it.workload)) continue;
      worst = &site;
      all = waste_of(site.counts);
      break;
    }
    add(all, waste_of(site.counts));
    // One lane that stores a warp's result is no waste.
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
  if (!padding) {
    it.suspect(
        {Cause::masked_lanes, 0, worst->line, worst->counts.false_count, worst->counts.total});
  } else if (it.headroom.is_below_roof) {
    const double removed =
        std::min(1 - share(padding->better, padding->whole), share(all.idle, all.total));
    it.estimate_share(*padding, removed);
  } else {
    it.suspect(*padding);
  }
}

inline void estimate_or_suspect(const RuleContext& it, const Finding& finding, double amount,
                                double per_ns) {
  if (per_ns > 0) {
    it.estimate(finding, amount / per_ns);
  } else {
    it.suspect(finding);
  }
}

/// A needless sector costs about a burst of DRAM. All lines count, and the worst is named.
inline void find_uncoalesced(const RuleContext& it) {
  Finding worst{Cause::uncoalesced};
  double needless = 0;
  for (const SiteShare& site : it.workload.sites) {
    const Requests requests = site.counts.requests.value_or(Requests{});
    if (share(requests.sectors, requests.ideal_sectors) < 1.5) continue;
    const std::uint64_t extra = requests.sectors - requests.ideal_sectors;
    needless += real(extra);
    if (extra > worst.whole - worst.part)
      worst = {Cause::uncoalesced, 0, site.line, requests.ideal_sectors, requests.sectors};
  }
  if (worst.place == nullptr) return;
  estimate_or_suspect(it, worst, needless * dram_burst_bytes,
                      attainable * it.workload.peaks.bytes_per_ns);
}

/// An SM makes one pass through its banks in a cycle.
inline void find_bank_conflicts(const RuleContext& it) {
  Finding worst{Cause::bank_conflicts};
  double passes = 0;
  for (const SiteShare& site : it.workload.sites) {
    const Requests requests = site.counts.requests.value_or(Requests{});
    if (share(requests.bank_conflicts, requests.shared_requests) < 0.5) continue;
    passes += real(requests.bank_conflicts);
    if (requests.bank_conflicts > worst.part) {
      worst = {Cause::bank_conflicts, 0, site.line, requests.bank_conflicts,
               requests.shared_requests};
    }
  }
  if (worst.place != nullptr)
    estimate_or_suspect(it, worst, passes, sm_cycles_per_ns(it.workload.gpu));
}

/// Only an argument of AK_KERNEL in its header shows that the compiler did not know the count.
inline void find_runtime_bounds(const RuleContext& it) {
  Finding worst{Cause::runtime_bound};
  double instructions = 0;
  double most = 0;
  for (const LoopShare& loop : it.workload.loops) {
    const Trips& trips = loop.counts;
    if (loop.line->kind == LoopKind::static_ || trips.min_trips != trips.max_trips ||
        trips.max_trips < 2 || trips.max_trips > most_trips_to_unroll_fully) {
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
        worst = {Cause::runtime_bound, 0, loop.line, trips.max_trips, trips.entries};
        worst.value = value.name;
      }
      break;
    }
  }
  if (worst.place == nullptr) return;
  estimate_or_suspect(it, worst, instructions,
                      sm_instructions_per_cycle * sm_cycles_per_ns(it.workload.gpu));
}

/// The trips that its warps made, for all their lanes, as far as that is known.
inline double lane_trips(const Trips& trips) {
  return real(trips.trips) + real(trips.idle_trips.value_or(0));
}

/// A warp lasts as long as its longest lane, and a launch as long as its longest warp. The loop
/// with the most trips is taken to be where the time goes.
inline void find_imbalance(const RuleContext& it) {
  const LoopShare* main = nullptr;
  for (const LoopShare& loop : it.workload.loops) {
    if (main == nullptr || lane_trips(loop.counts) > lane_trips(main->counts)) main = &loop;
  }
  if (main == nullptr || main->counts.trips == 0) return;
  const Trips& trips = main->counts;
  const LoopSplit& largest = *main->largest;
  // Counts that differ by up to three trips are the ragged end of a strided loop.
  if (largest.max_trips - largest.min_trips < 4) return;

  const double idle = 1 - (real(trips.trips) / lane_trips(trips));
  const double mean = share(largest.trips, largest.entries);
  const Finding spread{Cause::unbalanced_grid, 0, main->line,
                       largest.trips / std::max<std::uint64_t>(largest.entries, 1),
                       largest.max_trips};
  if (idle >= 0.25) {
    const std::uint64_t sat_out = trips.idle_trips.value_or(0);
    it.estimate_share(
        {Cause::unbalanced_warp, 0, main->line, sat_out, saturating_sum(trips.trips, sat_out)},
        idle);
    return;
  }
  if (real(largest.max_trips) < 4 * mean) return;
  const std::optional<Residency> residency = residency_of(it.workload);
  const double threads = residency ? real(residency->warps) * warp_size * it.workload.gpu.sms : 0;
  if (threads > 0 && largest.launches.value_or(0) != 0) {
    const double balanced = share(largest.trips, largest.launches.value_or(0)) / threads;
    const double waiting = 1 - (std::max(balanced, mean) / real(largest.max_trips));
    if (waiting >= 0.5) return it.estimate_share(spread, waiting);
  }
  if (!trips.idle_trips) it.suspect(spread);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
