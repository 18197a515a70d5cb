// How device code adds counts to a cell, with as few atomics as the warp's state allows.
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
  const unsigned lanes = lanes_sharing(active_lanes(), word);
  const unsigned sum = sum_over(lanes, is_small(amount) ? static_cast<unsigned>(amount) : 0);
  const u64 mine = (is_small(amount) ? 0 : amount) + (leads(lanes) ? sum : 0);
  if (mine != 0) add_to(table().words + word, mine);
}

/// Adds the calling lanes to the checksum of passes that went to the cell's rows.
AK_DETAIL_OUT_OF_LINE void add_pass(unsigned cell) {
  const unsigned lanes = lanes_sharing(active_lanes(), cell);
  if (!leads(lanes) || cell >= patterned_cells) return;
  add_to(table().pass_checksums + tally_index(pattern_count + cell, sm_id() % rows_per_cell),
         lane_count(lanes) * launch_hash(launch_id()));
}

AK_DETAIL_OUT_OF_LINE void widen(unsigned cell, u64 trips) {
  const ReconvergeGuard reconverge;
  Extremes* extremes = table().extremes + cell;
  const U64Pair range = load_cached(extremes);
  const u64 bits = load_cached(&extremes->bits).first;
  if (~trips <= range.first && trips <= range.second && (trips & ~bits) == 0) return;
  if (!leads(lanes_sharing(lanes_sharing(active_lanes(), cell), trips))) return;
  atomicMax(&extremes->inverted_min, ~trips);
  atomicMax(&extremes->max, trips);
  atomicOr(&extremes->bits, trips);
}

/// Counts `entries` entries of a loop that made `trips` trips each, in mid-kernel.
AK_DETAIL_DEVICE void record_loop(u64 scope, u64 variant, unsigned part, const char* function,
                                  const char* text, u64 entries, u64 trips) {
  const ReconvergeGuard reconverge;
  const unsigned cell = own_cell(scope, variant, part, slot_of_loop(part), function, text);
  widen(cell, trips);
  add_count(row_of(cell) + 1 + trip_bucket_index(trips), entries);
  add_count(row_of(cell), entries * trips);
  if (part == unscoped_loop_part) add_pass(cell);
}

/// Adds the first note's counts to the row of its part.
AK_DETAIL_DEVICE void add_to_row(SlowPathArgs& slow_args) {
  slow_args.part = slow_args.note->part;
  find_cell(slow_args);
  const auto word = [&](unsigned offset) { return row_of(slow_args.cell) + offset; };
  if (slow_args.part >= site_parts) {
    widen(slow_args.cell, slow_args.note->off);
    add_count(word(1 + trip_bucket_index(slow_args.note->off)), slow_args.note->total);
    add_count(word(0), slow_args.note->total * slow_args.note->off);
  } else {
    const auto first = [&] { return slow_args.note->slot % sites_per_cell * words_per_site; };
    add_count(word(first()), slow_args.note->total);
    add_count(word(first() + 1), slow_args.note->off);
    add_count(word(first() + 2), slow_args.note->bytes);
  }
}

/// Counts a launch of an AK_KERNEL scope, from its first thread.
AK_DETAIL_OUT_OF_LINE void record_launch(unsigned cell) {
  Launches& launches = table().launches[cell];
  add_to(&launches.count, 1);
  add_to(&launches.threads,
         u64{gridDim.x} * (gridDim.y * gridDim.z) * (blockDim.x * blockDim.y * blockDim.z));
}

AK_DETAIL_OUT_OF_LINE void record_launch_id(unsigned cell) {
  add_to(&table().launches[cell].checksum, launch_hash(launch_id()));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
