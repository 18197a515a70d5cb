// Counts a macro outside any scope. It has its own cell, and writes to the table at every pass.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/expressions.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A scope id for code that has no static variable to identify it.
AK_DETAIL_HOST_DEVICE u64 location_id(const char* text, const char* function) {
  return reinterpret_cast<u64>(text) * scramble(5) + reinterpret_cast<u64>(function) * scramble(6);
}

/// The slow path of count_unscoped(). Returns row_of() for the site's cell.
AK_DETAIL_OUT_OF_LINE unsigned find_site_row(const char* text, const char* function, u64 copy,
                                             unsigned part) {
  const ReconvergeGuard reconverge;
  return row_of(
      cell_of_macro(location_id(text, function) + binding().mode, copy, part, 0, function, text));
}

/// Makes two atomics per warp. The cost of a pass is its instructions rather than those atomics, so
/// the fast path checks only the cell at the home index.
AK_DETAIL_DEVICE void count_unscoped(const char* text, const char* function, bool on,
                                     ElementSize size) {
  const u64 mode = binding().mode;
  if ((mode & counts_masks) == 0) return;
  const u64 bytes = size.fixed + size.given;
  const bool is_narrow = bytes <= max_unscoped_width;
  const unsigned part = unscoped_part + (is_narrow ? static_cast<unsigned>(bytes) : 0);
  const u64 copy = inlined_copy_id() << 12U;  // clear of the flags in `mode`
  const u64 key = cell_key(location_id(text, function) + mode, copy, part);
  const unsigned home = home_index(key);
  const U64Pair header = load_cached(table().headers + home);
  unsigned row = (home * rows_per_cell + sm_id() % rows_per_cell) * row_words;
  if (__builtin_expect(either(!has_key_and_text(header, key, 0), in_first_block()), 0))
    row = find_site_row(text, function, copy, part);

  const unsigned first = row + threadIdx.x / 32 % unscoped_copies * unscoped_words_each;
  const unsigned lanes = size.is_given ? match_any(active_lanes(), row) : active_lanes();
  const unsigned live = ballot(lanes, on);
  const unsigned alike = on ? live : lanes ^ live;
  if (is_leader(alike)) {
    u64* words = table().words + first;
    add_to(words + (on ? 0 : 1), lane_count(alike));
    add_to(words + 3, lane_count(alike) * launch_hash(launch_id()));
  }
  if (!is_narrow && on) add_count(first + 2, bytes);
}

AK_DETAIL_DEVICE void count_unscoped_loop(const char* text, const char* function, u64 trips) {
  const u64 mode = binding().mode;
  if ((mode & counts_loops) == 0) return;
  record_loop(location_id(text, function) + mode, inlined_copy_id() * scramble(7),
              unscoped_loop_part, function, text, 1, trips);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
