// The layout of the counter table in device memory, which kernels write and the host reads.
//
// Terms used throughout device/ and counters/:
// - A site is a mask, load or store macro. A scope is the block of an AK_KERNEL or AK_SCOPE. A
//   macro outside any scope is counted like an AK_SCOPE that has only this macro. A pass is one
//   thread leaving a scope.
// - A unit is a translation unit with kernels. Each has its own Binding.
// - A slot holds one thread's counts for one macro of a scope, in registers (scope.hpp).
// - A part is a subset of a scope's slots whose sums fit in one 128-byte row.
// - A key is a 64-bit hash of a scope, a part, the launch geometry and AK_KERNEL's values.
// - A cell is the hash table entry of a key. It has a row of sums for each SM (cells.hpp).
// - A pattern is the contents of all of a thread's slots at the end of a scope (patterns.hpp).
//
// Most threads have the same pattern as many others. So the fast path only finds the pattern and
// increments its thread count, which the host later multiplies by the pattern. All other counts are
// summed over the warp and added to the cells' rows (record.hpp). Entries stay until recording
// ends, so nothing is drained or reset while kernels run. docs/architecture.md has an overview.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/device/qualifiers.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

using u64 = unsigned long long;  // the type that CUDA's 64-bit atomics take

/// A scope keeps this many macros in registers. Later ones are counted as if outside any scope.
constexpr unsigned slots_per_scope = 30;
/// These two slots have no counts, only a text: the function's name, and AK_KERNEL's arguments.
constexpr unsigned function_slot = 30;
constexpr unsigned value_names_slot = 31;

/// A row is one 128-byte cache line. In a cell for a loop, it holds the sum of trips, then the
/// number of entries in each trip bucket. In a cell for sites, it holds {total, false, bytes} for
/// four sites.
constexpr unsigned row_words = 16;
constexpr unsigned words_per_site = 3;
constexpr unsigned sites_per_cell = 4;
/// Part 0 also has the number of passes that were added to the rows, and for a helper the sum of
/// launch_hash() over them, from which the host identifies its kernel.
constexpr unsigned passes_word = 14;
constexpr unsigned checksum_word = 15;
constexpr unsigned trip_buckets = 15;

/// The index of a trip count's bucket. It must agree with trip_bucket() in model/histogram.hpp.
AK_DETAIL_HOST_DEVICE unsigned trip_bucket_index(u64 trips) {
  if (trips >= 4096) return trip_buckets - 1;
  const auto few = static_cast<unsigned>(trips);
#if defined(__CUDA_ARCH__) && defined(__CUDACC__)
  return few < 4 ? few : static_cast<unsigned>(33 - __clz(static_cast<int>(few)));
#else
  return few < 4 ? few : static_cast<unsigned>(33 - __builtin_clz(few));
#endif
}

/// The lowest trip count of a bucket.
constexpr u64 trips_of_bucket(unsigned index) { return index < 4 ? index : u64{1} << (index - 2); }

/// The first parts of a scope are its sites, in groups of four. Then each slot has a part of its
/// own, which is used if the slot holds a loop.
constexpr unsigned site_parts = (slots_per_scope + sites_per_cell - 1) / sites_per_cell;
/// Added to the parts of a macro outside any scope, to mark them for the host.
constexpr unsigned unscoped_parts = 64;

/// A site that is written one element at a time (unscoped.hpp) has a cell of its own, with these
/// words. The checksum is as for passes, and only the site in slot 0 has one.
enum ElementWord : unsigned char { live_word, false_word, element_checksum_word, given_bytes_word };
/// Its part is `first_element_part`, plus its slot, plus `parts_per_byte` times the size of its
/// type.
constexpr unsigned element_slots = 4;
constexpr unsigned first_element_part = unscoped_parts - element_slots;
constexpr unsigned parts_per_byte = 2 * unscoped_parts;

/// The cells form a multi-level hash table. A key that finds no free cell near its home index is
/// retried at the next level with less detail: first without the geometry, then also without the
/// values. So totals per source line stay exact however many geometries and values there are.
enum KeyLevel : unsigned char { exact_level, values_level, scope_level, reserve_level };

AK_DETAIL_HOST_DEVICE constexpr unsigned level_bits(unsigned level) {
  if (level == exact_level) return 11;
  return level == reserve_level ? 15 : 8;
}

AK_DETAIL_HOST_DEVICE constexpr unsigned level_start(unsigned level) {
  if (level == exact_level) return 0;
  return (1U << level_bits(exact_level)) + ((level - 1) << level_bits(values_level));
}

/// Only the cells of the first level can have patterns.
constexpr unsigned cells_with_patterns = level_start(values_level);
/// Cells below this index have a row per SM, because atomics from all SMs on one line serialise.
constexpr unsigned cells_with_sm_rows = level_start(reserve_level);
constexpr unsigned rows_per_cell = 128;
constexpr unsigned reserve_tries = 512;
/// Receives the counts that fit at no level, so that the host can report that some were lost.
constexpr unsigned overflow_cell =
    cells_with_sm_rows + (1U << level_bits(reserve_level)) + reserve_tries;
constexpr unsigned cell_count = overflow_cell + 1;

AK_DETAIL_HOST_DEVICE constexpr unsigned first_row(unsigned cell) {
  return cell < cells_with_sm_rows ? cell * rows_per_cell
                                   : cells_with_sm_rows * (rows_per_cell - 1) + cell;
}

AK_DETAIL_HOST_DEVICE constexpr unsigned row_count(unsigned cell) {
  return cell < cells_with_sm_rows ? rows_per_cell : 1;
}

constexpr unsigned pattern_bits = 13;
constexpr unsigned pattern_count = 1U << pattern_bits;
/// Stops one kernel whose threads all differ from using up all the patterns.
constexpr unsigned patterns_per_cell = 1024;

/// The index of a pattern's word for an SM's `row`. Sixteen patterns share a cache line per SM.
AK_DETAIL_HOST_DEVICE constexpr unsigned per_sm_index(unsigned pattern, unsigned row) {
  return (pattern / row_words * rows_per_cell + row) * row_words + pattern % row_words;
}

/// Does not change after a key's first launch, so reading it hits in L1.
struct alignas(16) CellHeader {
  u64 key;        ///< 0 while the cell is free
  u64 text_bits;  ///< a bit for each slot whose text is in the table
};

struct alignas(16) PatternHeader {
  u64 id;    ///< its cell's key plus a hash of its counts; 0 while the entry is free
  u64 cell;  ///< of the scope's part 0, plus one
};

/// The inputs of a cell's key, for the host. Written once, except for `launch_ids`.
struct CellInfo {
  u64 scope;
  u64 variant;  ///< a hash of the AK_KERNEL values; elsewhere, which inlined copy this is
  unsigned part;
  unsigned grid[3];
  unsigned block[3];
  unsigned mode;  ///< the low half of `Binding::mode`
  /// The `%gridid` of the first launch, then of some recent ones. Each is plus one; 0 means none.
  u64 launch_ids[8];
};

/// Kept for part 0 of an AK_KERNEL scope. The thread that stores AK_KERNEL's text writes the
/// values. The sums include only launches whose first thread reached AK_KERNEL, and no macro's
/// counts depend on them.
struct CellLaunches {
  u64 count;
  u64 threads;   ///< in the grids of those launches
  u64 checksum;  ///< sum of launch_hash(): equal sums mean the same set of launches
  long long values[3];
  u64 value_count;
};

/// The range of a loop cell's trip counts since the host last zeroed it.
struct alignas(32) Extremes {
  u64 inverted_min;
  u64 max;
  u64 bits;  ///< the bitwise OR of all trip counts
};

/// What one thread counted in one slot. For a loop: `total` entries of `off` trips each.
struct SlotCounts {
  u64 total;  ///< elements
  u64 off;    ///< elements whose mask was false
  u64 bytes;  ///< of the other elements, which are called live
};

/// Everything that one thread counted in a scope.
struct Pattern {
  SlotCounts slots[slots_per_scope];
};

/// Locates a slot's text in `CounterTable::text`. Kernels copy their texts there because their
/// module may be unloaded before the host reads the table.
struct TextEntry {
  u64 key;  ///< text_key(); 0 while free
  unsigned offset;
  unsigned size;  ///< 0 until the text has been allocated
};
constexpr unsigned text_entry_bits = 16;
constexpr unsigned text_entry_count = 1U << text_entry_bits;
constexpr unsigned text_capacity_bytes = 6U << 20U;

struct CounterTable {
  PatternHeader pattern_headers[pattern_count];
  /// How many threads had each pattern, by per_sm_index().
  alignas(128) u64 pattern_threads[pattern_count * rows_per_cell];
  u64 patterns_in_cell[cells_with_patterns];
  CellHeader headers[cell_count];
  Extremes extremes[cell_count];
  CellInfo infos[cell_count];
  CellLaunches launches[cell_count];
  Pattern patterns[pattern_count];
  /// For an AK_SCOPE's patterns, what `checksum_word` is for its rows. Also by per_sm_index().
  alignas(128) u64 pattern_checksums[pattern_count * rows_per_cell];
  u64 words[first_row(cell_count) * row_words];  ///< the cells' rows
  TextEntry text_entries[text_entry_count];
  unsigned text_bytes;  ///< requested so far; may exceed the capacity
  char text[text_capacity_bytes];
};

/// The `__constant__` variable through which a translation unit's kernels find the table.
struct alignas(16) Binding {
  /// Set before `mode`, and never nulled or freed: a kernel may be about to use it.
  CounterTable* table;
  /// 0 while counting is off. Otherwise the flags below and the unit's id, with a hash of that id
  /// in the high half. It is added to scope ids, so that a module that is loaded at the address of
  /// an unloaded one gets new keys.
  u64 mode;
};
constexpr u64 counts_masks = 1;
constexpr u64 counts_loops = 2;
constexpr u64 uses_patterns = 4;
constexpr unsigned unit_shift = 3;

/// A bijection that spreads each bit over all 64.
AK_DETAIL_HOST_DEVICE constexpr u64 scramble(u64 x) {
  x = (x + 0x9E3779B97F4A7C15ULL) * 0xD1342543DE82EF95ULL;
  x = (x ^ (x >> 32U)) * 0xAF251AF3B0F025B5ULL;
  return x ^ (x >> 29U);
}

/// What a `%gridid` adds to a checksum. It has only 32 bits, since it is computed at every pass.
AK_DETAIL_HOST_DEVICE constexpr u64 launch_hash(u64 launch_id) {
  const unsigned x = static_cast<unsigned>(launch_id) * 0x9E3779B1U + 1;
  return u64{(x ^ (x >> 15U)) * 0x85EBCA6BU};
}

AK_DETAIL_HOST_DEVICE constexpr u64 text_key(u64 scope, unsigned slot) {
  return scope + slot * scramble(10);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
