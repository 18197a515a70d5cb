// The report's account of how launches fill the GPU, and of when it waits for the host.
#pragma once

#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void print_waits(Page& page, const std::vector<Workload>& workloads, bool follows_table) {
  std::optional<Waits> all;
  for (const Workload& workload : workloads) add(all, workload.waits);
  if (!all || (all->late_launches == 0 && all->host_gap_ns == 0)) return;
  if (follows_table) {
    page.blank();
  } else {
    page.heading("WAITS FOR THE HOST");
  }
  page.paragraph(0, "",
                 "The GPU waited " + duration(all->launch_gap_ns) + " for " +
                     counted(all->late_launches, "late launch", "late launches") + ", and " +
                     duration(all->host_gap_ns) +
                     " in longer gaps, while the host did other work.");
}

inline void print_occupancy(Page& page, const std::vector<Workload>& workloads, std::size_t top,
                            KernelLabels& labels) {
  Table table("srrrrrrlr", {"Kernel", "Blocks", "Threads", "Regs", "Shared", "Local", "Occupancy",
                            "Limit", "Waves"});
  bool any_estimated = false;
  bool any_counted = false;
  const auto by_time = [](const Workload& workload) { return weight(workload.total_ns); };
  for (const std::size_t number : heaviest_first(workloads, by_time)) {
    const Workload& workload = workloads[number];
    const std::optional<Residency> residency = residency_of(workload);
    if (!residency) continue;
    if (top-- == 0) break;
    const LaunchSetup& setup = workload.setups[0];
    const std::string own = workload.instrumentation != Instrumentation::none ? "+" : "";
    const std::string mark = residency->estimated ? "~" : "";
    any_estimated |= residency->estimated;
    any_counted |= !own.empty();
    table.row(
        {labels(workload.kernel->name), grouped(setup.blocks), grouped(setup.block_threads),
         grouped(setup.registers) + own, byte_size(setup.shared_bytes),
         setup.local_bytes ? byte_size(*setup.local_bytes) + own : "-",
         mark + percent(residency->warps, residency->most_warps), limit_name(residency->limit),
         residency->wave != 0 ? mark + decimal(share(setup.blocks, residency->wave), 2) : "-"});
    if (workload.calls != workload.kernel->calls)
      table.below().line(2, "in " + op_label(workload.op));
    std::uint64_t calls = 0;
    for (const LaunchSetup& other : workload.setups)
      calls += other.blocks == setup.blocks && other.block_threads == setup.block_threads
                   ? other.calls
                   : 0;
    if (calls != workload.calls) {
      table.below().line(
          2, "for " + grouped(calls) + " of " + counted(workload.calls, "launch", "launches"));
    }
  }
  if (table.empty()) return print_waits(page, workloads, /*follows_table=*/false);
  page.heading("OCCUPANCY (theoretical)");
  table.print(page);
  if (any_counted) page.line(0, "+ With what the counters take.");
  if (any_estimated) page.line(0, "~ An estimate: CUDA's calculator was not at hand for this GPU.");
  print_waits(page, workloads, /*follows_table=*/true);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
