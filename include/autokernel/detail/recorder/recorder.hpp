// The process's one recorder. It runs the tracer and the counters while any session is open, and
// sends their events to each session's observer.
#pragma once

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/tracer.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/process/struct_size.hpp>
#include <autokernel/detail/ranges/range_stacks.hpp>
#include <autokernel/detail/recorder/backends.hpp>
#include <autokernel/detail/recorder/counter_binder.hpp>
#include <autokernel/detail/recorder/gpu_reader.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Never destroyed, since threads, callbacks and exit handlers may reach it at any time.
class AK_DETAIL_PER_OBJECT Recorder {
 public:
  /// Returns the recorder of the first shared object or executable that called this. That object
  /// stays loaded from then on.
  static const RecorderApi& shared() {
    if (const RecorderApi* known = load_shared(process_state().recorder)) return *known;
    static constexpr RecorderApi mine{sizeof(RecorderApi),
                                      push,
                                      pop,
                                      open,
                                      flush,
                                      close,
                                      emulated,
                                      poll,
                                      declare,
                                      open_range,
                                      close_range,
                                      current_range,
                                      range_count,
                                      find_range,
                                      resume_range,
                                      pause,
                                      stays_busy,
                                      current_op,
                                      ignore_stream,
                                      current_range_id};
    keep_code_loaded(push);
    const RecorderApi* winner = nullptr;
    __atomic_compare_exchange_n(&process_state().recorder, &winner, &mine, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
    return winner != nullptr ? *winner : mine;
  }

 private:
  Recorder() {
    pthread_atfork(nullptr, nullptr, [] {
      // Neither CUDA nor our locks can be used in a forked child.
      self().forked_ = true;
      store_shared(process_state().recording, 0);
    });
  }

  static Recorder& self() {
    static auto* const recorder = new Recorder;
    return *recorder;
  }

  static void push(const std::uint64_t* key, std::size_t size) { begin_range(key, size, false); }
  static void pop() { end_ranges(RangeStacks::pop()); }

  static std::uint64_t open_range(const std::uint64_t* key, std::size_t size) {
    return begin_range(key, size, true);
  }
  static void close_range(std::uint64_t token) { end_ranges(self().stacks_.close(token)); }

  static RangeHandle current_range() { return self().stacks_.handle(); }
  static RangeId current_range_id() { return self().stacks_.innermost(); }
  static std::size_t current_op(char* buffer, std::size_t size) {
    std::string name;
    RangeSite site;
    for (const auto* node = static_cast<const RangeNode*>(current_range().node);
         node != nullptr && name.empty(); node = node->parent)
      node->describe(name, site);
    name.copy(buffer, size);
    return name.size();
  }
  static std::size_t range_count() { return self().stacks_.range_count(); }
  static RangeHandle find_range(RangeHandle outer, const std::uint64_t* key, std::size_t size,
                                bool adds) {
    return self().stacks_.find(outer, key, size, adds);
  }
  static std::uint64_t resume_range(RangeHandle range) { return self().stacks_.resume(range); }

  static std::uint64_t begin_range(const std::uint64_t* key, std::size_t size, bool has_token) {
    notify_thread_event(ThreadEvent::open_range);
    Recorder& recorder = self();
    const std::uint64_t token = recorder.stacks_.push(key, size, has_token);
    if (recorder.timeline_ranges_left_ != 0) recorder.notify_opening();
    // Without CUPTI there is no callback before a launch, so bind the counters when a range opens.
    if (!recorder.backends_.is_tracing() && recorder.counters_.wanted()) {
      if (Handle context = recorder.backends_.callers_context())
        recorder.binder_.ensure_bound(context);
      if (recorder.poll_is_due_) recorder.poll_counters();
    }
    return token;
  }

  static void end_ranges(unsigned marked) {
    for (; marked != 0; --marked) self().notify_boundary(no_range);
  }

  static void declare(double flops, double bytes, std::uint64_t dtype) {
    self().stacks_.declare(flops, bytes, dtype);
  }

  /// Sends a range's start to the timelines, and marks the range so that its end is sent too.
  __attribute__((noinline)) void notify_opening() {
    if (forked_) return;
    const auto held = observers_.lock();
    const RangeId range = timeline_ranges_left_ != 0 ? stacks_.mark() : no_range;
    if (range == no_range) return;
    --timeline_ranges_left_;
    notify_boundary(range);
  }

  /// Records one extra range, to detect truncation.
  void extend_timeline(std::size_t ranges) {
    const auto held = observers_.lock();
    if (ranges >= timeline_ranges_left_)
      timeline_ranges_left_ = ranges + (ranges != SIZE_MAX ? 1 : 0);
  }

  __attribute__((noinline)) void notify_boundary(RangeId range) const {
    if (!forked_) observers_.notify(&Observer::range_boundary, thread_number(), range, steady_ns());
  }

  static void open(const Observer* observer, const RecordOptions* options) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    self().open_session(copy_known_members(observer), copy_known_members(options));
  }

  static void flush(const Observer* observer, bool is_last) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    self().update_session(copy_known_members(observer),
                          is_last ? SyncReason::result : SyncReason::snapshot);
  }

  static void poll(const Observer* observer) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    self().poll_session(copy_known_members(observer));
  }

  static void close(const Observer* observer) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    self().close_session(copy_known_members(observer));
  }

  static void pause(const Observer* observer) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    self().observers_.pause(observer);
    if (self().observers_.are_all_paused()) self().backends_.set_paused(true);
  }

  static bool stays_busy(std::uint32_t timeout_ms) {
    if (self().forked_) return false;
    const std::lock_guard<std::mutex> lock(self().control_mutex_);
    return self().backends_.stays_busy(std::chrono::milliseconds(timeout_ms));
  }

  static void emulated(EmulatedLaunch* launch) {
    if (self().forked_) return;
    notify_thread_event(ThreadEvent::launch_kernel);
    launch->range = self().stacks_.innermost();
    notify_thread_event(ThreadEvent::end_call);
    self().observers_.notify(&Observer::emulated, launch);
  }

  void open_session(const Observer& observer, const RecordOptions& options) {
    const bool first = observers_.empty();
    if (first) {
      ranges_ = std::make_shared<RangeTree>();
      stacks_.use(ranges_);
      counters_.restart();
      backends_.resume_counters();
    }
    ranges_->reserve_rows(options.max_rows);
    observers_.add(&observer, options);
    store_shared(process_state().recording, 1);

    const bool was_tracing = backends_.is_tracing();
    const std::string missing = backends_.start(options, ranges_);
    if (!missing.empty()) {
      observer.problem(observer.self, missing.c_str(), backends_.counters_suspended());
      if (load_shared(process_state().emulator) == 0 && insert_unique(printed_warnings_, missing))
        warn(missing);
    }
    SyncResult before;
    const bool counts = options.masks || options.loops;
    const bool waits = !options.in_static_init && (was_tracing || counts);
    if (waits) before = synchronize(SyncReason::start);
    // Reset the minimum and maximum trip counts, unless the reading was provisional: the other
    // sessions will discard that one, and would lose those values.
    if (waits && !first && before.failure.empty())
      backends_.call_cuda([this] { counters_.reset_extremes(); });
    binder_.configure(!options.in_static_init);
    if (options.timeline != 0) extend_timeline(options.timeline);
    if (counts && options.per_launch_limit > launches_to_read_)
      launches_to_read_ = options.per_launch_limit;

    const auto held = observers_.lock();
    // Read it only once, since launches go on while we hold the lock.
    const std::uint64_t first_launch = backends_.current_sequence();
    if (waits && before.failure.empty() && first_launch != before.sequence)
      before.failure = thread_is_launching;
    notify_ranges(observer);
    first_sequences_[key_of(observer)] = first_launch;
    observer.begin(observer.self, first_launch, backends_.is_tracing() && options.times,
                   before.failure_or_null());
  }

  void update_session(const Observer& observer, SyncReason reason) {
    const SyncResult result = synchronize(reason);
    const auto held = observers_.lock();
    notify_ranges(observer);
    observer.flushed(observer.self, in_flight(observer, result.sequence), result.failure_or_null());
  }

  void poll_session(const Observer& observer) {
    // Without CUPTI nothing reports the destruction of a context, so this thread cannot safely use
    // one. The application's next range reads the counters instead.
    poll_is_due_ = !backends_.is_tracing();
    // The GPU may have been too busy to end a pause when the session began.
    if (!observers_.are_all_paused() && !backends_.has_records() && backends_.is_tracing() &&
        !backends_.stays_busy(std::chrono::milliseconds(100))) {
      backends_.set_paused(false);
    }
    if (Tracer* tracer = backends_.tracer(); tracer != nullptr && !backends_.is_exiting())
      run_on_helper_thread(driver_, Backends::call_timeout,
                           [this, tracer] { reader_.poll(*tracer); });
    const auto held = observers_.lock();
    notify_ranges(observer);
    const std::uint64_t pending = in_flight(observer, 0);
    std::string reason = "the program was still running. This is a periodic snapshot";
    if (pending != 0)
      reason += fmt::format(", without {} launches that had no record yet", pending);
    observer.flushed(observer.self, pending, reason.c_str());
  }

  void poll_counters() {
    const std::unique_lock<std::mutex> lock(control_mutex_, std::try_to_lock);
    if (!lock || backends_.is_exiting() || !poll_is_due_.exchange(false)) return;
    run_on_helper_thread(driver_, Backends::call_timeout, [this] { reader_.poll_counters(); });
  }

  void close_session(const Observer& observer) {
    observers_.remove(&observer);
    first_sequences_.erase(key_of(observer));
    if (const auto held = observers_.lock(); observers_.combined_options().timeline == 0)
      timeline_ranges_left_ = 0;
    if (observers_.combined_options().per_launch_limit == 0) launches_to_read_ = 0;
    binder_.configure(true);
    if (!observers_.combined_options().times) backends_.stop_tracer();
    if (observers_.are_all_paused()) backends_.set_paused(true);
    if (!observers_.empty()) return;
    store_shared(process_state().recording, 0);
    stacks_.use(nullptr);
    ranges_.reset();
  }

  static void context_created() {
    self().binder_.invalidate_caches();
    self().register_exit_handler();
  }

  static void on_cuda_start() { self().register_exit_handler(); }
  static void before_launch(Handle context) { self().binder_.ensure_bound(context); }

  /// For `per_launch`: waits for the launch and reads its counts. If the wait fails, the kernel may
  /// be waiting for this thread, so later launches are not waited for.
  static void after_launch() {
    Recorder& recorder = self();
    if (recorder.launches_to_read_.load(std::memory_order_relaxed) == 0) return;
    const std::lock_guard<std::mutex> lock(recorder.control_mutex_);
    if (recorder.launches_to_read_ == 0) return;
    --recorder.launches_to_read_;
    if (load_shared(process_state().units_registered) == 0) return;
    const std::string failure = recorder.synchronize(SyncReason::launch).failure;
    if (!failure.empty() && failure != thread_is_launching && failure != stream_is_capturing)
      recorder.launches_to_read_ = 0;
  }

  /// Only tries the lock, since its holder may be waiting for a kernel that depends on this thread.
  static bool try_to_flush() {
    Recorder& recorder = self();
    const std::unique_lock<std::mutex> lock(recorder.control_mutex_, std::try_to_lock);
    Tracer* tracer =
        lock && !recorder.backends_.is_exiting() ? recorder.backends_.tracer() : nullptr;
    if (tracer == nullptr) return false;
    run_on_helper_thread(recorder.driver_, std::chrono::seconds(2),
                         [tracer] { tracer->api().flush(0); });
    return true;
  }

  static void ignore_stream(Handle context, Handle stream) {
    Tracer::only().ignore_stream(context, stream);
  }

  static void before_capture() { self().waiter_.let_capture_begin(); }

  /// Reads the counters before their memory is freed with the context.
  static void before_destruction() {
    Recorder& recorder = self();
    const std::lock_guard<std::mutex> lock(recorder.control_mutex_);
    if (recorder.observers_.empty()) return;
    const SyncResult last = recorder.synchronize(SyncReason::destruction);
    if (!last.failure.empty() && recorder.counters_.wanted()) {
      recorder.observers_.report(
          fmt::format(
              "Masks and loops may be partly counted: when a CUDA context was destroyed, {}.",
              last.failure),
          true);
    }
    recorder.backends_.call_cuda([] { self().counters_.expect_destruction(); });
    recorder.binder_.invalidate_caches();
  }

  /// Registers a handler that reads the GPU at exit, before CUDA shuts down. Exit handlers run in
  /// reverse order, and CUDA registers its own as it starts. So this is repeated for the first few
  /// contexts, and only the handler that runs first does anything.
  void register_exit_handler() {
    if (exit_handlers_++ >= 32) {
      exit_handlers_ = 32;
      return;
    }
    static_cast<void>(std::atexit([] {
      Recorder& recorder = self();
      if (recorder.forked_) return;
      const std::lock_guard<std::mutex> lock(recorder.control_mutex_);
      recorder.waiter_.expect_exit();
      if (!recorder.observers_.empty())
        recorder.sync_at_exit_ = recorder.synchronize(SyncReason::result);
      recorder.backends_.begin_exit();
    }));
  }

  /// Waits for the GPU, and sends all new records and counts to every observer.
  SyncResult synchronize(SyncReason reason) {
    if (backends_.is_exiting()) return sync_at_exit_;
    if (backends_.counters_suspended() && !backends_.is_tracing()) return {};
    const std::uint64_t sequence = backends_.current_sequence();
    const auto read = [this, sequence, reason, callers = backends_.callers_context()] {
      const std::vector<Handle> contexts = reader_.contexts(backends_.tracer(), callers);
      std::string failure = reader_.synchronize(backends_.tracer(), contexts, sequence, reason);
      if (reason != SyncReason::start && !backends_.is_tracing() && counters_.wanted()) {
        for (Handle context : contexts) binder_.report_if_unbound(context);
      }
      return failure;
    };
    SyncResult result{sequence, {}};
    if (!backends_.call_cuda(read, result.failure))
      result.failure = "a call into CUDA did not return in time";
    return result;
  }

  /// Counts the session's kernels without a record whose calls had not returned by `sequence`.
  std::uint64_t in_flight(const Observer& observer, std::uint64_t sequence) {
    const Tracer* tracer = backends_.tracer();
    if (tracer == nullptr) return 0;
    return tracer->in_flight(first_sequences_[key_of(observer)], sequence);
  }

  static std::uint64_t key_of(const Observer& observer) {
    return reinterpret_cast<std::uintptr_t>(observer.self);
  }

  void notify_ranges(const Observer& observer) const {
    ranges_->for_each([&](const RangeEvent& range) { observer.range(observer.self, &range); });
    if (stacks_.saw_unrecorded_range()) observer.unrecorded_range(observer.self);
  }

  const Driver driver_{};
  Observers observers_;
  RangeStacks stacks_;
  Counters counters_{driver_, observers_, [this](Handle context, Handle stream) {
                       Tracer* tracer = backends_.tracer();
                       return tracer != nullptr ? tracer->ignore_stream(context, stream) : 0;
                     }};
  GpuWaiter waiter_{driver_};
  GpuReader reader_{driver_, observers_, counters_, waiter_};
  static constexpr RecorderHooks hooks{context_created, before_launch, before_destruction,
                                       before_capture,  after_launch,  try_to_flush,
                                       ignore_stream};
  Backends backends_{driver_, observers_, stacks_, counters_, reader_, hooks, on_cuda_start};
  CounterBinder binder_{observers_, counters_, waiter_, reader_, backends_};
  std::atomic<bool> forked_{false};
  /// How many more ranges the timelines need. Changed under the observers' lock.
  std::atomic<std::size_t> timeline_ranges_left_{0};
  std::atomic<bool> poll_is_due_{false};  ///< the next range should read the counters
  /// How many more launches `per_launch` reads one by one. Changed under `control_mutex_`.
  std::atomic<std::size_t> launches_to_read_{0};
  std::atomic<unsigned> exit_handlers_{0};

  std::mutex control_mutex_;  ///< guards the members below; taken before any other lock
  std::shared_ptr<RangeTree> ranges_;
  IntegerMap first_sequences_;  ///< by observer, the sequence number at which its session began
  std::vector<std::string> printed_warnings_;
  SyncResult sync_at_exit_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
