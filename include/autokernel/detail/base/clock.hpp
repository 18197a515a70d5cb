// The timestamps and thread ids of host events.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The clock of all events. CUPTI's own is the wall clock, which can jump.
inline std::uint64_t steady_ns() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(now).count());
}

inline std::uint32_t thread_number() {
  static thread_local const auto number = static_cast<std::uint32_t>(syscall(SYS_gettid));
  return number;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
