// The arguments of the out-of-line slow paths, which are passed on the stack.
//
// A kernel needs the registers that are live across a call plus all of the callee's, and extra
// registers cost occupancy. So the slow paths take one pointer, are split into small functions, and
// keep their state in these structures, which are volatile so that they stay out of registers. The
// fast paths never write to them.
#pragma once

#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A copy of one slot, in a linked list. For `value_names_slot`, the three counts are AK_KERNEL's
/// values, and `part` is their number.
struct SlotRecord {
  // NOLINTNEXTLINE(*-member-init, *-use-equals-default): zeroing would cost stores
  AK_DETAIL_HOST_DEVICE SlotRecord() {}

  const char* text;
  u64 total;  ///< these three as in SlotCounts
  u64 off;
  u64 bytes;
  StackPointer next;
  unsigned short slot;
  unsigned short part;  ///< the part that the slot belongs to
};

struct SlowPathArgs {
  u64 scope;    ///< unique to the scope, the unit and its mode
  u64 variant;  ///< see CellInfo
  const char* function;
  StackPointer record;  ///< the next one to process
  unsigned part;
  unsigned cell;  ///< of `part`, once it is found
};

AK_DETAIL_DEVICE const volatile SlotRecord& record_of(const volatile SlowPathArgs& args) {
  return *static_cast<const SlotRecord*>(object_at(args.record));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
