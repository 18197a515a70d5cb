// The report's spread across ranks, and its straggler.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string straggler_verdict(const Profile& profile, const RankBalance& balance) {
  const Spread& spread = balance.spread;
  if (!balance.has_straggler)
    return "none. Outside communication, no rank takes over 5% longer than the median rank.";
  std::string text = "rank " + std::to_string(profile.run.ranks[spread.slowest]) +
                     ". Outside communication its kernels take " + duration(spread.most_ns) +
                     ", against " + duration(spread.median_ns) + " on the median rank.";
  const Spread waits = spread_of(balance.communication);
  if (waits.most_ns == 0) return text;
  return text + " It communicates for " + duration(balance.communication[spread.slowest]) +
         ", and the ranks for " + duration(waits.least_ns) + " to " + duration(waits.most_ns) +
         ", which includes their waits for each other.";
}

inline void print_ranks(Page& page, const Profile& profile, const Ranking& ranking,
                        std::size_t top_kernels, KernelLabels& labels) {
  if (profile.run.ranks.size() < 2 || !ranking.timed) return;
  page.heading("ACROSS RANKS (GPU time of one rank)");
  page.paragraph(0, "Straggler: ", straggler_verdict(profile, balance_of(profile, ranking)));
  Table table("srrrrr", {"Kernel", "Ranks", "Least", "Median", "Most", "Slowest rank"});
  for (std::size_t i = 0; i < std::min(top_kernels, ranking.rows.size()); ++i) {
    const Kernel& kernel = *ranking.rows[i].kernel;
    RankTimes times;
    add_by_rank(times, kernel, profile.run);
    const Spread spread = spread_of(times);
    if (spread.most_ns == 0) continue;
    table.row({labels(kernel.name), grouped(kernel.ranks.size()), duration(spread.least_ns),
               duration(spread.median_ns), duration(spread.most_ns),
               spread.most_ns == spread.least_ns
                   ? "-"
                   : std::to_string(profile.run.ranks[spread.slowest])});
  }
  if (table.empty()) return;
  page.blank();
  table.print(page);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
