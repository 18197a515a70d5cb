// Adds counts to a cell's rows from device code, combining the atomics of a warp's active lanes.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Whether 32 such counts can be summed in 32 bits.
AK_DETAIL_DEVICE bool is_small(u64 count) { return (count >> 27U) == 0; }

/// Adds to one of `CounterTable::words`, from any set of lanes and by any amount.
AK_DETAIL_OUT_OF_LINE void add_count(unsigned word, u64 amount) {
  const unsigned lanes = match_any(active_lanes(), word);
  const unsigned sum = reduce_add(lanes, is_small(amount) ? static_cast<unsigned>(amount) : 0);
  const u64 mine = (is_small(amount) ? 0 : amount) + (is_leader(lanes) ? sum : 0);
  if (mine != 0) add_to(table().words + word, mine);
}

/// Adds the calling lanes to the cell's pass checksum, for passes that are not counted by pattern.
AK_DETAIL_OUT_OF_LINE void add_pass(unsigned cell) {
  const unsigned lanes = match_any(active_lanes(), cell);
  if (!is_leader(lanes) || cell >= cells_with_patterns) return;
  add_to(table().pass_checksums + per_sm_index(pattern_count + cell, sm_id() % rows_per_cell),
         lane_count(lanes) * launch_hash(launch_id()));
}

/// Widens a loop cell's Extremes to include `trips`.
AK_DETAIL_OUT_OF_LINE void update_trip_extremes(unsigned cell, u64 trips) {
  const ReconvergeGuard reconverge;
  Extremes* extremes = table().extremes + cell;
  const U64Pair range = load_cached(extremes);
  const u64 bits = load_cached(&extremes->bits).first;
  if (~trips <= range.first && trips <= range.second && (trips & ~bits) == 0) return;
  if (!is_leader(match_any(match_any(active_lanes(), cell), trips))) return;
  atomicMax(&extremes->inverted_min, ~trips);
  atomicMax(&extremes->max, trips);
  atomicOr(&extremes->bits, trips);
}

/// Writes `entries` entries of `trips` trips each to a loop's cell, before the end of any scope.
AK_DETAIL_DEVICE void record_loop(u64 scope, u64 variant, unsigned part, const char* function,
                                  const char* text, u64 entries, u64 trips) {
  const ReconvergeGuard reconverge;
  const unsigned cell = cell_of_macro(scope, variant, part, slot_of_loop(part), function, text);
  update_trip_extremes(cell, trips);
  add_count(row_of(cell) + 1 + trip_bucket_index(trips), entries);
  add_count(row_of(cell), entries * trips);
  if (part == unscoped_loop_part) add_pass(cell);
}

/// Adds the counts of `args.record` to the row of its part.
AK_DETAIL_DEVICE void add_to_row(volatile SlowPathArgs& args) {
  args.part = args.record->part;
  find_cell(args);
  const auto word = [&](unsigned offset) { return row_of(args.cell) + offset; };
  if (args.part >= site_parts) {
    update_trip_extremes(args.cell, args.record->off);
    add_count(word(1 + trip_bucket_index(args.record->off)), args.record->total);
    add_count(word(0), args.record->total * args.record->off);
  } else {
    const auto first = [&] { return args.record->slot % sites_per_cell * words_per_site; };
    add_count(word(first()), args.record->total);
    add_count(word(first() + 1), args.record->off);
    add_count(word(first() + 2), args.record->bytes);
  }
}

/// Counts a launch of an AK_KERNEL scope, from its first thread.
AK_DETAIL_OUT_OF_LINE void record_launch(unsigned cell) {
  CellLaunches& launches = table().launches[cell];
  add_to(&launches.count, 1);
  add_to(&launches.threads,
         u64{gridDim.x} * (gridDim.y * gridDim.z) * (blockDim.x * blockDim.y * blockDim.z));
}

AK_DETAIL_OUT_OF_LINE void record_launch_id(unsigned cell) {
  add_to(&table().launches[cell].checksum, launch_hash(launch_id()));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
