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

/// Most patterns are at this index. The others are in the same bucket of eight.
AK_DETAIL_DEVICE unsigned pattern_home(u64 id) { return hash_bits(id, pattern_bits); }

AK_DETAIL_DEVICE unsigned next_in_bucket(unsigned index) { return index / 8 * 8 + (index + 1) % 8; }

/// Returns `no_cell` if the inserting thread's write is not yet visible to this SM.
AK_DETAIL_DEVICE unsigned cell_of_pattern(unsigned pattern) {
  static_assert(no_cell == 0U - 1);
  return static_cast<unsigned>(load_cached_word(&table().pattern_headers[pattern].cell)) - 1;
}

/// Probes the rest of the bucket, for a pattern that is not at its home index.
AK_DETAIL_DEVICE unsigned search_pattern(u64 id, unsigned home) {
#pragma unroll 1
  for (unsigned index = next_in_bucket(home); index != home; index = next_in_bucket(index)) {
    const u64 stored = load_cached_word(&table().pattern_headers[index].id);
    if (stored == id) return index;
    if (stored == 0) break;
  }
  return no_pattern;
}

/// Probes the bucket. Inserts a missing pattern if `may_insert` and an entry is free.
AK_DETAIL_OUT_OF_LINE unsigned alloc_pattern(u64 id, bool may_insert) {
  unsigned index = pattern_home(id);
#pragma unroll 1
  do {
    u64 stored = load_cached_word(&table().pattern_headers[index].id);
    if (stored == 0 && !may_insert) break;
    if (stored == 0) stored = atomicCAS(&table().pattern_headers[index].id, u64{0}, id);
    if (stored == 0) return index + new_pattern;
    if (stored == id) return index;
    index = next_in_bucket(index);
  } while (index != pattern_home(id));
  return no_pattern;
}

/// Calls alloc_pattern() in one lane for all the lanes that have the pattern, and links a new
/// pattern to its cell.
AK_DETAIL_DEVICE unsigned find_pattern(u64 id, unsigned cell) {
  const unsigned lanes = match_any(active_lanes(), id);
  const bool may_insert = load_cached_word(table().patterns_in_cell + cell) < patterns_per_cell;
  const unsigned found = is_leader(lanes) ? alloc_pattern(id, may_insert) : 0;
  if (found >= new_pattern) {
    add_to(table().patterns_in_cell + cell, 1);
    table().pattern_headers[found - new_pattern].cell = cell + 1;
  }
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
    add_to(counters.pattern_checksums + index, lane_count(lanes) * launch_hash(launch_id()));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
