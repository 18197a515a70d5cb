// Holding the program's captures and launches back, from CUPTI's callbacks, while a call of ours
// could harm them.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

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

/// Less than the recorder allows the thread that waits.
constexpr std::chrono::milliseconds longest_wait{20'000};

inline Deadline deadline_in(std::chrono::milliseconds timeout) {
  return std::chrono::steady_clock::now() + timeout;
}

/// False if the deadline came first.
template <class Condition>
bool poll_until(Deadline deadline, const Condition& is_met) {
  while (!is_met()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    const timespec pause{0, 100'000};
    nanosleep(&pause, nullptr);
  }
  return true;
}

/// Holds captures back while a wait that knows nothing of them is beginning.
class CaptureGate {
 public:
  void lock() {
    mutex_.lock();
    yields_at_ = deadline_in(longest_wait);  // the driver itself may be stuck behind the capture
  }

  void unlock() {
    yields_at_ = Deadline::max();
    mutex_.unlock();
  }

  /// For a wait that keeps it shut as long as the kernels run: they may be waiting for the capture.
  void yield_after(std::chrono::milliseconds timeout) {
    constexpr std::chrono::milliseconds time_to_begin{1000};
    yields_at_ = deadline_in(std::max(timeout, time_to_begin));
  }

  void pass() {
    poll_until(Deadline::max(), [&] {
      return std::unique_lock<std::mutex>(mutex_, std::try_to_lock) ||
             std::chrono::steady_clock::now() >= yields_at_.load();
    });
  }

 private:
  std::mutex mutex_;
  std::atomic<Deadline> yields_at_{Deadline::max()};
};

/// Holds launches back while code is loaded, since a load would wait for them to end. At most one.
class AK_DETAIL_PER_OBJECT LaunchGate {
 public:
  /// On the launching thread, as its call begins. No launch is held for more than `longest_wait`.
  void enter() {
    leave();
    if (!try_to_enter() && !poll_until(deadline_in(longest_wait), [&] { return try_to_enter(); }))
      ++calls_;
    entered_in = generation_;
  }

  /// As that call returns.
  void leave() {
    if (std::exchange(entered_in, 0) == generation_) --calls_;
  }

  /// Forgets the calls that returned while no callbacks came.
  void reset() {
    ++generation_;
    calls_ = 0;
  }

  /// False if a launch call has not returned by the deadline. Either way, call `open` afterwards.
  [[nodiscard]] bool close(Deadline deadline) {
    is_closed_ = true;
    return poll_until(deadline, [&] { return calls_ <= 0; });
  }

  void open() { is_closed_ = false; }

 private:
  bool try_to_enter() {
    ++calls_;
    if (!is_closed_) return true;
    --calls_;
    return false;
  }

  static inline thread_local std::uint64_t entered_in = 0;  ///< a generation; 0 outside a call

  std::atomic<bool> is_closed_{false};
  std::atomic<int> calls_{0};
  std::atomic<std::uint64_t> generation_{1};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
