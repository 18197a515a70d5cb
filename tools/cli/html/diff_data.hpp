// Writes the page's data for a diff.
#pragma once

#include <cli/compare/comparison.hpp>
#include <cli/html/data.hpp>

#include <optional>
#include <string_view>

namespace command::html {

inline void write_diff(JsonWriter& json, Comparison& comparison, Names& names) {
  const auto timed = [&](const char* key, const std::optional<compare::Timed>& side) {
    json.key(key).object_or_null(side.has_value(), [&] {
      json.member("name", names(side->name));
      json.member("calls", side->calls);
      json.member("time_ns", known_time(side));
    });
  };
  const auto time_change = [&](const compare::TimeChange& change, std::string_view label) {
    json.member("verdict", compare::verdict_name(change.verdict));
    json.member("label", label);
    json.member("noise_ns", change.noise_ns);
    timed("before", change.before);
    timed("after", change.after);
  };
  const auto counted = [&](const char* key, const std::optional<compare::Counted>& side,
                           const detail::ShortPlaces& places) {
    json.key(key).object_or_null(side.has_value(), [&] {
      json.member("place", places(*side->place));
      json.member("code", detail::clipped(detail::one_line_of(*side->place), 160));
      json.member("count", side->count);
      write_waste(json, side->waste);
      json.member("is_exact", side->exact);
    });
  };
  const auto line_change = [&](const compare::LineChange& change) {
    json.member("verdict", compare::verdict_name(change.verdict));
    counted("before", change.before, comparison.old_places);
    counted("after", change.after, comparison.new_places);
  };
  const compare::Diff& diff = comparison.diff;
  json.key("summary").array(comparison.summary());
  json.member("outcome", comparison.outcome());
  json.member("gates", comparison.gates);
  json.key("failures").array(comparison.failures);
  json.key("undecided").array(comparison.undecided);
  json.key("total").object([&] { time_change(has_times(diff.wall) ? diff.wall : diff.total, ""); });
  json.key("kernels").objects(diff.kernels, [&](const compare::TimeChange& change) {
    time_change(change, comparison.labels(change.latest().name));
  });
  json.key("ops").objects(diff.ops, [&](const compare::TimeChange& change) {
    time_change(change, detail::clipped(change.latest().name, 160));
  });
  json.key("sites").objects(diff.sites, line_change);
  json.key("loops").objects(diff.loops, line_change);
}

}  // namespace command::html
