// How device code finds and tallies patterns: one look-up and one atomic, however many macros a
// scope has.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr unsigned no_pattern = pattern_count;
/// Added to the index in the one thread that must write the pattern out.
constexpr unsigned new_pattern = 2 * pattern_count;

/// `no_cell` if this SM has yet to see what the thread that claimed the pattern wrote.
AK_DETAIL_DEVICE unsigned cell_of_pattern(unsigned pattern) {
  static_assert(no_cell == 0U - 1);
  return static_cast<unsigned>(load_cached_word(&table().patterns[pattern].cell)) - 1;
}

/// Looks in all eight places where the pattern may be.
AK_DETAIL_DEVICE unsigned search_pattern(u64 id) {
  unsigned index = home_of(id, pattern_bits) / 8 * 8;
#pragma unroll 1
  do {
    if (load_cached_word(table().pattern_ids + index) == id) return index;
  } while (++index % 8 != 0);
  return no_pattern;
}

/// Looks only where the pattern most likely is.
AK_DETAIL_DEVICE unsigned known_pattern(u64 id) {
  const unsigned home = home_of(id, pattern_bits);
  const U64Pair ids = load_cached(table().pattern_ids + home);
  if (ids.first == id) return home;
  return ids.second == id ? home + 1 : no_pattern;
}

/// Finds the pattern, or claims a place for it if it may and there is room.
AK_DETAIL_OUT_OF_LINE unsigned claim_pattern(u64 id, unsigned index, bool may_claim) {
#pragma unroll 1
  do {
    u64 holder = load_cached_word(table().pattern_ids + index);
    if (holder == 0 && !may_claim) break;
    if (holder == 0) holder = atomicCAS(table().pattern_ids + index, u64{0}, id);
    if (holder == 0) return index + new_pattern;
    if (holder == id) return index;
    index = index % 8 == 7 ? index - 7 : index + 1;
  } while (index != home_of(id, pattern_bits));
  return no_pattern;
}

/// The same, by one lane for all that have the pattern.
AK_DETAIL_DEVICE unsigned find_pattern(u64 id, unsigned cell) {
  const unsigned lanes = lanes_sharing(active_lanes(), id);
  const bool has_room = load_cached_word(table().patterns_made + cell) < patterns_per_cell;
  const unsigned found = leads(lanes) ? claim_pattern(id, home_of(id, pattern_bits), has_room) : 0;
  const unsigned shared = from_leader(lanes, found) % new_pattern;
  return leads(lanes) ? found : shared;
}

/// Counts the calling threads as having had their patterns.
AK_DETAIL_DEVICE void tally(CounterTable& counters, unsigned pattern, bool is_kernel) {
  const unsigned index = tally_index(pattern, sm_id() % rows_per_cell);
  const unsigned lanes = lanes_sharing(active_lanes(), index);
  if (!leads(lanes)) return;
  add_to(counters.tallies + index, lane_count(lanes));
  if (!is_kernel)
    add_to(counters.pass_checksums + index, lane_count(lanes) * launch_hash(launch_id()));
}

/// The same for what find_pattern() found.
AK_DETAIL_DEVICE void tally_new(unsigned found, unsigned cell, bool is_kernel) {
  if (found >= new_pattern) {
    add_to(table().patterns_made + cell, 1);
    table().patterns[found - new_pattern].cell = cell + 1;
  }
  tally(table(), found % new_pattern, is_kernel);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
