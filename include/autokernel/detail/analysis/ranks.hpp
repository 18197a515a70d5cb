// Compares the ranks of a merged profile.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One time for each of `Run::ranks`.
using RankTimes = std::vector<std::uint64_t>;

inline void add_by_rank(RankTimes& times, const Kernel& kernel, const Run& run) {
  times.resize(run.ranks.size());
  for (const RankSplit& split : kernel.ranks) {
    const auto at = std::lower_bound(run.ranks.begin(), run.ranks.end(), split.rank);
    if (at == run.ranks.end() || *at != split.rank) continue;
    times[static_cast<std::size_t>(at - run.ranks.begin())] += split.total_ns.value_or(0);
  }
}

struct Spread {
  std::uint64_t least_ns = 0;
  std::uint64_t median_ns = 0;  ///< the lower one, so that of two ranks it is the faster
  std::uint64_t most_ns = 0;
  std::size_t slowest = 0;  ///< in `Run::ranks`
};

/// Ignores ranks with no time, which may just not have been timed. `times` must not be empty.
inline Spread spread_of(const RankTimes& times) {
  const Positions order =
      heaviest_first(times, [](std::uint64_t time_ns) { return weight(time_ns); });
  std::size_t count = order.size();
  while (count > 1 && times[order[count - 1]] == 0) --count;
  return {times[order[count - 1]], times[order[count / 2]], times[order[0]], order[0]};
}

/// A collective lasts until the last rank arrives, so it is longest on those that wait. The
/// straggler is therefore judged by its other kernels.
struct RankBalance {
  RankTimes compute;
  RankTimes communication;
  Spread spread;  ///< of `compute`
  bool has_straggler = false;
};

/// Relative to the median rank's time. The text in report/ranks_section.hpp says "5%".
inline constexpr double straggler_margin = 0.05;

inline RankBalance balance_of(const Profile& profile, const Ranking& ranking) {
  const RankTimes zeros(profile.run.ranks.size());
  RankBalance balance{zeros, zeros, {}, false};
  for (const RankedKernel& row : ranking.rows) {
    add_by_rank(row.type == OpType::communication ? balance.communication : balance.compute,
                *row.kernel, profile.run);
  }
  const Spread& spread = balance.spread = spread_of(balance.compute);
  balance.has_straggler =
      real(spread.most_ns - spread.median_ns) > straggler_margin * real(spread.median_ns);
  return balance;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
