// The ACROSS RANKS section: how kernel times differ between ranks, and which rank is slowest.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/base/fmt.hpp>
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

inline bool has_timed_ranks(const Profile& profile, const Ranking& ranking) {
  return profile.run.ranks.size() > 1 && ranking.timed;
}

inline std::string straggler_verdict(const Profile& profile, const RankBalance& balance) {
  const Spread& spread = balance.spread;
  if (!balance.has_straggler)
    return "none. Outside communication, no rank takes over 5% longer than the median rank.";
  std::string text = fmt::format(
      "rank {}. Outside communication its kernels take {}, against {} on the median rank.",
      profile.run.ranks[spread.slowest], duration(spread.most_ns), duration(spread.median_ns));
  const Spread waits = spread_of(balance.communication);
  if (waits.most_ns == 0) return text;
  return text + fmt::format(
                    " It spends {} in communication kernels. Across the ranks that is {} to {}, "
                    "which includes waiting for each other.",
                    duration(balance.communication[spread.slowest]), duration(waits.least_ns),
                    duration(waits.most_ns));
}

/// Covers the `top` slowest kernels, except those that have no time on any rank.
inline Table rank_table(const Profile& profile, const Ranking& ranking, std::size_t top,
                        KernelLabels& labels) {
  Table table("srrrrr", {"Kernel", "Ranks", "Least", "Median", "Most", "Slowest rank"});
  for (std::size_t i = 0; i < std::min(top, ranking.rows.size()); ++i) {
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
  return table;
}

inline void print_ranks(Page& page, const Profile& profile, const Ranking& ranking,
                        std::size_t top_kernels, KernelLabels& labels) {
  if (!has_timed_ranks(profile, ranking)) return;
  page.heading("ACROSS RANKS (GPU time of one rank)");
  page.paragraph(0, "Straggler: ", straggler_verdict(profile, balance_of(profile, ranking)));
  const Table table = rank_table(profile, ranking, top_kernels, labels);
  if (!table.empty()) page.blank();
  print_table(page, table);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
