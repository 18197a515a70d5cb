// Adds a warning to the profile for each failed launch. The application still gets its error.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/register_advice.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class FailedLaunches {
 public:
  explicit FailedLaunches(const Observers& observers) : observers_(observers) {}

  /// Thread-safe. `mangled` is null if the kernel is unknown. If the device macros may be the
  /// cause, the warning is also printed, once.
  __attribute__((noinline)) void add(const char* mangled, int status) {
    const bool macros_may_be_cause =
        (status == cu::out_of_resources || status == cu::cooperative_too_large) &&
        load_shared(process_state().units_registered) != 0;
    const std::string message = fmt::format("A launch of {} failed with CUDA error {}{}",
                                            mangled != nullptr ? demangle(mangled) : "a kernel",
                                            status, explain(status, macros_may_be_cause));
    const auto held = observers_.lock();
    if (messages_.size() >= max_messages && !contains_value(messages_, message)) return;
    observers_.report(message);
    if (insert_unique(messages_, message) && macros_may_be_cause) warn(message);
  }

 private:
  static std::string explain(int status, bool macros_may_be_cause) {
    if (status == cu::cooperative_too_large) {
      return fmt::format(
          ": its cooperative grid has more blocks than can be resident at once. Size the grid with "
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor.{}",
          macros_may_be_cause ? " If the kernel has autokernel's macros, their registers can lower "
                                "that limit; -DAUTOKERNEL_DISABLE removes them."
                              : "");
    }
    if (!macros_may_be_cause)
      return ", so its work is not in the profile. Check cudaGetLastError().";
    return fmt::format(": it needs more registers than its launch allows. {}", register_advice);
  }

  static constexpr std::size_t max_messages = 100;

  const Observers& observers_;
  std::vector<std::string> messages_;  ///< guarded by the observers' lock
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
