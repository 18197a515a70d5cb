// What the sink's owner does around CUDA calls.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Called on the application's thread, inside those calls.
struct ContextHooks {
  void (*created)();
  void (*before_launch)(Handle context);
  void (*before_destruction)();
  void (*before_capture)();  ///< once `Sink::sees_capture` is true
  void (*after_launch)();
  bool (*try_to_flush)();  ///< after a launch; false if it is another thread's turn
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
