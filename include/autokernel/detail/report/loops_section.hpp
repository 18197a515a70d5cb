// The report's loops, and its advice in words.
#pragma once

#include <autokernel/detail/analysis/loop_advice.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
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

/// "8", or "4-7".
inline std::string trip_range(std::uint64_t fewest, std::uint64_t most) {
  return fewest >= most ? grouped(most) : grouped(fewest) + '-' + grouped(most);
}

/// Entries by trip count: "3 (75%), 4-7 (25%)".
inline std::string trip_spread(const Trips& trips) {
  std::string text;
  for (const Bucket& bucket : trips.histogram) {
    const std::uint64_t most = std::min(bucket.high, trips.max_trips);
    list_item(text, trip_range(std::max(bucket.low, trips.min_trips), most) + " (" +
                        percent(bucket.count, trips.entries, /*decimals=*/0) + ')');
  }
  return text;
}

inline std::string idle_sentence(const Trips& trips) {
  const Waste waste = idle_in_warps(trips);
  if (waste.idle == 0) return "the lanes of each make the same number of trips.";
  return "lanes sit out " + counted(waste.idle, "trip") + " (" + percent(waste.idle, waste.total) +
         ") while another in their warp makes more.";
}

inline std::string remainder_phrase(const Loop& loop, std::uint64_t left_over) {
  if (left_over == 0) return "divides every count";
  return "leaves " + percent_at_most(left_over, loop.trips) + " of trips to the remainder loop";
}

inline std::string hint_sentence(const Loop& loop, const LoopAdvice& advice) {
  const std::string hint = "The hint of " + grouped(loop.unroll.value_or(0));
  switch (advice.hint) {
    case HintFit::no_hint:
      break;
    case HintFit::unknown:
      return "The hint is not a plain number, so it was not checked.";
    case HintFit::off:
      return hint + " turns unrolling off.";
    case HintFit::fits:
      return hint + " fits: it " + remainder_phrase(loop, advice.hint_left_over) + '.';
    case HintFit::too_large:
      return hint + " does not fit: no entry makes more than " + counted(loop.max_trips, "trip") +
             '.';
    case HintFit::poor:
      return hint + " may not fit: it " + remainder_phrase(loop, advice.hint_left_over) + '.';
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
    case LoopAction::unroll:
      return counts + ": unroll by " + grouped(advice.factor) + ", which " +
             remainder_phrase(loop, advice.left_over) + '.';
    case LoopAction::no_factor:
      return counts + ", and no unroll factor fits them.";
  }
  return {};
}

inline void print_advice(Page& page, std::size_t indent, const Loop& loop) {
  const LoopAdvice advice = advise(loop);
  const bool hinted = advice.hint != HintFit::no_hint;
  if (hinted) page.paragraph(indent, "Advice: ", hint_sentence(loop, advice));
  // A hint that fits is bettered only by a constant that it does not unroll fully.
  if (advice.hint == HintFit::fits &&
      (advice.action == LoopAction::unroll || advice.action == LoopAction::no_factor ||
       loop.unroll == loop.max_trips)) {
    return;
  }
  page.paragraph(indent, hinted ? "        " : "Advice: ", action_sentence(loop, advice));
}

inline void print_loop_details(Page& page, const Loop& loop, KernelLabels& labels) {
  constexpr std::size_t indent = 2;
  page.code(indent, code_of(loop));
  if (loop.histogram.size() > 1) page.paragraph(indent, "Spread: ", trip_spread(loop));
  if (loop.idle_trips && loop.min_trips != loop.max_trips)
    page.paragraph(indent, "Warps: ", idle_sentence(loop));
  if (loop.splits.size() > 1 && loop.min_trips != loop.max_trips) {
    const auto by_trips = [](const LoopSplit& split) { return weight(split.trips, split.entries); };
    const auto counts = [](const LoopSplit& split) {
      return trip_range(split.min_trips, split.max_trips) +
             (split.max_trips == 1 ? " trip" : " trips");
    };
    page.line(indent, "From:");
    print_splits(page, indent + 2, loop.splits, heaviest_first(loop.splits, by_trips), counts,
                 labels);
  }
  print_advice(page, indent, loop);
}

inline void print_loops(Page& page, const Profile& profile, KernelLabels& labels,
                        const ShortPlaces& places) {
  if (profile.loops.empty()) return;
  page.heading("LOOPS");
  Table table("llrrrrr", {"Loop", "Kind", "Entries", "Trips", "Fewest", "Mean", "Most"});
  const auto by_trips = [](const Loop& loop) { return weight(loop.trips, loop.entries); };
  Doubts doubts;
  for (const std::size_t position : heaviest_first(profile.loops, by_trips)) {
    const Loop& loop = profile.loops[position];
    if (!table.empty()) table.below().blank();
    table.row({places(loop) + mark(doubts_about(loop), doubts), kind_name(loop.kind),
               grouped(loop.entries), grouped(loop.trips), grouped(loop.min_trips),
               decimal(share(loop.trips, loop.entries), 1), grouped(loop.max_trips)});
    print_loop_details(table.below(), loop, labels);
  }
  table.print(page);

  Page notes;
  explain_marks(notes, doubts);
  page.append_apart(notes);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
