// Writes the page's data for the annotated lines and the source around them.
#pragma once

#include <cli/html/data.hpp>
#include <cli/html/source_files.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/loops_section.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace command::html {

/// The page has one list of lines: the sites, followed by the loops.
class LinesData {
 public:
  LinesData(JsonWriter& json, const Profile& profile, const Positions& kernels, Names& names,
            Labels& labels)
      : json_(json),
        profile_(profile),
        kernels_(kernels),
        names_(names),
        labels_(labels),
        short_places_(profile) {
    for (const autokernel::Site& site : profile.sites) places_.push_back(&site);
    for (const autokernel::Loop& loop : profile.loops) places_.push_back(&loop);
  }

  [[nodiscard]] std::optional<std::size_t> position_of(const autokernel::Place* place) const {
    const auto found = std::find(places_.begin(), places_.end(), place);
    if (found == places_.end()) return std::nullopt;
    return static_cast<std::size_t>(found - places_.begin());
  }

  void write_lines() {
    json_.key("lines").begin_array();
    for (const autokernel::Site& site : profile_.sites) json_.object([&] { write_site(site); });
    for (const autokernel::Loop& loop : profile_.loops) json_.object([&] { write_loop(loop); });
    json_.end_array();
  }

  /// Without a `finder`, a file has only the statements that the profile holds.
  void write_files(std::optional<SourceFinder>& finder) {
    std::map<std::string, std::vector<const autokernel::Place*>> by_file;
    for (const autokernel::Place* place : places_) by_file[place->file].push_back(place);
    json_.key("files").objects(by_file, [&](const auto& file) {
      Listing listing = finder ? finder->listing_of(file.second) : Listing();
      for (const autokernel::Place* place : file.second)
        listing.lines.try_emplace(place->line, detail::code_of(*place));
      json_.member("path", file.first);
      json_.member("is_from_file", listing.is_from_file);
      json_.key("rows").objects(listing.lines, [&](const auto& row) {
        json_.member("number", row.first);
        json_.key("code").begin_array();  // A quoted statement may span several lines.
        for (const std::string& line : lines_of(row.second))
          json_.value(detail::clipped(line, 240));
        json_.end_array();
      });
    });
  }

 private:
  void write_site(const autokernel::Site& site) {
    write_line(site, detail::waste_of(site));
    json_.key("loop").null();
    json_.key("access").object([&] {
      json_.member("bytes", site.bytes);
      json_.key("requests").object_or_null(site.requests.has_value(), [&] {
        for (const auto& [key, member] : detail::request_counts)
          json_.member(key, *site.requests.*member);
      });
    });
  }

  static std::string advice_on(const autokernel::Loop& loop) {
    constexpr std::string_view prefix = "Advice: ";
    detail::Page page;
    detail::print_advice(page, 0, loop);
    return detail::on_one_line(page.text()).substr(prefix.size());
  }

  void write_loop(const autokernel::Loop& loop) {
    write_line(loop, detail::idle_lanes(loop));
    json_.key("access").null();
    json_.key("loop").object([&] {
      json_.member("entries", loop.entries);
      json_.member("trips", loop.trips);
      json_.member("min", loop.min_trips);
      json_.member("max", loop.max_trips);
      json_.member("idle_trips", loop.idle_trips);
      json_.key("histogram").objects(loop.histogram, [&](const autokernel::Bucket& bucket) {
        json_.member("low", std::max(bucket.low, loop.min_trips));
        json_.member("high", std::min(bucket.high, loop.max_trips));
        json_.member("count", bucket.count);
      });
      json_.member("advice", advice_on(loop));
    });
  }

  void write_waste(const detail::Waste& waste) {
    json_.member("idle", waste.idle);
    json_.member("total", waste.total);
  }

  void write_origin(const autokernel::Origin& origin) {
    json_.member("kernel", kernels_(origin.kernel));
    json_.member("label", labels_(origin.kernel));
    json_.key("ops").begin_array();
    for (const std::string& op : origin.op.empty() ? origin.shared_by : std::vector{origin.op})
      json_.value(names_(op));
    json_.end_array();
    json_.member("values", detail::values_label(origin));
    json_.member("is_merged", origin.merged);
  }

  template <class Line>
  void write_line(const Line& line, const detail::Waste& waste) {
    json_.member("path", line.file);
    json_.member("number", line.line);
    json_.member("place", short_places_(line));
    json_.member("macro", detail::on_one_line(line.macro));
    json_.member("kind", detail::kind_name(line.kind));
    json_.member("is_exact", line.exact);
    write_waste(waste);
    json_.key("splits").objects(line.splits, [&](const auto& split) {
      write_origin(split);
      write_waste(detail::waste_of(split));
    });
  }

  JsonWriter& json_;
  const Profile& profile_;
  const Positions& kernels_;
  Names& names_;
  Labels& labels_;
  detail::ShortPlaces short_places_;
  std::vector<const autokernel::Place*> places_;
};

}  // namespace command::html
