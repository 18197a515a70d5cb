// Folds a window's emulated launches into calls and counts. Each comes with its kernel and its op.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_aggregator.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/aggregate/request_sums.hpp>
#include <autokernel/detail/aggregate/site_aggregator.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class EmulatedAggregator {
 public:
  EmulatedAggregator(std::size_t max_rows, std::size_t launches_apart)
      : max_rows_(max_rows), kernels_(max_rows), apart_(launches_apart) {}

  void add(const EmulatedLaunch& launch) {
    ++launches_;
    KernelEvent event{};
    event.name = launch.name;
    event.range = launch.range;
    event.geometry = launch.geometry;
    const KernelRow row = kernels_.add(event);
    apart_.add(event, row);
    Key key{row.kernel, row.range, {launch.values, launch.values + launch.value_count}, false};
    if (groups_.size() >= max_rows_ && launch.value_count != 0 && groups_.count(key) == 0) {
      key = {row.kernel, row.range, {}, true};
    }
    Group& group = groups_[key];
    if (launch.value_names != nullptr) group.value_names = launch.value_names;
    ++group.launches;
    group.exact &= launch.finished;
    for (std::size_t i = 0; i < launch.count_size; ++i) add(group, launch.counts[i]);
    apart_.end_reading();
    if (launch.problem != nullptr && problems_.size() < most_problems &&
        std::count(problems_.begin(), problems_.end(), launch.problem) == 0) {
      problems_.emplace_back(launch.problem);
    }
  }

  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] bool merged() const { return kernels_.merged(); }

  /// All but the ops.
  void fill(Profile& profile, const RangeAggregator& ranges,
            const RecordOptions& record_options) const {
    profile.source = "emulator";
    profile.kernels = kernels_.kernels(ranges);
    profile.warnings = problems_;
    SiteAggregator sites;
    Source source;
    for (const auto& [key, group] : groups_) {
      const auto& [kernel, range, values, merged] = key;
      source.origin = {kernels_.name(kernel), ranges.name(range), {}, {}, group.launches, merged};
      source.origin.values = named_values(group.value_names, values.data(), values.size());
      ++source.key;
      source.exact = group.exact;
      for (const auto& [place, counts] : group.counts) {
        source.unit = place.first;
        const std::optional<SiteText> text = parse_site_text(place.second);
        if (text && text->loop_kind) sites.add(*text, source, counts.trips);
        if (text && text->site_kind) sites.add(*text, source, counts.elements);
        if (text) sites.add(*text, source, counts.requests);
      }
    }
    sites.fill(profile, record_options.masks, record_options.loops);
    apart_.fill(profile, sites, kernels_, ranges);
  }

 private:
  static constexpr std::size_t most_problems = 100;

  /// Kernel, range, values, and whether `max_rows` left no room for the values.
  using Key = std::tuple<std::uint32_t, RangeId, std::vector<std::int64_t>, bool>;

  struct Counted {
    Elements elements;
    Trips trips;
    RequestSums requests;
  };

  struct Group {
    std::string value_names;
    std::uint64_t launches = 0;
    bool exact = true;
    std::map<std::pair<std::uint32_t, std::string>, Counted> counts;  ///< by unit and text
  };

  void add(Group& group, const CountEvent& count) {
    const auto next_unit = static_cast<std::uint32_t>(units_.size());
    const auto unit = units_.try_emplace(count.text + std::strlen(count.text) + 1, next_unit).first;
    if (apart_.awaits_counts())
      apart_.credit_last(gain_of(count.text, unit->second, count.share, count.words));
    Counted& sum = group.counts[{unit->second, count.text}];
    if (count.share == request_share) {
      sum.requests.add(RequestSums::of(count.words));
    } else if (is_loop_text(count.text)) {
      detail::add(sum.trips,
                  trips_from(count.words, count.min_trips, count.max_trips, count.trip_bits));
    } else {
      detail::add(sum.elements, {count.words[0], count.words[1], count.words[2]});
    }
  }

  std::size_t max_rows_;
  std::uint64_t launches_ = 0;
  KernelAggregator kernels_;
  LaunchAggregator apart_;
  std::map<Key, Group> groups_;
  std::map<std::string, std::uint32_t> units_;
  std::vector<std::string> problems_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
