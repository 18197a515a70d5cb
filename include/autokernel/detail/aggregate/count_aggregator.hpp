// The macros on a GPU as a source of counts. The device counters are running totals, so a
// collector's counts are the latest reading minus the one at its start.
#pragma once

#include <autokernel/detail/aggregate/attribution.hpp>
#include <autokernel/detail/aggregate/launch_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/line_counts.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class CountAggregator {
 public:
  /// The CountEvents that follow belong to this key.
  void update(const KeyEvent& event) {
    current_ = key_numbers_.try_emplace({event.id, 0}, keys_.size()).first->second;
    if (current_ == keys_.size()) keys_.emplace_back();
    Key& key = keys_[current_];
    key.latest = event;
    key.function = event.function;
    key.is_kernel = event.value_names != nullptr;
    key.value_names = key.is_kernel ? event.value_names : "";
  }

  void update(const CountEvent& event) {
    std::vector<Counter>& counters = keys_[current_].counters;
    const std::uint64_t slot = std::uint64_t{event.slot} << 32U | event.share;
    const std::size_t at =
        counter_numbers_.try_emplace({current_, slot}, counters.size()).first->second;
    if (at == counters.size()) counters.emplace_back().share = event.share;
    Counter& counter = counters[at];
    if (!counter.text) counter.text = parse_site_text(event.text);
    std::copy_n(event.words, row_words, counter.latest.begin());
    counter.min_trips = std::min(counter.min_trips, event.min_trips);
    counter.max_trips = std::max(counter.max_trips, event.max_trips);
    counter.trip_bits |= event.trip_bits;
  }

  /// Excludes everything that has been counted so far.
  void begin() {
    for (Key& key : keys_) {
      key.at_start = key.forwarded = key.latest;
      for (Counter& counter : key.counters)
        counter = {counter.text, counter.share, counter.latest, counter.latest, counter.latest};
    }
  }

  /// Forwards what has been counted since the last call.
  void forward_to(LaunchAggregator& launches) {
    for (Key& key : keys_) {
      std::vector<LineCounts> lines = counts_since(key, &Counter::forwarded);
      for (Counter& counter : key.counters) counter.forwarded = counter.latest;
      const std::uint64_t count = full_launches(key.forwarded, key.latest);
      key.forwarded = key.latest;
      if (!lines.empty()) launches.add_counts(key.latest, count, std::move(lines));
    }
    launches.end_reading();
  }

  /// Calls `visit(context, launch id)` for each launch that a key has sampled.
  template <class Visit>
  void for_each_launch(const Visit& visit) const {
    for (const Key& key : keys_) {
      for (const std::uint64_t id : key.latest.launch_ids) {
        if (id != 0) visit(key.latest.context, id - 1);
      }
    }
  }

  /// One group for each key that was used. Without an `attribution`, an origin names the function
  /// that holds the macro, and no op.
  [[nodiscard]] std::vector<CountGroup> groups(const Attribution* attribution) const {
    std::vector<CountGroup> groups;
    groups.reserve(keys_.size());  // `launches` points into it
    std::vector<KeyLaunches> launches;
    for (const auto& entry : key_numbers_) {
      const Key& key = keys_[entry.second];
      std::vector<LineCounts> lines = counts_since(key, &Counter::at_start);
      if (lines.empty() && key.latest.launches == key.at_start.launches) continue;
      CountGroup& group = groups.emplace_back();
      group = {origin_of(key), key.latest.scope, true, key.latest.scoped, std::move(lines)};
      launches.push_back(launches_of(key, group.origin));
    }
    if (attribution != nullptr) attribution->resolve(launches);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      // Instantiations for two lambdas may have the same function name. Unless the kernel's own
      // name was found, only the scope distinguishes them.
      if (!launches[i].is_kernel || groups[i].origin.kernel != launches[i].function)
        groups[i].scope = 0;
    }
    return groups;
  }

 private:
  using Words = std::array<std::uint64_t, row_words>;

  /// The readings of one slot and share.
  struct Counter {
    std::optional<SiteText> text;
    std::uint32_t share = 0;
    Words at_start{};
    Words latest{};
    Words forwarded{};  ///< as of the last `forward_to`
    std::uint64_t min_trips = UINT64_MAX;
    std::uint64_t max_trips = 0;
    std::uint64_t trip_bits = 0;
  };

  /// The pointers in its events dangle.
  struct Key {
    KeyEvent at_start{};
    KeyEvent latest{};
    KeyEvent forwarded{};
    std::string function;
    std::string value_names;
    bool is_kernel = false;
    std::vector<Counter> counters;
  };

  static std::vector<LineCounts> counts_since(const Key& key, Words Counter::* earlier) {
    std::vector<LineCounts> lines;
    for (const Counter& counter : key.counters) {
      if (!counter.text || counter.latest == counter.*earlier) continue;
      CountEvent added{};
      added.share = counter.share;
      // Clamped, since a reading that was taken during a kernel may have been too high.
      for (unsigned word = 0; word < row_words; ++word)
        added.words[word] =
            counter.latest[word] - std::min(counter.latest[word], (counter.*earlier)[word]);
      added.min_trips = counter.min_trips;
      added.max_trips = counter.max_trips;
      added.trip_bits = counter.trip_bits;
      lines.push_back({*counter.text, key.latest.unit});
      lines.back().add(added);
    }
    return lines;
  }

  /// The number of launches between two readings if all their threads passed AK_KERNEL. Otherwise
  /// 0, since the first thread, which counts the launch, may have returned early.
  static std::uint64_t full_launches(const KeyEvent& from, const KeyEvent& to) {
    const bool is_full = to.passes - from.passes == to.grid_threads - from.grid_threads;
    return is_full ? to.launches - from.launches : 0;
  }

  static Origin origin_of(const Key& key) {
    Origin origin;
    origin.kernel = key.function;
    origin.merged = !key.latest.knows_geometry;
    if (const std::uint64_t launches = full_launches(key.at_start, key.latest); launches != 0)
      origin.launches = launches;
    origin.values = named_values(key.value_names, key.latest.values, key.latest.value_count);
    return origin;
  }

  static KeyLaunches launches_of(const Key& key, Origin& origin) {
    const KeyEvent& from = key.at_start;
    const KeyEvent& to = key.latest;
    KeyLaunches launches{&to, key.function, key.is_kernel, &origin};
    if (to.knows_geometry) launches.shape = shape_of(to.geometry);
    launches.sum = {to.launches - from.launches, to.checksum - from.checksum};
    launches.passes = {to.passes - from.passes, to.pass_checksum - from.pass_checksum};
    launches.exceeds_grids =
        key.is_kernel && launches.passes.count > to.grid_threads - from.grid_threads;
    return launches;
  }

  std::vector<Key> keys_;
  NumberByPair key_numbers_;      ///< by id and 0
  NumberByPair counter_numbers_;  ///< by the key's number, and by slot and share
  std::size_t current_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
