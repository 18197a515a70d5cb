// Throttles launching threads when CUPTI falls behind in delivering records.
//
// When several threads launch large graphs, CUPTI 13.0 can fall behind, and it gets slower the
// further behind it is. Hundreds of buffers then pile up, and a flush takes many seconds. A flush
// that runs concurrently with the launches may never catch up, so the threads that fill the buffers
// wait for it.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/cupti/held_buffers.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe. Only one instance may exist.
class AK_DETAIL_PER_OBJECT Backlog {
 public:
  explicit Backlog(const HeldBuffers& held) : held_(held) {}

  /// Call these two once `held` has changed. CUPTI requests a buffer on the thread whose launch
  /// needs it.
  void buffer_requested() {
    const std::uint64_t flushes = flushes_;
    if (this_thread.flushes != flushes) this_thread = {flushes, 0, false};
    const bool are_many = held_.count() > unflushable_ + max_outstanding;
    this_thread.is_ahead = ++this_thread.taken > per_thread_allowance && are_many;
  }

  void buffer_returned() {
    if (const int left = held_.count(); left < unflushable_) unflushable_ = left;
  }

  /// Call it after each launch. If this thread is far ahead, it flushes, or waits for another
  /// thread's flush. `flush` returns false if it was skipped.
  void throttle(bool (*flush)()) {
    if (!this_thread.is_ahead) return;
    this_thread.is_ahead = false;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (this_thread.flushes != flushes_ || !flush()) return;
    unflushable_ = held_.count();
    ++flushes_;
  }

 private:
  static constexpr int max_outstanding = 32;
  /// Every thread holds a buffer or two, so one that took no more than this is never throttled.
  static constexpr std::uint64_t per_thread_allowance = 3;

  struct Thread {
    std::uint64_t flushes;  ///< `flushes_` when the thread last requested a buffer
    std::uint64_t taken;    ///< buffers requested since that flush
    bool is_ahead;
  };
  static inline thread_local Thread this_thread{};

  const HeldBuffers& held_;
  std::atomic<int> unflushable_{0};  ///< left by the last flush, as when a kernel still runs
  std::atomic<std::uint64_t> flushes_{0};
  std::mutex mutex_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
