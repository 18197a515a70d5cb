// Chooses how to wait for a context, and when to load code into it, without hanging the application
// or invalidating its stream captures. If no way is safe, it does not wait, and returns the reason.
// bench/host/waits.cu measures the side effects of each CUDA call that could serve as a wait.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/blockers.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/dummy_modules.hpp>
#include <autokernel/detail/cuda/waits.hpp>
#include <autokernel/detail/cupti/tracer.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Why we wait for the GPU. It decides which side effects are acceptable.
enum class SyncReason : std::uint8_t {
  start,   ///< a session opens
  load,    ///< a module is about to be loaded
  launch,  ///< `per_launch` reads the counters after a launch
  snapshot,
  result,       ///< a session stops, or the process exits
  destruction,  ///< a context is about to be destroyed
};

constexpr const char* capture_is_unknown =
    "the GPU was not waited for, since waiting could have invalidated a stream capture that "
    "cannot be detected. Start the session, with CUPTI, before the first CUDA graph is created";

/// Call its functions on a helper thread, except `let_capture_begin` and `expect_exit`. `tracer` is
/// null while kernels are not traced. Each wait returns an empty string, or the cause and remedy of
/// its failure.
class AK_DETAIL_PER_OBJECT GpuWaiter {
 public:
  explicit GpuWaiter(const Driver& driver) : driver_(driver) {}

  /// Waits for the context, and then uses the idle GPU to reload dummy modules if few are left.
  std::string wait(Tracer* tracer, Handle context, SyncReason reason,
                   std::chrono::milliseconds timeout) {
    tracer = if_working(tracer);
    if (tracer != nullptr && tracer->is_capturing()) return stream_is_capturing;
    const std::uint64_t sequence = tracer != nullptr ? tracer->current_sequence() : 0;
    std::string failure = wait_until_idle(tracer, context, reason, timeout);
    if (!failure.empty() || exiting_) return failure;
    // Without a tracer we cannot block other threads' launches during a load. Only the start of a
    // session takes that risk, since it has no other choice.
    const std::size_t modules = modules_.count(context);
    if (tracer == nullptr) {
      if (reason == SyncReason::start && modules < DummyModules::capacity / 4)
        modules_.refill(context);
    } else if (modules < DummyModules::capacity / 2) {
      const std::lock_guard<std::mutex> lock(load_mutex_);
      load_with_launches_blocked(*tracer, context, sequence, std::min(timeout, short_wait),
                                 [&] { modules_.refill(context); });
    }
    return "";
  }

  /// Runs `load` once no kernel is running, unless that wait fails.
  template <class Load>
  std::string load_when_idle(Tracer* tracer, Handle context, const Load& load) {
    tracer = if_working(tracer);
    const std::lock_guard<std::mutex> lock(load_mutex_);
    // After one timeout the kernel may never end, so do not stall a launch for long again.
    const auto timeout = was_busy(context) ? gpu_timeout() / 100 : gpu_timeout();
    const Deadline deadline = deadline_in(timeout);
    const std::uint64_t sequence = tracer != nullptr ? tracer->current_sequence() : 0;
    std::string failure = wait_until_idle(tracer, context, SyncReason::load, timeout);
    if (failure.empty() && tracer != nullptr) {
      failure = load_with_launches_blocked(*tracer, context, sequence, time_left(deadline, timeout),
                                           load);
    } else if (failure.empty()) {
      load();
      if (!exiting_ && modules_.count(context) < DummyModules::capacity / 4)
        modules_.refill(context);
    }
    return is_still_busy(failure) ? still_busy(gpu_timeout()) : failure;
  }

  /// Call it before a wait that `flush` follows.
  void prepare_flush(Tracer& tracer) {
    flush_with_launches_blocked(tracer, [&] { tracer.begin_drain(); });
  }

  /// Fetches the records of the work launched by `sequence`, after a wait with this outcome. If
  /// they share a buffer with running work, it gives that work a moment to end. Returns false if
  /// some are left for a later flush.
  bool flush(Tracer& tracer, std::uint64_t sequence, const std::string& failure,
             SyncReason reason) {
    const bool will_end =
        failure.empty() || failure == stream_is_capturing || failure == capture_is_unknown;
    // After a fault or a timeout, a later flush would probably do no better.
    const bool is_last_chance =
        !will_end || reason == SyncReason::result || reason == SyncReason::destruction;
    const auto drain = [&] {
      bool has_all = false;
      flush_with_launches_blocked(tracer, [&] { has_all = tracer.drain(); });
      return has_all;
    };
    const auto timeout = is_last_chance ? Tracer::drain_timeout() : short_wait;
    // While other threads launch, each flush makes CUPTI take more buffers.
    bool has_all = will_end ? poll_with_backoff(deadline_in(timeout), drain) : drain();
    if (!has_all && is_last_chance) {
      flush_with_launches_blocked(tracer, [&] { tracer.force_flush(); });
      has_all = true;
    }
    if (has_all && failure.empty()) tracer.mark_lost(sequence);
    tracer.end_drain();
    return has_all;
  }

  /// Call it on the thread that begins a capture. Blocks while a wait by event is beginning.
  void let_capture_begin() { capture_blocker_.wait_until_unlocked(); }

  /// Stops reloading dummy modules, since the driver's PTX compiler may be shut down at exit.
  void expect_exit() { exiting_ = true; }

 private:
  /// Dummy modules that repeated waits must leave for this session's stop and the next one's start.
  static constexpr std::size_t reserved_modules = 4;

  /// The timeout of a wait that we can do without.
  static constexpr std::chrono::milliseconds short_wait{200};

  /// After a fatal error, CUPTI reports no launch and no capture.
  static Tracer* if_working(Tracer* tracer) {
    return tracer != nullptr && !tracer->has_fatal_error() ? tracer : nullptr;
  }

  /// A flush may never catch up with threads that keep launching. This does not wait for the calls
  /// in progress, which may be stuck behind a full queue.
  template <class Flush>
  void flush_with_launches_blocked(Tracer& tracer, const Flush& flush) {
    const std::unique_lock<std::mutex> blocking(load_mutex_, std::try_to_lock);
    if (blocking) static_cast<void>(tracer.launch_blocker().block(Deadline::min()));
    flush();
    if (blocking) tracer.launch_blocker().unblock();
  }

  /// Runs `load` while launches are blocked. The context must have finished all work that had been
  /// launched by `sequence`; if more was launched since, this waits again.
  template <class Load>
  std::string load_with_launches_blocked(Tracer& tracer, Handle context, std::uint64_t sequence,
                                         std::chrono::milliseconds timeout, const Load& load) {
    const Deadline deadline = deadline_in(timeout);
    std::string failure;
    if (!tracer.launch_blocker().block(deadline)) {
      failure = still_busy(timeout);
    } else if (tracer.current_sequence() != sequence) {
      failure = wait_until_idle(&tracer, context, SyncReason::load, time_left(deadline, timeout));
    }
    if (failure.empty()) load();
    tracer.launch_blocker().unblock();
    return failure;
  }

  std::string wait_until_idle(Tracer* tracer, Handle context, SyncReason reason,
                              std::chrono::milliseconds timeout) {
    DriverCalls call(driver_);
    std::string failure = call(driver_.set_context, context)
                              ? choose_wait(tracer, context, reason, timeout)
                              : wait_failure(call);
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_still_busy(failure)) insert_unique(busy_, context);
    if (failure.empty()) erase_first(busy_, context);
    return failure;
  }

  /// Tries the ways to wait in order of preference, and uses the first that is safe.
  std::string choose_wait(Tracer* tracer, Handle context, SyncReason reason,
                          std::chrono::milliseconds timeout) {
    // An event is safe if we know of every capture and none is in progress.
    if (tracer != nullptr && knows_all_captures(*tracer, context)) {
      std::unique_lock<CaptureBlocker> no_new_captures(capture_blocker_);
      if (!tracer->is_capturing()) return wait_by_event(driver_, context, timeout, no_new_captures);
      if (reason != SyncReason::load) return stream_is_capturing;
    }
    // Unloading a dummy module is always safe, but their number is limited.
    const bool may_repeat = reason == SyncReason::launch || reason == SyncReason::snapshot;
    if (auto failure = modules_.wait(context, timeout, may_repeat ? reserved_modules : 0))
      return std::move(*failure);

    DriverCalls call(driver_);
    Handle event = nullptr;  // creating one fails if a kernel has faulted
    if (!call(driver_.create_event, &event, cu::untimed_event)) return wait_failure(call);
    driver_.destroy_event(event);
    if (tracer != nullptr && reason == SyncReason::load) return wait_by_records(*tracer, timeout);
    // A process that has never created a graph has no capture in progress.
    if (tracer == nullptr && (reason == SyncReason::start || reason == SyncReason::load) &&
        !has_created_graphs()) {
      std::unique_lock<CaptureBlocker> no_new_captures(capture_blocker_);
      return wait_by_event(driver_, context, timeout, no_new_captures);
    }
    // This wait has no timeout. But starting CUPTI waits in the same way, so the only alternative
    // is not to profile at all.
    if (reason == SyncReason::start && tracer == nullptr && wait_by_freeing(driver_)) return "";
    return capture_is_unknown;
  }

  /// Waits until every kernel has its record. Covers only kernels that were launched while tracing.
  static std::string wait_by_records(Tracer& tracer, std::chrono::milliseconds timeout) {
    if (!tracer.records_show_idle()) return capture_is_unknown;
    const auto all_have_arrived = [&] {
      if (tracer.in_flight(0, 0) != 0) tracer.api().flush(0);
      return tracer.in_flight(0, 0) == 0;
    };
    return poll_until(deadline_in(timeout), all_have_arrived) ? "" : still_busy(timeout);
  }

  bool knows_all_captures(Tracer& tracer, Handle context) {
    if (!tracer.knows_all_captures(context) && !has_created_graphs())
      tracer.rule_out_older_captures();
    return tracer.knows_all_captures(context);
  }

  /// Whether the application has ever created a graph. The driver's numbering of graphs is
  /// undocumented, so any number other than the expected one counts as yes.
  bool has_created_graphs() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!has_other_graphs_) has_other_graphs_ = new_graph_number(driver_) != ++own_graphs_;
    return has_other_graphs_;
  }

  bool was_busy(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return contains_value(busy_, context);
  }

  const Driver& driver_;
  CaptureBlocker capture_blocker_;
  DummyModules modules_{driver_};
  std::atomic<bool> exiting_{false};
  std::mutex load_mutex_;     ///< held by the thread that may block launches
  std::mutex mutex_;          ///< guards the members below
  std::vector<Handle> busy_;  ///< the contexts whose last wait timed out
  unsigned long own_graphs_ = 0;
  bool has_other_graphs_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
