// Each kernel's local memory. CUPTI's records have a field for it, but leave that 0.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/process/observers.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Asks the driver about a function just after its first launch: later, its module may be gone. Any
/// thread may use it.
class LocalMemory {
 public:
  LocalMemory(const Driver& driver, const Observers& observers)
      : driver_(driver), observers_(observers) {}

  /// `function` is a CUfunction or a CUkernel.
  void launched(Handle function, const char* name, Handle context) {
    if (function != nullptr && name != nullptr && is_new(function)) ask(function, name, context);
  }

  /// Call it after the records: a window keeps the figure only for kernels that it has seen run.
  void notify_all() const {
    const auto held = observers_.lock();  // first, so that a launch does not wait for it too
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& [name, bytes] : bytes_)
      observers_.notify(&Observer::local_memory, name.c_str(), static_cast<std::uint32_t>(bytes));
    const auto report = [&](const std::string& cause) {
      observers_.report("Some kernels' local memory is unknown: " + cause +
                        ". `cuobjdump -res-usage` has it.");
    };
    if (has_given_up_) report("the driver did not answer within 1 s");
    if (is_full_) report("thousands of kernels were launched");
    if (!failure_.empty()) report(failure_);
  }

  /// Other functions may then get their handles, so all are asked about again. The modules that we
  /// unload ourselves have none.
  void functions_go() {
    if (!is_helper_thread()) forget_handles();
  }

  void clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    bytes_.clear();
    failure_.clear();
    has_given_up_ = false;
    is_full_ = false;
    forget_handles();
  }

 private:
  static constexpr std::size_t slot_bits = 13;
  static constexpr std::size_t most_probes = 32;

  void forget_handles() {
    for (std::atomic<Handle>& slot : seen_) slot.store(nullptr, std::memory_order_relaxed);
  }

  /// False too if there is no room to remember it.
  bool is_new(Handle function) {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(function) * 0x9E3779B97F4A7C15U;
    std::atomic<Handle>* first = seen_ + (hash >> (64 - slot_bits));
    for (std::atomic<Handle>* slot = first; slot != first + most_probes; ++slot) {
      Handle known = slot->load(std::memory_order_relaxed);
      if (known == nullptr && slot->compare_exchange_strong(known, function)) return true;
      if (known == function) return false;
    }
    if (!is_full_) is_full_ = true;
    return false;
  }

  struct Answer {
    int bytes = 0;
    std::string failure;
  };

  static Answer query(const Driver& driver, Handle function, Handle context) {
    DriverCalls call(driver);
    int bytes = 0;
    int device = 0;
    if (call(driver.set_context, context) &&
        driver.function_attribute(&bytes, cu::local_bytes_attribute, function) != 0 &&
        call(driver.context_device, &device)) {
      call(driver.kernel_attribute, &bytes, cu::local_bytes_attribute, function, device);
    }
    return {bytes, call.failure()};
  }

  __attribute__((noinline)) void ask(Handle function, const char* name, Handle context) {
    if (has_given_up_) return;
    const auto answer = std::make_shared<Answer>();
    const auto task = [&driver = driver_, function, context, answer] {
      *answer = query(driver, function, context);
    };
    if (!run_on_helper_thread(driver_, std::chrono::seconds(1), task)) {
      has_given_up_ = true;  // or each new kernel might cost the program as long
      return;
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    if (answer->failure.empty()) {
      bytes_[name] = static_cast<std::size_t>(answer->bytes);
    } else if (failure_.empty() && bytes_.find(name) == bytes_.end()) {
      failure_ = answer->failure;
    }
  }

  const Driver& driver_;
  const Observers& observers_;
  std::atomic<Handle> seen_[(std::size_t{1} << slot_bits) + most_probes] = {};
  std::atomic<bool> has_given_up_{false};
  std::atomic<bool> is_full_{false};
  mutable std::mutex mutex_;  ///< guards the rest
  NumberByName bytes_;        ///< by mangled name
  std::string failure_;       ///< the first
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
