// The scheduling state of one emulated warp, and the completion of its warp-level calls.
#pragma once

#include <autokernel/detail/device/table.hpp>

#include <cstdint>
#include <cstring>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

inline constexpr unsigned no_thread = ~0U;

struct CallSite {
  /// As a default argument, this gives the location of the call.
  static CallSite caller(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    return {file, line};
  }

  bool operator==(const CallSite& other) const {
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
  /// Sets the `result` of each of `lanes`. Null for __activemask, which takes no mask; its `value`
  /// is then its call path.
  void (*combine)(LaneCall* calls, unsigned lanes);
  unsigned mask;
  unsigned source;
  u64 value;
  u64 result;
};

struct Warp {
  // Lane masks. A lane that is alive and not running is in exactly one of the other masks.
  unsigned alive = 0;
  unsigned ready = 0;
  unsigned polling = 0;
  unsigned in_call = 0;
  unsigned in_activemask = 0;
  unsigned at_barrier = 0;
  std::uint64_t sync_count = 0;  ///< how often all its lanes have synchronized or exited
  LaneCall calls[32]{};
  CallSite call_sites[32]{};  ///< of the calls in which they wait

  /// The first lane in the mask of `lane`'s call that is not in the same call, or else `no_thread`.
  [[nodiscard]] unsigned missing_lane(unsigned lane) const {
    const LaneCall& call = calls[lane];
    unsigned absent = call.mask & alive & ~in_call;
    if (absent != 0) return first_lane(absent);
    for_each_lane(call.mask & alive, [&](unsigned other) {
      const LaneCall& theirs = calls[other];
      if (((theirs.mask ^ call.mask) & alive) != 0 || theirs.combine != call.combine) {
        absent |= 1U << other;
      }
    });
    return absent != 0 ? first_lane(absent) : no_thread;
  }

  void try_to_combine(unsigned lane) {
    if (((in_call >> lane) & 1U) == 0 || missing_lane(lane) != no_thread) return;
    const unsigned lanes = calls[lane].mask & alive;
    calls[lane].combine(calls, lanes);
    if (lanes == alive) ++sync_count;
    in_call &= ~lanes;
    ready |= lanes;
  }

  /// Completes the earliest __activemask. Call this once no lane can run, so no more can arrive.
  void complete_activemask() {
    unsigned earliest = first_lane(in_activemask);
    for_each_lane(in_activemask, [&](unsigned lane) {
      if (call_sites[lane].line < call_sites[earliest].line) earliest = lane;
    });
    for_each_lane(in_activemask, [&](unsigned lane) {
      if (call_sites[lane] == call_sites[earliest] && calls[lane].value == calls[earliest].value)
        ready |= 1U << lane;
    });
    for_each_lane(ready, [&](unsigned lane) { calls[lane].result = ready; });
    in_activemask &= ~ready;
  }
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
