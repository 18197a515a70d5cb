// How a scope ends in a thread whose pattern is not known yet, or has no room.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/patterns.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Its notes are the used slots, after one with AK_KERNEL's values and their names.
struct ScopeSlowPathFields : SlowPathFields {
  u64 id;  ///< of the pattern, if the key is in the exact tier
  bool is_kernel;
  unsigned pattern;  ///< as find_pattern() gives it
  unsigned first_cell;
};
using ScopeSlowPathArgs = volatile ScopeSlowPathFields;

/// Tallies the thread's pattern if there is room for it.
AK_DETAIL_DEVICE void tally_first(ScopeSlowPathArgs& slow_args) {
  slow_args.pattern = no_pattern;
  if ((binding().mode & uses_patterns) == 0 || slow_args.cell >= patterned_cells) return;
  slow_args.pattern = find_pattern(slow_args.id, slow_args.cell);
  if (slow_args.pattern != no_pattern)
    tally_new(slow_args.pattern, slow_args.cell, slow_args.is_kernel);
}

AK_DETAIL_OUT_OF_LINE void add_to_pattern(ScopeSlowPathArgs& slow_args) {
  volatile Counts& counts =
      table().patterns[slow_args.pattern - new_pattern].slots[slow_args.note->slot];
  counts.total = slow_args.note->total;
  counts.off = slow_args.note->off;
  counts.bytes = slow_args.note->bytes;
}

/// Returns the cell of the scope's part 0.
AK_DETAIL_OUT_OF_LINE unsigned write_in_full(ScopeSlowPathArgs& slow_args) {
  find_cell(slow_args);
  slow_args.first_cell = slow_args.cell;
  label(slow_args, true);
  tally_first(slow_args);
  if (!slow_args.is_kernel && in_first_block()) note_launch(slow_args.cell);
  if (slow_args.pattern == no_pattern) {
    add_count(row_of(slow_args.cell) + recorded_word, 1);
    if (!slow_args.is_kernel) add_pass(slow_args.cell);
  }
#pragma unroll 1
  for (; slow_args.note != nullptr; slow_args.note = slow_args.note->next) {
    label(slow_args, false);
    if (slow_args.note->slot == value_names_slot) continue;
    if (slow_args.pattern >= new_pattern) add_to_pattern(slow_args);
    if (slow_args.pattern == no_pattern) add_to_row(slow_args);
    slow_args.cell = slow_args.first_cell;
  }
  return slow_args.cell;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
