// What a thread leaves on its stack for the rare paths, which are out of line.
//
// A kernel needs the registers that it holds across a call, plus all of the callee's, and every few
// more cost it occupancy. So those paths take one pointer, go in small steps, and keep what they
// know here. Nothing is written to it on the common paths.
#pragma once

#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One slot. For `value_names_slot`, the three counts are AK_KERNEL's values, and `part` is how
/// many it has.
struct SlotRecord {
  AK_DETAIL_ANYWHERE SlotRecord() {
  }  // NOLINT(*-member-init, *-use-equals-default): zeroing costs stores

  const volatile SlotRecord* next;
  const char* text;
  u64 total;  ///< these three as in Counts
  u64 off;
  u64 bytes;
  unsigned slot;
  unsigned part;  ///< whose cell has the slot's row
};

struct SlowPathFields {
  u64 scope;    ///< unique to the scope, the unit and its mode
  u64 variant;  ///< see Owner
  const char* function;
  const volatile SlotRecord* note;  ///< the first that is yet to be dealt with
  unsigned part;
  unsigned cell;  ///< of `part`, once it is found
};
using SlowPathArgs = volatile SlowPathFields;

}  // namespace detail
AK_DETAIL_NAMESPACE_END
