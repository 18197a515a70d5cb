// Counts a macro that writes to the table at every pass: one outside any scope, or a site that an
// AK_SCOPE reaches once. That is often once for each element, so each instruction matters.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/expressions.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/table.hpp>

#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A scope id for code that has no static variable to identify it.
AK_DETAIL_HOST_DEVICE u64 location_id(const char* text, const char* function) {
  return reinterpret_cast<u64>(text) * scramble(5) + reinterpret_cast<u64>(function) * scramble(6);
}

/// The inlined copy identifies the scope by itself. So its `id` is subtracted here, to cancel out
/// of its keys, which are then cheaper to compute.
AK_DETAIL_DEVICE u64 helper_variant(u64 id) { return inlined_copy_id(id) * scramble(7) - id; }

AK_DETAIL_DEVICE ScopeId unscoped_id(const char* text, const char* function) {
  const u64 id = location_id(text, function);
  return {id, helper_variant(id), function, unscoped_parts};
}

/// The slow path of record_element(). Returns row_of() for the site's cell.
AK_DETAIL_OUT_OF_LINE unsigned find_element_row(u64 id, u64 variant, const char* function,
                                                const char* text, unsigned part) {
  return row_of(cell_of({id, variant, function, 0}, part, part % element_slots, text));
}

/// Counts one element. For the site in slot 0, that is also a pass of the scope.
template <unsigned Slot>
AK_DETAIL_DEVICE void record_element(const ScopeId& scope, const char* text, bool on,
                                     ElementSize size) {
  if (size.fixed > UINT32_MAX / parts_per_byte) size = {0, size.fixed, true};
  const Binding bound = binding();
  // Testing it here lets the compiler share it between the copies of an unrolled loop.
  const u64 shared_key = bound.mode + geometry_hash();
  if (either((bound.mode & counts_masks) == 0, shared_key == 0)) return;
  const unsigned part = scope.first_part + first_element_part + Slot +
                        static_cast<unsigned>(size.fixed) * parts_per_byte;
  const u64 key = shared_key + scope_key(scope.id + scope.variant, part);
  const unsigned home = home_index(key);
  const bool is_known = has_key_and_text(load_cached(bound.table->headers + home), key, Slot);
  unsigned row = (home * rows_per_cell + sm_id() % rows_per_cell) * row_words;
  if (__builtin_expect(either(!is_known, in_first_block()), 0))
    row = find_element_row(scope.id, scope.variant, scope.function, text, part);

  const unsigned lanes = active_lanes_for(row);
  const unsigned live = ballot(lanes, on);
  const unsigned alike = on ? live : lanes ^ live;
  const unsigned bytes =
      size.is_given ? sum_for_word(lanes, row + given_bytes_word, on ? size.given : 0) : 0;
  if (!is_leader(alike)) return;
  u64* words = bound.table->words + row;
  add_to(words + (on ? live_word : false_word), lane_count(alike));
  if (Slot == 0)
    add_to(words + element_checksum_word, lane_count(alike) * launch_hash(launch_id()));
  if (on && bytes != 0) add_to(words + given_bytes_word, bytes);
}

AK_DETAIL_DEVICE void record_unscoped_loop(const char* text, const char* function, u64 trips) {
  if ((binding().mode & counts_loops) == 0) return;
  const ScopeId scope = unscoped_id(text, function);
  const ReconvergeGuard reconverge;
  add_pass(cell_of(scope, 0, function_slot, function), false);
  record_loop(scope, 0, text, 1, trips);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
