// The report's ranking of kernels.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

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
    page.line(0, "... (" + counted(ranking.rows.size() - shown, "more kernel") + ", " +
                     percent(ranking.total_ns - top_ns(ranking, shown), ranking.total_ns) +
                     " of total)");
  }
}

/// For kernels that ran on the CPU, and so have counts and no times.
inline void print_ranking_by_elements(Page& page, const Profile& profile, const Ranking& ranking,
                                      std::size_t top_kernels, KernelLabels& labels) {
  const bool has_only_counts =
      profile.source == "emulator" ||
      (profile.source == "merged" && !ranking.timed && !profile.sites.empty());
  if (!has_only_counts || ranking.rows.empty() || top_kernels == 0) return;
  const std::vector<CountedKernel> rows = rank_by_elements(profile, ranking);
  std::uint64_t all = 0;
  for (const CountedKernel& row : rows) all += row.elements.total;

  page.heading("KERNEL RANKING (by elements)");
  Table table("rlrrrrrl",
              {"Rank", "Op Type", "Elements", "Pct", "False", "Loop trips", "Calls", "Kernel"},
              " | ");
  const std::size_t shown = std::min(top_kernels, rows.size());
  std::uint64_t rest = all;
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& [ranked, elements, trips] = rows[i];
    table.row({grouped(i + 1), to_string(ranked.type), grouped(elements.total),
               percent(elements.total, all), percent(elements.false_count, elements.total),
               grouped(trips), grouped(ranked.kernel->calls), labels(ranked.kernel->name)});
    rest -= elements.total;
  }
  table.print(page);
  if (shown < rows.size()) {
    page.line(0, "... (" + counted(rows.size() - shown, "more kernel") + ", " + percent(rest, all) +
                     " of total)");
  }
  page.blank();
  page.paragraph(
      0, "",
      "Elements are passes through annotated lines, and say little about time. A GPU would give "
      "the same counts, and add the times of kernels and ops, library kernels such as cuBLAS's, "
      "graph replays, "
      "a ranking by time and the optimization plan.");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
