// Delays the application's stream captures, launches and copies, inside CUPTI's callbacks, while
// one of our own calls could break the capture, deadlock with the kernel or crash CUPTI.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

using Deadline = std::chrono::steady_clock::time_point;

/// The upper limit of any wait for the GPU. It is shorter than `Backends::call_timeout`, the limit
/// of the helper thread that does the waiting.
constexpr std::chrono::milliseconds longest_wait{20'000};

inline Deadline deadline_in(std::chrono::milliseconds timeout) {
  return std::chrono::steady_clock::now() + timeout;
}

/// Returns false if the deadline passes before the condition is met.
template <class Condition>
bool poll_until(Deadline deadline, const Condition& is_met) {
  while (!is_met()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    const timespec pause{0, 100'000};
    nanosleep(&pause, nullptr);
  }
  return true;
}

/// The same, for a condition that is costly to check. Each pause is half as long again as the last.
template <class Condition>
bool poll_with_backoff(Deadline deadline, const Condition& is_met) {
  for (std::chrono::microseconds pause{100}; !is_met(); pause += pause / 2) {
    const Deadline now = std::chrono::steady_clock::now();
    if (now >= deadline) return false;
    poll_until(std::min<Deadline>(now + pause, deadline), [] { return false; });
  }
  return true;
}

/// Delays new stream captures while we begin a context-wide wait, which would invalidate them. The
/// waiting thread locks it; threads that begin a capture call `wait_until_unlocked`.
class CaptureBlocker {
 public:
  void lock() {
    mutex_.lock();
    expires_at_ = deadline_in(longest_wait);  // our driver call may itself wait for the capture
  }

  void unlock() {
    expires_at_ = Deadline::max();
    mutex_.unlock();
  }

  /// Lets captures through after `timeout` even though this is still locked. A wait that holds the
  /// lock until the kernels end needs that, since those kernels may depend on the capture.
  void expire_after(std::chrono::milliseconds timeout) {
    constexpr std::chrono::milliseconds time_to_begin{1000};
    expires_at_ = deadline_in(std::max(timeout, time_to_begin));
  }

  void wait_until_unlocked() {
    poll_until(Deadline::max(), [&] {
      return std::unique_lock<std::mutex>(mutex_, std::try_to_lock) ||
             std::chrono::steady_clock::now() >= expires_at_.load();
    });
  }

 private:
  std::mutex mutex_;
  std::atomic<Deadline> expires_at_{Deadline::max()};
};

/// Delays one kind of CUDA call. Only one instance may exist for each `Calls`.
template <class Calls>
class AK_DETAIL_PER_OBJECT CallBlocker {
 public:
  /// Call it on the calling thread, on entry to the call. Blocks for up to `longest_wait`.
  void enter() {
    leave();
    if (!try_to_enter() && !poll_until(deadline_in(longest_wait), [&] { return try_to_enter(); }))
      ++calls_;
    entry_generation = generation_;
  }

  /// Call it when the call returns.
  void leave() {
    if (std::exchange(entry_generation, 0) == generation_) --calls_;
  }

  /// Forgets all calls in progress. Those that returned while tracing was off had no `leave`.
  void reset() {
    ++generation_;
    calls_ = 0;
  }

  /// Blocks new calls, and waits for those in progress to return. Returns false if one is
  /// still in progress at the deadline. Call `unblock` afterwards in either case.
  [[nodiscard]] bool block(Deadline deadline) {
    ++blocks_;
    return poll_until(deadline, [&] { return calls_ <= 0; });
  }

  void unblock() { --blocks_; }

 private:
  bool try_to_enter() {
    ++calls_;
    if (blocks_ == 0) return true;
    --calls_;
    return false;
  }

  static inline thread_local std::uint64_t entry_generation = 0;  ///< 0 outside such a call

  std::atomic<int> blocks_{0};
  std::atomic<int> calls_{0};
  std::atomic<std::uint64_t> generation_{1};
};

/// Loading a module waits for all running kernels, so it would deadlock with one that waits for the
/// host.
using LaunchBlocker = CallBlocker<struct LaunchCalls>;
/// For copies and memsets.
using TransferBlocker = CallBlocker<struct TransferCalls>;

}  // namespace detail
AK_DETAIL_NAMESPACE_END
