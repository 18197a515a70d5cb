// Derives advice on unrolling a loop from its trip counts.
#pragma once

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Beyond this, full unrolling tends to cost more in registers and code than it saves.
inline constexpr std::uint64_t max_trips_to_unroll_fully = 32;
/// Beyond this, one instantiation for each count is too many.
inline constexpr std::size_t max_specialisations = 8;

enum class LoopAction : std::uint8_t {
  never_ran,            ///< no entry made a trip
  nothing,              ///< it is static already
  make_constant,        ///< the same small count every time
  constant_per_kernel,  ///< one small count for each kernel or instantiation
  constant_per_value,   ///< one small count for each set of AK_KERNEL values
  leave,                ///< to nvcc, which unrolls it in part: a hint gained -2% to 4% in trials
  unroll,               ///< by `LoopAdvice::factor`, in place of a hint that does not fit
  no_factor,            ///< the same, but any factor leaves too many trips to the remainder loop
};

enum class HintFit : std::uint8_t {
  no_hint,
  unknown,    ///< the hint is not a plain number
  off,        ///< a hint of 1
  fits,       ///< it leaves at most a quarter of the trips to the remainder loop
  too_large,  ///< no entry makes that many trips
  poor,
};

struct LoopAdvice {
  LoopAction action = LoopAction::nothing;
  std::uint64_t factor = 0;
  std::uint64_t left_over = 0;  ///< a bound on the trips that `factor` leaves to the remainder loop
  HintFit hint = HintFit::no_hint;
  std::uint64_t hint_left_over = 0;  ///< the same for the hint
};

/// An upper bound on the trips of the remainder loop after unrolling by `factor`, which is not 0.
inline std::uint64_t left_over_trips(const Trips& trips, std::uint64_t factor) {
  // Each remainder is a multiple of the power of two that divides the factor and every count.
  const std::uint64_t step =
      std::min(lowest_set_bit(factor), std::max<std::uint64_t>(trips.trip_multiple, 1));
  const auto left_over_in = [&](const Bucket& bucket) {
    const std::uint64_t low = std::max(bucket.low, trips.min_trips);
    const std::uint64_t high = std::min(bucket.high, trips.max_trips);
    const std::uint64_t largest = low / factor == high / factor ? high % factor : factor - 1;
    return saturating_product(bucket.count, largest - (largest % step));
  };
  std::uint64_t sum = 0;
  for (const Bucket& bucket : trips.histogram) sum = saturating_sum(sum, left_over_in(bucket));
  if (trips.histogram.empty())
    sum = left_over_in({trips.min_trips, trips.max_trips, trips.entries});
  return std::min(sum, trips.trips);
}

/// The same bound, tightened with the counts of each split.
inline std::uint64_t left_over_trips(const Loop& loop, std::uint64_t factor) {
  const std::uint64_t whole = left_over_trips(static_cast<const Trips&>(loop), factor);
  if (loop.splits.empty()) return whole;
  std::uint64_t sum = 0;
  for (const LoopSplit& split : loop.splits) sum += left_over_trips(split, factor);
  return std::min(sum, whole);
}

inline bool factor_fits(const Loop& loop, std::uint64_t factor) {
  return factor <= loop.max_trips && left_over_trips(loop, factor) <= loop.trips / 4;
}

/// The largest of 8, 4 and 2 that fits, or 0. But 4 with no remainder is preferred to 8 with one.
inline std::uint64_t fitting_factor(const Loop& loop) {
  if (left_over_trips(loop, 4) == 0 && left_over_trips(loop, 8) != 0) return 4;
  for (const std::uint64_t factor : {8U, 4U, 2U}) {
    if (factor_fits(loop, factor)) return factor;
  }
  return 0;
}

/// Groups the splits by kernel, and optionally by AK_KERNEL's values. Returns the number of groups
/// if each has a single trip count, and otherwise 0.
inline std::size_t constant_groups(const Loop& loop, bool by_values) {
  NumberByName trips_by_group;
  for (const LoopSplit& split : loop.splits) {
    if (split.entries == 0) continue;
    if (split.min_trips != split.max_trips) return 0;
    std::string group = split.kernel;
    if (by_values) {
      for (const NamedValue& value : split.values) group += fmt::format(" {}", value.value);
    }
    const auto trips = static_cast<std::size_t>(split.max_trips);
    if (trips_by_group.try_emplace(std::move(group), trips).first->second != trips) return 0;
  }
  return trips_by_group.size();
}

inline HintFit hint_fit(const Loop& loop) {
  if (loop.kind != LoopKind::hinted || loop.max_trips == 0) return HintFit::no_hint;
  const std::uint64_t hint = loop.unroll.value_or(0);
  if (hint == 0) return HintFit::unknown;
  if (hint == 1) return HintFit::off;
  if (hint > loop.max_trips) return HintFit::too_large;
  return factor_fits(loop, hint) ? HintFit::fits : HintFit::poor;
}

inline LoopAction loop_action(const Loop& loop) {
  if (loop.kind == LoopKind::static_) return LoopAction::nothing;
  if (loop.max_trips == 0) return LoopAction::never_ran;
  // A twin counts the trips that are left after the compiler's unrolling.
  if (loop.max_trips <= max_trips_to_unroll_fully && !is_branch(loop)) {
    if (loop.min_trips == loop.max_trips) return LoopAction::make_constant;
    if (constant_groups(loop, /*by_values=*/false) > 1) return LoopAction::constant_per_kernel;
    const std::size_t groups = constant_groups(loop, /*by_values=*/true);
    if (groups > 1 && groups <= max_specialisations) return LoopAction::constant_per_value;
  }
  const HintFit hint = hint_fit(loop);
  if (hint != HintFit::too_large && hint != HintFit::poor) return LoopAction::leave;
  return fitting_factor(loop) != 0 ? LoopAction::unroll : LoopAction::no_factor;
}

inline LoopAdvice advise(const Loop& loop) {
  LoopAdvice advice;
  advice.action = loop_action(loop);
  if (advice.action == LoopAction::unroll) {
    advice.factor = fitting_factor(loop);
    advice.left_over = left_over_trips(loop, advice.factor);
  }
  advice.hint = hint_fit(loop);
  if (advice.hint == HintFit::fits || advice.hint == HintFit::poor) {
    advice.hint_left_over = left_over_trips(loop, loop.unroll.value_or(1));
  }
  return advice;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
