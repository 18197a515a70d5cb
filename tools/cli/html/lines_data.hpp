// The page's annotated lines, and the source around them.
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

namespace command::page {

/// Lines are numbered through the sites, and then on through the loops.
class LinesData {
 public:
  LinesData(const Profile& profile, const Positions& kernels, Names& names, Labels& labels)
      : profile_(profile), kernels_(kernels), names_(names), labels_(labels), short_(profile) {
    for (const autokernel::Site& site : profile.sites) places_.push_back(&site);
    for (const autokernel::Loop& loop : profile.loops) places_.push_back(&loop);
  }

  [[nodiscard]] std::string position_of(const autokernel::Place* place) const {
    const auto found = std::find(places_.begin(), places_.end(), place);
    return found == places_.end() ? "null" : std::to_string(found - places_.begin());
  }

  std::string lines() {
    Array all;
    for (const autokernel::Site& site : profile_.sites)
      all.add(line_data(site, detail::waste_of(site), "null", access_data(site)));
    for (const autokernel::Loop& loop : profile_.loops)
      all.add(line_data(loop, detail::idle_lanes(loop), trips_data(loop), "null"));
    return all.json();
  }

  /// With no `finder`, only the statements that the profile holds.
  [[nodiscard]] std::string files(std::optional<SourceFinder>& finder) const {
    std::map<std::string, Places> by_file;
    for (const autokernel::Place* place : places_) by_file[place->file].push_back(place);
    return array(by_file, [&finder](const auto& file) {
      Listing listing = finder ? finder->listing_of(file.second) : Listing();
      for (const autokernel::Place* place : file.second)
        listing.lines.try_emplace(place->line, detail::code_of(*place));
      return object({{"path", text(file.first)},
                     {"is_from_file", json::boolean(listing.is_from_file)},
                     {"rows", array(listing.lines, row_data)}});
    });
  }

 private:
  /// An excerpt may have several lines under one number.
  static std::string row_data(const std::pair<const std::size_t, std::string>& row) {
    const auto fitted = [](const std::string& line) { return text(detail::clipped(line, 240)); };
    return object({{"number", count(row.first)}, {"code", array(lines_of(row.second), fitted)}});
  }

  static std::string access_data(const autokernel::Site& site) {
    std::string requests;
    for (const auto& [key, member] : detail::request_counts) {
      if (site.requests)
        detail::list_item(requests, text(key) + ':' + count(*site.requests.*member));
    }
    return object({{"bytes", count(site.bytes)},
                   {"requests", site.requests ? '{' + requests + '}' : "null"}});
  }

  static std::string advice_on(const autokernel::Loop& loop) {
    constexpr std::string_view lead = "Advice: ";
    detail::Page page;
    detail::print_advice(page, 0, loop);
    return detail::on_one_line(page.text()).substr(lead.size());
  }

  static std::string trips_data(const autokernel::Loop& loop) {
    const auto bucket_data = [&loop](const autokernel::Bucket& bucket) {
      return object({{"low", count(std::max(bucket.low, loop.min_trips))},
                     {"high", count(std::min(bucket.high, loop.max_trips))},
                     {"count", count(bucket.count)}});
    };
    return object({{"entries", count(loop.entries)},
                   {"trips", count(loop.trips)},
                   {"min", count(loop.min_trips)},
                   {"max", count(loop.max_trips)},
                   {"idle_trips", count(loop.idle_trips)},
                   {"histogram", array(loop.histogram, bucket_data)},
                   {"advice", text(advice_on(loop))}});
  }

  template <class Line>
  std::string line_data(const Line& line, const detail::Waste& waste, const std::string& trips,
                        const std::string& access) {
    const auto split_data = [this](const auto& split) {
      const detail::Waste own = detail::waste_of(split);
      const Lines ops = split.op.empty() ? split.shared_by : Lines{split.op};
      return object({{"kernel", count(kernels_(split.kernel))},
                     {"label", text(labels_(split.kernel))},
                     {"ops", array(ops, [this](const std::string& op) { return names_(op); })},
                     {"values", text(detail::values_label(split))},
                     {"is_merged", json::boolean(split.merged)},
                     {"idle", count(own.idle)},
                     {"total", count(own.total)}});
    };
    return object({{"path", text(line.file)},
                   {"number", count(line.line)},
                   {"place", text(short_(line))},
                   {"macro", text(detail::on_one_line(line.macro))},
                   {"kind", text(detail::kind_name(line.kind))},
                   {"is_exact", json::boolean(line.exact)},
                   {"idle", count(waste.idle)},
                   {"total", count(waste.total)},
                   {"loop", trips},
                   {"access", access},
                   {"splits", array(line.splits, split_data)}});
  }

  const Profile& profile_;
  const Positions& kernels_;
  Names& names_;
  Labels& labels_;
  detail::ShortPlaces short_;
  Places places_;
};

}  // namespace command::page
