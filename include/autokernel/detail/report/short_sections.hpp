// The tables of the default report: the top ops, kernels, masked lines and loops.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/loops_section.hpp>
#include <autokernel/detail/report/masks_section.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/ranking_section.hpp>
#include <autokernel/detail/report/table.hpp>

#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string top_title(std::string_view title, std::size_t shown, std::size_t all) {
  if (shown >= all) return std::string(title);
  return fmt::format("{} (the top {} of {})", title, shown, grouped(all));
}

/// `table` shows the first of `all` items.
inline void print_top(Page& page, std::string_view title, const Table& table, std::size_t all) {
  if (table.empty()) return;
  page.heading(top_title(title, table.rows.size(), all));
  print_table(page, table);
}

/// "412 TFLOP/s, 83%": whichever rate is nearer its peak, and its share of that peak if known.
inline std::string rate_text(const RooflinePoint& point) {
  const bool is_compute = point.lacks_compute_peak() ? point.flops > 10 * point.bytes
                                                     : point.compute_share() > point.memory_share();
  if (!is_compute && point.bytes <= 0) return "-";
  const double part = is_compute ? point.compute_share() : point.memory_share();
  return (is_compute ? decimal(point.flops_per_ns() / 1000, 1) + " TFLOP/s"
                     : decimal(point.bytes_per_ns(), 0) + " GB/s") +
         (part > 0 ? ", " + rough_percent(part) : "");
}

/// A kernel counts for the innermost op around it that has work, or else for its innermost op.
inline void print_top_ops(Page& page, const Profile& profile, const Ranking& ranking,
                          std::size_t top) {
  NumberByName positions;
  for (const Op& op : profile.ops) number_of(positions, op.name);
  if (positions.size() != profile.ops.size()) positions.clear();
  std::vector<Weight> times(profile.ops.size());
  std::vector<const KernelSplit*> slowest(profile.ops.size());
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      auto found = positions.find(split.op);
      for (auto parent = split.parents.rbegin(); parent != split.parents.rend(); ++parent) {
        if (!is_aten(*parent) || found == positions.end() || profile.ops[found->second].work) break;
        const auto outer = positions.find(*parent);
        if (outer != positions.end() && profile.ops[outer->second].work) found = outer;
      }
      if (found == positions.end()) continue;
      times[found->second].first += time_of(split);
      times[found->second].tie_break += split.calls;
      const KernelSplit*& most = slowest[found->second];
      if (most == nullptr || split.total_ns > most->total_ns) most = &split;
    }
  }
  const Peaks peaks = ProfilePeaks(profile).of_any_device();
  bool has_rates = false;
  for (const Op& op : profile.ops) has_rates |= op.work && ranking.timed;
  Table table(has_rates ? "srrrr" : (ranking.timed ? "srrr" : "sr"),
              {"Op", "Calls", "Total", "Pct", "Rate, of peak"});
  std::size_t all = 0;
  for (const std::size_t at : heaviest_first(times)) {
    const Op& op = profile.ops[at];
    if ((slowest[at] == nullptr && !profile.kernels.empty()) || ++all > top) continue;
    const Work work = op.work.value_or(Work{});
    RooflinePoint point{nullptr,    op.name,    op.inclusive_ns.value_or(0),
                        work.bytes, work.flops, work.dtype};
    place_under_roof(point, peaks);
    const std::uint64_t time_ns = rounded_ns(times[at].first);
    table.row({clipped(op.name, page_columns),
               op.calls + op.replays != 0 ? grouped(op.calls + op.replays) : "-", duration(time_ns),
               percent(time_ns, ranking.total_ns), rate_text(point)});
    if (slowest[at] == nullptr) continue;
    if (const std::string line = python_line(slowest[at]->call_site); !line.empty())
      table.below().line(2, line);
  }
  print_top(page, "OPS", table, all);
}

/// The worst line is shown whole. Sectors and bank conflicts are left to the plan, if there is one.
inline void print_top_masks(Page& page, const Profile& profile, std::size_t top, bool has_plan,
                            KernelLabels& labels, const ShortPlaces& short_places) {
  Positions order = by_false_elements(profile.sites);
  while (!order.empty() && profile.sites[order.back()].false_count == 0) order.pop_back();
  const std::size_t all = order.size();
  order.resize(std::min(all, top));
  FlaggedPlaces places(short_places);
  if (!order.empty()) {
    page.heading(top_title("MASKED LINES", order.size(), all));
    print_site(page, 1, profile.sites[order[0]], labels);
    order.erase(order.begin());
    print_table(page, site_table(profile.sites, order, places));
  }
  Page requests;
  if (!has_plan) print_requests(requests, profile.sites, places, top);
  if (all == 0 && !requests.text().empty()) page.heading("MEMORY REQUESTS");
  page.append(requests);
  places.explain_flags(page);
}

/// Leaves out the loops about which there is nothing to do.
inline void print_top_loops(Page& page, const Profile& profile, std::size_t top,
                            const ShortPlaces& places) {
  Positions order;
  for (const std::size_t at : heaviest_first(profile.loops, by_trips<Loop>)) {
    const LoopAction action = advise(profile.loops[at]).action;
    if ((action != LoopAction::nothing && action != LoopAction::never_ran) ||
        idle_lanes(profile.loops[at]).idle != 0)
      order.push_back(at);
  }
  const std::size_t all = order.size();
  order.resize(std::min(all, top));
  Table table = loop_table(profile.loops, order, places);
  add_idle_column(table, profile.loops, order);
  print_top(page, "LOOPS", table, all);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
