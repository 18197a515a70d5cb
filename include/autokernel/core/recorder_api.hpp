// The C interface of the process's one recorder, whose code may live in another shared object.
#pragma once

#include <autokernel/core/hub.hpp>

#include <cstddef>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct RecorderApi {
  /// Opens a range on the calling thread. `name` is copied.
  void (*push)(const char* name, std::size_t size);
  /// Closes the calling thread's innermost range. Once for each push, even if recording has ended.
  void (*pop)();
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
