// The interface between the sources of counts and the tables of a Profile.
//
// A source, such as the macros on a GPU (count_aggregator.hpp) or the emulator
// (emulated_aggregator.hpp), returns its totals as a list of CountGroup. SiteAggregator turns any
// such list into the profile's sites and loops. For `per_launch`, a source also passes the
// LineCounts of single launches to a LaunchAggregator.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The counters of AUTOKERNEL_DEEP. They are counted separately from elements and loop entries, so
/// they may cover different passes: when a helper also ran without the switch, when a kernel was
/// still running, or when a full table merged only one of the two.
class RequestSums {
 public:
  /// `words` is indexed by RequestWord.
  void add(const std::uint64_t* words) {
    for (unsigned word = 0; word < request_words; ++word) words_[word] += words[word];
  }
  void add(const RequestSums& more) { add(more.words_); }

  [[nodiscard]] bool empty() const { return words_[total_word] == 0; }

  /// Both overloads do nothing and return false unless the sums cover exactly the same passes.
  bool attach_to(Elements& elements) const {
    if (empty() || words_[total_word] != elements.total) return false;
    elements.requests = {words_[warps_on_word],      words_[warps_off_word],
                         words_[warps_split_word],   words_[sectors_word],
                         words_[ideal_sectors_word], words_[shared_requests_word],
                         words_[bank_conflicts_word]};
    return true;
  }

  bool attach_to(Trips& trips) const {
    if (empty() || words_[total_word] != trips.entries) return false;
    trips.idle_trips = words_[idle_trips_word];
    return true;
  }

 private:
  std::uint64_t words_[request_words] = {};
};

/// What was counted at one site or loop. Several may describe the same one, and are then summed.
struct LineCounts {
  SiteText text;
  std::uint32_t unit = 0;  ///< the translation unit within which `text.counter` orders the macros
  Elements elements = {};  ///< of a site
  Trips trips = {};        ///< of a loop
  RequestSums requests = {};

  /// Whether any thread reached it. `requests` alone does not count.
  [[nodiscard]] bool was_reached() const { return elements.total != 0 || trips.entries != 0; }

  /// Decodes a macro's counter words, which may have been read while a kernel was running.
  void add(const CountEvent& event) {
    const std::uint64_t* words = event.words;
    if (event.share == request_share) return requests.add(words);
    if (!text.loop_kind)
      return detail::add(elements, {words[0], std::min(words[1], words[0]), words[2]});

    Trips more{0, words[0], event.min_trips, event.max_trips, lowest_set_bit(event.trip_bits), {}};
    for (unsigned bucket = 0; bucket < trip_buckets; ++bucket) {
      more.entries += words[1 + bucket];
      detail::add(more.histogram, trip_bucket(trips_of_bucket(bucket), words[1 + bucket]));
    }
    if (more.entries != 0 && more.min_trips > more.max_trips) {  // reset during a kernel
      more.min_trips = more.histogram.front().low;
      more.max_trips = std::min(more.histogram.back().high, more.trips);
      more.trip_multiple = 1;
    }
    detail::add(trips, more);
  }
};

/// The counts of a set of launches. Groups with the same origin and scope become one split.
struct CountGroup {
  Origin origin;
  std::uint64_t scope = 0;  ///< distinguishes functions whose names print the same
  bool exact = true;
  bool scoped = true;  ///< see `Site::scoped`
  std::vector<LineCounts> lines;
};

/// Pairs the values of AK_KERNEL with their names, which are given as "(a, b)".
inline std::vector<NamedValue> named_values(std::string_view names, const std::int64_t* values,
                                            std::size_t count) {
  std::vector<NamedValue> named;
  for (std::string& name : parse_value_names(names, count))
    named.push_back({std::move(name), *values++});
  return named;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
