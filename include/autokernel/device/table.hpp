// The counter table in device memory, which kernels fill and the host reads.
//
// Counts live in cells. A cell belongs to a key: one part of one scope, under one launch geometry
// and one set of AK_KERNEL values. Cells are claimed by hashing and kept until recording ends, so
// nothing is drained or reset while kernels run. docs/architecture.md has the whole picture.
#pragma once

#include <autokernel/device/qualifiers.hpp>
#include <autokernel/model/version.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

using Word = unsigned long long;  // the type that CUDA's 64-bit atomics take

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
AK_DETAIL_ANYWHERE unsigned trip_bucket_index(Word trips) {
  if (trips >= 4096) return trip_buckets - 1;
  const auto few = static_cast<unsigned>(trips);
#if defined(__CUDA_ARCH__) && defined(__CUDACC__)
  return few < 4 ? few : static_cast<unsigned>(33 - __clz(static_cast<int>(few)));
#else
  return few < 4 ? few : static_cast<unsigned>(33 - __builtin_clz(few));
#endif
}

/// The fewest trips in a bucket.
constexpr Word trips_of_bucket(unsigned index) {
  return index < 4 ? index : Word{1} << (index - 2);
}

/// A scope's parts: its sites in groups of five, then one part for the loop in each slot.
constexpr unsigned site_parts = slots_per_scope / sites_per_cell;

/// Where a key goes when the tier before has no room near its home. Later tiers forget more, so
/// that totals per line stay exact however many geometries and values a program uses.
enum Tier : unsigned char { exact_tier, values_tier, scope_tier, reserve_tier, tier_count };

AK_DETAIL_ANYWHERE constexpr unsigned tier_bits(unsigned tier) {
  if (tier == exact_tier) return 11;
  return tier == reserve_tier ? 15 : 8;
}

AK_DETAIL_ANYWHERE constexpr unsigned tier_start(unsigned tier) {
  unsigned start = 0;
  for (unsigned earlier = 0; earlier < tier; ++earlier) start += 1U << tier_bits(earlier);
  return start;
}

/// Cells before this one may have a usual pattern: their key includes the AK_KERNEL values.
constexpr unsigned patterned_cells = tier_start(scope_tier);
/// Cells before this one have a row per SM, because atomics from all SMs on one line serialise.
constexpr unsigned spread_cells = tier_start(reserve_tier);
constexpr unsigned rows_per_cell = 128;
/// Takes the counts for which no tier has room, so that the host can tell that some were lost.
constexpr unsigned overflow_cell = tier_start(tier_count);
constexpr unsigned cell_count = overflow_cell + 1;

AK_DETAIL_ANYWHERE constexpr unsigned first_row(unsigned cell) {
  return cell < spread_cells ? cell * rows_per_cell : spread_cells * (rows_per_cell - 1) + cell;
}

AK_DETAIL_ANYWHERE constexpr unsigned row_count(unsigned cell) {
  return cell < spread_cells ? rows_per_cell : 1;
}

/// Unchanged after a key's first launch, so L1 serves it.
struct alignas(16) Head {
  Word key;        ///< 0 while the cell is free
  Word described;  ///< a bit for each slot whose text is in the table, and `signed_bit`
};
/// The cell's Owner is written.
constexpr unsigned signed_bit = 32;

/// Whose a cell is. Written once, but for `launch_ids`.
struct Owner {
  Word scope;
  Word variant;  ///< a hash of the AK_KERNEL values; elsewhere, which inlined copy this is
  unsigned part;
  unsigned grid[3];
  unsigned block[3];
  unsigned mode;  ///< the low half of `Binding::mode`
  /// `%gridid` of the first launch, then of some recent ones; each plus one, so that 0 is none.
  Word launch_ids[8];
};

/// Kept in part 0 of an AK_KERNEL scope by the first thread of each launch.
struct Launches {
  Word count;
  Word threads;
  Word checksum;  ///< sum of scramble(%gridid): equal sums mean the same set of launches
  long long values[3];
  Word value_count;
};

/// A loop cell's trip counts since the host last zeroed this.
struct alignas(32) Extremes {
  Word inverted_min;
  Word max;
  Word bits;  ///< of every count, or-ed
};

/// What one thread counted in one slot. For a loop: `total` entries of `off` trips each.
struct Counts {
  Word total;
  Word off;
  Word bytes;
};

/// Where a slot's text is. Kernels copy it here because their module may be unloaded.
struct TextEntry {
  Word key;  ///< text_key(); 0 while free
  unsigned offset;
  unsigned size;  ///< 0 until the text is there
};
constexpr unsigned text_entry_bits = 16;
constexpr unsigned text_capacity_bytes = 6U << 20U;
constexpr unsigned longest_text_bytes = 4096;

struct CounterTable {
  alignas(128) Word words[first_row(cell_count) * row_words];  ///< the rows
  /// The key plus the fingerprint of the usual pattern. Threads that match it write nothing.
  alignas(128) Word usual[patterned_cells];
  Head heads[cell_count];
  Extremes extremes[cell_count];
  Owner owners[cell_count];
  Launches launches[cell_count];
  Counts patterns[patterned_cells][slots_per_scope];
  TextEntry text_entries[1U << text_entry_bits];
  unsigned text_bytes;  ///< asked for so far; may pass the capacity
  char text[text_capacity_bytes];
};

/// What a translation unit's kernels see of the recorder. Owns nothing.
struct alignas(16) Binding {
  CounterTable*
      table;  ///< set before `mode`, and never nulled or freed: a kernel may be about to use it
  /// 0 while nothing is counted. Else the flags below, the unit's id, and noise in the top half. It
  /// is added to scope identities, so that a module loaded at an old one's address has new keys.
  Word mode;
};
constexpr Word counts_masks = 1;
constexpr Word counts_loops = 2;
constexpr Word skips_usual = 4;
constexpr unsigned unit_shift = 3;

/// A bijection that spreads each bit over all 64.
AK_DETAIL_ANYWHERE constexpr Word scramble(Word x) {
  x = (x + 0x9E3779B97F4A7C15ULL) * 0xD1342543DE82EF95ULL;
  x = (x ^ (x >> 32U)) * 0xAF251AF3B0F025B5ULL;
  return x ^ (x >> 29U);
}

AK_DETAIL_ANYWHERE constexpr Word text_key(Word scope, unsigned slot) {
  return scramble(scramble(scope) + slot);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
