// Finds which passes of a warp's lanes a GPU would make together, although here they take turns.
//
// Two lanes' passes of a macro go together if they are in the same trip of the same entry of a
// counted loop, and each has passed it equally often in that trip since the whole warp last met.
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

/// Each `counts` is a macro's event for request words, and outlives this.
class WarpLog {
 public:
  /// One lane's entry of a loop. It owns nothing, since a stopped launch unwinds no stack.
  struct Ticket {
    u64 entry;
    u64 outer_trip;
  };

  /// `meetings` rises whenever all lanes of the warp meet or have ended.
  void catch_up(std::uint64_t meetings) {
    if (meetings != meetings_) synchronize();
    meetings_ = meetings;
  }

  /// Counts all requests so far.
  void synchronize() {
    for (const auto& [key, site] : sites_) {
      for (const Request& request : site.passes)
        add_request(request, site.counts->text[0] == 'l', site.counts->words);
    }
    // Anew, since `clear` takes as long as the table has ever been.
    if (!sites_.empty()) sites_ = Passes<Request>();
    if (loops_.empty()) return;
    loops_ = Passes<Arrival>();
    for (auto at = entries_.begin(); at != entries_.end();)
      at = at->second.inside == 0 ? entries_.erase(at) : std::next(at);
  }

  void pass(CountEvent& counts, unsigned lane, bool on, Space space, u64 address, unsigned bytes) {
    Request& request = join(sites_, counts, lane);
    if (!on) return;
    request.live |= 1U << lane;
    if (bytes == 0 || space == Space::other) return;
    (space == Space::global ? request.global : request.shared) |= 1U << lane;
    request.addresses[lane] = address;
    request.bytes[lane] = bytes;
  }

  Ticket enter(CountEvent& counts, unsigned lane) {
    Arrival& arrival = join(loops_, counts, lane);
    if (arrival.entry == 0) arrival.entry = scramble(++entries_made_);
    ++entries_[arrival.entry].inside;
    return {arrival.entry, trips_[lane]};
  }

  void begin_trip(const Ticket& ticket, unsigned lane, u64 trip) {
    trips_[lane] = ticket.entry + trip;
  }

  void leave(CountEvent& counts, const Ticket& ticket, unsigned lane, u64 trips) {
    Entry& entry = entries_[ticket.entry];
    ++counts.words[covered_word];
    counts.words[idle_trips_word] +=
        trips > entry.most ? (trips - entry.most) * entry.left : entry.most - trips;
    entry = {std::max(entry.most, trips), entry.inside - 1, entry.left + 1};
    trips_[lane] = ticket.outer_trip;
  }

 private:
  struct Arrival {
    unsigned lanes = 0;
    u64 entry = 0;
  };

  /// Of the whole warp. Its lanes may meet at barriers before they have all left.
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
  Pass& join(Passes<Pass>& all, CountEvent& counts, unsigned lane) {
    Macro<Pass>& macro = all[scramble(trips_[lane]) + reinterpret_cast<std::uintptr_t>(&counts)];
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
  u64 entries_made_ = 0;
  u64 trips_[32] = {};  ///< by lane: which trip of which entry it is in; 0 outside any
  std::uint64_t meetings_ = 0;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
