// A window's share of the device counters: the latest reading less the one at its beginning.
#pragma once

#include <autokernel/detail/aggregate/attribution.hpp>
#include <autokernel/detail/aggregate/launch_aggregator.hpp>
#include <autokernel/detail/aggregate/request_sums.hpp>
#include <autokernel/detail/aggregate/site_aggregator.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class CountAggregator {
 public:
  /// The counts that follow are this key's.
  void update(const KeyEvent& event) {
    Key& key = keys_[event.id];
    current_ = &key;
    key.event = event;
    key.function = event.function;
    key.is_kernel = event.value_names != nullptr;
    key.value_names = key.is_kernel ? event.value_names : "";
  }

  void update(const CountEvent& event) {
    Count& count = current_->counts[{event.slot, event.share}];
    if (count.text.empty()) count.text = event.text;
    std::copy_n(event.words, row_words, count.latest.begin());
    count.min_trips = std::min(count.min_trips, event.min_trips);
    count.max_trips = std::max(count.max_trips, event.max_trips);
    count.trip_bits |= event.trip_bits;
  }

  /// What has been counted so far is not this window's.
  void begin() {
    for (auto& [id, key] : keys_) {
      key.earlier = key.passed = key.event;
      for (auto& [slot, count] : key.counts)
        count = {count.text, count.latest, count.latest, count.latest};
    }
  }

  /// Passes on what has been counted since this was last called.
  void pass_gains_to(LaunchAggregator& launches) {
    for (auto& [id, key] : keys_) {
      std::vector<Gain> gains;
      for (auto& [slot, count] : key.counts) {
        if (count.latest == count.passed) continue;
        gains.push_back(gain_of(count.text, key.event.unit, slot.second,
                                Count{{}, count.passed, count.latest}));
        count.passed = count.latest;
      }
      const KeyEvent before = std::exchange(key.passed, key.event);
      if (!gains.empty()) launches.credit(key.event, full_launches(before, key.event), gains);
    }
    launches.end_reading();
  }

  /// Calls `visit(context, launch id)` for the launches that the keys remember.
  template <class Visit>
  void for_each_launch(const Visit& visit) const {
    for (const auto& entry : keys_) {
      for (const std::uint64_t id : entry.second.event.launch_ids) {
        if (id != 0) visit(entry.second.event.context, id - 1);
      }
    }
  }

  /// Adds every count to `sites`. Without an `attribution`, kernels are named by their functions.
  void fill(SiteAggregator& sites, const Attribution* attribution) const {
    std::map<std::uint64_t, Origin> origins;
    std::vector<KeyLaunches> launches;
    for (const auto& [id, key] : keys_) {
      if (!is_used(key) && key.event.launches == key.earlier.launches) continue;
      Origin& origin = origins[id] = origin_of(key);
      launches.push_back(launches_of(key, origin));
    }
    if (attribution != nullptr) attribution->resolve(launches);
    for (const auto& [id, origin] : origins) {
      const Key& key = keys_.at(id);
      // Instantiations for two lambdas may print alike, so the scope must keep them apart.
      const bool is_named = origin.kernel != key.function || !key.is_kernel;
      const Source source{origin,         id,   is_named ? 0 : key.event.scope,
                          key.event.unit, true, key.event.scoped};
      for (const auto& [slot, count] : key.counts) add_to(sites, source, slot.second, count);
    }
  }

 private:
  using Words = std::array<std::uint64_t, row_words>;

  struct Count {
    std::string text;
    Words earlier{};
    Words latest{};
    Words passed{};  ///< to the launch book
    std::uint64_t min_trips = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t max_trips = 0;
    std::uint64_t trip_bits = 0;

    /// Clamped, since a reading in mid-kernel may have been too high.
    [[nodiscard]] std::uint64_t operator[](unsigned word) const {
      return latest[word] - std::min(latest[word], earlier[word]);
    }
  };

  struct Key {
    KeyEvent event{};  ///< its pointers are dead
    std::string function;
    std::string value_names;
    bool is_kernel = false;
    KeyEvent earlier{};
    KeyEvent passed{};  ///< to the launch book
    std::map<std::pair<std::uint32_t, std::uint32_t>, Count> counts;
  };

  static bool is_used(const Key& key) {
    return std::any_of(key.counts.begin(), key.counts.end(), [](const auto& count) {
      return count.second.latest != count.second.earlier;
    });
  }

  /// The launches between two readings if all their threads passed AK_KERNEL, and else 0: a guard
  /// may then have turned away the first thread, which counts a launch.
  static std::uint64_t full_launches(const KeyEvent& from, const KeyEvent& to) {
    const bool is_full = to.passes - from.passes == to.grid_threads - from.grid_threads;
    return is_full ? to.launches - from.launches : 0;
  }

  static Origin origin_of(const Key& key) {
    Origin origin;
    origin.kernel = key.function;
    origin.merged = !key.event.knows_geometry;
    if (const std::uint64_t launches = full_launches(key.earlier, key.event); launches != 0)
      origin.launches = launches;
    origin.values = named_values(key.value_names, key.event.values, key.event.value_count);
    return origin;
  }

  static KeyLaunches launches_of(const Key& key, Origin& origin) {
    KeyLaunches launches;
    launches.context = key.event.context;
    launches.scope = key.event.scope;
    launches.function = key.function;
    launches.is_kernel = key.is_kernel;
    if (key.event.knows_geometry) launches.shape = shape_of(key.event.geometry);
    launches.sum = {key.event.launches - key.earlier.launches,
                    key.event.checksum - key.earlier.checksum};
    launches.passes = {key.event.passes - key.earlier.passes,
                       key.event.pass_checksum - key.earlier.pass_checksum};
    launches.exceeds_grids =
        key.is_kernel && launches.passes.count > key.event.grid_threads - key.earlier.grid_threads;
    for (const std::uint64_t id : key.event.launch_ids) {
      if (id != 0) launches.launch_ids.push_back(id - 1);
    }
    launches.origin = &origin;
    return launches;
  }

  static Trips trips_of(const Count& count) {
    Trips trips = trips_from(count, count.min_trips, count.max_trips, count.trip_bits);
    if (trips.entries != 0 && trips.min_trips > trips.max_trips) {  // reset in mid-kernel
      trips.min_trips = trips.histogram.front().low;
      trips.max_trips = std::min(trips.histogram.back().high, trips.trips);
      trips.trip_multiple = 1;
    }
    return trips;
  }

  static void add_to(SiteAggregator& sites, const Source& source, std::uint32_t share,
                     const Count& count) {
    const std::optional<SiteText> text = parse_site_text(count.text);
    if (!text) return;
    if (share == request_share) {
      sites.add(*text, source, RequestSums::of(count));
    } else if (text->loop_kind) {
      sites.add(*text, source, trips_of(count));
    } else {
      sites.add(*text, source, Elements{count[0], std::min(count[1], count[0]), count[2]});
    }
  }

  std::map<std::uint64_t, Key> keys_;
  Key* current_ = nullptr;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
