// Computes a request's global memory sectors and shared memory bank conflicts serially.
// device/footprint.hpp computes the same with warp collectives.
#pragma once

#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/emulator/warp.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// One warp at one macro.
struct Request {
  // Lane masks. `live` is a subset of `lanes`; `global` and `shared` are disjoint parts of `live`.
  unsigned lanes = 0;
  unsigned live = 0;
  unsigned global = 0;
  unsigned shared = 0;
  u64 addresses[32]{};
  unsigned bytes[32]{};
};

inline bool has_lane(unsigned lanes, unsigned lane) { return (lanes >> lane & 1U) != 0; }

inline void add_sectors(const Request& request, std::uint64_t* words) {
  std::pair<u64, unsigned> spans[32];  // address and size
  auto* end = spans;
  for_each_lane(request.global,
                [&](unsigned lane) { *end++ = {request.addresses[lane], request.bytes[lane]}; });
  if (!std::is_sorted(spans, end)) std::sort(spans, end);
  u64 reached = 0;
  u64 bytes = 0;
  for (const auto* span = spans; span != end; ++span) {
    const Footprint added = footprint_beyond(reached, span->first, span->second);
    words[sectors_word] += added.sectors;
    bytes += added.bytes;
    reached = std::max(reached, span->first + span->second);
  }
  words[ideal_sectors_word] += (bytes + sector_bytes - 1) / sector_bytes;
}

inline bool lanes_pair_up(const Request& request, unsigned live, unsigned distance) {
  bool all = true;
  for_each_lane(live, [&](unsigned lane) {
    const unsigned other = lane ^ distance;
    all &= !has_lane(live, other) || request.addresses[lane] == request.addresses[other];
  });
  return all;
}

/// The extra passes that the banks need to serve `lanes`, at `offset` into their elements.
inline unsigned extra_passes(const Request& request, unsigned lanes, unsigned offset) {
  u64 distinct_words[bank_count][32];
  unsigned counts[bank_count] = {};
  unsigned passes = 1;
  for_each_lane(lanes, [&](unsigned lane) {
    const u64 word = (request.addresses[lane] + offset) / bank_bytes;
    u64* words = distinct_words[word % bank_count];
    unsigned& count = counts[word % bank_count];
    if (std::find(words, words + count, word) == words + count) words[count++] = word;
    passes = std::max(passes, count);
  });
  return passes - 1;
}

inline unsigned conflicts_of(const Request& request, bool is_load) {
  unsigned live = 0;
  unsigned bits = 0;
  for_each_lane(request.shared, [&](unsigned lane) {
    if (request.bytes[lane] > widest_banked_bytes) return;
    live |= 1U << lane;
    bits |= static_cast<unsigned>(request.addresses[lane]) | request.bytes[lane];
  });
  const unsigned piece = piece_bytes(bits);
  unsigned conflicts = 0;
  for (unsigned done = 0; live != 0;) {
    const unsigned together = lanes_served_together(
        piece, is_load && (lanes_pair_up(request, live, 1) || lanes_pair_up(request, live, 2)));
    for (unsigned first = 0; first < 32; first += together)
      conflicts += extra_passes(request, live & (~0U >> (32 - together) << first), done);
    done += piece;
    for_each_lane(live, [&](unsigned lane) {
      if (request.bytes[lane] <= done) live &= ~(1U << lane);
    });
  }
  return conflicts;
}

/// Adds to a site's request words.
inline void add_request(const Request& request, bool is_load, std::uint64_t* words) {
  words[total_word] += static_cast<unsigned>(__builtin_popcount(request.lanes));
  ++words[mask_word(request.lanes, request.live)];
  if (request.global != 0) add_sectors(request, words);
  if (request.shared == 0) return;
  ++words[shared_requests_word];
  words[bank_conflicts_word] += conflicts_of(request, is_load);
}

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
