// How the C structures that releases exchange can grow without a new interface version.
//
// Each has a `struct_size`: the size that its sender was compiled with. It is the first member of
// those that are copied. To add a member:
//   - Put it last, aligned to 8 bytes, so that it does not land in an older sender's padding.
//   - Give it a default that means "unknown" or "off". That is what an older sender's copy gets.
// A structure that is shared in place (ProcessState, RecorderApi, Listener, Unit) cannot be copied,
// so check its `struct_size` before using a member that was added later.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Copies a structure that another release may have sent, which may be longer or shorter than ours.
template <class Struct>
Struct copy_known_members(const Struct* sent) {
  static_assert(std::is_trivially_copyable_v<Struct> && offsetof(Struct, struct_size) == 0);
  std::size_t sent_size = 0;
  __builtin_memcpy(&sent_size, sent, sizeof sent_size);
  Struct ours{};
  __builtin_memcpy(static_cast<void*>(&ours), sent,
                   sent_size < sizeof ours ? sent_size : sizeof ours);
  ours.struct_size = sizeof ours;
  return ours;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
