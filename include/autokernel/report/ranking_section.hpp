// The report's ranking of kernels.
#pragma once

#include <autokernel/analysis/ranking.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/report/labels.hpp>
#include <autokernel/report/numbers.hpp>
#include <autokernel/report/page.hpp>
#include <autokernel/report/table.hpp>

#include <algorithm>
#include <cstddef>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void print_ranking(Page& page, const Ranking& ranking, std::size_t top_kernels,
                          KernelLabels& labels) {
  const std::size_t shown = std::min(top_kernels, ranking.rows.size());
  if (!ranking.timed || shown == 0) return;
  page.heading("KERNEL RANKING (by GPU time)");
  // A long label runs past the page, so that each kernel is one line of a log.
  Table table("rlrrrrll",
              {"Rank", "Op Type", "GPU Time (ms)", "Calls", "Pct", "Cumul", "Supported", "Kernel"},
              " | ");
  for (std::size_t i = 0; i < shown; ++i) {
    const RankedKernel& row = ranking.rows[i];
    const Kernel& kernel = *row.kernel;
    table.row({grouped(i + 1), to_string(row.type), milliseconds(kernel.total_ns),
               grouped(kernel.calls),
               kernel.total_ns ? percent(row.total_ns, ranking.total_ns) : "-",
               percent(row.cumulative_ns, ranking.total_ns), row.supported ? "YES" : "no",
               labels(kernel.name)});
  }
  table.print(page);
  if (shown < ranking.rows.size()) {
    page.line(0, "... (" + grouped(ranking.rows.size() - shown) + " more kernels, " +
                     percent(ranking.total_ns - top_ns(ranking, shown), ranking.total_ns) +
                     " of total)");
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
