// How device code finds and tallies patterns: one look-up and one atomic, however many macros a
// scope has.
#pragma once

#include <autokernel/device/cells.hpp>
#include <autokernel/device/gpu.hpp>
#include <autokernel/device/table.hpp>

#include <cstddef>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr unsigned no_pattern = pattern_count;
/// Added to the index in the one thread that must write the pattern out.
constexpr unsigned new_pattern = 2 * pattern_count;

/// `table` may be null.
AK_DETAIL_DEVICE const void* usual_of(const CounterTable* table, unsigned cell) {
  static_assert(offsetof(CounterTable, usual) == 0);
  return reinterpret_cast<const void*>(reinterpret_cast<Word>(table) +
                                       cell * sizeof(Word));  // NOLINT(performance-no-int-to-ptr)
}

/// Looks only where the pattern most likely is.
AK_DETAIL_DEVICE unsigned known_pattern(Word id) {
  const unsigned home = home_of(id, pattern_bits);
  const WordPair ids = load_cached(table().pattern_ids + home);
  if (ids.first == id) return home;
  return ids.second == id ? home + 1 : no_pattern;
}

/// Finds the pattern, or claims a place for it if it may and there is room.
AK_DETAIL_OUT_OF_LINE unsigned claim_pattern(Word id, unsigned index, bool may_claim) {
#pragma unroll 1
  do {
    Word holder = load_cached_word(table().pattern_ids + index);
    if (holder == 0 && !may_claim) break;
    if (holder == 0) holder = atomicCAS(table().pattern_ids + index, Word{0}, id);
    if (holder == 0) return index + new_pattern;
    if (holder == id) return index;
    index = index % 8 == 7 ? index - 7 : index + 1;
  } while (index != home_of(id, pattern_bits));
  return no_pattern;
}

/// The same, by one lane for all that have the pattern.
AK_DETAIL_DEVICE unsigned find_pattern(Word id, unsigned cell) {
  const unsigned lanes = lanes_sharing(active_lanes(), id);
  const bool has_room = load_cached_word(table().patterns_made + cell) < patterns_per_cell;
  const unsigned found = leads(lanes) ? claim_pattern(id, home_of(id, pattern_bits), has_room) : 0;
  const unsigned shared = from_leader(lanes, found) % new_pattern;
  return leads(lanes) ? found : shared;
}

/// Counts the calling threads as having had their patterns.
AK_DETAIL_DEVICE void tally(unsigned pattern) {
  const unsigned lanes = lanes_sharing(active_lanes(), pattern);
  if (leads(lanes)) {
    add_to(table().tallies + tally_index(pattern, sm_id() % rows_per_cell), lane_count(lanes));
  }
}

/// Makes a pattern its cell's usual one, if the cell has none and the calling lanes all have it.
/// Idle threads at a grid's edge finish first, but are seldom like most: so only `busy` threads
/// and the first block may offer one.
AK_DETAIL_OUT_OF_LINE void offer_as_usual(Word id, unsigned cell, bool busy) {
  const Rejoin rejoin;
  if (load_cached_word(table().usual + cell) != 0 || !(busy || in_first_block())) return;
  const unsigned lanes = active_lanes();
  if (lanes_sharing(lanes, id) == lanes && leads(lanes))
    atomicCAS(table().usual + cell, Word{0}, id);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
