// Ranks kernels by their GPU time, or by their counted elements.
#pragma once

#include <autokernel/detail/analysis/op_type_set.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/classify.hpp>
#include <autokernel/names/shortener.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct RankedKernel {
  const Kernel* kernel = nullptr;  ///< in the profile
  OpType type = OpType::other;
  bool supported = false;
  std::uint64_t total_ns = 0;       ///< 0 if untimed
  std::uint64_t cumulative_ns = 0;  ///< including all kernels that rank above it
};

struct Ranking {
  std::vector<RankedKernel> rows;  ///< every kernel, slowest first
  bool timed = false;              ///< whether any of them has a time
  std::uint64_t total_ns = 0;
  std::uint64_t supported_ns = 0;
  std::uint64_t calls = 0;
};

/// The profile's type, unless the user's rules classify the name differently from ours.
inline OpType type_of(const Kernel& kernel, const KernelNameShortener& shortener) {
  const OpType theirs = shortener.classify(kernel.name);
  return theirs != kernel.op_type && theirs != classify(kernel.name) ? theirs : kernel.op_type;
}

inline Ranking rank_kernels(const Profile& profile, OpTypeSet supported,
                            const KernelNameShortener& shortener) {
  const auto by_time = [](const Kernel& kernel) {
    return weight(kernel.total_ns.value_or(0), kernel.calls);
  };
  Ranking ranking;
  for (const std::size_t position : heaviest_first(profile.kernels, by_time)) {
    const Kernel& kernel = profile.kernels[position];
    const OpType type = type_of(kernel, shortener);
    const std::uint64_t total_ns = kernel.total_ns.value_or(0);
    ranking.timed = ranking.timed || kernel.total_ns.has_value();
    ranking.total_ns += total_ns;
    ranking.calls += kernel.calls;
    if (supported.contains(type)) ranking.supported_ns += total_ns;
    ranking.rows.push_back({&kernel, type, supported.contains(type), total_ns, ranking.total_ns});
  }
  return ranking;
}

struct CountedKernel {
  RankedKernel ranked;
  Elements elements;  ///< of all its sites
  std::uint64_t trips = 0;
};

/// Most elements first, then most trips.
inline std::vector<CountedKernel> rank_by_elements(const Profile& profile, const Ranking& ranking) {
  NumberByName numbers;
  std::vector<CountedKernel> kernels;
  for (const RankedKernel& row : ranking.rows) {
    const CountedKernel kernel{row, {}, 0};
    if (number_of(numbers, row.kernel->name) == kernels.size()) kernels.push_back(kernel);
  }
  const auto add_split = [&](const Origin& origin, const Elements& elements, std::uint64_t trips) {
    const std::size_t number = number_of(numbers, origin.kernel);
    if (number >= kernels.size()) return;
    add(kernels[number].elements, elements);
    kernels[number].trips += trips;
  };
  for (const Site& site : profile.sites) {
    for (const SiteSplit& split : site.splits) add_split(split, split, 0);
  }
  for (const Loop& loop : profile.loops) {
    for (const LoopSplit& split : loop.splits) add_split(split, {}, split.trips);
  }
  return in_order(kernels, [](const CountedKernel& kernel) {
    return weight(kernel.elements.total, kernel.trips);
  });
}

/// The time of the `count` slowest kernels.
inline std::uint64_t top_ns(const Ranking& ranking, std::size_t count) {
  if (count >= ranking.rows.size()) return ranking.total_ns;
  return count == 0 ? 0 : ranking.rows[count - 1].cumulative_ns;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
