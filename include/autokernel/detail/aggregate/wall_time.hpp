// Measures the wall time of one process's recording and of its steps, from records in any order.
#pragma once

#include <autokernel/detail/aggregate/busy_time.hpp>
#include <autokernel/detail/aggregate/idle_time.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A step is what the host launches between two boundaries. It ends when the host has reached the
/// second boundary and the GPU has finished that work, so a host that runs ahead hides no time.
/// Work before the first boundary is start-up, and belongs to no step.
class WallTime {
 public:
  /// A kernel, copy or memset.
  struct Activity {
    std::uint64_t launched_ns = 0;  ///< selects its step: `called_ns`, or an estimate of it
    std::uint64_t called_ns = 0;    ///< when its launch call began; 0 if unknown
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
    std::uint32_t device = 0;
    bool is_kernel = true;
    std::uint64_t paused_ns = 0;  ///< as in KernelEvent
  };

  /// At least the last `max_open_steps` steps stay open. A record that arrives for a step that has
  /// been closed is added to the oldest open one.
  explicit WallTime(std::size_t max_open_steps = std::size_t{1} << 16U) : limit_(max_open_steps) {}

  /// Ends a step and begins the next at `host_ns`. Call it in ascending order, and before adding
  /// the activities that were launched from then on.
  void add_boundary(std::uint64_t host_ns) {
    first_ns_ = std::min(first_ns_, host_ns);
    open_.back().end_ns = std::max(open_.back().end_ns, host_ns);
    open_.push_back({host_ns});
    if (open_.size() / 2 < limit_) return;
    for (std::size_t i = 0; i < limit_; ++i) closed_.add(open_[i]);
    open_.erase(open_.begin(), open_.begin() + static_cast<std::ptrdiff_t>(limit_));
  }

  /// Makes all the steps so far part of the start-up.
  void forget_steps() {
    Step start_up{0, closed_.end_ns};
    for (const Step& step : open_) start_up.end_ns = std::max(start_up.end_ns, step.end_ns);
    open_.assign(1, start_up);
    closed_ = {};
  }

  void add(const Activity& activity) {
    first_ns_ = std::min(first_ns_, activity.start_ns);
    if (activity.called_ns != 0) first_ns_ = std::min(first_ns_, activity.called_ns);
    const std::uint64_t resumed_ns = activity.end_ns + activity.paused_ns;
    last_ns_ = std::max(last_ns_, resumed_ns);
    paused_ns_ += activity.paused_ns;
    active_.try_emplace(activity.device, max_intervals)
        .first->second.add(activity.start_ns, resumed_ns);

    Step& step = *(std::partition_point(
                       open_.begin() + 1, open_.end(),
                       [&](const Step& next) { return next.start_ns <= activity.launched_ns; }) -
                   1);
    step.end_ns = std::max(step.end_ns, resumed_ns);
    step.paused_ns += activity.paused_ns;
    (activity.is_kernel ? step.kernels_ns : step.transfers_ns) +=
        activity.end_ns - activity.start_ns;
  }

  /// Sets `wall_ns`, `gpu_idle_ns` and `steps`, unless the GPU did nothing.
  void fill(Run& run) {
    if (active_.empty()) return;
    run.wall_ns = last_ns_ - first_ns_ - std::min(paused_ns_, last_ns_ - first_ns_);
    std::uint64_t active_ns = 0;
    for (auto& [device, time] : active_) active_ns += time.total();
    active_ns -= std::min(paused_ns_, active_ns);
    run.gpu_idle_ns =
        *run.wall_ns - std::min<std::uint64_t>(active_ns / active_.size(), *run.wall_ns);

    Closed all = closed_;
    for (std::size_t i = 0; i + 1 < open_.size(); ++i) all.add(open_[i]);
    if (all.steps.wall.calls != 0) run.steps = all.steps;
  }

 private:
  static constexpr std::size_t max_intervals = std::size_t{1} << 16U;

  struct Step {
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
    std::uint64_t kernels_ns = 0;
    std::uint64_t transfers_ns = 0;
    std::uint64_t paused_ns = 0;
  };

  struct Closed {
    Steps steps;
    std::uint64_t end_ns = 0;  ///< 0 until the start-up has ended at a known time

    void add(const Step& step) {
      const std::uint64_t start_ns = end_ns;
      end_ns = std::max(end_ns, step.end_ns);
      if (start_ns == 0) return;
      add_call(steps.wall, end_ns - start_ns - std::min(step.paused_ns, end_ns - start_ns));
      add_call(steps.kernels, step.kernels_ns);
      add_call(steps.transfers, step.transfers_ns);
    }
  };

  std::size_t limit_;
  std::vector<Step> open_ = std::vector<Step>(1);  ///< the last has not ended; start-up is first
  Closed closed_;
  /// By device. This includes copies and memsets, so it differs from `Run::gpu_busy_ns`.
  std::map<std::uint32_t, BusyTime> active_;
  std::uint64_t first_ns_ = UINT64_MAX;
  std::uint64_t last_ns_ = 0;
  std::uint64_t paused_ns_ = 0;
};

/// A thread-safe WallTime: the program's threads end steps while CUPTI's thread adds records.
class LiveWallTime {
 public:
  void end_step() {
    const std::lock_guard<std::mutex> lock(mutex_);
    wall_time_.add_boundary(steady_ns());
  }

  void forget_steps() {
    const std::lock_guard<std::mutex> lock(mutex_);
    wall_time_.forget_steps();
  }

  /// The program has been loading data in `range` since `start_ns`.
  void end_data_loading(std::uint64_t start_ns, RangeId range) {
    constexpr std::size_t max_spans = std::size_t{1} << 16U;  // in case no kernel ever runs
    const std::lock_guard<std::mutex> lock(mutex_);
    if (loading_.size() == max_spans) loading_.clear();
    loading_.push_back({start_ns, steady_ns(), 0, range, Period::no_row, GapKind::data});
    has_loading_ = true;
  }

  std::vector<Period> take_data_loading() {
    if (!has_loading_) return {};
    const std::lock_guard<std::mutex> lock(mutex_);
    has_loading_ = false;
    return std::exchange(loading_, {});
  }

  /// `event` is a KernelEvent or a TransferEvent.
  template <class Event>
  void add(const Event& event, bool is_kernel, std::uint64_t paused_ns = 0) {
    if (event.start_ns == 0 || event.end_ns < event.start_ns) return;
    const std::uint64_t launched_ns = event.called_ns != 0 ? event.called_ns : event.start_ns;
    const std::lock_guard<std::mutex> lock(mutex_);
    shares_clock_ |= event.called_ns != 0;
    // Without the type, nvcc drops the braces.
    wall_time_.add(WallTime::Activity{launched_ns, event.called_ns, event.start_ns, event.end_ns,
                                      event.device, is_kernel, paused_ns});
  }

  void fill(Run& run) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (shares_clock_) wall_time_.fill(run);
  }

 private:
  std::mutex mutex_;
  WallTime wall_time_;
  std::vector<Period> loading_;
  std::atomic<bool> has_loading_{false};
  bool shares_clock_ = false;  ///< launch calls have times only if records use the host's clock
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
