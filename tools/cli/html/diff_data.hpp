// What the page shows of a diff.
#pragma once

#include <cli/compare/comparison.hpp>
#include <cli/html/data.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace command::page {

inline std::string diff_data(Comparison& comparison, Names& names) {
  const auto timed = [&names](const std::optional<compare::Timed>& side) -> std::string {
    if (!side) return "null";
    return object({{"name", names(side->name)},
                   {"calls", real(side->calls)},
                   {"time_ns", side->has_time ? real(side->time_ns) : "null"}});
  };
  const auto time_change = [&](const compare::TimeChange& change, std::string_view label) {
    return object({{"verdict", text(compare::verdict_name(change.verdict))},
                   {"label", text(label)},
                   {"noise_ns", real(change.noise_ns)},
                   {"before", timed(change.before)},
                   {"after", timed(change.after)}});
  };
  const auto name_in = [](const compare::TimeChange& change) {
    return (change.after ? change.after : change.before)->name;
  };
  const auto kernel_change = [&](const compare::TimeChange& change) {
    return time_change(change, comparison.labels(name_in(change)));
  };
  const auto op_change = [&](const compare::TimeChange& change) {
    return time_change(change, detail::clipped(name_in(change), 160));
  };
  const auto counted = [](const std::optional<compare::Counted>& side,
                          const detail::ShortPlaces& places) -> std::string {
    if (!side) return "null";
    return object({{"place", text(places(*side->place))},
                   {"code", text(detail::clipped(detail::one_line_of(*side->place), 160))},
                   {"count", real(side->count)},
                   {"idle", count(side->waste.idle)},
                   {"total", count(side->waste.total)},
                   {"is_exact", json::boolean(side->exact)}});
  };
  const auto line_change = [&](const compare::LineChange& change) {
    return object({{"verdict", text(compare::verdict_name(change.verdict))},
                   {"before", counted(change.before, comparison.old_places)},
                   {"after", counted(change.after, comparison.new_places)}});
  };
  const compare::Diff& diff = comparison.diff;
  return object({{"summary", array(comparison.summary(), text)},
                 {"outcome", text(comparison.outcome())},
                 {"gates", text(comparison.gates)},
                 {"failures", array(comparison.failures, text)},
                 {"undecided", array(comparison.undecided, text)},
                 {"total", time_change(has_times(diff.wall) ? diff.wall : diff.total, "")},
                 {"kernels", array(diff.kernels, kernel_change)},
                 {"ops", array(diff.ops, op_change)},
                 {"sites", array(diff.sites, line_change)},
                 {"loops", array(diff.loops, line_change)}});
}

}  // namespace command::page
