// The state of one warp's lanes, and when a call that they make together is complete.
#pragma once

#include <autokernel/detail/device/table.hpp>

#include <cstdint>
#include <cstring>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

inline constexpr unsigned nobody = ~0U;

struct Where {
  /// As a default argument, the place of the call.
  static Where caller(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    return {file, line};
  }

  bool operator==(const Where& other) const {
    return line == other.line && (file == other.file || std::strcmp(file, other.file) == 0);
  }
  [[nodiscard]] std::string text() const { return file + (':' + std::to_string(line)); }

  const char* file;
  unsigned line;
};

inline unsigned first_lane(unsigned lanes) { return static_cast<unsigned>(__builtin_ctz(lanes)); }

template <class Visit>
void for_each_lane(unsigned lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first_lane(lanes));
}

/// One lane's part in a call that lanes make together.
struct LaneCall {
  /// Sets the `result` of each of `lanes`. Null for __activemask, which names no lanes, and whose
  /// `value` is its call path.
  void (*combine)(LaneCall* calls, unsigned lanes);
  unsigned mask;
  unsigned source;
  u64 value;
  u64 result;
};

struct Warp {
  // Sets of lanes. One that is alive and not running is in exactly one of the others.
  unsigned alive = 0;
  unsigned ready = 0;
  unsigned polling = 0;
  unsigned calling = 0;
  unsigned asking = 0;  ///< in __activemask
  unsigned at_barrier = 0;
  std::uint64_t meetings = 0;  ///< times that all its lanes have met, or ended
  LaneCall calls[32]{};
  Where places[32]{};  ///< of the calls in which they wait

  /// The first of the lanes that `lane` needs and that is not in the same call; else `nobody`.
  [[nodiscard]] unsigned absentee(unsigned lane) const {
    const LaneCall& call = calls[lane];
    unsigned absent = call.mask & alive & ~calling;
    if (absent != 0) return first_lane(absent);
    for_each_lane(call.mask & alive, [&](unsigned other) {
      const LaneCall& theirs = calls[other];
      if (((theirs.mask ^ call.mask) & alive) != 0 || theirs.combine != call.combine) {
        absent |= 1U << other;
      }
    });
    return absent != 0 ? first_lane(absent) : nobody;
  }

  void try_to_combine(unsigned lane) {
    if (((calling >> lane) & 1U) == 0 || absentee(lane) != nobody) return;
    const unsigned lanes = calls[lane].mask & alive;
    calls[lane].combine(calls, lanes);
    if (lanes == alive) ++meetings;
    calling &= ~lanes;
    ready |= lanes;
  }

  /// Once no lane can run, those at the earliest __activemask are all that will get there.
  void answer_active_lanes() {
    unsigned earliest = first_lane(asking);
    for_each_lane(asking, [&](unsigned lane) {
      if (places[lane].line < places[earliest].line) earliest = lane;
    });
    for_each_lane(asking, [&](unsigned lane) {
      if (places[lane] == places[earliest] && calls[lane].value == calls[earliest].value)
        ready |= 1U << lane;
    });
    for_each_lane(ready, [&](unsigned lane) { calls[lane].result = ready; });
    asking &= ~ready;
  }
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
