// A finding in words, for every format of the report.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/report/ncu_command.hpp>
#include <autokernel/detail/report/numbers.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string priority_name(Priority priority) {
  if (priority == Priority::high) return "HIGH";
  return priority == Priority::medium ? "MEDIUM" : "LOW";
}

/// "?" if there is no estimate.
inline std::string priority_name(const Finding& finding) {
  return finding.saving ? priority_name(finding.priority) : "?";
}

inline std::string limit_name(Limit limit) {
  constexpr const char* names[] = {"threads", "registers", "shared", "blocks"};
  return names[static_cast<int>(limit)];
}

/// "37%", for a share that may be above 1.
inline std::string rough_percent(double part) {
  return part > 0 && part < 0.005 ? "<1%" : decimal(100 * part, 0) + '%';
}

/// "1.20 ms to 2.40 ms (14% to 28% of GPU time)".
inline std::string saving_text(const Finding& finding, const Findings& all) {
  if (!finding.saving) return "cannot estimate";
  const auto [low_ns, high_ns] = *finding.saving;
  const std::size_t decimals = finding.priority == Priority::high ? 0 : 1;
  const std::string low = percent(low_ns, all.total_ns, decimals);
  const std::string high = percent(high_ns, all.total_ns, decimals);
  return duration(low_ns) + " to " + duration(high_ns) + " (" + (low == high ? "" : low + " to ") +
         high +
         (finding.gap_ns != 0 ? " of " + duration(all.total_ns) + ", gaps included)"
                              : " of GPU time)");
}

/// As a sentence; empty if it has no work with a known peak.
inline std::string nearest_peak_text(const RooflinePoint& point) {
  if (point.compute_share() > point.memory_share()) {
    return "Its declared FLOPs come to " + rough_percent(point.compute_share()) + " of the " +
           point.dtype + " peak" +
           (point.compute_share() > most_compute_share ? ", so that peak does not apply." : ".");
  }
  if (point.memory_share() <= 0) return {};
  return std::string("Its ") + (point.declared ? "declared" : "requested") + " bytes come to " +
         rough_percent(point.memory_share()) + " of DRAM's peak" +
         (point.memory_share() > 1 ? ", so a cache serves them." : ".");
}

/// "DRAM", "bf16": what it needs a peak for, and has none.
inline std::vector<std::string> unknown_peaks(const RooflinePoint& point) {
  std::vector<std::string> names;
  if (point.lacks_memory_peak()) names.emplace_back("DRAM");
  if (point.lacks_compute_peak())
    names.push_back(point.dtype.empty() ? "mixed dtypes" : point.dtype);
  return names;
}

/// As a sentence; empty if there are no `names`.
inline std::string unknown_peaks_text(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : " or ") + name;
  return list.empty() ? list : "No peak is known for " + list + " on this GPU.";
}

/// How near a workload is to the GPU's peaks; empty if its work is unknown.
inline std::string roof_text(const Workload& workload) {
  if (workload.instrumentation == Instrumentation::deep_counters &&
      !headroom_of(workload).is_at_roof)
    return {};
  const RooflinePoint point = point_of(workload);
  const std::string known = nearest_peak_text(point);
  const std::string unknown = unknown_peaks_text(unknown_peaks(point));
  return known + (known.empty() || unknown.empty() ? "" : " ") + unknown;
}

struct FindingText {
  std::string title;
  std::string evidence;
  std::string change;
};

inline FindingText occupancy_words(const Finding& finding, const Workload& workload) {
  const Residency residency = residency_of(workload).value_or(Residency{});
  const LaunchSetup& setup = workload.setups[0];
  FindingText words{"Low occupancy",
                    "An SM holds " + grouped(finding.part) + " of " +
                        counted(finding.whole, "warp") +
                        (residency.estimated ? " (estimated)" : "") + ", for want of ",
                    {}};
  if (finding.part < residency.warps) {
    words.evidence += "threads in the grid.";
    words.change = "Launch more threads, each with less to do.";
  } else if (residency.limit == Limit::shared_memory) {
    words.evidence += "shared memory: a block takes " + byte_size(setup.shared_bytes) + '.';
    words.change = "Halve the tile in shared memory, or give a block more threads.";
  } else {
    words.evidence += "registers: a thread takes " + grouped(setup.registers) + '.';
    words.change = "Keep fewer values in each thread, or cap its registers with __launch_bounds__.";
  }
  return words;
}

inline FindingText words_of_cause(const Finding& finding, const Workload& workload) {
  const std::uint64_t part = finding.part;
  const std::uint64_t whole = finding.whole;
  const std::string value(finding.value);
  const std::string each = duration(workload.total_ns / std::max<std::uint64_t>(workload.calls, 1));
  switch (finding.cause) {
    case Cause::oversized_tile:
      return {"Oversized tile",
              value + '=' + grouped(part) + " in " + grouped(whole) + " lanes leaves " +
                  percent(whole - part, whole, 0) + " idle.",
              "Size the tile to " + value + ": " + grouped(finding.better) + " lanes would leave " +
                  percent(finding.better - part, finding.better, 0) + " idle."};
    case Cause::masked_lanes:
      return {"Masked lanes",
              percent(part, whole) + " of " + counted(whole, "element") +
                  " are false, which alone need not cost time.",
              "Bound the loop or the grid by this condition, so that those lanes never get here."};
    case Cause::oversized_grid:
      return {"Oversized grid",
              percent(part, whole) + " of " + counted(whole, "thread") + " leave here.",
              "Launch only the " + percent(whole - part, whole, 0) + " that have work."};
    case Cause::uncoalesced:
      return {"Uncoalesced access",
              "Warps touch " + decimal(share(whole, part), 1) +
                  "x the sectors that their bytes need (" + grouped(whole) + " for " +
                  grouped(part) + ").",
              "Make threadIdx.x step through adjacent addresses here: swap the indices or the "
              "layout, or stage the tile in shared memory."};
    case Cause::bank_conflicts:
      return {"Bank conflicts",
              "A request makes " + decimal(share(part, whole), 1) +
                  " needless passes through shared memory (" + grouped(part) + " in all).",
              "Pad each row of the array by one element, so that a warp's lanes fall in different "
              "banks. If it has no rows, give adjacent lanes adjacent elements."};
    case Cause::runtime_bound:
      return {"Runtime loop bound",
              "All " + grouped(whole) + " entries make " + counted(part, "trip") + ", but " +
                  value + " is known only at run time.",
              "Make " + value + " a template parameter, and the loop an AK_FOR_STATIC."};
    case Cause::unbalanced_warp:
      return {"Unbalanced rows",
              "Lanes sit out " + percent(part, whole) +
                  " of their warp's trips, waiting for its longest.",
              "Share each row among the lanes of a warp, or sort the rows by length."};
    case Cause::unbalanced_grid:
      return {"Unbalanced rows",
              "The longest entry makes " + counted(whole, "trip") + ", and the mean is " +
                  grouped(part) + '.',
              "Cut the long rows into pieces, and give each piece to other threads."};
    case Cause::tiny_launches:
      return {"Many tiny launches",
              counted(workload.calls, "launch", "launches") + " of " + each + " each have " +
                  counted(part, "block") + ", where the GPU holds " + grouped(whole) + '.' +
                  (finding.others == 0
                       ? ""
                       : " Other ops or shapes make " + grouped(finding.other_calls) + " more.") +
                  (finding.gap_ns == 0
                       ? ""
                       : " It waits " + duration(finding.gap_ns) + " for the host to make them."),
              "Do their work in one launch: batch them if they are independent, else fuse them."};
    case Cause::late_launches:
      return {"The GPU waits for the host",
              grouped(part) + " of " + counted(whole, "launch", "launches") +
                  " came late, and the GPU idled " + duration(finding.gap_ns) + " for them.",
              "Capture this stretch of launches in a CUDA graph, with no wait for the GPU in it."};
    case Cause::small_grid:
      return {"Grid too small",
              "A launch has " + counted(part, "block") + " for " + counted(whole, "SM") + '.',
              "Split the work over at least " + counted(whole, "block") + '.'};
    case Cause::tail:
      return {"Partial last wave",
              counted(part, "block") + " on " + counted(whole, "SM") + " leave a last round of " +
                  grouped(part % whole) + '.',
              "Choose a tile that gives " + grouped(part / whole * whole) + " or " +
                  counted(quotient_up(part, whole) * whole, "block") + ", or many smaller ones."};
    case Cause::low_occupancy:
      return occupancy_words(finding, workload);
    case Cause::local_memory:
      return {
          "Local memory", "Each thread has " + byte_size(part) + " of stack or spills.",
          "Index its arrays only by constants, in fully unrolled loops; -Xptxas -v shows spills."};
  }
  return {};
}

inline FindingText words_of(const Finding& finding, const Findings& all) {
  const Workload& workload = all.workloads[finding.workload];
  FindingText words = words_of_cause(finding, workload);
  if (!finding.exact) words.evidence += " These counts are not exact.";
  const std::string roof = roof_text(workload);
  if (!roof.empty() && finding.cause != Cause::tiny_launches &&
      finding.cause != Cause::late_launches)
    words.evidence += ' ' + roof;
  return words;
}

/// What a reader of the plan should know; may be empty.
inline std::string caveats_of(const Findings& all, std::uint64_t kernels_ns) {
  std::string text;
  if (!all.ranked.empty() && all.ranked[0].saving)
    text = "Savings are estimates over the whole profile, and those in one kernel do not add up. ";
  if (all.total_ns > kernels_ns)
    text += "Their shares count the gaps before late launches as GPU time. ";
  if (std::any_of(all.workloads.begin(), all.workloads.end(), [](const Workload& each) {
        return each.instrumentation == Instrumentation::deep_counters;
      })) {
    text +=
        "These times include the cost of AUTOKERNEL_DEEP, which leaves little to estimate from: "
        "give `autokernel report` --times-from a build without counters. ";
  }
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
