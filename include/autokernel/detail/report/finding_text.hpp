// The wording of findings, shared by all report formats.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/program_text.hpp>
#include <autokernel/detail/report/split_text.hpp>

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

/// "1.20 ms to 2.40 ms a step (14% to 28% of wall time)".
inline std::string saving_text(const Finding& finding, const Findings& all) {
  if (!finding.saving) return "cannot estimate";
  const double low_ns = real(finding.saving->low_ns);
  const double high_ns = real(finding.saving->high_ns);
  const WallSplit& split = all.split;
  if (finding.hidden_ns > 0 && high_ns < 0.01 * split.steady_ns)
    return "little yet, but about " + step_time(finding.hidden_ns, all.run) +
           " once the host keeps up";
  const std::size_t decimals = finding.priority == Priority::high ? 0 : 1;
  const std::string low = steady_share(low_ns, split, decimals);
  const std::string high = steady_share(high_ns, split, decimals);
  const char* base = split[Part::launching] > 0 ? "GPU time and launch gaps" : "GPU time";
  if (split.is_wall) base = has_pauses(split) ? "recurring time" : "wall time";
  return fmt::format("{} to {} ({} of {})", duration(per_step_ns(low_ns, all.run)),
                     step_time(high_ns, all.run), low == high ? high : low + " to " + high, base);
}

/// A sentence, or nothing if the point has no work with a known peak.
inline std::string nearest_peak_text(const RooflinePoint& point) {
  if (point.compute_share() > point.memory_share()) {
    return fmt::format(
        "Its declared FLOPs come to {} of the {} peak{}.", rough_percent(point.compute_share()),
        point.dtype,
        point.compute_share() > max_compute_share ? ", so that peak does not apply" : "");
  }
  if (point.memory_share() <= 0) return {};
  return fmt::format("Its {} bytes come to {} of DRAM's peak{}.",
                     point.declared ? "declared" : "requested", rough_percent(point.memory_share()),
                     point.memory_share() > 1 ? ", so a cache serves them" : "");
}

/// The peaks that the point needs but that are unknown, such as "DRAM" or "bf16".
inline std::vector<std::string> unknown_peaks(const RooflinePoint& point) {
  std::vector<std::string> names;
  if (point.lacks_memory_peak()) names.emplace_back() = "DRAM";
  if (point.lacks_compute_peak())
    names.push_back(point.dtype.empty() ? "mixed dtypes" : point.dtype);
  return names;
}

/// A sentence, or nothing if there are no `names`.
inline std::string unknown_peaks_text(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : " or ") + name;
  return list.empty() ? list : fmt::format("No peak is known for {} on this GPU.", list);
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

inline FindingText occupancy_text(const Finding& finding, const Workload& workload) {
  const Residency residency = residency_of(workload).value_or(Residency{});
  const LaunchSetup& setup = workload.setups[0];
  const auto text = [&](const std::string& limit, const char* change) {
    return FindingText{"Low occupancy",
                       fmt::format("An SM holds {} of {}{}, limited by {}.", grouped(finding.part),
                                   counted(finding.whole, "warp"),
                                   residency.estimated ? " (estimated)" : "", limit),
                       change};
  };
  if (finding.part < residency.warps)
    return text("the threads in the grid", "Launch more threads, each with less to do.");
  if (residency.limit == Limit::shared_memory) {
    return text("shared memory: a block takes " + byte_size(setup.shared_bytes),
                "Halve the tile in shared memory, or give a block more threads.");
  }
  return text("registers: a thread takes " + grouped(setup.registers),
              "Keep fewer values in each thread, or cap its registers with __launch_bounds__.");
}

inline std::string tiny_launches_evidence(const Finding& finding) {
  const Subject& subject = finding.subject;
  std::string text =
      fmt::format("{} of {} each have {}, where the GPU holds {}.",
                  counted(subject.calls, "launch", "launches"),
                  duration(subject.total_ns / std::max<std::uint64_t>(subject.calls, 1)),
                  counted(finding.part, "block"), grouped(finding.whole));
  if (finding.others != 0)
    text += fmt::format(" Other kernels or ops make {} more.", grouped(finding.other_calls));
  if (finding.idle_ns > 0) text += " The GPU waits for the CPU to launch them.";
  return text;
}

/// Lanes that are `stride` words apart make gcd(stride, 32) passes. So 16 passes or more usually
/// mean a walk down a column. Fewer also come from threads that each take a run of adjacent
/// elements, which the compiler reads 128 bits at a time unless padding misaligns the rows.
inline std::string bank_conflicts_change(double extra_passes, std::uint64_t lane_bytes) {
  if (lane_bytes > 4) {
    return fmt::format(
        "A lane accesses {0} bytes at once here, so keep them aligned. Give adjacent lanes "
        "adjacent "
        "groups of {0} bytes, or if they walk down a column, pad each row by {0} bytes.",
        lane_bytes);
  }
  if (extra_passes >= 15) {
    return "Pad each row of the array by one element, if each lane has a row of its own. Within "
           "one row that does not help: give adjacent lanes adjacent elements instead.";
  }
  return "Give adjacent lanes adjacent elements, or adjacent groups of 16 bytes if each thread "
         "takes a run of them. Pad the rows only if lanes walk down a column, since padding by one "
         "element breaks 128-bit loads.";
}

inline FindingText cause_text(const Finding& finding, const Findings& all) {
  const std::uint64_t part = finding.part;
  const std::uint64_t whole = finding.whole;
  const std::string argument(finding.argument);
  switch (finding.cause) {
    case Cause::oversized_tile:
      return {
          "Oversized tile",
          fmt::format("{}={} in {} lanes leaves {} idle.", argument, grouped(part), grouped(whole),
                      percent(whole - part, whole, 0)),
          fmt::format("Size the tile to {}: {} lanes would leave {} idle.", argument,
                      grouped(finding.better), percent(finding.better - part, finding.better, 0))};
    case Cause::masked_lanes:
      return {"Masked lanes",
              fmt::format("{} of {} are false, which alone need not cost time.",
                          percent(part, whole), counted(whole, "element")),
              "Bound the loop or the grid by this condition, so that those lanes never get here."};
    case Cause::oversized_grid:
      return {"Oversized grid",
              fmt::format("{} of {} exit here.", percent(part, whole), counted(whole, "thread")),
              fmt::format("Launch only the {} that have work.", percent(whole - part, whole, 0))};
    case Cause::uncoalesced:
      return {"Uncoalesced access",
              fmt::format("Warps touch {}x the sectors that their bytes need ({} for {}).",
                          decimal(share(whole, part), 1), grouped(whole), grouped(part)),
              "Make threadIdx.x step through adjacent addresses here: swap the indices or the "
              "layout, or stage the tile in shared memory."};
    case Cause::bank_conflicts:
      return {"Bank conflicts",
              fmt::format("A request makes {} extra passes through shared memory ({} in all).",
                          decimal(share(part, whole), 1), grouped(part)),
              argument.empty()
                  ? bank_conflicts_change(share(part, whole), finding.better)
                  : "Change nothing yet: the compiler may merge a thread's adjacent loads, which "
                    "removes such conflicts. `autokernel run --lines` on a build without macros "
                    "counts the merged loads."};
    case Cause::runtime_bound:
      return {
          "Runtime loop bound",
          fmt::format("All {} entries make {}, but {} is known only at run time.", grouped(whole),
                      counted(part, "trip"), argument),
          fmt::format("Make {} a template parameter, and the loop an AK_FOR_STATIC.", argument)};
    case Cause::unbalanced_warp:
      return {
          "Unbalanced rows",
          fmt::format("Lanes are idle for {} of their warp's trips, waiting for its longest row.",
                      percent(part, whole)),
          "Share each row among the lanes of a warp, or sort the rows by length."};
    case Cause::unbalanced_grid:
      return {"Unbalanced rows",
              fmt::format("The longest entry makes {}, and the mean is {}.", counted(whole, "trip"),
                          grouped(part)),
              "Cut the long rows into pieces, and give each piece to other threads."};
    case Cause::tiny_launches:
      return {"Many tiny launches", tiny_launches_evidence(finding),
              "Do their work in one launch: batch them if they are independent, else fuse them."};
    case Cause::small_grid:
      return {"Grid too small",
              fmt::format("A launch has {} for {}.", counted(part, "block"), counted(whole, "SM")),
              fmt::format("Split the work over at least {}.", counted(whole, "block"))};
    case Cause::tail:
      return {"Partial last wave",
              fmt::format("{} on {} leave a last wave of {}.", counted(part, "block"),
                          counted(whole, "SM"), grouped(part % whole)),
              fmt::format("Choose a tile that gives {} or {}, or many smaller ones.",
                          grouped(part / whole * whole),
                          counted(quotient_up(part, whole) * whole, "block"))};
    case Cause::low_occupancy:
      return occupancy_text(finding, all.workloads[finding.subject.workload]);
    case Cause::local_memory:
      return {
          "Local memory", fmt::format("Each thread has {} of stack or spills.", byte_size(part)),
          "Index its arrays only by constants, in fully unrolled loops; -Xptxas -v shows spills."};
    case Cause::small_blocks:
      return {
          "Blocks too small",
          fmt::format("A block has {}, which leaves most of an SM idle.", counted(part, "thread")),
          "Give each block 128 or 256 threads, and several rows or tiles if need be."};
    case Cause::divergence:
      return {
          "Divergence",
          fmt::format("{} of warps split here, and run each path in turn.", percent(part, whole)),
          "Order the work so that a warp's 32 lanes take the same path, or compute both results "
          "with shared code and select one."};
    default:
      return program_text(finding, all);
  }
}

inline FindingText words_of(const Finding& finding, const Findings& all) {
  FindingText words = cause_text(finding, all);
  for (const auto part : {&FindingText::title, &FindingText::evidence, &FindingText::change,
                          &FindingText::code, &FindingText::numerics}) {
    if (!(finding.text.*part).empty()) words.*part = finding.text.*part;
  }
  if (!finding.exact) words.evidence += " These counts are not exact.";
  if (finding.subject.kernel != nullptr && finding.cause != Cause::tiny_launches)
    names::join(words.evidence, " ", roof_text(all.workloads[finding.subject.workload]));
  if (finding.hidden_ns > 0) {
    words.evidence += fmt::format(
        " The change would take about {} off the kernels, but the host could not keep up.",
        step_time(finding.hidden_ns, all.run));
  }
  return words;
}

/// How many ops, shapes or lines the finding covers, besides the one that its subject names.
inline std::size_t other_ops(const Finding& finding, const Findings& all) {
  if (finding.subject.kernel == nullptr) return finding.others;
  return finding.others + std::max<std::size_t>(all.workloads[finding.subject.workload].ops, 1) - 1;
}

/// "layers.*.mlp (LlamaMLP)" or "Sequential.3 (Linear)", for the innermost module; or nothing.
inline std::string module_label(const CallSite* site) {
  if (site == nullptr || site->modules.empty()) return {};
  const Module& module = site->modules.back();
  if (module.path.empty()) return module.type;
  const bool is_numbered = module.path[0] == '*' || names::is_digit(module.path[0]);
  return fmt::format("{}{} ({})", is_numbered ? module.model + '.' : "", module.path, module.type);
}

/// The notes below the plan; may be empty.
inline std::string caveats_of(const Findings& all) {
  std::string text;
  if (all.ranked.size() > 1 && all.ranked[1].saving)
    text = "Savings are estimates, each for that change alone, and they do not add up. ";
  if (std::any_of(all.workloads.begin(), all.workloads.end(), [](const Workload& each) {
        return each.instrumentation == Instrumentation::deep_counters;
      })) {
    text +=
        "These times include the cost of AUTOKERNEL_DEEP, which leaves little to estimate from: "
        "add `--times-from` to `autokernel report`, with the profile of a build without counters. ";
  }
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
