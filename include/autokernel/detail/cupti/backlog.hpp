// Keeps launches from running ever further ahead of CUPTI.
//
// When several threads launch large graphs, CUPTI 13.0 can fall behind, and the further behind it
// is, the slower it gets. Hundreds of buffers then pile up, and a flush takes many seconds. One
// that runs beside the launches may never catch up, so the threads that fill the buffers wait for
// it.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// At most one. Any thread may use it.
class AK_DETAIL_PER_OBJECT Backlog {
 public:
  /// CUPTI asks for a buffer on the thread whose launch needs it.
  void lent() {
    const std::uint64_t flushes = flushes_;
    if (mine.flushes != flushes) mine = {flushes, 0, false};
    const bool are_many = ++lent_ > stuck_ + most_lent;
    mine.is_ahead = ++mine.taken > most_of_light_thread && are_many;
  }

  void returned() {
    if (const int left = --lent_; left < stuck_) stuck_ = left;
  }

  /// Call it after each launch. `flush` returns false if it could not try.
  void keep_up(bool (*flush)()) {
    if (!mine.is_ahead) return;
    mine.is_ahead = false;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (mine.flushes != flushes_ || !flush()) return;
    stuck_ = lent_.load();
    ++flushes_;
  }

 private:
  static constexpr int most_lent = 32;
  /// Each thread holds a buffer or two, so many threads alone are no backlog.
  static constexpr std::uint64_t most_of_light_thread = 3;

  struct Thread {
    std::uint64_t flushes;
    std::uint64_t taken;  ///< since the last of those
    bool is_ahead;
  };
  static inline thread_local Thread mine{};

  std::atomic<int> lent_{0};
  std::atomic<int> stuck_{0};  ///< that the last flush left, as a running kernel can make it
  std::atomic<std::uint64_t> flushes_{0};
  std::mutex mutex_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
