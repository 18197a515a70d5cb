// The counter table in device memory, which kernels fill and the host reads.
//
// Counts live in cells. A cell belongs to a key: one part of one scope, under one launch geometry
// and one set of AK_KERNEL values. Cells are claimed by hashing and kept until recording ends, so
// nothing is drained or reset while kernels run. Most threads count the same as many others, so
// such a pattern is stored once, and a tally says how many threads had it. docs/architecture.md has
// the whole picture.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/device/qualifiers.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

using u64 = unsigned long long;  // the type that CUDA's 64-bit atomics take

/// A scope keeps this many macros in registers. Later ones are counted as if outside any scope.
constexpr unsigned slots_per_scope = 30;
/// Two more slots have a text but no counts.
constexpr unsigned function_slot = 30;
constexpr unsigned value_names_slot = 31;

/// A row is one 128-byte line. In a site cell it holds five sites' total, false and bytes, then the
/// number of threads that wrote. In a loop cell it holds the trips, then entries by trip bucket.
constexpr unsigned row_words = 16;
constexpr unsigned words_per_site = 3;
constexpr unsigned sites_per_cell = 5;
constexpr unsigned recorded_word = 15;
constexpr unsigned trip_buckets = 15;

/// Numbers the buckets of trip_bucket() in model/histogram.hpp.
AK_DETAIL_ANYWHERE unsigned trip_bucket_index(u64 trips) {
  if (trips >= 4096) return trip_buckets - 1;
  const auto few = static_cast<unsigned>(trips);
#if defined(__CUDA_ARCH__) && defined(__CUDACC__)
  return few < 4 ? few : static_cast<unsigned>(33 - __clz(static_cast<int>(few)));
#else
  return few < 4 ? few : static_cast<unsigned>(33 - __builtin_clz(few));
#endif
}

/// The fewest trips in a bucket.
constexpr u64 trips_of_bucket(unsigned index) { return index < 4 ? index : u64{1} << (index - 2); }

/// A scope's parts: its sites in groups of five, then one part for the loop in each slot.
constexpr unsigned site_parts = slots_per_scope / sites_per_cell;

/// That of a loop outside any scope.
constexpr unsigned unscoped_loop_part = site_parts + slots_per_scope;

AK_DETAIL_ANYWHERE constexpr unsigned slot_of_loop(unsigned part) {
  return (part - site_parts) % slots_per_scope;
}

/// A site outside any scope has a cell to itself, whose part is this plus the bytes of an element.
/// Its row holds some copies, for different warps, of: live elements, false ones, the bytes of
/// elements too wide for the part, and the sum of launch_hash() over all elements.
constexpr unsigned unscoped_part = unscoped_loop_part + 1;
constexpr unsigned max_unscoped_width = 64;
constexpr unsigned unscoped_copies = 4;
constexpr unsigned unscoped_words_each = row_words / unscoped_copies;

/// Where a key goes when the tier before has no room near its home. Later tiers forget more, so
/// that totals per line stay exact however many geometries and values a program uses.
enum Tier : unsigned char { exact_tier, values_tier, scope_tier, reserve_tier };

AK_DETAIL_ANYWHERE constexpr unsigned tier_bits(unsigned tier) {
  if (tier == exact_tier) return 11;
  return tier == reserve_tier ? 15 : 8;
}

AK_DETAIL_ANYWHERE constexpr unsigned tier_start(unsigned tier) {
  if (tier == exact_tier) return 0;
  return (1U << tier_bits(exact_tier)) + ((tier - 1) << tier_bits(values_tier));
}

/// Only cells before this one have patterns.
constexpr unsigned patterned_cells = tier_start(values_tier);
/// Cells before this one have a row per SM, because atomics from all SMs on one line serialise.
constexpr unsigned spread_cells = tier_start(reserve_tier);
constexpr unsigned rows_per_cell = 128;
constexpr unsigned reserve_tries = 512;
/// Takes the counts for which no tier has room, so that the host can tell that some were lost.
constexpr unsigned overflow_cell = spread_cells + (1U << tier_bits(reserve_tier)) + reserve_tries;
constexpr unsigned cell_count = overflow_cell + 1;

AK_DETAIL_ANYWHERE constexpr unsigned first_row(unsigned cell) {
  return cell < spread_cells ? cell * rows_per_cell : spread_cells * (rows_per_cell - 1) + cell;
}

AK_DETAIL_ANYWHERE constexpr unsigned row_count(unsigned cell) {
  return cell < spread_cells ? rows_per_cell : 1;
}

constexpr unsigned pattern_bits = 13;
constexpr unsigned pattern_count = 1U << pattern_bits;
/// So that one kernel whose threads all differ leaves room for the others.
constexpr unsigned patterns_per_cell = 1024;

/// Sixteen patterns share a row of tallies, and each SM has its own such row.
AK_DETAIL_ANYWHERE constexpr unsigned tally_index(unsigned pattern, unsigned row) {
  return (pattern / row_words * rows_per_cell + row) * row_words + pattern % row_words;
}

/// Unchanged after a key's first launch, so L1 serves it.
struct alignas(16) Head {
  u64 key;        ///< 0 while the cell is free
  u64 described;  ///< a bit for each slot whose text is in the table
};

/// Whose a cell is. Written once, but for `launch_ids`.
struct Owner {
  u64 scope;
  u64 variant;  ///< a hash of the AK_KERNEL values; elsewhere, which inlined copy this is
  unsigned part;
  unsigned grid[3];
  unsigned block[3];
  unsigned mode;  ///< the low half of `Binding::mode`
  /// `%gridid` of the first launch, then of some recent ones; each plus one, so that 0 is none.
  u64 launch_ids[8];
};

/// Kept in part 0 of an AK_KERNEL scope. The thread that labels the cell writes the values. The
/// sums cover the launches whose first thread passed AK_KERNEL, and no count depends on them.
struct Launches {
  u64 count;
  u64 threads;   ///< of their grids
  u64 checksum;  ///< sum of launch_hash(): equal sums mean the same set of launches
  long long values[3];
  u64 value_count;
};

/// A loop cell's trip counts since the host last zeroed this.
struct alignas(32) Extremes {
  u64 inverted_min;
  u64 max;
  u64 bits;  ///< of every count, or-ed
};

/// What one thread counted in one slot. For a loop: `total` entries of `off` trips each.
struct Counts {
  u64 total;
  u64 off;
  u64 bytes;
};

/// All that one thread counted in a scope.
struct Pattern {
  u64 cell;  ///< of the scope's part 0, plus one
  Counts slots[slots_per_scope];
};

/// Where a slot's text is. Kernels copy it here because their module may be unloaded.
struct TextEntry {
  u64 key;  ///< text_key(); 0 while free
  unsigned offset;
  unsigned size;  ///< 0 until the text is there
};
constexpr unsigned text_entry_bits = 16;
constexpr unsigned text_capacity_bytes = 6U << 20U;

struct CounterTable {
  /// The key plus the fingerprint of the counts; 0 while free.
  u64 pattern_ids[pattern_count];
  alignas(128) u64 tallies[pattern_count * rows_per_cell];
  u64 patterns_made[patterned_cells];
  Head heads[cell_count];
  Extremes extremes[cell_count];
  Owner owners[cell_count];
  Launches launches[cell_count];
  Pattern patterns[pattern_count];
  /// For scopes other than AK_KERNEL, and loops outside any: the sum of launch_hash() over all
  /// passes. It is laid out like `tallies`, with the patterns first and then the patterned cells.
  alignas(128) u64 pass_checksums[(pattern_count + patterned_cells) * rows_per_cell];
  u64 words[first_row(cell_count) * row_words];  ///< the cells' rows
  TextEntry text_entries[1U << text_entry_bits];
  unsigned text_bytes;  ///< asked for so far; may pass the capacity
  char text[text_capacity_bytes];
};

/// What a translation unit's kernels see of the recorder. Owns nothing.
struct alignas(16) Binding {
  /// Set before `mode`, and never nulled or freed: a kernel may be about to use it.
  CounterTable* table;
  /// 0 while nothing is counted. Else the flags below, the unit's id, and noise in the top half. It
  /// is added to scope identities, so that a module loaded at an old one's address has new keys.
  u64 mode;
};
constexpr u64 counts_masks = 1;
constexpr u64 counts_loops = 2;
constexpr u64 uses_patterns = 4;
constexpr unsigned unit_shift = 3;

/// A bijection that spreads each bit over all 64.
AK_DETAIL_ANYWHERE constexpr u64 scramble(u64 x) {
  x = (x + 0x9E3779B97F4A7C15ULL) * 0xD1342543DE82EF95ULL;
  x = (x ^ (x >> 32U)) * 0xAF251AF3B0F025B5ULL;
  return x ^ (x >> 29U);
}

/// What a `%gridid` adds to a checksum. It has 32 bits, since helpers work it out at every pass.
AK_DETAIL_ANYWHERE constexpr u64 launch_hash(u64 launch_id) {
  const unsigned x = static_cast<unsigned>(launch_id) * 0x9E3779B1U + 1;
  return u64{(x ^ (x >> 15U)) * 0x85EBCA6BU};
}

AK_DETAIL_ANYWHERE constexpr u64 text_key(u64 scope, unsigned slot) {
  return scope + slot * scramble(10);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
