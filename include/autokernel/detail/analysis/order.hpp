// Shares, sorting and grouping. Sorting positions instead of items means that a user's compiler
// instantiates std::sort only twice, whatever is sorted.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

AK_DETAIL_NOT_INLINED double real(std::uint64_t count) { return static_cast<double>(count); }

/// 0 if `whole` is 0.
AK_DETAIL_NOT_INLINED double share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0.0 : real(part) / real(whole);
}

/// Indices into some list.
using Positions = std::vector<std::size_t>;

using PositionLess = bool (*)(const void* context, std::size_t a, std::size_t b);

inline Positions sorted_positions(std::size_t count, const void* context, PositionLess less) {
  Positions order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = i;
  std::sort(order.begin(), order.end(), [=](std::size_t a, std::size_t b) {
    return a < b ? !less(context, b, a) : less(context, a, b);
  });
  return order;
}

/// The numbers below `count`, stably sorted by `less(a, b)`.
template <class Less>
Positions sorted_positions(std::size_t count, const Less& less) {
  return sorted_positions(count, &less, [](const void* context, std::size_t a, std::size_t b) {
    return (*static_cast<const Less*>(context))(a, b);
  });
}

/// The numbers below `count`, stably sorted by `key(number)` in ascending order.
template <class Key>
Positions positions_by(std::size_t count, const Key& key) {
  return sorted_positions(count, [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
}

/// Calls `visit(run)` for each longest run of neighbours in `order` for which `same(a, b)` holds.
template <class Same, class Visit>
void for_each_run(const Positions& order, const Same& same, const Visit& visit) {
  Positions run;
  for (std::size_t i = 0; i < order.size(); ++i) {
    run.push_back(order[i]);
    if (i + 1 < order.size() && same(order[i], order[i + 1])) continue;
    visit(run);
    run.clear();
  }
}

/// What an item is ranked by. A double holds 104 days of nanoseconds exactly.
struct Weight {
  double first = 0;
  std::uint64_t tie_break = 0;
};

inline Weight weight(std::uint64_t first, std::uint64_t tie_break = 0) {
  return {real(first), tie_break};
}

/// The positions of `weights`, heaviest first; equal weights keep their order. This has a sort of
/// its own because it also orders millions of trace records, where an indirect call would show.
inline Positions heaviest_first(const std::vector<Weight>& weights) {
  Positions order(weights.size());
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
Positions heaviest_first(const std::vector<Item>& items, Weigh weigh) {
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
