// Chooses how to wait for a context, and when code may be loaded into it, so that the program comes
// to no harm. Where there is no such way, it does not wait, and says why. bench/host/waits.cu shows
// what each of CUDA's calls would do.
#pragma once

#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/gates.hpp>
#include <autokernel/detail/cuda/spare_modules.hpp>
#include <autokernel/detail/cuda/waits.hpp>
#include <autokernel/detail/cupti/sink.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

enum class SyncReason : std::uint8_t { start, load, launch, snapshot, result, destruction };

constexpr const char* capture_is_unknown =
    "the GPU was not waited for, as that could have ended a stream capture that cannot be seen. "
    "Start the session before the first CUDA graph is made, and with CUPTI";

/// Call all but `let_capture_begin` and `expect_exit` aside. A `tracer` is null while kernels are
/// not traced. Each wait returns why it failed, if so, and the remedy.
class AK_DETAIL_PER_OBJECT GpuWaiter {
 public:
  explicit GpuWaiter(const Driver& driver) : driver_(driver) {}

  std::string wait(Sink* tracer, Handle context, SyncReason sync_reason,
                   std::chrono::milliseconds timeout) {
    tracer = if_alive(tracer);
    if (tracer != nullptr && tracer->sees_capture()) return stream_is_capturing;
    const std::uint64_t sequence = tracer != nullptr ? tracer->now() : 0;
    std::string failure = drain(tracer, context, sync_reason, timeout);
    if (!failure.empty() || exiting_) return failure;
    // Without a tracer, a load cannot be kept from meeting another thread's launch. A start has to
    // take that risk, but no other wait does.
    const std::size_t spares = spares_.count(context);
    if (tracer == nullptr) {
      if (sync_reason == SyncReason::start && spares < SpareModules::capacity / 4)
        spares_.refill(context);
    } else if (spares < SpareModules::capacity / 2) {
      const std::lock_guard<std::mutex> lock(loading_);
      without_launches(*tracer, context, sequence,
                       std::min(timeout, std::chrono::milliseconds(200)),
                       [&] { spares_.refill(context); });
    }
    return "";
  }

  /// Runs `load` once no kernel is running, unless that wait fails.
  std::string load_when_idle(Sink* tracer, Handle context, const std::function<void()>& load) {
    tracer = if_alive(tracer);
    const std::lock_guard<std::mutex> lock(loading_);
    // A kernel that outlasted one wait may never end, and a launch is waiting for this answer.
    const auto timeout = was_busy(context) ? gpu_timeout() / 100 : gpu_timeout();
    const Deadline deadline = deadline_in(timeout);
    const std::uint64_t sequence = tracer != nullptr ? tracer->now() : 0;
    std::string failure = drain(tracer, context, SyncReason::load, timeout);
    if (failure.empty() && tracer != nullptr) {
      failure = without_launches(*tracer, context, sequence, time_left(deadline, timeout), load);
    } else if (failure.empty()) {
      load();
      if (!exiting_ && spares_.count(context) < SpareModules::capacity / 4) spares_.refill(context);
    }
    return is_still_busy(failure) ? still_busy(gpu_timeout()) : failure;
  }

  void let_capture_begin() { capture_gate_.pass(); }

  /// Loading a spare module takes the driver's PTX compiler, which may not outlast the exit
  /// handlers.
  void expect_exit() { exiting_ = true; }

 private:
  /// For a session's stop and the next one's start, which snapshots must not leave without a wait.
  static constexpr std::size_t reserved_spares = 4;

  /// After a fatal error, CUPTI reports no launch and no capture.
  static Sink* if_alive(Sink* tracer) {
    return tracer != nullptr && !tracer->has_died() ? tracer : nullptr;
  }

  /// The context has finished all that had been launched at `moment`.
  std::string without_launches(Sink& tracer, Handle context, std::uint64_t sequence,
                               std::chrono::milliseconds timeout,
                               const std::function<void()>& load) {
    const Deadline deadline = deadline_in(timeout);
    std::string failure;
    if (!tracer.launch_gate().close(deadline)) {
      failure = still_busy(timeout);
    } else if (tracer.now() != sequence) {
      failure = drain(&tracer, context, SyncReason::load, time_left(deadline, timeout));
    }
    if (failure.empty()) load();
    tracer.launch_gate().open();
    return failure;
  }

  std::string drain(Sink* tracer, Handle context, SyncReason sync_reason,
                    std::chrono::milliseconds timeout) {
    DriverCalls call(driver_);
    std::string failure = call(driver_.set_context, context)
                              ? choose_wait(tracer, context, sync_reason, timeout)
                              : wait_failure(call);
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_still_busy(failure)) busy_.insert(context);
    if (failure.empty()) busy_.erase(context);
    return failure;
  }

  std::string choose_wait(Sink* tracer, Handle context, SyncReason sync_reason,
                          std::chrono::milliseconds timeout) {
    if (tracer != nullptr && sees_all_captures(*tracer, context)) {
      std::unique_lock<CaptureGate> no_new_captures(capture_gate_);
      if (!tracer->sees_capture()) return wait_by_event(driver_, context, timeout, no_new_captures);
      if (sync_reason != SyncReason::load) return stream_is_capturing;
    }
    const bool may_repeat =
        sync_reason == SyncReason::launch || sync_reason == SyncReason::snapshot;
    if (auto failure = spares_.wait(context, timeout, may_repeat ? reserved_spares : 0))
      return std::move(*failure);

    DriverCalls call(driver_);
    Handle event = nullptr;  // which a context refuses once a kernel has faulted
    if (!call(driver_.create_event, &event, cu::untimed_event)) return wait_failure(call);
    driver_.destroy_event(event);
    if (tracer != nullptr && sync_reason == SyncReason::load)
      return wait_by_records(*tracer, timeout);
    if (tracer == nullptr &&
        (sync_reason == SyncReason::start || sync_reason == SyncReason::load) &&
        !has_made_graphs()) {
      std::unique_lock<CaptureGate> no_new_captures(capture_gate_);
      return wait_by_event(driver_, context, timeout, no_new_captures);
    }
    // Starting CUPTI waits in the same way, so the only other choice is never to profile at all.
    if (sync_reason == SyncReason::start && tracer == nullptr && wait_by_freeing(driver_))
      return "";
    return capture_is_unknown;
  }

  /// This covers kernels alone, and only those that were launched while tracing.
  static std::string wait_by_records(Sink& tracer, std::chrono::milliseconds timeout) {
    if (!tracer.records_show_idle()) return capture_is_unknown;
    const auto all_have_come = [&] {
      if (tracer.awaited(0, 0).in_flight != 0) tracer.api().flush(0);
      return tracer.awaited(0, 0).in_flight == 0;
    };
    return poll_until(deadline_in(timeout), all_have_come) ? "" : still_busy(timeout);
  }

  bool sees_all_captures(Sink& tracer, Handle context) {
    if (!tracer.has_seen_all_captures(context) && !has_made_graphs())
      tracer.rule_out_older_captures();
    return tracer.has_seen_all_captures(context);
  }

  /// The numbering is undocumented, so anything but the very number that we expect means yes.
  bool has_made_graphs() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!has_other_graphs_) has_other_graphs_ = new_graph_number(driver_) != ++own_graphs_;
    return has_other_graphs_;
  }

  bool was_busy(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return busy_.count(context) != 0;
  }

  const Driver& driver_;
  CaptureGate capture_gate_;
  SpareModules spares_{driver_};
  std::atomic<bool> exiting_{false};
  std::mutex loading_;  ///< held by whoever may close the launch gate
  std::mutex mutex_;    ///< guards the rest
  std::set<Handle> busy_;
  unsigned long own_graphs_ = 0;
  bool has_other_graphs_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
