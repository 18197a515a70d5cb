// The implementation of Session: it counts steps, and owns the collector of the warm-up and then
// that of the measured steps.
#pragma once

#include <autokernel/detail/aggregate/collector.hpp>
#include <autokernel/detail/aggregate/wall_time.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/recorder/recorder.hpp>
#include <autokernel/detail/session/exit_list.hpp>
#include <autokernel/detail/session/profile_file.hpp>
#include <autokernel/detail/session/profile_path.hpp>
#include <autokernel/detail/session/snapshot_writer.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/session/options.hpp>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class SessionState {
 public:
  /// See `RecordOptions` for the two flags.
  SessionState(const SessionOptions& options, bool in_static_init, bool in_cuda_init = false)
      : model_(options.model),
        input_(options.input ? options.input->text() : ""),
        warmup_steps_(options.warmup_steps),
        record_options_{sizeof(RecordOptions),
                        options.cupti,
                        options.masks,
                        options.loops,
                        in_static_init,
                        std::max(options.max_rows, std::size_t{1}),
                        options.per_launch ? options.max_launches : 0,
                        options.timeline ? options.max_events : 0,
                        in_cuda_init},
        collector_(open_collector(is_warm_ ? wall_time_ : warmup_wall_time_)) {
    if (options.snapshot_path.empty()) return;
    write_snapshots(file_.emplace(own_profile_path(options.snapshot_path)),
                    options.snapshot_seconds, "snapshot_seconds");
    leave_exit_list_ = ExitList<SessionState>::add(this);
  }

  ~SessionState() {
    if (!file_) return;
    leave_exit_list_(this);
    stop();
  }
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;

  /// Call it at most once, before any other function. `setting` names `seconds` in messages.
  void write_snapshots(ProfileFile& file, double seconds, const std::string& setting) {
    const auto take = [](void* self) { return static_cast<SessionState*>(self)->snapshot(false); };
    writer_.start(file, seconds, setting, take, this);
  }

  /// In a forked child, the writer's thread or CUPTI's may have left locks held and the collector
  /// half updated. The child must not touch this object, not even to destroy it.
  [[nodiscard]] bool is_forked_child() const {
    return writer_.is_forked_child() || (getpid() != pid_ && collector_);
  }

  /// Takes `mutex_` only at the end of the warm-up, so that a snapshot does not block other steps.
  void step() {
    const std::uint64_t steps = ++steps_;
    if (getpid() != pid_) return;
    if (steps == warmup_steps_) end_warmup();
    (steps < warmup_steps_ ? warmup_wall_time_ : wall_time_).end_step();
  }

  /// The program has been loading data in `range` since `start_ns`.
  void end_data_loading(std::uint64_t start_ns, RangeId range) {
    if (getpid() == pid_) wall_time_.end_data_loading(start_ns, range);
  }

  /// Makes all that has run so far part of the start-up, for the steps' times.
  void forget_steps() { wall_time_.forget_steps(); }

  /// See `RecorderApi::pause`. Later profiles of this session are incomplete.
  void pause() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (collector_) collector_->pause();
  }

  /// See `RecorderApi::flush` for `is_last`.
  [[nodiscard]] Profile snapshot(bool waits_for_gpu = true, bool is_last = false) {
    if (is_forked_child()) return forked_profile();
    const std::lock_guard<std::mutex> lock(mutex_);
    return collector_ ? take_profile(waits_for_gpu, is_last) : *final_;
  }

  Profile stop() {
    if (is_forked_child()) return forked_profile();
    writer_.stop();
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!collector_) return *final_;
    final_.emplace(take_profile(/*waits_for_gpu=*/true, /*is_last=*/true));
    collector_.reset();
    if (file_) file_->finish(*final_);
    return *final_;
  }

  /// Recording continues, since a later exit handler may still launch and then stop the session.
  void save_at_exit() {
    writer_.stop();
    const std::lock_guard<std::mutex> lock(mutex_);
    if (collector_ && file_) file_->finish(take_profile(/*waits_for_gpu=*/true, /*is_last=*/true));
  }

 private:
  [[nodiscard]] std::unique_ptr<Collector> open_collector(LiveWallTime& wall_time) const {
    return std::make_unique<Collector>(Recorder::shared(), record_options_, wall_time);
  }

  void end_warmup() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!collector_) return;
    // Open the new collector before closing the old one, so that captured graphs keep their ranges.
    const std::unique_ptr<Collector> warmup = std::exchange(collector_, open_collector(wall_time_));
    collector_->take_over_from(*warmup);
    is_warm_ = true;
  }

  static Profile forked_profile() {
    Profile profile;
    add_warning(profile, nothing_after_fork);
    return profile;
  }

  Profile take_profile(bool waits_for_gpu, bool is_last) {
    Profile profile = collector_->profile(waits_for_gpu, is_last);
    profile.run.model = model_;
    profile.run.input = input_;
    profile.run.partial = !waits_for_gpu;
    if (rank_) profile.run.ranks = {*rank_};
    const std::uint64_t steps = steps_;
    profile.run.iterations = std::max<std::uint64_t>(is_warm_ ? steps - warmup_steps_ : steps, 1);
    if (!is_warm_) {
      profile.warnings.push_back(fmt::format(
          "This is a profile of the warm-up: step() was called {} times, and warmup_steps is {}. "
          "Call step() after each iteration, and run more iterations.",
          steps, warmup_steps_));
    }
    if (const std::uint32_t forked = ForkedLaunches::count() - forked_before_; forked != 0) {
      profile.warnings.push_back(ForkedLaunches::warning(forked));
      // A Session covers only its own process.
      profile.run.partial |= record_options_.in_static_init;
    }
    // Periodic snapshots skip this check. It takes the loader's lock, which a child forked at that
    // time would inherit locked.
    if (waits_for_gpu && has_other_process_state()) {
      add_warning(
          profile,
          "Part of this process was built with another version of autokernel, whose ops, masks and "
          "loops are not in this profile. Build all of it with " AUTOKERNEL_VERSION ".");
    }
    return profile;
  }

  static bool has_other_process_state() {
    bool found = false;
    for_each_process_state([&](std::uint32_t version, const ProcessState* other) {
      found |= version != AK_DETAIL_INTERFACE_VERSION && other != nullptr;
    });
    return found;
  }

  std::mutex mutex_;
  std::string model_;
  std::string input_;
  std::optional<std::uint32_t> rank_ = parse_digits<std::uint32_t>(launcher_rank().value_or(""));
  std::uint64_t warmup_steps_;
  std::atomic<std::uint64_t> steps_{0};
  bool is_warm_ = warmup_steps_ == 0;
  std::uint32_t forked_before_ = ForkedLaunches::count();
  RecordOptions record_options_;
  LiveWallTime warmup_wall_time_;
  LiveWallTime wall_time_;
  std::unique_ptr<Collector> collector_;      ///< null once stopped
  std::optional<Profile> final_ = Profile();  ///< optional so as not to compile its assignment
  std::optional<ProfileFile> file_;           ///< for `snapshot_path`
  void (*leave_exit_list_)(SessionState*) = nullptr;
  pid_t pid_ = getpid();
  SnapshotWriter writer_;  ///< last, so that its thread ends first
};

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY SessionState* new_session(const SessionOptions& options) {
  return new SessionState(options, false);
}

AK_DETAIL_BODY void delete_session(SessionState* state) {
  if (!state->is_forked_child()) delete state;
}

AK_DETAIL_BODY void step_session(SessionState& state) { state.step(); }

AK_DETAIL_BODY Profile read_session(SessionState& state, bool stop) {
  return stop ? state.stop() : state.snapshot();
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
