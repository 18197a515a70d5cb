// The COPIES AND MEMSETS and SYNCHRONIZATIONS AND ALLOCATIONS sections.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/program_rules.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/ops_section.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The `top` kinds of copy and memset that take the most time.
inline Table transfer_table(const std::vector<Transfer>& transfers, std::size_t top) {
  Table table("urrrrrrr", {"Kind", "Bytes", "Calls", "Total", "Min", "Median", "p99", "Max"});
  const auto by_time = [](const Transfer& each) { return weight(each.total_ns.value_or(0)); };
  bool estimated = false;
  for (const std::size_t position : heaviest_first(transfers, by_time)) {
    if (top-- == 0) break;
    const Transfer& each = transfers[position];
    table.row({each.kind, each.bytes != 0 ? byte_size(each.bytes) : "-", grouped(each.calls),
               duration(each.total_ns), duration(each.min_ns), estimated_percentile(each, 50),
               estimated_percentile(each, 99), duration(each.max_ns)});
    estimated |= needs_estimate(each);
  }
  if (estimated) table.notes.line(0, estimate_note);
  return table;
}

/// The `top` ops and lines that take the most time. Empty if it would add nothing to the totals.
inline Table transfers_by_op(const std::vector<Transfer>& transfers, std::size_t top) {
  std::vector<TransferSplit> rows;  // whose `parents` are the kind and the line
  NumberByName positions;
  bool adds_something = false;
  for (const Transfer& transfer : transfers) {
    for (const TransferSplit& split : transfer.splits) {
      const std::string kind = transfer.kind + (split.pageable ? ", pageable" : "");
      const std::string line = python_line(split.call_site);
      const std::string& op = called_op(split);
      const std::size_t at = number_of(positions, fmt::format("{}\n{}\n{}", kind, line, op));
      if (at == rows.size()) rows.push_back({{}, op, {kind, line}});
      add(rows[at], split);
      rows[at].bytes += split.bytes;
      adds_something |= split.pageable || !op.empty() || !line.empty();
    }
  }
  Table table("surrr", {"Op", "Kind", "Bytes", "Calls", "Total"});
  const auto by_time = [](const TransferSplit& row) { return weight(row.total_ns.value_or(0)); };
  for (const std::size_t position : heaviest_first(rows, by_time)) {
    if (!adds_something || table.rows.size() == top) break;
    const TransferSplit& row = rows[position];
    table.row({op_label(row.op), row.parents[0], row.bytes != 0 ? byte_size(row.bytes) : "-",
               grouped(row.calls), duration(row.total_ns)});
    if (!row.parents[1].empty()) table.below().line(2, row.parents[1]);
  }
  return table;
}

inline void print_transfers(Page& page, const char* heading, const std::vector<Transfer>& transfers,
                            std::size_t top) {
  if (transfers.empty()) return;
  page.heading(heading);
  print_table(page, transfer_table(transfers, transfers.size()));
  Page by_op;
  print_table(by_op, transfers_by_op(transfers, top / 2 + 1));
  page.append_apart(by_op);
}

inline void print_transfers(Page& page, const Profile& profile, std::size_t top) {
  print_transfers(page, "COPIES AND MEMSETS (not part of the GPU time above)", profile.transfers,
                  top);
  print_transfers(page, "SYNCHRONIZATIONS AND ALLOCATIONS (the host's time in CUDA calls)",
                  profile.api_calls, top);
  const Table gaps = transfers_by_op(profile.gaps, top / 2 + 1);
  if (gaps.empty()) return;
  page.heading("GAPS (the GPU's idle time as measured, by what the host was doing)");
  print_table(page, gaps);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
