// The contexts whose counters a thread has made sure of, so that most launches need no lock.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Trivial, so that it outlasts its thread's destructors.
struct SeenContexts {
  /// True if the context is new. All are new again once either number has changed.
  bool add(Handle context, std::uint32_t units_now, std::uint64_t epoch_now) {
    if (units_now != unit_changes || epoch_now != epoch) *this = {{}, units_now, epoch_now};
    if (std::find(contexts.begin(), contexts.end(), context) != contexts.end()) return false;
    std::rotate(contexts.begin(), contexts.end() - 1, contexts.end());
    contexts.front() = context;
    return true;
  }

  std::array<Handle, 16> contexts;  ///< the latest first
  std::uint32_t unit_changes;
  std::uint64_t epoch;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
