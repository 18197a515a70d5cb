// Finds and inserts patterns from device code. Counting a thread under its pattern takes one lookup
// and one atomic, however many macros the scope has.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr unsigned no_pattern = pattern_count;
/// Added to a pattern's index in the thread that inserted it, which must write its contents.
constexpr unsigned new_pattern = 2 * pattern_count;

/// Returns `no_cell` if the inserting thread's write is not yet visible to this SM.
AK_DETAIL_DEVICE unsigned cell_of_pattern(unsigned pattern) {
  static_assert(no_cell == 0U - 1);
  return static_cast<unsigned>(load_cached_word(&table().patterns[pattern].cell)) - 1;
}

/// Checks all eight entries of the pattern's bucket.
AK_DETAIL_DEVICE unsigned search_pattern(u64 id) {
  unsigned index = home_index(id, pattern_bits) / 8 * 8;
#pragma unroll 1
  do {
    if (load_cached_word(table().pattern_ids + index) == id) return index;
  } while (++index % 8 != 0);
  return no_pattern;
}

/// Checks only the two likeliest entries.
AK_DETAIL_DEVICE unsigned find_pattern_fast(u64 id) {
  const unsigned home = home_index(id, pattern_bits);
  const U64Pair ids = load_cached(table().pattern_ids + home);
  if (ids.first == id) return home;
  return ids.second == id ? home + 1 : no_pattern;
}

/// Probes the bucket from `index`. Inserts a missing pattern if `may_insert` and an entry is free.
AK_DETAIL_OUT_OF_LINE unsigned alloc_pattern(u64 id, unsigned index, bool may_insert) {
#pragma unroll 1
  do {
    u64 stored = load_cached_word(table().pattern_ids + index);
    if (stored == 0 && !may_insert) break;
    if (stored == 0) stored = atomicCAS(table().pattern_ids + index, u64{0}, id);
    if (stored == 0) return index + new_pattern;
    if (stored == id) return index;
    index = index % 8 == 7 ? index - 7 : index + 1;
  } while (index != home_index(id, pattern_bits));
  return no_pattern;
}

/// Calls alloc_pattern() in one lane for all the lanes that have the pattern.
AK_DETAIL_DEVICE unsigned find_pattern(u64 id, unsigned cell) {
  const unsigned lanes = match_any(active_lanes(), id);
  const bool may_insert = load_cached_word(table().patterns_in_cell + cell) < patterns_per_cell;
  const unsigned found =
      is_leader(lanes) ? alloc_pattern(id, home_index(id, pattern_bits), may_insert) : 0;
  const unsigned shared = shuffle_from_leader(lanes, found) % new_pattern;
  return is_leader(lanes) ? found : shared;
}

/// Adds the calling threads to their patterns' thread counts, with one atomic per distinct pattern.
AK_DETAIL_DEVICE void count_pattern(CounterTable& counters, unsigned pattern, bool is_kernel) {
  const unsigned index = per_sm_index(pattern, sm_id() % rows_per_cell);
  const unsigned lanes = match_any(active_lanes(), index);
  if (!is_leader(lanes)) return;
  add_to(counters.pattern_threads + index, lane_count(lanes));
  if (!is_kernel)
    add_to(counters.pass_checksums + index, lane_count(lanes) * launch_hash(launch_id()));
}

/// count_pattern() for a result of find_pattern(). Also links a new pattern to its cell.
AK_DETAIL_DEVICE void count_found_pattern(unsigned found, unsigned cell, bool is_kernel) {
  if (found >= new_pattern) {
    add_to(table().patterns_in_cell + cell, 1);
    table().patterns[found - new_pattern].cell = cell + 1;
  }
  count_pattern(table(), found % new_pattern, is_kernel);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
