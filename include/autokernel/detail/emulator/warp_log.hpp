// Groups the macro executions of a warp's lanes, which the emulator runs one after another, into
// the requests that a GPU would make.
//
// Two lanes' executions of a macro form one request if they are in the same trip of the same entry
// of a counted loop, and each lane has executed the macro equally often in that trip since the
// whole warp last synchronized.
#pragma once

#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/emulator/footprint.hpp>
#include <autokernel/detail/process/count_events.hpp>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// Each `counts` argument is the event for a macro's request words, and must outlive the log.
class WarpLog {
 public:
  /// One lane's entry of a loop. It owns nothing, since a stopped launch unwinds no stack.
  struct LaneEntry {
    u64 entry;
    u64 outer_trip;
  };

  /// `sync_count` is that of the Warp.
  void flush_if_synced(std::uint64_t sync_count) {
    if (sync_count != sync_count_) flush();
    sync_count_ = sync_count;
  }

  /// Counts all requests so far.
  void flush() {
    for (const auto& [key, site] : sites_) {
      for (const Request& request : site.passes)
        add_request(request, site.counts->text[0] == 'l', site.counts->words);
    }
    // Assign a new map, since `clear` takes time in proportion to the map's peak size.
    if (!sites_.empty()) sites_ = Passes<Request>();
    if (loops_.empty()) return;
    loops_ = Passes<Arrival>();
    for (auto at = entries_.begin(); at != entries_.end();)
      at = at->second.inside == 0 ? entries_.erase(at) : std::next(at);
  }

  void pass(CountEvent& counts, unsigned lane, bool on, Space space, u64 address, unsigned bytes) {
    Request& request = add_lane(sites_, counts, lane);
    if (!on) return;
    request.live |= 1U << lane;
    if (bytes == 0 || space == Space::other) return;
    (space == Space::global ? request.global : request.shared) |= 1U << lane;
    request.addresses[lane] = address;
    request.bytes[lane] = bytes;
  }

  LaneEntry enter(CountEvent& counts, unsigned lane) {
    Arrival& arrival = add_lane(loops_, counts, lane);
    if (arrival.entry == 0) arrival.entry = scramble(++entry_count_);
    ++entries_[arrival.entry].inside;
    return {arrival.entry, trip_ids_[lane]};
  }

  void begin_trip(const LaneEntry& lane_entry, unsigned lane, u64 trip) {
    trip_ids_[lane] = lane_entry.entry + trip;
  }

  void leave(CountEvent& counts, const LaneEntry& lane_entry, unsigned lane, u64 trips) {
    Entry& entry = entries_[lane_entry.entry];
    ++counts.words[total_word];
    counts.words[idle_trips_word] +=
        trips > entry.most ? (trips - entry.most) * entry.left : entry.most - trips;
    entry = {std::max(entry.most, trips), entry.inside - 1, entry.left + 1};
    trip_ids_[lane] = lane_entry.outer_trip;
  }

 private:
  struct Arrival {
    unsigned lanes = 0;
    u64 entry = 0;
  };

  /// The whole warp's entry of a loop. It survives a flush, since a loop may contain barriers.
  struct Entry {
    u64 most = 0;  ///< trips, of the lanes that have left
    unsigned inside = 0;
    unsigned left = 0;
  };

  template <class Pass>
  struct Macro {
    CountEvent* counts = nullptr;
    std::vector<Pass> passes;
  };

  /// By a hash of the macro and the trip.
  template <class Pass>
  using Passes = std::unordered_map<u64, Macro<Pass>>;

  template <class Pass>
  Pass& add_lane(Passes<Pass>& all, CountEvent& counts, unsigned lane) {
    Macro<Pass>& macro = all[scramble(trip_ids_[lane]) + reinterpret_cast<std::uintptr_t>(&counts)];
    macro.counts = &counts;
    const auto next =
        std::partition_point(macro.passes.begin(), macro.passes.end(),
                             [&](const Pass& pass) { return has_lane(pass.lanes, lane); });
    Pass& pass = next != macro.passes.end() ? *next : macro.passes.emplace_back();
    pass.lanes |= 1U << lane;
    return pass;
  }

  Passes<Request> sites_;
  Passes<Arrival> loops_;
  std::unordered_map<u64, Entry> entries_;
  u64 entry_count_ = 0;
  u64 trip_ids_[32] = {};  ///< by lane: which trip of which entry it is in; 0 outside any
  std::uint64_t sync_count_ = 0;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
