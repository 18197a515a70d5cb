// How a macro outside any scope counts: it has a cell to itself, and writes at every pass.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/expressions.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The identity of code that has no static variable to stand for it.
AK_DETAIL_ANYWHERE u64 place_id(const char* text, const char* function) {
  return reinterpret_cast<u64>(text) * scramble(5) + reinterpret_cast<u64>(function) * scramble(6);
}

/// Returns row_of() the site's cell.
AK_DETAIL_OUT_OF_LINE unsigned open_unscoped(const char* text, const char* function, u64 copy,
                                             unsigned part) {
  const ReconvergeGuard reconverge;
  return row_of(own_cell(place_id(text, function) + binding().mode, copy, part, 0, function, text));
}

/// Two writes for each warp. What a pass costs is its instructions, not those writes: so it looks
/// only in the cell's most likely place, and leaves all else to a call.
AK_DETAIL_DEVICE void count_unscoped(const char* text, const char* function, bool on,
                                     ElementSize size) {
  const u64 mode = binding().mode;
  if ((mode & counts_masks) == 0) return;
  const u64 bytes = size.fixed + size.given;
  const bool is_narrow = bytes <= max_unscoped_width;
  const unsigned part = unscoped_part + (is_narrow ? static_cast<unsigned>(bytes) : 0);
  const u64 copy = copy_id() << 12U;  // clear of the flags in `mode`
  const u64 key = cell_key(place_id(text, function) + mode, copy, part);
  const unsigned home = home_of(key);
  const U64Pair head = load_cached(table().heads + home);
  unsigned row = (home * rows_per_cell + sm_id() % rows_per_cell) * row_words;
  if (__builtin_expect(either(!is_labelled(head, key, 0), in_first_block()), 0))
    row = open_unscoped(text, function, copy, part);

  const unsigned first = row + threadIdx.x / 32 % unscoped_copies * unscoped_words_each;
  const unsigned lanes = size.is_given ? lanes_sharing(active_lanes(), row) : active_lanes();
  const unsigned live = lanes_where(lanes, on);
  const unsigned alike = on ? live : lanes ^ live;
  if (leads(alike)) {
    u64* words = table().words + first;
    add_to(words + (on ? 0 : 1), lane_count(alike));
    add_to(words + 3, lane_count(alike) * launch_hash(launch_id()));
  }
  if (!is_narrow && on) add_count(first + 2, bytes);
}

AK_DETAIL_DEVICE void count_unscoped_loop(const char* text, const char* function, u64 trips) {
  const u64 mode = binding().mode;
  if ((mode & counts_loops) == 0) return;
  record_loop(place_id(text, function) + mode, copy_id() * scramble(7), unscoped_loop_part,
              function, text, 1, trips);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
