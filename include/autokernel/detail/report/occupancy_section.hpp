// The OCCUPANCY section, which also gives the time that the GPU spent waiting for the CPU.
#pragma once

#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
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
  page.paragraph(
      fmt::format("The GPU was idle for {}, waiting for the CPU to launch {}, and for "
                  "{} in longer gaps, while the CPU did other work.",
                  duration(all->launch_gap_ns), counted(all->late_launches, "kernel"),
                  duration(all->host_gap_ns)));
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
    const bool has_counters = workload.instrumentation != Instrumentation::none;
    const char* plus = has_counters ? "+" : "";
    const char* tilde = residency->estimated ? "~" : "";
    any_estimated |= residency->estimated;
    any_counted |= has_counters;
    table.row(
        {labels(workload.kernel->name), grouped(setup.blocks), grouped(setup.block_threads),
         grouped(setup.registers) + plus, byte_size(setup.shared_bytes),
         setup.local_bytes ? byte_size(*setup.local_bytes) + plus : "-",
         tilde + percent(residency->warps, residency->max_warps), limit_name(residency->limit),
         residency->wave != 0 ? tilde + decimal(share(setup.blocks, residency->wave), 2) : "-"});
    if (workload.calls != workload.kernel->calls)
      table.below().line(2, "in " + op_label(workload.op));
    std::uint64_t calls = 0;
    for (const LaunchSetup& other : workload.setups) {
      if (other.blocks == setup.blocks && other.block_threads == setup.block_threads)
        calls += other.calls;
    }
    if (calls != workload.calls) {
      table.below().line(2, fmt::format("for {} of {}", grouped(calls),
                                        counted(workload.calls, "launch", "launches")));
    }
  }
  if (table.empty()) return print_waits(page, workloads, /*follows_table=*/false);
  page.heading("OCCUPANCY (theoretical)");
  print_table(page, table);
  if (any_counted) page.line(0, "+ Includes what the counters use.");
  if (any_estimated)
    page.line(0, "~ An estimate: CUDA's occupancy calculator was not available for this GPU.");
  print_waits(page, workloads, /*follows_table=*/true);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
