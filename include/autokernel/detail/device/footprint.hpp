// What the lanes of one request touch: sectors of global memory, and banks of shared memory.
#pragma once

#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// All of `lanes` make each call. Those that take no part pass 0 bytes.

struct Footprint {
  unsigned sectors = 0;
  unsigned bytes = 0;  ///< distinct ones
};

AK_DETAIL_DEVICE bool all_of(unsigned lanes, bool holds) { return lanes_where(lanes, !holds) == 0; }

/// What a lane adds to those before it by address, which reach up to `reached`: 0 if there are
/// none.
AK_DETAIL_DEVICE Footprint beyond(u64 reached, u64 start, unsigned bytes) {
  const u64 end = start + bytes;
  if (bytes == 0 || end <= reached) return {};
  const auto fresh = static_cast<unsigned>(end - (start > reached ? start : reached));
  const unsigned offset = (static_cast<unsigned>(end) - fresh) % sector_bytes;
  const bool shares_first = offset != 0 && end - fresh - offset < reached;
  return {(offset + fresh + sector_bytes - 1) / sector_bytes - (shares_first ? 1 : 0), fresh};
}

/// The same for elements of one size that lie within a sector, and are equal or apart.
AK_DETAIL_DEVICE Footprint among_equals(unsigned lanes, unsigned live, u64 start, unsigned bytes) {
  const unsigned in_sector = lanes_sharing(lanes, start / sector_bytes) & live;
  const bool is_first = bytes != 0 && leads(in_sector);
  if (lanes_where(lanes, is_first) == live) return {is_first ? 1U : 0U, bytes};
  const unsigned same = lanes_sharing(lanes, static_cast<unsigned>(start) % sector_bytes);
  return {is_first ? 1U : 0U, leads(same & in_sector) ? bytes : 0};
}

/// The same for any elements.
AK_DETAIL_DEVICE Footprint among_any(unsigned lanes, unsigned live, u64 start, unsigned bytes) {
  u64 reached = 0;
#pragma unroll 1
  for (unsigned rest = live; rest != 0; rest &= rest - 1) {
    const auto other = static_cast<unsigned>(leader_of(rest));
    const u64 from = from_lane(lanes, start, other);
    const u64 to = from + from_lane(lanes, bytes, other);
    if ((from < start || (from == start && other < lane_id())) && to > reached) reached = to;
  }
  return beyond(reached, start, bytes);
}

/// `live` are the lanes with bytes, and there is one.
AK_DETAIL_DEVICE Footprint footprint_of(unsigned lanes, unsigned live, u64 start, unsigned bytes) {
  const unsigned before = live & lower_lanes();
  const unsigned previous = last_of(before != 0 ? before : live);
  const u64 previous_start = from_lane(lanes, start, previous);
  const unsigned previous_bytes = from_lane(lanes, bytes, previous);
  const bool is_alike = bytes == 0 || bytes == previous_bytes;
  Footprint mine;
  if (all_of(lanes, is_alike && (bytes == 0 || before == 0 || previous_start <= start))) {
    mine = beyond(before != 0 ? previous_start + bytes : 0, start, bytes);
  } else if (all_of(lanes,
                    is_alike && (bytes == 0 ||
                                 bytes == piece_bytes(static_cast<unsigned>(start) | bytes)))) {
    mine = among_equals(lanes, live, start, bytes);
  } else {
    mine = among_any(lanes, live, start, bytes);
  }
  return {sum_over(lanes, mine.sectors), sum_over(lanes, mine.bytes)};
}

/// Of one instruction, which moves `piece` bytes for each of `live`.
AK_DETAIL_DEVICE unsigned piece_conflicts(unsigned lanes, unsigned live, unsigned address,
                                          unsigned piece, bool is_load) {
  const unsigned lane = lane_id();
  const bool is_live = (live >> lane & 1U) != 0;
  const unsigned word = address / bank_bytes;
  const unsigned same_word = lanes_sharing(lanes, word) & live;
  const auto pairs_with = [&](unsigned distance) {
    return all_of(lanes, !is_live || ((live & ~same_word) >> (lane ^ distance) & 1U) == 0);
  };
  const unsigned together = lanes_served_together(
      piece, piece > bank_bytes && is_load && (pairs_with(1) || pairs_with(2)));
  const unsigned first = lane & (0U - together);
  const unsigned group = whole_warp >> (32 - together) << first;
  const bool asks = is_live && leads(same_word & group);
  const unsigned rivals =
      lanes_where(lanes, asks) & group & lanes_sharing(lanes, word % bank_count);
  // A bit for each pass of each group, but the first.
  const unsigned pass = asks ? lane_count(rivals & lower_lanes()) : 0;
  return lane_count(or_over(lanes, pass != 0 ? 1U << (first + pass) : 0));
}

AK_DETAIL_DEVICE unsigned conflicts_of(unsigned lanes, unsigned address, unsigned bytes,
                                       bool is_load) {
  const unsigned banked = bytes <= widest_banked_bytes ? bytes : 0;
  const unsigned piece = piece_bytes(or_over(lanes, banked != 0 ? address | banked : 0));
  unsigned conflicts = 0;
#pragma unroll 1
  for (unsigned done = 0;; done += piece) {
    const unsigned live = lanes_where(lanes, done < banked);
    if (live == 0) return conflicts;
    conflicts += piece_conflicts(lanes, live, address + done, piece, is_load);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
