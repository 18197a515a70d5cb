// Computes a request's global memory sectors and shared memory bank conflicts with warp
// collectives. emulator/footprint.hpp computes the same serially.
#pragma once

#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// All of `lanes` must make each call. Lanes that access nothing pass 0 bytes.

AK_DETAIL_DEVICE bool vote_all(unsigned lanes, bool predicate) {
  return ballot(lanes, !predicate) == 0;
}

/// This lane's share of the footprint, for elements of one size that each lie within a sector and
/// are either identical or disjoint.
AK_DETAIL_DEVICE Footprint aligned_footprint(unsigned lanes, unsigned live, u64 start,
                                             unsigned bytes) {
  const unsigned in_sector = match_any(lanes, start / sector_bytes) & live;
  const bool is_first = bytes != 0 && is_leader(in_sector);
  if (ballot(lanes, is_first) == live) return {is_first ? 1U : 0U, bytes};
  const unsigned same = match_any(lanes, static_cast<unsigned>(start) % sector_bytes);
  return {is_first ? 1U : 0U, is_leader(same & in_sector) ? bytes : 0};
}

/// This lane's share of the footprint, for any elements.
AK_DETAIL_DEVICE Footprint general_footprint(unsigned lanes, unsigned live, u64 start,
                                             unsigned bytes) {
  u64 reached = 0;
#pragma unroll 1
  for (unsigned rest = live; rest != 0; rest &= rest - 1) {
    const auto other = static_cast<unsigned>(leader_of(rest));
    const u64 from = shuffle_from(lanes, start, other);
    const u64 to = from + shuffle_from(lanes, bytes, other);
    if ((from < start || (from == start && other < lane_id())) && to > reached) reached = to;
  }
  return footprint_beyond(reached, start, bytes);
}

/// The whole request's footprint. `live`, the lanes that access any bytes, must not be empty.
AK_DETAIL_DEVICE Footprint footprint_of(unsigned lanes, unsigned live, u64 start, unsigned bytes) {
  const unsigned before = live & lower_lanes();
  const unsigned previous = last_lane(before != 0 ? before : live);
  const u64 previous_start = shuffle_from(lanes, start, previous);
  const unsigned previous_bytes = shuffle_from(lanes, bytes, previous);
  const bool is_alike = bytes == 0 || bytes == previous_bytes;
  Footprint mine;
  if (vote_all(lanes, is_alike && (bytes == 0 || before == 0 || previous_start <= start))) {
    mine = footprint_beyond(before != 0 ? previous_start + bytes : 0, start, bytes);
  } else if (vote_all(lanes,
                      is_alike && (bytes == 0 ||
                                   bytes == piece_bytes(static_cast<unsigned>(start) | bytes)))) {
    mine = aligned_footprint(lanes, live, start, bytes);
  } else {
    mine = general_footprint(lanes, live, start, bytes);
  }
  return {reduce_add(lanes, mine.sectors), reduce_add(lanes, mine.bytes)};
}

/// The bank conflicts of one instruction, which moves `piece` bytes for each lane of `live`.
AK_DETAIL_DEVICE unsigned piece_conflicts(unsigned lanes, unsigned live, unsigned address,
                                          unsigned piece, bool is_load) {
  const unsigned lane = lane_id();
  const bool is_live = (live >> lane & 1U) != 0;
  const unsigned word = address / bank_bytes;
  const unsigned same_word = match_any(lanes, word) & live;
  const auto pairs_with = [&](unsigned distance) {
    return vote_all(lanes, !is_live || ((live & ~same_word) >> (lane ^ distance) & 1U) == 0);
  };
  const unsigned together = lanes_served_together(
      piece, piece > bank_bytes && is_load && (pairs_with(1) || pairs_with(2)));
  const unsigned first = lane & (0U - together);
  const unsigned group = whole_warp >> (32 - together) << first;
  const bool is_distinct = is_live && is_leader(same_word & group);
  const unsigned same_bank =
      ballot(lanes, is_distinct) & group & match_any(lanes, word % bank_count);
  // Set one bit for every pass after the first, in each group of lanes.
  const unsigned pass = is_distinct ? lane_count(same_bank & lower_lanes()) : 0;
  return lane_count(reduce_or(lanes, pass != 0 ? 1U << (first + pass) : 0));
}

/// The bank conflicts of a request, summed over the instructions that its elements need.
AK_DETAIL_DEVICE unsigned conflicts_of(unsigned lanes, unsigned address, unsigned bytes,
                                       bool is_load) {
  const unsigned banked = bytes <= widest_banked_bytes ? bytes : 0;
  const unsigned piece = piece_bytes(reduce_or(lanes, banked != 0 ? address | banked : 0));
  unsigned conflicts = 0;
#pragma unroll 1
  for (unsigned done = 0;; done += piece) {
    const unsigned live = ballot(lanes, done < banked);
    if (live == 0) return conflicts;
    conflicts += piece_conflicts(lanes, live, address + done, piece, is_load);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
