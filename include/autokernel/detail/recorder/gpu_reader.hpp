// Brings the windows up to date with the GPU: waits for it, then fetches its records and counts.
#pragma once

#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/waits.hpp>
#include <autokernel/detail/cupti/sink.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>
#include <autokernel/model/hardware.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The state of the GPU at a reading.
struct SyncResult {
  std::uint64_t sequence = 0;  ///< by `Sink::now`
  std::string unsynchronized;  ///< why it may have been at work; empty if it was not
  [[nodiscard]] const char* reason() const {
    return unsynchronized.empty() ? nullptr : unsynchronized.c_str();
  }
};

constexpr const char* thread_is_launching =
    "another thread was launching kernels. Let it pause first";

/// What a session lacks for a GPU that never came to rest as it began, and the remedy.
inline std::string too_busy(bool has_times, bool lacks_counts) {
  std::string lost = has_times ? "Masks and loops are not counted" : "Kernels are not timed";
  if (!has_times && lacks_counts) lost += ", nor masks and loops counted";
  return lost + ": when the session began, " + still_busy(gpu_timeout()) +
         ", or open the session before a kernel that does not end by itself.";
}

/// Call it aside. A `tracer` is null while kernels are not traced.
class AK_DETAIL_PER_OBJECT GpuReader {
 public:
  GpuReader(const Driver& driver, const Observers& observers, Counters& counters, GpuWaiter& waiter)
      : driver_(driver), observers_(observers), counters_(counters), waiter_(waiter) {}

  std::vector<Handle> contexts(Sink* tracer, Handle callers) {
    std::vector<Handle> all = primary_contexts(driver_);
    for (Handle context : counters_.contexts()) add_context(all, context);
    if (tracer != nullptr) {
      // A green context cannot be made current until the program converts it. Waiting for its
      // primary context covers its work.
      for (Handle context : tracer->contexts()) {
        if (driver_.set_context(context) != cu::invalid_context) add_context(all, context);
      }
    }
    if (is_alive(driver_, callers)) add_context(all, callers);
    return all;
  }

  /// Tells of all that had been launched at `moment`. Returns `Settlement::unsettled`.
  std::string synchronize(Sink* tracer, const std::vector<Handle>& contexts, std::uint64_t sequence,
                          SyncReason sync_reason) {
    std::string unsynchronized = wait_for_all(tracer, contexts, sync_reason);
    if (tracer != nullptr) tracer->flush(sequence, unsynchronized.empty());
    bool steady = counters_.fetch();
    if (tracer != nullptr) {
      // A kernel may begin before its launch call returns.
      steady &= tracer->now() == sequence && tracer->awaited(0, sequence).in_flight == 0;
      report_failure(*tracer);
    }
    if (!steady && unsynchronized.empty()) unsynchronized = thread_is_launching;
    // A context that is being destroyed gets no later reading.
    const bool is_firm = unsynchronized.empty() || sync_reason == SyncReason::destruction;
    counters_.notify(is_firm ? Reading::firm : Reading::provisional);
    return unsynchronized;
  }

  /// Tells of what has finished. With no wait it breaks no capture, and with no forced flush it
  /// costs no running kernel its time.
  void poll(Sink& tracer) {
    int devices = 0;
    driver_.device_count(&devices);
    for (int device = 0; device < devices; ++device) {
      unsigned flags = 0;
      int active = 0;
      if (driver_.primary_state(device, &flags, &active) == 0 && active != 0) notify_device(device);
    }
    tracer.poll();
    report_failure(tracer);
    poll_counters();
  }

  void poll_counters() {
    counters_.poll();
    counters_.notify(Reading::provisional);
  }

  /// Waits, and says whether it had to give up.
  bool stays_busy(Sink* tracer, Handle callers) {
    return is_still_busy(wait_for_all(tracer, contexts(tracer, callers), SyncReason::start));
  }

 private:
  std::string wait_for_all(Sink* tracer, const std::vector<Handle>& contexts,
                           SyncReason sync_reason) {
    const auto timeout = gpu_timeout();
    const Deadline deadline = deadline_in(timeout);  // for all together
    std::string failure;
    for (Handle context : contexts) {
      int device = 0;
      if (driver_.set_context(context) == 0 && driver_.context_device(&device) == 0)
        notify_device(device);
      if (!failure.empty() && failure != capture_is_unknown) continue;
      const std::string outcome =
          waiter_.wait(tracer, context, sync_reason, time_left(deadline, timeout));
      if (outcome == capture_is_unknown && tracer == nullptr && !has_counters(context)) continue;
      if (!outcome.empty()) failure = is_still_busy(outcome) ? still_busy(timeout) : outcome;
    }
    return failure;
  }

  bool has_counters(Handle context) {
    const std::vector<Handle> all = counters_.contexts();
    return std::find(all.begin(), all.end(), context) != all.end();
  }

  void notify_device(int device) {
    observers_.notify(&Observer::gpu, gpu_name(driver_, device).c_str());
    const std::lock_guard<std::mutex> lock(gpus_mutex_);
    static_assert(std::size(cu::gpu_attributes) == std::size(gpu_figures));
    if (find_gpu(gpus_, static_cast<std::uint32_t>(device)) == nullptr) {
      Gpu& gpu = gpus_.emplace_back(Gpu{static_cast<std::uint32_t>(device)});
      for (std::size_t i = 0; i < std::size(gpu_figures); ++i) {
        int value = 0;
        if (driver_.device_attribute(&value, cu::gpu_attributes[i], device) == 0 && value > 0)
          gpu.*gpu_figures[i].second = static_cast<std::uint32_t>(value);
      }
    }
    observers_.notify(&Observer::device, find_gpu(gpus_, static_cast<std::uint32_t>(device)));
  }

  void report_failure(Sink& tracer) const {
    const std::string failure = tracer.api().take_failure();
    if (failure.empty()) return;
    observers_.report(failure +
                      ", so kernels and copies may be missing or out of place. Check that CUPTI "
                      "and the driver suit each other.");
  }

  const Driver& driver_;
  const Observers& observers_;
  Counters& counters_;
  GpuWaiter& waiter_;
  std::mutex gpus_mutex_;  ///< a call that was given up on may still be running
  std::vector<Gpu> gpus_;  ///< asked for once, since a clock rate takes a millisecond to read
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
