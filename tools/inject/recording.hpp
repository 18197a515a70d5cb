// One process's profile, accumulated over all the intervals in which recording was on.
#pragma once

#include <autokernel/model/profile.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
class SessionState;
}
AK_DETAIL_NAMESPACE_END

namespace inject {

/// Records while both the launcher (`set_window`) and the program (`start`, `stop`) have recording
/// on. Thread-safe.
class Recording {
 public:
  /// Never destroyed.
  static Recording& instance();

  /// Takes effect when the next window opens.
  void keep_timeline() { keeps_timeline_ = true; }

  /// Opens or closes the launcher's window. Pass `is_passive` during CUDA's initialisation, where
  /// we may neither call CUDA nor wait for another thread.
  void set_window(bool is_open, bool is_passive = false);

  /// Called by the program. The first `start` discards everything recorded before it.
  void start();
  void stop();
  void step();

  /// Closes the window permanently.
  void finish();

  autokernel::Profile snapshot(bool waits_for_gpu);

  /// The number of the launcher's current window, from 1, or 0 while it is closed.
  [[nodiscard]] std::uint32_t epoch() const { return epoch_; }

 private:
  Recording() = default;

  void end_interval();
  [[nodiscard]] autokernel::Profile merged_with_earlier(autokernel::Profile interval) const;
  void open_session(bool is_passive);

  std::atomic<bool> keeps_timeline_{false};
  std::atomic<bool> is_counting_{false};
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<std::uint32_t> epoch_{0};

  std::mutex mutex_;  ///< guards the rest
  /// Kept while the program has stopped recording, to receive cudaProfilerStart and graph captures.
  /// `step` reads it without the lock, so it is replaced atomically.
  std::shared_ptr<autokernel::detail::SessionState> session_;
  std::optional<autokernel::Profile> earlier_;
  std::uint32_t epochs_ = 0;
  bool is_enabled_by_program_ = true;
  bool has_started_ = false;
  bool is_finished_ = false;
};

}  // namespace inject
