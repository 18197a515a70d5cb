// Brings the observers up to date: waits for the GPU, then fetches its records and counts.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/waits.hpp>
#include <autokernel/detail/cupti/tracer.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>
#include <autokernel/model/hardware.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct SyncResult {
  std::uint64_t sequence = 0;  ///< `Tracer::current_sequence` before the wait
  std::string failure;  ///< why the GPU may have been busy while it was read; empty if it was idle
  [[nodiscard]] const char* failure_or_null() const {
    return failure.empty() ? nullptr : failure.c_str();
  }
};

constexpr const char* thread_is_launching =
    "another thread was launching kernels. Pause that thread first";
constexpr const char* thread_is_copying =
    "another thread was copying memory. Pause that thread first";

/// Call its functions on a helper thread. `tracer` is null while kernels are not traced.
class AK_DETAIL_PER_OBJECT GpuReader {
 public:
  GpuReader(const Driver& driver, const Observers& observers, Counters& counters, GpuWaiter& waiter)
      : driver_(driver), observers_(observers), counters_(counters), waiter_(waiter) {}

  /// All known contexts. `callers` is the one that is current on the application's thread, or null.
  std::vector<Handle> contexts(Tracer* tracer, Handle callers) {
    std::vector<Handle> all = primary_contexts(driver_);
    for (Handle context : counters_.contexts()) add_context(all, context);
    if (tracer != nullptr) {
      // A green context cannot be made current until the application converts it. Waiting for its
      // primary context covers its work.
      for (Handle context : tracer->contexts()) {
        if (driver_.set_context(context) != cu::invalid_context) add_context(all, context);
      }
    }
    if (is_alive(driver_, callers)) add_context(all, callers);
    return all;
  }

  /// Delivers the records and counts of work launched by `sequence`. Returns a failure, or "".
  std::string synchronize(Tracer* tracer, const std::vector<Handle>& contexts,
                          std::uint64_t sequence, SyncReason reason) {
    if (tracer != nullptr) waiter_.prepare_flush(*tracer);
    std::string failure = wait_for_all(tracer, contexts, reason, gpu_timeout());
    const bool has_records = tracer == nullptr || waiter_.flush(*tracer, sequence, failure, reason);
    bool was_idle = counters_.fetch();
    if (tracer != nullptr) {
      // Launches in progress count too, since a kernel may start before its call returns.
      was_idle &= tracer->current_sequence() == sequence && tracer->in_flight(0, sequence) == 0;
      report_failure(*tracer);
    }
    if (!was_idle && failure.empty()) failure = thread_is_launching;
    // A context that is being destroyed gets no later reading, so this one is final.
    const bool is_final = failure.empty() || reason == SyncReason::destruction;
    counters_.notify(is_final ? Reading::complete : Reading::provisional);
    if (failure.empty() && !has_records && reason == SyncReason::snapshot) return thread_is_copying;
    return failure;
  }

  /// Delivers what has finished so far. It does not wait, so it invalidates no capture, and it does
  /// not force a flush, so no running kernel loses its time.
  void poll(Tracer& tracer) {
    int devices = 0;
    driver_.device_count(&devices);
    for (int device = 0; device < devices; ++device) {
      if (has_primary_context(driver_, device)) notify_device(device);
    }
    tracer.poll();
    report_failure(tracer);
    poll_counters();
  }

  void poll_counters() {
    counters_.poll();
    counters_.notify(Reading::provisional);
  }

  /// Waits for the GPU, and returns whether the wait timed out.
  bool stays_busy(Tracer* tracer, Handle callers, std::chrono::milliseconds timeout) {
    return is_still_busy(
        wait_for_all(tracer, contexts(tracer, callers), SyncReason::start, timeout));
  }

 private:
  std::string wait_for_all(Tracer* tracer, const std::vector<Handle>& contexts, SyncReason reason,
                           std::chrono::milliseconds timeout) {
    const Deadline deadline = deadline_in(timeout);  // shared by all contexts
    std::string failure;
    for (Handle context : contexts) {
      int device = 0;
      if (driver_.set_context(context) == 0 && driver_.context_device(&device) == 0)
        notify_device(device);
      if (!failure.empty() && failure != capture_is_unknown) continue;
      const std::string outcome =
          waiter_.wait(tracer, context, reason, time_left(deadline, timeout));
      // Without a tracer or counters there is nothing to read, so a skipped wait loses nothing.
      if (outcome == capture_is_unknown && tracer == nullptr &&
          !contains_value(counters_.contexts(), context))
        continue;
      if (!outcome.empty()) failure = is_still_busy(outcome) ? still_busy(timeout) : outcome;
    }
    return failure;
  }

  void notify_device(int device) {
    observers_.notify(&Observer::gpu, gpu_name(driver_, device).c_str());
    const std::lock_guard<std::mutex> lock(gpus_mutex_);
    static_assert(std::size(cu::gpu_attributes) == std::size(gpu_figures));
    if (find_gpu(gpus_, static_cast<std::uint32_t>(device)) == nullptr) {
      Gpu gpu{static_cast<std::uint32_t>(device)};
      for (std::size_t i = 0; i < std::size(gpu_figures); ++i) {
        int value = 0;
        if (driver_.device_attribute(&value, cu::gpu_attributes[i], device) == 0 && value > 0)
          gpu.*gpu_figures[i].second = static_cast<std::uint32_t>(value);
      }
      gpus_.push_back(gpu);
    }
    const DeviceEvent event{sizeof event, *find_gpu(gpus_, static_cast<std::uint32_t>(device))};
    observers_.notify(&Observer::device, &event);
  }

  void report_failure(Tracer& tracer) const {
    const std::string failure = tracer.api().take_failure();
    if (failure.empty()) return;
    observers_.report(failure +
                      ", so kernels and copies may be missing or out of place. Check that CUPTI "
                      "is compatible with the driver.");
  }

  const Driver& driver_;
  const Observers& observers_;
  Counters& counters_;
  GpuWaiter& waiter_;
  std::mutex gpus_mutex_;  ///< a helper thread that timed out may still be running
  std::vector<Gpu> gpus_;  ///< cached, since a clock rate takes a millisecond to read
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
