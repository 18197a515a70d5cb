// The advice for a launch that fails for lack of registers. device.hpp includes this file.
#pragma once

#include <autokernel/detail/base/config.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* register_advice =
    "autokernel's macros take registers, with or without a session. If the kernel has any, give it "
    "__launch_bounds__(THREADS), launch fewer threads, or build with -DAUTOKERNEL_DISABLE.";

}  // namespace detail
AK_DETAIL_NAMESPACE_END
