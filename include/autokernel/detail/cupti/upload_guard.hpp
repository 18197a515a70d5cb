// Works around a fault in CUPTI 13.0. If a thread's last traced work is a copy within a device, and
// a flush has delivered its record, the next graph that this thread uploads makes the GPU fault. A
// graph's first launch uploads it. Any traced kernel or memset from the same thread prevents the
// fault, so we put a memset of one byte in between, on a stream of our own.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>

#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe. Call it on the application's threads, and only while the records are on.
class AK_DETAIL_PER_OBJECT UploadGuard {
 public:
  /// `ignore_stream` must leave a stream's memsets out of the profile.
  UploadGuard(const Driver& driver, void (*ignore_stream)(Handle context, Handle stream))
      : driver_(driver), ignore_stream_(ignore_stream) {}

  static void on_copy() { last_was_copy = true; }
  static void on_kernel() { last_was_copy = false; }

  /// Call it on entry to any call that may upload a graph.
  void before_upload(Handle context) {
    if (context == nullptr || !std::exchange(last_was_copy, false)) return;
    const Target target = target_in(context);
    if (target.stream != nullptr) driver_.fill(target.memory.address, 0, 1, target.stream);
  }

 private:
  /// Lasts as long as its context, since freeing it would wait for the GPU.
  struct Target {
    Handle context = nullptr;
    Handle stream = nullptr;
    Allocation memory{};
  };

  Target target_in(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Target* target = targets_.data();
    Target* const end = target + targets_.size();
    while (target != end && target->context != context) ++target;
    if (target == end) target = &targets_.emplace_back(Target{context});
    // A new context may have the handle of one that was destroyed.
    if (target->stream == nullptr || !driver_.exists(target->memory)) {
      *target = {context};
      const auto create = [this, context] { return create_target(context); };
      run_on_helper_thread(driver_, std::chrono::seconds(1), create, *target);
    }
    return *target;
  }

  [[nodiscard]] Target create_target(Handle context) const {
    DriverCalls call(driver_);
    Target target{context};
    call(driver_.set_context, context);
    target.memory = call.allocate(1);
    call(driver_.create_stream, &target.stream, cu::non_blocking_stream);
    if (!call.ok()) return {context};
    ignore_stream_(context, target.stream);
    return target;
  }

  static inline thread_local bool last_was_copy = false;

  const Driver& driver_;
  void (*ignore_stream_)(Handle context, Handle stream);
  std::mutex mutex_;  ///< guards `targets_`
  std::vector<Target> targets_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
