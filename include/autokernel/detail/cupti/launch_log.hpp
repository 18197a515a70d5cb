// Launch calls, noted on the application's threads and read later, mostly on CUPTI's. So a launch
// need not wait while records are being folded.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/process/events.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct Caller {
  std::uint64_t time_ns;
  std::uint32_t thread;
  RangeId range;
};

/// The start or the end of a launch call, or the start of a copy or memset.
struct LaunchLogEntry {
  enum Stage : std::uint8_t { began, ran, captured, failed, transfer_began };

  Handle context;
  Handle graph;
  Caller caller;
  std::uint32_t correlation;
  Stage stage;
  bool is_graph;
};

class LaunchLog {
 public:
  /// Any thread may call this. False if the log is so long that the caller should have it read.
  [[nodiscard]] bool add(const LaunchLogEntry& note) {
    const std::lock_guard<std::mutex> lock(mutex_);
    unread_.push_back(note);
    return unread_.size() < max_unread;
  }

  /// The notes since the last call, in order. Callers must take turns, and be done with the result.
  const std::vector<LaunchLogEntry>& take() {
    taken_.clear();
    const std::lock_guard<std::mutex> lock(mutex_);
    unread_.swap(taken_);
    return taken_;
  }

 private:
  /// Reached only if no records come, as when launches fail, or if very many threads launch.
  static constexpr std::size_t max_unread = std::size_t{1} << 17U;

  std::mutex mutex_;
  std::vector<LaunchLogEntry> unread_;
  std::vector<LaunchLogEntry> taken_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
