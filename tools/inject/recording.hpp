// One process's profile, accumulated over all the intervals in which recording was on.
#pragma once

#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
class SessionState;
}
AK_DETAIL_NAMESPACE_END

namespace inject {

/// As in `Run::step_kind` and `Run::step_name`.
struct StepKind {
  const char* kind = "";
  std::string name;
};

/// Records while both the launcher (`set_window`) and the program (`start`, `stop`) have recording
/// on. Thread-safe.
class Recording {
 public:
  /// Never destroyed.
  static Recording& instance();

  /// Takes effect when the next window opens.
  void keep_timeline() { keeps_timeline_ = true; }
  [[nodiscard]] bool keeps_timeline() const { return keeps_timeline_; }

  /// Counts the warm-up with the rest.
  void keep_warmup() { keeps_warmup_ = true; }

  /// Opens or closes the launcher's window. Pass `is_passive` during CUDA's initialisation, where
  /// we may neither call CUDA nor wait for another thread.
  void set_window(bool is_open, bool is_passive = false);

  /// Called by the program. The first `start` discards everything recorded before it.
  void start();
  void stop();
  void step();

  /// Makes the next `start` a first one.
  void forget_start();

  // For the steps that we detect. Once the program has called `step`, these do nothing.

  /// Changes to a better kind of step, of which `steps` have run so far. With `is_first`, the one
  /// in progress is the first of its kind, and is warm-up along with all before it.
  void change_steps(const StepKind& kind, std::uint64_t steps, bool is_first);
  /// From now on the steps are replays of a graph, and those before were their warm-up.
  void begin_replays(const StepKind& kind);
  /// Use one of these two for each step. Both end a warm-up.
  void begin_step();
  void end_step();
  /// What follows is warm-up, until the next step begins or this one ends.
  void begin_warmup(bool is_in_step);
  void end_warmup();
  [[nodiscard]] bool is_counting() const { return is_counting_; }
  [[nodiscard]] bool is_warming_up() const { return is_warming_up_; }
  [[nodiscard]] bool counts_steady_work() const { return is_counting_ && !is_warming_up_; }

  /// What runs now says nothing about the steps that were recorded.
  [[nodiscard]] bool is_paused_after_steps() const { return !is_counting_ && steps_ != 0; }

  /// How often `start` has discarded what was recorded.
  [[nodiscard]] std::uint32_t restarts() const { return restarts_; }

  void add_compile_time(std::uint64_t time_ns) { compile_ns_ += is_counting_ ? time_ns : 0; }
  void add_host_time(std::uint64_t autokernel::PhaseTimes::* phase, std::uint64_t time_ns) {
    if (is_counting_) __atomic_fetch_add(&(host_.*phase), time_ns, __ATOMIC_RELAXED);
  }

  void end_data_loading(std::uint64_t start_ns, autokernel::detail::RangeId range);

  /// Closes the window permanently.
  void finish();

  autokernel::Profile snapshot(bool waits_for_gpu);

  /// The number of the launcher's current window, from 1, or 0 while it is closed.
  [[nodiscard]] std::uint32_t epoch() const { return epoch_; }

 private:
  using Part = std::optional<autokernel::Profile>;

  Recording() = default;

  void set_counting(bool is_counting);
  void count_step();
  void mark_step_boundary();
  void forget_steps();
  void make_all_warmup();
  void make_all_steady();
  void end_interval();
  bool begin_next_interval();
  [[nodiscard]] Part& current_part() { return is_warming_up_ ? warmup_ : steady_; }
  [[nodiscard]] autokernel::Profile with_host_times(autokernel::Profile interval, bool resets);
  void append(Part& earlier, Part later) const;
  void open_session(bool is_passive);

  std::atomic<bool> keeps_timeline_{false};
  std::atomic<bool> keeps_warmup_{false};
  std::atomic<bool> is_counting_{false};
  std::atomic<bool> are_steps_marked_{false};
  std::atomic<bool> is_warming_up_{false};    ///< changed under the lock
  std::atomic<bool> is_step_counted_{false};  ///< `steps_` includes the one in progress
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<std::uint64_t> compile_ns_{0};
  std::atomic<std::uint32_t> epoch_{0};
  std::atomic<std::uint32_t> restarts_{0};
  autokernel::PhaseTimes host_;  ///< of the current interval; accessed atomically

  std::mutex mutex_;  ///< guards the rest
  /// Kept while the program has stopped recording, to receive cudaProfilerStart and graph captures.
  /// Steps read it without the lock, so it is replaced atomically.
  std::shared_ptr<autokernel::detail::SessionState> session_;
  Part steady_;  ///< of the intervals that have ended
  Part warmup_;
  std::uint64_t warmup_steps_ = 0;
  StepKind step_kind_;
  std::uint32_t epochs_ = 0;
  bool is_enabled_by_program_ = true;
  bool has_started_ = false;
  bool is_finished_ = false;
  bool was_too_busy_ = false;  ///< to set a warm-up aside
};

}  // namespace inject
