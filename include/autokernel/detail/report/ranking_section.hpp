// The KERNEL RANKING section, by GPU time or by elements.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The label comes last and is never cut, so that each kernel is one line of a log.
inline Table time_ranking_table(const Ranking& ranking, std::size_t top, bool full,
                                KernelLabels& labels) {
  Table table(full ? "rlrrrrlu" : "rlrrrru", {"Rank", "Op Type", "GPU Time (ms)", "Calls", "Pct",
                                              "Cumul", full ? "Supported" : "Kernel", "Kernel"});
  for (std::size_t i = 0; i < std::min(top, ranking.rows.size()); ++i) {
    const RankedKernel& row = ranking.rows[i];
    const Kernel& kernel = *row.kernel;
    const std::string label = labels(kernel.name);
    const std::string supported = row.supported ? "YES" : "no";
    table.row({grouped(i + 1), to_string(row.type), milliseconds(kernel.total_ns),
               grouped(kernel.calls), time_share(kernel.total_ns, ranking.total_ns),
               percent(row.cumulative_ns, ranking.total_ns), full ? supported : label, label});
  }
  return table;
}

/// The elements of the first `count` kernels.
inline std::uint64_t top_elements(const std::vector<CountedKernel>& rows, std::size_t count) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += rows[i].elements.total;
  return sum;
}

inline Table element_ranking_table(const std::vector<CountedKernel>& rows, std::size_t top,
                                   KernelLabels& labels) {
  const std::uint64_t all = top_elements(rows, rows.size());
  Table table("rlrrrrru",
              {"Rank", "Op Type", "Elements", "Pct", "False", "Loop trips", "Calls", "Kernel"});
  for (std::size_t i = 0; i < std::min(top, rows.size()); ++i) {
    const auto& [ranked, elements, trips] = rows[i];
    table.row({grouped(i + 1), to_string(ranked.type), grouped(elements.total),
               percent(elements.total, all), percent(elements.false_count, elements.total),
               grouped(trips), grouped(ranked.kernel->calls), labels(ranked.kernel->name)});
  }
  return table;
}

/// The table's kernels account for `shown` of the `total` time or elements of all `kernels`.
inline void print_ranking_table(Page& page, const Table& table, std::size_t kernels,
                                std::uint64_t shown, std::uint64_t total) {
  print_table(page, table, " | ");
  if (table.rows.size() == kernels) return;
  page.line(
      0, fmt::format("... ({}, {} of total)", counted(kernels - table.rows.size(), "more kernel"),
                     percent(total - shown, total)));
}

inline void print_ranking(Page& page, const Ranking& ranking, std::size_t top_kernels, bool full,
                          KernelLabels& labels) {
  if (!ranking.timed || top_kernels == 0) return;
  page.heading("KERNEL RANKING (by GPU time)");
  print_ranking_table(page, time_ranking_table(ranking, top_kernels, full, labels),
                      ranking.rows.size(), top_ns(ranking, top_kernels), ranking.total_ns);
}

/// For kernels that ran in the emulator, and so have counts but no times.
inline void print_ranking_by_elements(Page& page, const Profile& profile, const Ranking& ranking,
                                      std::size_t top_kernels, KernelLabels& labels) {
  const bool has_only_counts =
      profile.source == "emulator" ||
      (profile.source == "merged" && !ranking.timed && !profile.sites.empty());
  if (!has_only_counts || ranking.rows.empty() || top_kernels == 0) return;
  const std::vector<CountedKernel> rows = rank_by_elements(profile, ranking);
  const Table table = element_ranking_table(rows, top_kernels, labels);
  page.heading("KERNEL RANKING (by elements)");
  print_ranking_table(page, table, rows.size(), top_elements(rows, table.rows.size()),
                      top_elements(rows, rows.size()));
  page.blank();
  page.paragraph(
      "An element is one execution of an annotated line by one thread, which says "
      "little about time. A GPU would give the same counts, and add the times of "
      "kernels and ops, library kernels such as cuBLAS's, graph replays, a ranking by "
      "time and the optimization plan.");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
