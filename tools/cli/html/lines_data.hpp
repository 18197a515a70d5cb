// Writes the page's data for the counted lines and the source around them.
#pragma once

#include <cli/formats/line_tables.hpp>
#include <cli/html/data.hpp>
#include <cli/html/source_files.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/loops_section.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace command::html {

inline void write_requests(JsonWriter& json, const std::optional<Requests>& requests) {
  json.key("requests").object_or_null(requests.has_value(), [&] {
    for (const auto& [key, member] : detail::request_counts) json.member(key, *requests.*member);
  });
}

/// Writes the members that sites and loops have in common.
template <class Line>
void write_line(RunData& run, const Line& line, const std::string& place,
                const detail::Waste& waste) {
  JsonWriter& json = run.json;
  json.member("path", line.file);
  json.member("number", line.line);
  json.member("place", place);
  json.member("macro", detail::on_one_line(line.macro));
  json.member("kind", detail::kind_name(line.kind));
  json.member("is_exact", line.exact);
  write_waste(json, waste);
  json.key("splits").objects(line.splits, [&](const auto& split) {
    json.member("kernel", run.kernel_position(split.kernel));
    json.member("label", run.labels(split.kernel));
    json.key("ops").begin_array();
    for (const std::string& op : split.op.empty() ? split.shared_by : std::vector{split.op})
      json.value(run.names(op));
    json.end_array();
    json.member("values", detail::values_label(split));
    json.member("sampled", split.sampled);
    json.member("is_merged", split.merged);
    write_waste(json, detail::waste_of(split));
    if constexpr (std::is_same_v<Line, Site>) write_requests(json, split.requests);
  });
}

inline void write_access(JsonWriter& json, const Site& site) {
  json.member("bytes", site.bytes);
  write_requests(json, site.requests);
}

inline void write_trips(JsonWriter& json, const Loop& loop) {
  json.member("entries", loop.entries);
  json.member("trips", loop.trips);
  json.member("min", loop.min_trips);
  json.member("max", loop.max_trips);
  json.member("idle_trips", loop.idle_trips);
  json.key("histogram").objects(loop.histogram, [&](const Bucket& bucket) {
    json.member("low", std::max(bucket.low, loop.min_trips));
    json.member("high", std::min(bucket.high, loop.max_trips));
    json.member("count", bucket.count);
  });
  json.member("advice", fmt::to_string(fmt::join(detail::advice_sentences(loop), " ")));
}

/// A line of `--lines` or `--stalls`. It has no idle elements of its own.
inline void write_counted(RunData& run, const CountedLine& line, const std::string& place) {
  JsonWriter& json = run.json;
  const bool is_sampled = run.counted.has_samples(line);
  json.member("path", line.file);
  json.member("number", line.line);
  json.member("place", place);
  json.member("macro", run.labels(line.kernel));
  json.member("kind", std::string_view(is_sampled ? "samples" : "instructions"));
  json.member("is_exact", true);
  write_waste(json, {});
  json.key("splits").begin_array();
  json.end_array();
  json.key("loop").null();
  json.key("access").null();
  json.key("work").object([&] {
    json.member("kernel", run.kernel_position(line.kernel));
    json.member("count", is_sampled ? samples_of(line) : line.instructions);
    json.member("share", run.counted.share_of(line, is_sampled));
    json.member("notes", line_notes(line));
  });
}

inline void write_lines(RunData& run) {
  JsonWriter& json = run.json;
  const detail::ShortPlaces places(run.profile);
  json.key("lines").begin_array();
  for (const Site& site : run.profile.sites) {
    json.object([&] {
      write_line(run, site, places(site), detail::waste_of(site));
      json.key("loop").null();
      json.key("access").object([&] { write_access(json, site); });
    });
  }
  for (const Loop& loop : run.profile.loops) {
    json.object([&] {
      write_line(run, loop, places(loop), detail::idle_lanes(loop));
      json.key("access").null();
      json.key("loop").object([&] { write_trips(json, loop); });
    });
  }
  for (const CountedLine& line : run.counted.lines) {
    if (!line.file.empty()) json.object([&] { write_counted(run, line, places(line)); });
  }
  json.end_array();
}

/// Without a `finder`, a file has only the statements that the profile holds.
inline void write_files(JsonWriter& json, const Places& lines,
                        std::optional<SourceFinder>& finder) {
  std::map<std::string, Places> by_file;
  for (const Place* place : lines) by_file[place->file].push_back(place);
  json.key("files").objects(by_file, [&](const auto& file) {
    Listing listing = finder ? finder->listing_of(file.second) : Listing();
    for (const Place* place : file.second)
      listing.lines.try_emplace(place->line, detail::code_of(*place));
    json.member("path", file.first);
    json.member("is_from_file", listing.is_from_file);
    json.key("rows").objects(listing.lines, [&](const auto& row) {
      json.member("number", row.first);
      json.key("code").begin_array();  // A quoted statement may span several lines.
      for (const std::string& line : lines_of(row.second)) json.value(detail::clipped(line, 240));
      json.end_array();
    });
  });
}

}  // namespace command::html
