// Traces kernels and copies with CUPTI, and turns its activity records into the observers' events.
//
// An ordinary flush skips each buffer that has a record of unfinished work. A forced flush delivers
// those too, but the unfinished records lose their times, and CUPTI 13.0 then never reuses its
// device buffers again: the process grows by 48 bytes with each traced launch. So it is the last
// resort.
#pragma once

#include <autokernel/detail/cuda/waits.hpp>
#include <autokernel/detail/cupti/buffer_pool.hpp>
#include <autokernel/detail/cupti/callbacks.hpp>
#include <autokernel/detail/cupti/held_buffers.hpp>
#include <autokernel/detail/process/forked_launches.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Only one instance may exist, and it is never destroyed, since CUPTI may call back at any time.
/// Calls that start, stop, flush, drain or poll must not overlap; the rest is thread-safe.
class AK_DETAIL_PER_OBJECT Tracer {
 public:
  Tracer(const Driver& driver, const Observers& observers, RangeStacks& stacks,
         const RecorderHooks& hooks)
      : observers_(observers), handler_(driver, observers, subscription_, stacks, hooks) {
    instance = this;
  }

  static Tracer& only() { return *instance; }

  /// Returns an empty string, or the cause and remedy of a failure.
  std::string start(const std::shared_ptr<RangeTree>& ranges) {
    state_.start(ranges);
    has_fatal_error_ = false;
    handler_.is_paused = true;
    handler_.launch_blocker.reset();
    handler_.transfer_blocker.reset();
    handler_.local_memory.clear();
    std::string failure = subscription_.open(on_callback, on_buffer_request, on_buffer_return);
    if (failure.empty()) failure = set_paused(false);
    if (failure.empty()) subscription_.switch_context_records(true);
    store_shared(process_state().tracing, 1);
    if (!failure.empty()) stop();
    return failure;
  }

  /// Unsubscribes from CUPTI, so that another tool can use it.
  void stop() {
    store_shared(process_state().tracing, 0);
    if (has_lost_buffers()) handler_.held_buffers.clear();
    if (subscription_.has_records()) {
      set_paused(true);
      subscription_.switch_context_records(false);
      handler_.held_buffers.begin_epoch();  // another thread may have launched since the last flush
      if (!poll_until(deadline_in(gpu_timeout()), [this] { return drain(); })) force_flush();
    }
    subscription_.close();
    buffers_.release(0);
    state_.stop();
  }

  /// Turns the records off, or on again, and returns a failure or an empty string. The callbacks
  /// stay on, so that graphs captured in a pause keep their ranges.
  std::string set_paused(bool is_paused) {
    // The kinds of record are switched one by one, and no work may begin in between: with kernels
    // off and memsets on, a large memset makes CUPTI 13.0 stop reusing its buffers, or crash.
    const auto timeout = has_fatal_error_ ? std::chrono::milliseconds(0) : drain_timeout();
    static_cast<void>(handler_.launch_blocker.block(deadline_in(timeout)));
    static_cast<void>(handler_.transfer_blocker.block(deadline_in(timeout)));
    if (is_paused) handler_.is_paused = true;
    std::string failure = subscription_.switch_records(!is_paused);
    if (failure.empty()) handler_.is_paused = is_paused;
    handler_.transfer_blocker.unblock();
    handler_.launch_blocker.unblock();
    return failure;
  }

  [[nodiscard]] bool is_paused() const { return handler_.is_paused; }

  static constexpr const char* fatal_error =
      "CUPTI hit a fatal error and shut itself down, so later kernels are missing. Check that "
      "CUPTI is compatible with the driver.";

  /// Whether CUPTI has shut itself down since `start`.
  [[nodiscard]] bool has_fatal_error() const { return has_fatal_error_; }

  [[nodiscard]] const cupti::Api& api() const { return subscription_.api(); }
  [[nodiscard]] LaunchBlocker& launch_blocker() { return handler_.launch_blocker; }

  /// See `LaunchTracker::current_sequence`.
  [[nodiscard]] std::uint64_t current_sequence() const {
    const auto trace = state_.lock();
    return trace ? trace->launches.current_sequence() : 0;
  }

  /// See `LaunchTracker::in_flight`.
  [[nodiscard]] std::uint64_t in_flight(std::uint64_t first, std::uint64_t sequence) const {
    const auto trace = state_.lock();
    return trace ? trace->launches.in_flight(first, sequence) : 0;
  }

  /// Whether the absence of pending records proves that no kernel is running.
  [[nodiscard]] bool records_show_idle() const {
    const auto trace = state_.lock();
    return trace && !trace->launches.may_miss_kernels();
  }

  /// Whether a stream capture is known to be in progress.
  [[nodiscard]] bool is_capturing() const {
    const auto trace = state_.lock();
    return trace && (!trace->capturing.empty() || trace->has_older_capture);
  }

  /// Whether every capture in the context began while tracing was on, so that we know of it.
  [[nodiscard]] bool knows_all_captures(Handle context) const {
    const auto trace = state_.lock();
    return trace && (trace->had_no_graphs || contains_value(trace->created, context));
  }

  void rule_out_older_captures() {
    if (const auto trace = state_.lock()) trace->had_no_graphs = true;
  }

  /// The contexts that were created or launched in while tracing, and still exist.
  [[nodiscard]] std::vector<Handle> contexts() const {
    const auto trace = state_.lock();
    return trace ? trace->contexts : std::vector<Handle>{};
  }

  /// How long to wait for other threads' calls or work, before a step that is unsafe while they
  /// run.
  static std::chrono::milliseconds drain_timeout() {
    return std::min(gpu_timeout(), std::chrono::milliseconds(2000));
  }

  /// Selects the records so far as those to drain. A flush makes CUPTI begin new buffers, so later
  /// work cannot hold these back.
  void begin_drain() {
    handler_.held_buffers.begin_epoch();
    api().flush(0);
  }

  /// Makes an ordinary flush. Returns false if a later one may deliver more of those records.
  bool drain() {
    return api().flush(0) != 0 || has_lost_buffers() || !handler_.held_buffers.has_older();
  }

  /// Delivers all records, whether their work has ended or not.
  void force_flush() {
    if (const auto trace = state_.lock()) trace->launches.expect_early_records();
    if (!subscription_.has_lost_records()) api().flush(cupti::forced_flush);
  }

  /// See `LaunchTracker::mark_lost`.
  void mark_lost(std::uint64_t sequence) {
    if (const auto trace = state_.lock()) trace->launches.mark_lost(sequence);
  }

  void end_drain() {
    finish_flush();
    // Give back the memory that a burst of launches took.
    buffers_.release(2);
    state_.shrink_log();
  }

  /// Delivers the records that CUPTI has ready.
  void poll() {
    api().flush(0);
    finish_flush();
  }

  /// Leaves the copies on one of our own streams out of the profile. Returns CUPTI's context id.
  std::uint32_t ignore_stream(Handle context, Handle stream) {
    std::uint32_t context_id = 0;
    std::uint32_t stream_id = 0;
    api().context_id(context, &context_id);
    if (api().stream_id(context, stream, 0, &stream_id) == 0) {
      const auto held = observers_.lock();
      own_streams_.insert({context_id, stream_id});
    }
    return context_id;
  }

 private:
  /// The end of each buffer, which CUPTI is not told of, has the buffer's epoch.
  static constexpr std::size_t trailer_bytes = 8;

  [[nodiscard]] bool has_lost_buffers() const {
    return has_fatal_error_ || subscription_.has_lost_records();
  }

  static void on_callback(void*, std::uint32_t domain, std::uint32_t id, const void* data) {
    const auto intercept = [&] {
      if (const Interceptor* interceptor = load_shared(process_state().interceptor))
        interceptor->on_callback(domain, id, data);
    };
    if (load_shared(process_state().recording) == 0) {  // also in a forked child
      if (domain == cupti::driver_domain && cupti::is_launch(cupti::call_of(id)))
        ForkedLaunches::on_launch();
      intercept();
    } else if (domain == cupti::driver_domain) {
      const auto& call = *static_cast<const cupti::CallData*>(data);
      if (call.returning == 0) instance->handler_.on_call_entry(id, call);
      intercept();
      if (call.returning != 0) instance->handler_.on_call_exit(id, call);
    } else if (domain == cupti::resource_domain) {
      intercept();
      instance->handler_.on_resource(id, *static_cast<const cupti::ResourceData*>(data));
    } else if (domain == cupti::state_domain) {
      instance->has_fatal_error_ = true;
      instance->observers_.report(fatal_error);
    }
  }

  static void on_buffer_request(std::uint8_t** buffer, std::size_t* size,
                                std::size_t* max_records) {
    *buffer = instance->buffers_.take(*size);
    *max_records = 0;
    if (*buffer == nullptr) return;
    *size -= trailer_bytes;
    const HeldBuffers::Epoch epoch = instance->handler_.held_buffers.add();
    std::memcpy(*buffer + *size, &epoch, sizeof epoch);
    instance->handler_.backlog.buffer_requested();
  }

  static void on_buffer_return(Handle context, std::uint32_t stream, std::uint8_t* buffer,
                               std::size_t size, std::size_t used) {
    if (load_shared(process_state().recording) != 0) {
      if (used != 0) instance->on_records(buffer, used);
      instance->count_dropped(context, stream);
    }
    HeldBuffers::Epoch epoch = 0;
    std::memcpy(&epoch, buffer + size, sizeof epoch);
    instance->handler_.held_buffers.remove(epoch);
    instance->buffers_.give_back(buffer, size + trailer_bytes);
    instance->handler_.backlog.buffer_returned();
  }

  /// Works in batches, since the observers' lock must not be held during a call into CUPTI.
  void on_records(std::uint8_t* buffer, std::size_t used) {
    constexpr std::size_t batch_size = 512;
    const void* batch[batch_size];
    void* record = nullptr;
    for (std::size_t count = batch_size; count == batch_size;) {
      for (count = 0; count < batch_size && api().next_record(buffer, used, &record) == 0;) {
        batch[count++] = record;
      }
      if (const auto trace = state_.lock())
        trace->add_records(batch, count, own_streams_, subscription_.has_cuda_12_8_records());
    }
  }

  /// Sends the observers what the records do not carry, and the warnings about missing data.
  void finish_flush() {
    count_dropped(nullptr, 0);
    handler_.local_memory.notify_all();
    if (const auto trace = state_.lock()) trace->notify_contexts();
    if (subscription_.has_lost_records()) {
      observers_.report(
          "Kernels and copies are missing: another tool, such as torch.profiler, took CUPTI's "
          "records during the session. Run one profiler at a time.");
    }
    if (!subscription_.shares_clock()) observers_.report(subscription_.clock_failure());
  }

  void count_dropped(Handle context, std::uint32_t stream) {
    std::size_t records = 0;
    if (api().dropped(context, stream, &records) == 0 && records != 0) {
      observers_.notify(&Observer::dropped, std::uint64_t{records});
    }
  }

  static inline Tracer* instance = nullptr;  // CUPTI's buffer callbacks have no user pointer

  const Observers& observers_;
  Subscription subscription_;
  CallbackHandler handler_;
  SharedTraceState& state_ = handler_.state;
  std::atomic<bool> has_fatal_error_{false};
  BufferPool buffers_;
  StreamSet own_streams_;  ///< guarded by the observers' lock
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
