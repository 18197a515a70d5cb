// The process's one recorder: it runs the tracer and the counters for as long as a window is open.
#pragma once

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/sink.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_stacks.hpp>
#include <autokernel/detail/recorder/backends.hpp>
#include <autokernel/detail/recorder/counter_binder.hpp>
#include <autokernel/detail/recorder/gpu_reader.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>
#include <autokernel/detail/recorder/seen_contexts.hpp>

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Never destroyed, since threads, callbacks and exit handlers may reach it at any time.
class AK_DETAIL_PER_OBJECT Recorder {
 public:
  /// The recorder of whichever object was first to ask. That object stays loaded from then on.
  static const RecorderApi& shared() {
    if (const RecorderApi* known = load_shared(process_state().recorder)) return *known;
    static constexpr RecorderApi mine{push,     pop,  open,    catch_up,   close,
                                      emulated, peek, declare, open_range, close_range};
    keep_code_loaded(push);
    const RecorderApi* winner = nullptr;
    __atomic_compare_exchange_n(&process_state().recorder, &winner, &mine, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
    return winner != nullptr ? *winner : mine;
  }

 private:
  Recorder() {
    pthread_atfork(nullptr, nullptr, [] {
      // Neither CUDA nor our locks survive a fork.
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

  static std::uint64_t begin_range(const std::uint64_t* key, std::size_t size, bool has_token) {
    Recorder& recorder = self();
    const std::uint64_t token = recorder.stacks_.push(key, size, has_token);
    if (recorder.pending_openings_ != 0) recorder.notify_opening();
    // With no callback before each launch, a range is the best sign that one is coming.
    if (!recorder.backends_.is_tracing() && recorder.counters_.wanted()) {
      if (Handle context = recorder.backends_.callers_context()) recorder.bind_in_time(context);
      if (recorder.poll_is_due_) recorder.poll_counters();
    }
    return token;
  }

  static void end_ranges(unsigned marked) {
    for (; marked != 0; --marked) self().notify_edge(no_range);
  }

  static void declare(double flops, double bytes, std::uint64_t dtype) {
    self().stacks_.declare(flops, bytes, dtype);
  }

  /// Marks the range, so that its end is told too.
  __attribute__((noinline)) void notify_opening() {
    if (forked_) return;
    const auto held = observers_.lock();
    const RangeId range = pending_openings_ != 0 ? stacks_.mark() : no_range;
    if (range == no_range) return;
    --pending_openings_;
    notify_edge(range);
  }

  /// With one range more than it keeps, by which a timeline knows that it lacks some.
  void make_room_for_timeline(std::size_t ranges) {
    const auto held = observers_.lock();
    if (ranges >= pending_openings_) pending_openings_ = ranges + (ranges != SIZE_MAX ? 1 : 0);
  }

  __attribute__((noinline)) void notify_edge(RangeId range) const {
    if (!forked_) observers_.notify(&Observer::range_edge, thread_number(), range, steady_ns());
  }

  static void open(const Observer* observer, const RecordOptions* record_options) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_);
    self().open_window(*observer, *record_options);
  }

  static void catch_up(const Observer* observer, bool is_last) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_);
    self().update_window(*observer, is_last ? SyncReason::result : SyncReason::snapshot);
  }

  static void peek(const Observer* observer) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_);
    self().peek_for(*observer);
  }

  static void close(const Observer* observer) {
    if (self().forked_) return;
    const std::lock_guard<std::mutex> lock(self().control_);
    self().close_window(*observer);
  }

  static void emulated(EmulatedLaunch* launch) {
    if (self().forked_) return;
    launch->range = self().stacks_.innermost();
    self().observers_.notify(&Observer::emulated, launch);
  }

  void open_window(const Observer& observer, const RecordOptions& record_options) {
    const bool first = observers_.empty();
    if (first) {
      ranges_ = std::make_shared<RangeTree>();
      stacks_.use(ranges_);
      counters_.restart();
      backends_.release_counters();
    }
    ranges_->allow(record_options.max_rows);
    observers_.add(&observer, record_options);
    store_shared(process_state().recording, 1);

    const bool was_tracing = backends_.is_tracing();
    const std::string missing = backends_.start(record_options, ranges_);
    if (!missing.empty()) {
      observer.problem(observer.self, missing.c_str(), backends_.holds_counters());
      if (load_shared(process_state().emulator) == 0 && said_.insert(missing).second) warn(missing);
    }
    SyncResult before;
    const bool settles =
        !record_options.passive && (was_tracing || record_options.masks || record_options.loops);
    if (settles) before = synchronize(SyncReason::start);
    // Not after a provisional reading, whose extremes the other windows will forget.
    if (settles && !first && before.unsynchronized.empty())
      backends_.in_background([this] { counters_.reset_extremes(); });
    apply_record_options(!record_options.passive);
    if (record_options.timeline != 0) make_room_for_timeline(record_options.timeline);
    if ((record_options.masks || record_options.loops) &&
        record_options.launches_apart > launches_apart_)
      launches_apart_ = record_options.launches_apart;

    const auto held = observers_.lock();
    const std::uint64_t first_launch = backends_.now();  // once: the lock does not hold up launches
    if (settles && before.unsynchronized.empty() && first_launch != before.sequence)
      before.unsynchronized = thread_is_launching;
    notify_ranges(observer);
    firsts_[&observer] = first_launch;
    observer.begin(observer.self, first_launch, backends_.is_tracing() && record_options.times,
                   before.reason());
  }

  void update_window(const Observer& observer, SyncReason sync_reason) {
    const SyncResult sync_result = synchronize(sync_reason);
    const auto held = observers_.lock();
    notify_ranges(observer);
    observer.caught_up(observer.self, in_flight(observer, sync_result.sequence),
                       sync_result.reason());
  }

  void peek_for(const Observer& observer) {
    // Without CUPTI nothing announces the end of a context, so only a thread of the program knows
    // when it is safe to use one.
    poll_is_due_ = !backends_.is_tracing();
    if (Sink* tracer = backends_.tracer(); tracer != nullptr && !backends_.is_exiting())
      run_on_helper_thread(driver_, Backends::call_timeout,
                           [this, tracer] { reader_.poll(*tracer); });
    const auto held = observers_.lock();
    notify_ranges(observer);
    const std::uint64_t awaited = in_flight(observer, 0);
    std::string reason = "the program was still running. This is a periodic snapshot";
    if (awaited != 0)
      reason += ", without " + std::to_string(awaited) + " launches that had no record yet";
    observer.caught_up(observer.self, awaited, reason.c_str());
  }

  void poll_counters() {
    const std::unique_lock<std::mutex> lock(control_, std::try_to_lock);
    if (!lock || backends_.is_exiting() || !poll_is_due_.exchange(false)) return;
    run_on_helper_thread(driver_, Backends::call_timeout, [this] { reader_.poll_counters(); });
  }

  void close_window(const Observer& observer) {
    observers_.remove(&observer);
    firsts_.erase(&observer);
    if (const auto held = observers_.lock(); observers_.record_options().timeline == 0)
      pending_openings_ = 0;
    if (observers_.record_options().launches_apart == 0) launches_apart_ = 0;
    apply_record_options(true);
    if (!observers_.record_options().times) backends_.stop_tracer();
    if (!observers_.empty()) return;
    store_shared(process_state().recording, 0);
    stacks_.use(nullptr);
    ranges_.reset();
  }

  static void context_created() {
    ++self().epoch_;
    self().drain_at_exit();
  }

  static void before_launch(Handle context) { self().bind_in_time(context); }

  /// For `per_launch`. A kernel that outlasts the wait may be waiting for this thread, so no later
  /// launch is waited for.
  static void after_launch() {
    Recorder& recorder = self();
    if (recorder.launches_apart_.load(std::memory_order_relaxed) == 0) return;
    const std::lock_guard<std::mutex> lock(recorder.control_);
    if (recorder.launches_apart_ == 0) return;
    --recorder.launches_apart_;
    if (load_shared(process_state().unit_changes) == 0) return;
    const std::string unsynchronized = recorder.synchronize(SyncReason::launch).unsynchronized;
    if (!unsynchronized.empty() && unsynchronized != thread_is_launching &&
        unsynchronized != stream_is_capturing)
      recorder.launches_apart_ = 0;
  }

  /// Does not wait for control, whose holder may be waiting for a kernel that needs this thread.
  static bool try_to_flush() {
    Recorder& recorder = self();
    const std::unique_lock<std::mutex> lock(recorder.control_, std::try_to_lock);
    Sink* tracer = lock && !recorder.backends_.is_exiting() ? recorder.backends_.tracer() : nullptr;
    if (tracer == nullptr) return false;
    run_on_helper_thread(recorder.driver_, std::chrono::seconds(2),
                         [tracer] { tracer->api().flush(0); });
    return true;
  }

  static void before_capture() { self().waiter_.let_capture_begin(); }

  static void before_destruction() {
    Recorder& recorder = self();
    const std::lock_guard<std::mutex> lock(recorder.control_);
    if (recorder.observers_.empty()) return;
    const SyncResult last = recorder.synchronize(SyncReason::destruction);
    if (!last.unsynchronized.empty() && recorder.counters_.wanted()) {
      recorder.observers_.report(
          "Masks and loops may be partly counted: when a CUDA context was destroyed, " +
              last.unsynchronized + '.',
          true);
    }
    recorder.backends_.in_background([] { self().counters_.expect_destruction(); });
    ++recorder.epoch_;
  }

  /// Exit handlers run last to first, and CUDA adds its own as it starts. So this is repeated for
  /// the first few contexts, and only the handler to run first does anything.
  void drain_at_exit() {
    if (exit_handlers_++ >= 32) {
      exit_handlers_ = 32;
      return;
    }
    static_cast<void>(std::atexit([] {
      Recorder& recorder = self();
      if (recorder.forked_) return;
      const std::lock_guard<std::mutex> lock(recorder.control_);
      recorder.waiter_.expect_exit();
      if (!recorder.observers_.empty()) recorder.last_ = recorder.synchronize(SyncReason::result);
      recorder.backends_.begin_exit();
    }));
  }

  /// Sets the counters to what the windows want: in all contexts now, or else at their next use.
  void apply_record_options(bool at_once) {
    const RecordOptions record_options =
        backends_.holds_counters() ? RecordOptions{} : observers_.record_options();
    const char* verify = std::getenv("AUTOKERNEL_VERIFY");
    const bool patterned = verify == nullptr || *verify == '\0' || std::string_view(verify) == "0";
    const u64 flags =
        (record_options.masks ? counts_masks : 0) | (record_options.loops ? counts_loops : 0);
    counters_.want(flags != 0 && patterned ? flags | uses_patterns : flags);
    ++epoch_;
    if (!at_once || load_shared(process_state().unit_changes) == 0) return;
    backends_.in_background([this, callers = backends_.callers_context()] {
      for (Handle context : reader_.contexts(backends_.tracer(), callers))
        binder_.bind(backends_.tracer(), context);
    });
  }

  /// Cheap unless the context, the units or the demand have changed.
  void bind_in_time(Handle context) {
    static thread_local SeenContexts seen{};
    const std::uint32_t unit_changes = load_shared(process_state().unit_changes);
    if (!seen.add(context, unit_changes, epoch_) || !counters_.wanted() || unit_changes == 0)
      return;
    backends_.in_background([this, context] { bind_unannounced(context); });
  }

  /// Call it aside.
  void bind_unannounced(Handle context) {
    if (!binder_.bind(backends_.tracer(), context) || backends_.is_tracing()) return;
    drain_at_exit();
    observers_.report(appeared_late);
  }

  /// Waits for the GPU, and tells every window all that has happened.
  SyncResult synchronize(SyncReason sync_reason) {
    if (backends_.is_exiting()) return last_;
    if (backends_.holds_counters() && !backends_.is_tracing()) return {};
    const std::uint64_t sequence = backends_.now();
    const auto result = std::make_shared<SyncResult>(SyncResult{sequence, {}});
    const bool done =
        backends_.in_background([this, result, sync_reason, callers = backends_.callers_context()] {
          const std::vector<Handle> contexts = reader_.contexts(backends_.tracer(), callers);
          result->unsynchronized =
              reader_.synchronize(backends_.tracer(), contexts, result->sequence, sync_reason);
          if (sync_reason == SyncReason::start || backends_.is_tracing() || !counters_.wanted())
            return;
          for (Handle context : contexts) {
            if (binder_.lacks_code(context)) observers_.report(appeared_late);
          }
        });
    return done ? *result : SyncResult{sequence, "CUDA did not answer"};
  }

  /// The window's kernels that have no record, and whose calls had not returned by `moment`.
  std::uint64_t in_flight(const Observer& observer, std::uint64_t sequence) {
    const Sink* tracer = backends_.tracer();
    return tracer != nullptr ? tracer->awaited(firsts_[&observer], sequence).in_flight : 0;
  }

  void notify_ranges(const Observer& observer) const {
    ranges_->for_each([&](const RangeEvent& range) { observer.range(observer.self, &range); });
    if (stacks_.met_unrecorded_range()) observer.problem(observer.self, range_is_unknown, false);
  }

  static constexpr const char* appeared_late =
      "A context or a shared object appeared after the session began, and without CUPTI its masks "
      "and loops count only from its first op range on. Create or load it first.";

  const Driver driver_{};
  Observers observers_;
  RangeStacks stacks_;
  Counters counters_{driver_, observers_, [this](Handle context, Handle stream) {
                       Sink* tracer = backends_.tracer();
                       return tracer != nullptr ? tracer->ignore(context, stream) : 0;
                     }};
  GpuWaiter waiter_{driver_};
  GpuReader reader_{driver_, observers_, counters_, waiter_};
  CounterBinder binder_{observers_, counters_, waiter_};
  static constexpr ContextHooks hooks{context_created, before_launch, before_destruction,
                                      before_capture,  after_launch,  try_to_flush};
  Backends backends_{
      driver_, observers_, stacks_, counters_, reader_, hooks, [] { self().drain_at_exit(); }};
  std::atomic<bool> forked_{false};
  /// Of ranges, until every timeline is full. Changed under the observers' lock.
  std::atomic<std::size_t> pending_openings_{0};
  std::atomic<bool> poll_is_due_{false};        ///< at the next range
  std::atomic<std::uint64_t> epoch_{1};         ///< rises when the contexts or the demand change
  std::atomic<std::size_t> launches_apart_{0};  ///< still to be read; changed under `control_`
  std::atomic<unsigned> exit_handlers_{0};

  std::mutex control_;  ///< guards the rest; taken before any other lock
  std::shared_ptr<RangeTree> ranges_;
  std::unordered_map<const Observer*, std::uint64_t> firsts_;  ///< each window's first launch
  std::set<std::string> said_;
  SyncResult last_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
