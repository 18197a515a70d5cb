// Launch calls that fail. The program sees its error as ever, and the profile says what it lacks.
#pragma once

#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/register_advice.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <cstddef>
#include <set>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class FailedLaunches {
 public:
  explicit FailedLaunches(const Observers& observers) : observers_(observers) {}

  /// Any thread may call this. `mangled` is null if unknown.
  __attribute__((noinline)) void add(const char* mangled, int status) {
    std::string message = "A launch of " + (mangled != nullptr ? demangle(mangled) : "a kernel") +
                          " failed with CUDA error " + std::to_string(status);
    const bool may_be_ours =
        (status == cu::out_of_resources || status == cu::cooperative_too_large) &&
        load_shared(process_state().unit_changes) != 0;
    message += may_be_ours ? std::string(": it needs more registers than its launch allows. ") +
                                 register_advice
                           : ", so its work is not in the profile. Check cudaGetLastError().";
    const auto held = observers_.lock();
    if (messages_.size() >= max_messages && messages_.count(message) == 0) return;
    observers_.report(message);
    if (messages_.insert(message).second && may_be_ours) warn(message);
  }

 private:
  static constexpr std::size_t max_messages = 100;

  const Observers& observers_;
  std::set<std::string> messages_;  ///< guarded by the observers' lock
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
