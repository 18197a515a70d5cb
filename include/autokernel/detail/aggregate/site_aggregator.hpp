// Gathers counts into one entry for each macro in the source, split by where they came from.
#pragma once

#include <autokernel/detail/aggregate/request_sums.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The launches that made a count.
struct Source {
  Origin origin;
  std::uint64_t key = 0;    ///< counts with the same key come from the same launches
  std::uint64_t apart = 0;  ///< keeps apart origins that would otherwise share a split
  std::uint32_t unit = 0;   ///< within which `SiteText::counter` orders the macros
  bool exact = true;
  bool scoped = true;
};

/// AK_KERNEL's values under their names, which are as in KeyEvent.
inline std::vector<NamedValue> named_values(const std::string& names, const std::int64_t* values,
                                            std::size_t count) {
  std::vector<NamedValue> named;
  for (std::string& name : parse_value_names(names, count)) {
    named.push_back({std::move(name), *values++});
  }
  return named;
}

/// A loop's counts, from the parts of a CountEvent.
template <class Words>
Trips trips_from(const Words& words, std::uint64_t fewest, std::uint64_t most, std::uint64_t bits) {
  Trips trips{0, words[0], fewest, most, lowest_set_bit(bits), {}};
  for (unsigned bucket = 0; bucket < trip_buckets; ++bucket) {
    trips.entries += words[1 + bucket];
    add(trips.histogram, trip_bucket(trips_of_bucket(bucket), words[1 + bucket]));
  }
  return trips;
}

class SiteAggregator {
 public:
  void add(const SiteText& text, const Source& source, const Elements& elements) {
    if (elements.total != 0) note(text, source).elements = elements;
  }

  void add(const SiteText& text, const Source& source, const Trips& trips) {
    if (trips.entries != 0) note(text, source).trips = trips;
  }

  void add(const SiteText& text, const Source& source, const RequestSums& sums) {
    if (!sums.empty()) requests_[line_key(text)].push_back({source, text.counter, sums});
  }

  /// Fills `sites` and `loops`, all but their `code`, in the order of the source.
  void fill(Profile& profile, bool wants_sites, bool wants_loops) const {
    std::vector<std::string> partial;
    for (const auto& [place, line] : lines_) {
      if (!(line.text.loop_kind ? wants_loops : wants_sites)) continue;
      std::map<std::uint32_t, std::vector<const Entry*>> by_ordinal;
      for (const Entry& entry : line.entries) {
        by_ordinal[line.ordinal_of(entry.counter, entry.source.unit)].push_back(&entry);
      }
      for (const auto& [ordinal, entries] : by_ordinal) {
        const SumsBySplit sums = sums_of(place, line, ordinal);
        bool is_whole = true;
        if (line.text.loop_kind) {
          Loop& loop = profile.loops.emplace_back();
          loop.kind = *line.text.loop_kind;
          loop.unroll = line.text.unroll;
          is_whole = gather(loop, line.text.place, ordinal, entries, sums, &Entry::trips);
        } else {
          Site& site = profile.sites.emplace_back();
          site.kind = *line.text.site_kind;
          is_whole = gather(site, line.text.place, ordinal, entries, sums, &Entry::elements);
        }
        if (!is_whole)
          partial.push_back(line.text.place.file + ':' + std::to_string(line.text.place.line));
      }
    }
    if (!partial.empty()) profile.warnings.push_back(partial_warning(partial));
  }

  /// As `fill` gives it, if the macro has been added.
  [[nodiscard]] std::optional<Place> place_of(const SiteText& text, std::uint32_t unit) const {
    const auto found = lines_.find(line_key(text));
    if (found == lines_.end() || found->second.counters.count(unit) == 0) return std::nullopt;
    Place place = found->second.text.place;
    place.ordinal = found->second.ordinal_of(text.counter, unit);
    return place;
  }

  static bool is_same(const Place& a, const Place& b) {
    return a.line == b.line && a.ordinal == b.ordinal && a.macro == b.macro && a.file == b.file;
  }

 private:
  struct Entry {
    Source source;
    std::uint32_t counter;
    Elements elements;
    Trips trips;
  };

  struct RequestEntry {
    Source source;
    std::uint32_t counter;
    RequestSums sums;
  };

  /// The macros on one line that read the same.
  struct Line {
    SiteText text;
    std::map<std::uint32_t, std::set<std::uint32_t>> counters;  ///< by unit
    std::vector<Entry> entries;

    [[nodiscard]] std::uint32_t ordinal_of(std::uint32_t counter, std::uint32_t unit) const {
      const std::set<std::uint32_t>& all = counters.at(unit);
      return static_cast<std::uint32_t>(std::distance(all.begin(), all.find(counter)));
    }
  };

  using SplitKey = std::tuple<std::string, std::uint64_t, std::string, std::vector<std::string>,
                              std::vector<std::int64_t>, bool>;

  using SumsBySplit = std::map<SplitKey, RequestSums>;
  using LineKey = std::tuple<std::string, std::uint32_t, std::string>;

  static LineKey line_key(const SiteText& text) {
    return {plain_path(text.place.file), text.place.line, text.place.macro};
  }

  static std::string partial_warning(const std::vector<std::string>& places) {
    const std::string others =
        places.size() > 1 ? " and at " + std::to_string(places.size() - 1) + " more" : "";
    return "The deeper counts at " + places.front() + others +
           " cover only some passes, and are left out where they do. Build every file that has "
           "those macros with -DAUTOKERNEL_DEEP; if they are, see whether the counts are exact, or "
           "launches were merged.";
  }

  /// Without "." and "dir/..", so that a header is one file however it was included.
  static std::string plain_path(const std::string& path) {
    std::vector<std::string> parts;
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = path.find('/', start);
      std::string part = path.substr(start, end - start);
      if (part == ".." && !parts.empty() && !parts.back().empty() && parts.back() != "..") {
        parts.pop_back();
      } else if (part != "." && (!part.empty() || start == 0)) {
        parts.push_back(std::move(part));
      }
    }
    std::string plain;
    for (std::size_t i = 0; i < parts.size(); ++i) plain += (i == 0 ? "" : "/") + parts[i];
    return plain;
  }

  Entry& note(const SiteText& text, const Source& source) {
    Line& line = lines_[line_key(text)];
    if (line.entries.empty()) line.text = text;
    line.counters[source.unit].insert(text.counter);
    return line.entries.emplace_back(Entry{source, text.counter, {}, {}});
  }

  static SplitKey split_key(const Source& source) {
    const Origin& origin = source.origin;
    std::vector<std::int64_t> values;
    values.reserve(origin.values.size());
    for (const NamedValue& value : origin.values) values.push_back(value.value);
    return {origin.kernel, source.apart, origin.op, origin.shared_by, values, origin.merged};
  }

  [[nodiscard]] SumsBySplit sums_of(const LineKey& key, const Line& line,
                                    std::uint32_t ordinal) const {
    SumsBySplit sums;
    const auto found = requests_.find(key);
    if (found == requests_.end()) return sums;
    for (const RequestEntry& entry : found->second) {
      if (line.counters.count(entry.source.unit) != 0 &&
          line.ordinal_of(entry.counter, entry.source.unit) == ordinal)
        sums[split_key(entry.source)].add(entry.sums);
    }
    return sums;
  }

  /// False if some of `sums` had to be left out.
  template <class SiteOrLoop, class Counted>
  static bool gather(SiteOrLoop& whole, const Place& place, std::uint32_t ordinal,
                     const std::vector<const Entry*>& entries, const SumsBySplit& sums,
                     Counted Entry::* counted) {
    static_cast<Place&>(whole) = place;
    whole.ordinal = ordinal;
    std::map<SplitKey, std::vector<const Entry*>> splits;
    for (const Entry* entry : entries) splits[split_key(entry->source)].push_back(entry);
    std::size_t given = 0;
    for (const auto& [key, parts] : splits) {
      auto& split = whole.splits.emplace_back();
      static_cast<Origin&>(split) = parts.front()->source.origin;
      split.launches = launches_of(parts);
      for (const Entry* part : parts) {
        detail::add(static_cast<Counted&>(split), part->*counted);
        detail::add(static_cast<Counted&>(whole), part->*counted);
        whole.exact &= part->source.exact;
        whole.scoped &= part->source.scoped;
      }
      if (const auto own = sums.find(key); own != sums.end() && own->second.give_to(split)) ++given;
    }
    RequestSums all;
    for (const auto& entry : sums) all.add(entry.second);
    return sums.empty() || (all.give_to(whole) && given == splits.size());
  }

  static std::optional<std::uint64_t> launches_of(const std::vector<const Entry*>& parts) {
    std::set<std::uint64_t> keys;
    std::uint64_t launches = 0;
    for (const Entry* part : parts) {
      if (!part->source.origin.launches) return std::nullopt;
      if (keys.insert(part->source.key).second) launches += *part->source.origin.launches;
    }
    return launches;
  }

  std::map<LineKey, Line> lines_;
  std::map<LineKey, std::vector<RequestEntry>> requests_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
