// The slow path at the end of a scope, for a thread whose pattern is not in the table. It inserts
// the cell, the texts and the pattern. If the pattern does not fit, it adds to the cell's rows.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/patterns.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// `record` lists the used slots. Under AK_KERNEL, a record of its values and names comes first.
struct ScopeSlowPathArgs : SlowPathArgs {
  u64 id;  ///< of the pattern; used only if the cell is at the first level
  bool is_kernel;
  unsigned pattern;  ///< the result of find_pattern()
  unsigned first_cell;
};

/// Counts the thread under its pattern if that fits in the table, and sets `args.pattern`.
AK_DETAIL_DEVICE void try_count_pattern(volatile ScopeSlowPathArgs& args) {
  args.pattern = no_pattern;
  if ((binding().mode & uses_patterns) == 0 || args.cell >= cells_with_patterns) return;
  args.pattern = find_pattern(args.id, args.cell);
  if (args.pattern != no_pattern)
    count_pattern(table(), args.pattern % new_pattern, args.is_kernel);
}

AK_DETAIL_OUT_OF_LINE void add_to_pattern(volatile ScopeSlowPathArgs& args) {
  volatile SlotCounts& counts =
      table().patterns[args.pattern - new_pattern].slots[record_of(args).slot];
  counts.total = record_of(args).total;
  counts.off = record_of(args).off;
  counts.bytes = record_of(args).bytes;
}

/// Returns the cell of the scope's part 0.
AK_DETAIL_OUT_OF_LINE unsigned slow_epilogue(volatile ScopeSlowPathArgs& args) {
  find_cell(args);
  args.first_cell = args.cell;
  store_text(args, true);
  try_count_pattern(args);
  if (args.pattern == no_pattern) add_pass(args.cell, args.is_kernel);
#pragma unroll 1
  for (; args.record != null_on_stack; args.record = record_of(args).next) {
    store_text(args, false);
    if (record_of(args).slot == value_names_slot) continue;
    if (args.pattern >= new_pattern) add_to_pattern(args);
    if (args.pattern == no_pattern) add_to_row(args);
    args.cell = args.first_cell;
  }
  return args.cell;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
