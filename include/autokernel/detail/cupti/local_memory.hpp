// Queries each kernel's local memory from the driver, since CUPTI's records leave that field 0.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/process/observers.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe. Queries a function at its first launch, since its module may be unloaded later.
class LocalMemory {
 public:
  LocalMemory(const Driver& driver, const Observers& observers)
      : driver_(driver), observers_(observers) {}

  /// `function` is a CUfunction or a CUkernel.
  void launched(Handle function, const char* name, Handle context) {
    if (function != nullptr && name != nullptr && insert_handle(function))
      query_and_store(function, name, context);
  }

  /// Call it after the records are delivered, since collectors ignore unknown kernels.
  void notify_all() const {
    // Launches take `mutex_`, so it must not be held while we wait for the observers' lock.
    const auto held = observers_.lock();
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& [name, bytes] : bytes_)
      observers_.notify(&Observer::local_memory, name.c_str(), static_cast<std::uint32_t>(bytes));
    const auto report = [&](const std::string& cause) {
      observers_.report(fmt::format(
          "Some kernels' local memory is unknown: {}. Look it up with `cuobjdump -res-usage`.",
          cause));
    };
    if (has_timed_out_) report("the driver did not answer within 1 s");
    if (is_full_) report("thousands of kernels with different handles were launched");
    if (!failure_.empty()) report(failure_);
  }

  /// Call it when a module or a context is destroyed. New functions may reuse its handles, so all
  /// are queried again. Our own dummy modules, unloaded on a helper thread, have no functions.
  void invalidate_handles() {
    if (!is_helper_thread()) forget_handles();
  }

  void clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    bytes_.clear();
    failure_.clear();
    has_timed_out_ = false;
    is_full_ = false;
    forget_handles();
  }

 private:
  static constexpr std::size_t slot_bits = 13;
  static constexpr std::size_t max_probes = 32;

  void forget_handles() {
    for (std::atomic<Handle>& slot : seen_) slot.store(nullptr, std::memory_order_relaxed);
  }

  /// Inserts into a lock-free hash set. Returns false if `function` was there, or the set is full.
  bool insert_handle(Handle function) {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(function) * 0x9E3779B97F4A7C15U;
    std::atomic<Handle>* first = seen_ + (hash >> (64 - slot_bits));
    for (std::atomic<Handle>* slot = first; slot != first + max_probes; ++slot) {
      Handle known = slot->load(std::memory_order_relaxed);
      if (known == nullptr && slot->compare_exchange_strong(known, function)) return true;
      if (known == function) return false;
    }
    if (!is_full_) is_full_ = true;
    return false;
  }

  struct QueryResult {
    int bytes = 0;
    std::string failure;
  };

  static QueryResult query(const Driver& driver, Handle function, Handle context) {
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

  __attribute__((noinline)) void query_and_store(Handle function, const char* name,
                                                 Handle context) {
    if (has_timed_out_) return;
    const auto task = [&driver = driver_, function, context] {
      return query(driver, function, context);
    };
    QueryResult result;
    if (!run_on_helper_thread(driver_, std::chrono::seconds(1), task, result)) {
      has_timed_out_ = true;  // or every new kernel might stall the application for as long
      return;
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    if (result.failure.empty()) {
      bytes_[name] = static_cast<std::size_t>(result.bytes);
    } else if (failure_.empty() && bytes_.find(name) == bytes_.end()) {
      failure_ = result.failure;
    }
  }

  const Driver& driver_;
  const Observers& observers_;
  std::atomic<Handle> seen_[(std::size_t{1} << slot_bits) + max_probes] = {};
  std::atomic<bool> has_timed_out_{false};
  std::atomic<bool> is_full_{false};
  mutable std::mutex mutex_;  ///< guards the members below
  NumberByName bytes_;        ///< by mangled name
  std::string failure_;       ///< the first failure
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
