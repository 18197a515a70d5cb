// The LOOPS section: trip counts and unrolling advice.
#pragma once

#include <autokernel/detail/analysis/loop_advice.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/splits.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <typename Counts>
Weight by_trips(const Counts& counts) {
  return weight(counts.trips, counts.entries);
}

/// "8", or "4-7".
inline std::string trip_range(std::uint64_t fewest, std::uint64_t most) {
  return fewest >= most ? grouped(most) : fmt::format("{}-{}", grouped(fewest), grouped(most));
}

/// Entries by trip count: "3 (75%), 4-7 (25%)".
inline std::string trip_spread(const Trips& trips) {
  std::string text;
  for (const Bucket& bucket : trips.histogram) {
    const std::string range =
        trip_range(std::max(bucket.low, trips.min_trips), std::min(bucket.high, trips.max_trips));
    list_item(text,
              fmt::format("{} ({})", range, percent(bucket.count, trips.entries, /*decimals=*/0)));
  }
  return text;
}

inline std::string idle_sentence(const Trips& trips) {
  const Waste waste = idle_in_warps(trips);
  if (waste.idle == 0) return "all lanes of a warp make the same number of trips.";
  return fmt::format("lanes are idle for {} ({}), waiting for the longest loop in their warp.",
                     counted(waste.idle, "trip"), percent(waste.idle, waste.total));
}

inline std::string remainder_phrase(const Loop& loop, std::uint64_t left_over) {
  if (left_over == 0) return "divides every count";
  return fmt::format("leaves {} of trips to the remainder loop",
                     percent_at_most(left_over, loop.trips));
}

inline std::string hint_sentence(const Loop& loop, const LoopAdvice& advice) {
  const std::string hint = grouped(loop.unroll.value_or(0));
  const std::string remainder = remainder_phrase(loop, advice.hint_left_over);
  switch (advice.hint) {
    case HintFit::no_hint:
      break;
    case HintFit::unknown:
      return "The hint is not a plain number, so it was not checked.";
    case HintFit::off:
      return fmt::format("The hint of {} turns unrolling off.", hint);
    case HintFit::fits:
      return fmt::format("The hint of {} fits: it {}.", hint, remainder);
    case HintFit::too_large:
      return fmt::format("The hint of {} does not fit: no entry makes more than {}.", hint,
                         counted(loop.max_trips, "trip"));
    case HintFit::poor:
      return fmt::format("The hint of {} may not fit: it {}.", hint, remainder);
  }
  return {};
}

/// Counts cannot show whether a bound is a constant, hence "if it is not one already".
inline std::string action_sentence(const Loop& loop, const LoopAdvice& advice) {
  const std::string counts = loop.min_trips == loop.max_trips
                                 ? "Always " + counted(loop.max_trips, "trip")
                                 : "Counts vary";
  const std::string make_constant = ": make it a constant, if it is not one already, and unroll.";
  switch (advice.action) {
    case LoopAction::never_ran:
      return "The body never ran.";
    case LoopAction::nothing:
      return "Static already: nothing to do.";
    case LoopAction::make_constant:
      return counts + make_constant;
    case LoopAction::constant_per_kernel:
      return "One count for each kernel" + make_constant;
    case LoopAction::constant_per_value:
      return "One count for each value of AK_KERNEL: make it a template constant, if it is not one "
             "already, and unroll.";
    case LoopAction::leave:
      return counts + ": leave the unrolling to the compiler.";
    case LoopAction::unroll:
      return fmt::format("{}: unroll by {}, which {}.", counts, grouped(advice.factor),
                         remainder_phrase(loop, advice.left_over));
    case LoopAction::no_factor:
      return counts + ", and no unroll factor fits them.";
  }
  return {};
}

/// One or two sentences: on the loop's unroll hint, if it has one, and on what to do.
inline std::vector<std::string> advice_sentences(const Loop& loop) {
  const LoopAdvice advice = advise(loop);
  if (advice.hint == HintFit::no_hint) return {action_sentence(loop, advice)};
  // A hint that is not at fault needs no further advice, but to fully unroll a constant trip count.
  if (advice.action == LoopAction::leave ||
      (advice.hint == HintFit::fits && loop.unroll == loop.max_trips)) {
    return {hint_sentence(loop, advice)};
  }
  return {hint_sentence(loop, advice), action_sentence(loop, advice)};
}

inline void print_loop_details(Page& page, const Loop& loop, KernelLabels& labels) {
  constexpr std::size_t indent = 2;
  page.code(indent, code_of(loop));
  if (loop.histogram.size() > 1) page.paragraph(indent, "Spread: ", trip_spread(loop));
  if (loop.idle_trips && loop.min_trips != loop.max_trips)
    page.paragraph(indent, "Warps: ", idle_sentence(loop));
  if (loop.splits.size() > 1 && loop.min_trips != loop.max_trips) {
    page.line(indent, "From:");
    print_splits(page, indent + 2, loop.splits, labels, by_trips<LoopSplit>,
                 [](const LoopSplit& split) {
                   return trip_range(split.min_trips, split.max_trips) +
                          (split.max_trips == 1 ? " trip" : " trips");
                 });
  }
  const std::vector<std::string> advice = advice_sentences(loop);
  for (const std::string& sentence : advice)
    page.paragraph(indent, &sentence == advice.data() ? "Advice: " : "        ", sentence);
}

/// One row for each of the positions in `order`.
inline Table loop_table(const std::vector<Loop>& loops, const std::vector<std::size_t>& order,
                        const ShortPlaces& short_places) {
  Table table("ulrrrrr", {"Loop", "Kind", "Entries", "Trips", "Fewest", "Mean", "Most"});
  FlaggedPlaces places(short_places);
  for (const std::size_t position : order) {
    const Loop& loop = loops[position];
    table.row({places(loop), kind_name(loop.kind), grouped(loop.entries), grouped(loop.trips),
               grouped(loop.min_trips), decimal(share(loop.trips, loop.entries), 1),
               grouped(loop.max_trips)});
  }
  places.explain_flags(table.notes);
  return table;
}

inline void add_idle_column(Table& table, const std::vector<Loop>& loops,
                            const std::vector<std::size_t>& order) {
  table.add_column('r', "Idle lanes", [&](std::size_t i) {
    const Waste waste = idle_lanes(loops[order[i]]);
    return waste.idle == 0 ? "none" : percent_at_most(waste.idle, waste.total);
  });
}

inline void print_loops(Page& page, const Profile& profile, KernelLabels& labels,
                        const ShortPlaces& places) {
  if (profile.loops.empty()) return;
  const std::vector<std::size_t> order = heaviest_first(profile.loops, by_trips<Loop>);
  Table table = loop_table(profile.loops, order, places);
  for (std::size_t i = 0; i < order.size(); ++i) {
    print_loop_details(table.rows[i].below, profile.loops[order[i]], labels);
    if (i + 1 < order.size()) table.rows[i].below.blank();
  }
  page.heading("LOOPS");
  print_table(page, table);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
