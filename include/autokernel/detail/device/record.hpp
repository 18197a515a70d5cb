// Adds counts to a cell's rows from device code, combining the atomics of a warp's active lanes.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The sum of `amount` over `lanes`, for one of `CounterTable::words`. An amount that could
/// overflow the sum is added to that word at once instead.
AK_DETAIL_DEVICE unsigned sum_for_word(unsigned lanes, unsigned word, u64 amount) {
  const bool is_small = (amount >> 27U) == 0;
  if (!is_small) add_to(table().words + word, amount);
  return reduce_add(lanes, is_small ? static_cast<unsigned>(amount) : 0);
}

/// Adds to one of `CounterTable::words`, from any set of lanes and by any amount.
AK_DETAIL_OUT_OF_LINE void add_count(unsigned word, u64 amount) {
  const unsigned lanes = match_any(active_lanes(), word);
  const unsigned sum = sum_for_word(lanes, word, amount);
  if (is_leader(lanes) && sum != 0) add_to(table().words + word, sum);
}

/// Counts a pass of a scope in its part 0. Only a helper's passes have a checksum.
AK_DETAIL_OUT_OF_LINE void add_pass(unsigned cell, bool is_kernel) {
  const unsigned lanes = match_any(active_lanes(), cell);
  if (!is_leader(lanes)) return;
  u64* row = table().words + row_of(cell);
  add_to(row + passes_word, lane_count(lanes));
  if (!is_kernel) add_to(row + checksum_word, lane_count(lanes) * launch_hash(launch_id()));
}

/// Widens a loop cell's Extremes to include another range.
AK_DETAIL_OUT_OF_LINE void widen_extremes(unsigned cell, u64 inverted_min, u64 max, u64 bits) {
  const ReconvergeGuard reconverge;
  Extremes* extremes = table().extremes + cell;
  const U64Pair range = load_cached(extremes);
  if (inverted_min <= range.first && max <= range.second &&
      (bits & ~load_cached_word(&extremes->bits)) == 0)
    return;
  const unsigned alike = match_any(match_any(active_lanes(), cell), inverted_min);
  if (!is_leader(match_any(match_any(alike, max), bits))) return;
  atomicMax(&extremes->inverted_min, inverted_min);
  atomicMax(&extremes->max, max);
  atomicOr(&extremes->bits, bits);
}

/// Writes `entries` entries of `trips` trips each to a loop's cell. It needs a ReconvergeGuard.
AK_DETAIL_DEVICE void record_loop(const ScopeId& scope, unsigned slot, const char* text,
                                  u64 entries, u64 trips) {
  const unsigned cell = cell_of(scope, site_parts + slot, slot, text);
  add_count(row_of(cell) + 1 + trip_bucket_index(trips), entries);
  add_count(row_of(cell), entries * trips);
  widen_extremes(cell, ~trips, trips, trips);
}

/// Adds the counts of `args.record` to the row of its part.
AK_DETAIL_DEVICE void add_to_row(volatile SlowPathArgs& args) {
  args.part = record_of(args).part;
  find_cell(args);
  const auto word = [&](unsigned offset) { return row_of(args.cell) + offset; };
  if (args.part >= site_parts) {
    const volatile SlotRecord& loop = record_of(args);
    add_count(word(1 + trip_bucket_index(loop.off)), loop.total);
    add_count(word(0), loop.total * loop.off);
    const u64 trips = loop.off;
    widen_extremes(args.cell, ~trips, trips, trips);
  } else {
    const auto first = [&] { return record_of(args).slot % sites_per_cell * words_per_site; };
    add_count(word(first()), record_of(args).total);
    add_count(word(first() + 1), record_of(args).off);
    add_count(word(first() + 2), record_of(args).bytes);
  }
}

/// Counts a launch of an AK_KERNEL scope, from its first thread.
AK_DETAIL_OUT_OF_LINE void count_launch(unsigned cell) {
  CellLaunches& launches = table().launches[cell];
  add_to(&launches.count, 1);
  add_to(&launches.threads,
         u64{gridDim.x} * (gridDim.y * gridDim.z) * (blockDim.x * blockDim.y * blockDim.z));
  add_to(&launches.checksum, launch_hash(launch_id()));
  store_launch_id(cell);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
