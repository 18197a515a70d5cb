// Shares, and the one sort that every ranking uses.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// 0 if there is no whole.
constexpr double share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// What an item is sorted by. A double holds 104 days of nanoseconds exactly.
struct Weight {
  double first = 0;
  std::uint64_t tie_break = 0;
};

constexpr Weight weight(std::uint64_t first, std::uint64_t tie_break = 0) {
  return {static_cast<double>(first), tie_break};
}

/// The positions of `weights`, heaviest first; equals keep their order. Sorting positions means
/// that a user's compiler instantiates std::sort once, whatever we rank.
inline std::vector<std::size_t> heaviest_first(const std::vector<Weight>& weights) {
  std::vector<std::size_t> order(weights.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::sort(order.begin(), order.end(), [&weights](std::size_t left, std::size_t right) {
    const Weight& a = weights[left];
    const Weight& b = weights[right];
    if (a.first != b.first) return a.first > b.first;
    return a.tie_break != b.tie_break ? a.tie_break > b.tie_break : left < right;
  });
  return order;
}

/// The positions of `items`, heaviest first by `weigh(item)`.
template <typename Item, typename Weigh>
std::vector<std::size_t> heaviest_first(const std::vector<Item>& items, Weigh weigh) {
  std::vector<Weight> weights(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) weights[i] = weigh(items[i]);
  return heaviest_first(weights);
}

/// A copy of `items` in that order.
template <typename Item, typename Weigh>
std::vector<Item> in_order(const std::vector<Item>& items, Weigh weigh) {
  std::vector<Item> ordered;
  ordered.reserve(items.size());
  for (const std::size_t position : heaviest_first(items, weigh))
    ordered.push_back(items[position]);
  return ordered;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
