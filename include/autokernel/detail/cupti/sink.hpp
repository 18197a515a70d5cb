// Our subscription to CUPTI: its callbacks and records in, events for the windows out.
#pragma once

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/gates.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/backlog.hpp>
#include <autokernel/detail/cupti/buffer_pool.hpp>
#include <autokernel/detail/cupti/context_hooks.hpp>
#include <autokernel/detail/cupti/failed_launches.hpp>
#include <autokernel/detail/cupti/graphs.hpp>
#include <autokernel/detail/cupti/launch_log.hpp>
#include <autokernel/detail/cupti/launches.hpp>
#include <autokernel/detail/cupti/local_memory.hpp>
#include <autokernel/detail/cupti/subscription.hpp>
#include <autokernel/detail/cupti/trace_state.hpp>
#include <autokernel/detail/process/forked_launches.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/ranges/range_stacks.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// At most one, which is never destroyed: CUPTI's callbacks may come at any time. Its state is
/// guarded by the observers' lock, which a launch takes only if it is captured or finds the log
/// full. `start`, `stop`, `flush` and `glance` must take turns.
class AK_DETAIL_PER_OBJECT Sink {
 public:
  Sink(const Driver& driver, const Observers& observers, RangeStacks& stacks,
       const ContextHooks& hooks)
      : driver_(driver), observers_(observers), stacks_(stacks), hooks_(hooks) {
    instance = this;
  }

  /// Returns why it could not start, if so.
  std::string start(const std::shared_ptr<RangeTree>& ranges) {
    {
      const auto held = observers_.lock();
      log_.take();  // too late for the last session
      state_.emplace(observers_, ranges);
    }
    has_died_ = false;
    launch_gate_.reset();
    local_memory_.clear();
    std::string failure = subscription_.open(on_callback, on_buffer_request, on_buffer_return);
    store_shared(process_state().tracing, 1);
    if (!failure.empty()) stop();
    return failure;
  }

  static constexpr const char* fatal_error =
      "CUPTI hit a fatal error and shut itself down, so later kernels are missing. Check that "
      "CUPTI and the driver suit each other.";

  /// Whether that has happened since `start`.
  [[nodiscard]] bool has_died() const { return has_died_; }

  [[nodiscard]] const cupti::Api& api() const { return subscription_.api(); }

  /// Lets go of CUPTI, so that another tool can have it.
  void stop() {
    store_shared(process_state().tracing, 0);
    subscription_.close();
    buffers_.release();
    const auto held = observers_.lock();
    state_.reset();
  }

  /// No time: see `LaunchTracker::now`. A `moment` is one of these.
  [[nodiscard]] std::uint64_t now() const {
    std::uint64_t clock = 0;
    with_state([&](State& state) { clock = state.launches.now(); });
    return clock;
  }

  [[nodiscard]] LaunchTracker::Awaited awaited(std::uint64_t first, std::uint64_t stage) const {
    LaunchTracker::Awaited left;
    with_state([&](State& state) { left = state.launches.awaited(first, stage); });
    return left;
  }

  [[nodiscard]] bool sees_capture() const {
    const auto held = observers_.lock();
    return state_ && (!state_->capturing.empty() || state_->has_older_capture);
  }

  /// Whether every capture in the context began while we were tracing.
  [[nodiscard]] bool has_seen_all_captures(Handle context) const {
    const auto held = observers_.lock();
    return state_ && (state_->had_no_graphs || state_->created.count(context) != 0);
  }

  void rule_out_older_captures() {
    with_state([](State& state) { state.had_no_graphs = true; });
  }

  /// Whether no kernel is running once no record is awaited.
  [[nodiscard]] bool records_show_idle() const {
    bool they_do = false;
    with_state([&](State& state) { they_do = !state.launches.may_miss_kernels(); });
    return they_do;
  }

  [[nodiscard]] LaunchGate& launch_gate() { return launch_gate_; }

  /// Those that have been created or launched in, and still exist.
  [[nodiscard]] std::vector<Handle> contexts() const {
    std::vector<Handle> all;
    with_state([&](State& state) { all = state.contexts; });
    return all;
  }

  /// Delivers the records of all work that had been launched at `moment` and has finished.
  void flush(std::uint64_t stage, bool gpu_is_idle) {
    api().flush(0);
    // Forcing costs the times of kernels that still run, so it is for when none do, or when records
    // that are due share a buffer with theirs.
    const LaunchTracker::Awaited left = awaited(0, stage);
    const bool forces = left.overdue != 0 || (gpu_is_idle && left.in_flight == 0);
    if (forces && (!gpu_is_idle || left.in_flight != 0))
      with_state([](State& state) { state.launches.expect_early_records(); });
    if (forces && (subscription_.has_lost_records() || api().flush(cupti::forced_flush) == 0) &&
        gpu_is_idle)
      with_state([&](State& state) { state.launches.write_off(stage); });
    notify_missing_fields();
  }

  /// Delivers the records that CUPTI has ready.
  void poll() {
    api().flush(0);
    notify_missing_fields();
  }

  /// Leaves the copies on a stream of our own out of the profile. Returns the context's number.
  std::uint32_t ignore(Handle context, Handle stream) {
    std::uint32_t context_id = 0;
    std::uint32_t stream_id = 0;
    api().context_id(context, &context_id);
    if (api().stream_id(context, stream, 0, &stream_id) == 0) {
      const auto held = observers_.lock();
      own_streams_.emplace(context_id, stream_id);
    }
    return context_id;
  }

 private:
  using State = TraceState;

  /// What a thread is in the middle of. Trivial, so it outlasts the thread's destructors.
  struct ThreadCall {
    bool made_node;
    Graphs::Clones* clones;  ///< while it instantiates a graph
  };

  /// The log is read first, so each launch meets the graphs as they were when it was made.
  template <class Change>
  void with_state(const Change& change) const {
    const auto held = observers_.lock();
    read_log();
    if (state_) change(*state_);
  }

  void read_log() const {
    for (const LaunchLogEntry& note : log_.take()) {
      if (state_) state_->add(note);
    }
  }

  void note_launch(cupti::Call kind, const cupti::CallData& call, LaunchLogEntry::Stage stage) {
    const bool is_graph = kind == cupti::Call::launch_graph;
    const RangeId range =
        is_graph || stage == LaunchLogEntry::began ? stacks_.innermost() : no_range;
    Handle graph = is_graph ? first_handle(call) : nullptr;
    const bool is_timed =
        (stage == LaunchLogEntry::began || stage == LaunchLogEntry::transfer_began) &&
        subscription_.shares_clock();
    const Caller caller{is_timed ? steady_ns() : 0, thread_number(), range};
    if (log_.add({call.context, graph, caller, call.correlation, stage, is_graph})) return;
    const auto held = observers_.lock();
    read_log();
  }

  static void on_callback(void*, std::uint32_t domain, std::uint32_t id, const void* data) {
    if (load_shared(process_state().recording) == 0) {  // also in a forked child
      if (domain != cupti::driver_domain) return;
      const cupti::Call kind = cupti::call_of(id);
      if (kind == cupti::Call::launch_kernel || kind == cupti::Call::launch_graph)
        ForkedLaunches::on_launch();
      return;
    }
    if (domain == cupti::driver_domain) {
      const auto& call = *static_cast<const cupti::CallData*>(data);
      if (call.returning == 0) {
        instance->enter(cupti::call_of(id), call);
      } else {
        instance->leave(id, call);
      }
    } else if (domain == cupti::resource_domain) {
      instance->on_resource(id, *static_cast<const cupti::ResourceData*>(data));
    } else if (domain == cupti::state_domain) {
      instance->has_died_ = true;
      instance->observers_.report(fatal_error);
    }
  }

  static Handle first_handle(const cupti::CallData& call) {
    return *static_cast<const Handle*>(call.parameters);
  }

  void enter(cupti::Call kind, const cupti::CallData& call) {
    if (kind == cupti::Call::launch_kernel || kind == cupti::Call::launch_graph) {
      if (call.context != nullptr) hooks_.before_launch(call.context);
      launch_gate_.enter();
      thread_call.made_node = false;
      note_launch(kind, call, LaunchLogEntry::began);
    } else if (kind == cupti::Call::transfer) {
      if (!is_helper_thread()) note_launch(kind, call, LaunchLogEntry::transfer_began);
    } else if (kind == cupti::Call::instantiate_graph) {
      delete std::exchange(thread_call.clones, new Graphs::Clones);
    } else if (kind == cupti::Call::destroy_graph) {
      with_state([&](State& state) { state.graphs.destroyed(first_handle(call)); });
    } else if (kind == cupti::Call::begin_capture) {
      with_state([&](State& state) { state.capturing.insert(first_handle(call)); });
      hooks_.before_capture();
    } else if (kind == cupti::Call::destroy_context) {
      hooks_.before_destruction();
    }
  }

  void leave(std::uint32_t id, const cupti::CallData& call) {
    const cupti::Call kind = cupti::call_of(id);
    const bool succeeded = *call.status == 0;
    if (kind == cupti::Call::launch_kernel || kind == cupti::Call::launch_graph) {
      if (thread_call.made_node) {
        with_state([](State& state) { state.has_older_capture |= state.capturing.empty(); });
      }
      const bool ran = succeeded && !thread_call.made_node;
      note_launch(kind, call,
                  ran         ? LaunchLogEntry::ran
                  : succeeded ? LaunchLogEntry::captured
                              : LaunchLogEntry::failed);
      launch_gate_.leave();
      if (succeeded && kind == cupti::Call::launch_kernel)
        local_memory_.launched(cupti::function_of(id, call), call.symbol, call.context);
      if (!succeeded)
        failed_launches_.add(kind == cupti::Call::launch_kernel ? call.symbol : nullptr,
                             *call.status);
      backlog_.keep_up(hooks_.try_to_flush);
      if (ran) hooks_.after_launch();
    } else if (kind == cupti::Call::instantiate_graph) {
      const std::unique_ptr<Graphs::Clones> clones(std::exchange(thread_call.clones, nullptr));
      if (!succeeded || !clones) return;
      const auto& made = *static_cast<const cupti::InstantiateParameters*>(call.parameters);
      const GraphContents contents = inspect(made.graph);
      with_state(
          [&](State& state) { state.graphs.instantiated(*made.executable, contents, *clones); });
    } else if (kind == cupti::Call::update_graph && succeeded) {
      const auto& update = *static_cast<const cupti::HandleParameters*>(call.parameters);
      const GraphContents contents = inspect(update.second);
      with_state([&](State& state) { state.graphs.updated(update.first, contents); });
    } else if (kind == cupti::Call::start_profiler || kind == cupti::Call::stop_profiler) {
      if (const auto receive = load_shared(process_state().profiler_switch))
        receive(kind == cupti::Call::start_profiler);
    } else if (kind == cupti::Call::switch_node) {
      with_state([&](State& state) { state.graphs.node_switched(first_handle(call)); });
    } else if (kind == cupti::Call::end_capture ||
               (kind == cupti::Call::begin_capture && !succeeded)) {
      with_state([&](State& state) {
        const auto found = state.capturing.find(first_handle(call));
        if (found == state.capturing.end()) state.has_older_capture = false;
        if (found != state.capturing.end()) state.capturing.erase(found);
      });
    }
  }

  GraphContents inspect(Handle graph) {
    const auto contents = std::make_shared<GraphContents>();
    const bool done = run_on_helper_thread(
        driver_, std::chrono::seconds(10),
        [this, graph, contents] { *contents = inspect_graph(driver_, api(), graph); });
    return done ? std::move(*contents) : GraphContents{{}, 0, false};
  }

  void on_resource(std::uint32_t id, const cupti::ResourceData& data) {
    if (id == cupti::context_created) {
      with_state([&](State& state) { state.context_created(data.context); });
      hooks_.created();
    } else if (id == cupti::module_unloading) {
      local_memory_.functions_go();
    } else if (id == cupti::context_destroying) {
      local_memory_.functions_go();
      with_state([&](State& state) { state.context_destroyed(data.context); });
    } else if (data.graph != nullptr) {
      on_node(id, *data.graph);
    }
  }

  void on_node(std::uint32_t id, const cupti::GraphData& data) {
    NodeId node = 0;
    NodeId original = 0;
    const bool is_made = id == cupti::node_created && thread_call.clones == nullptr;
    if (is_made) thread_call.made_node = true;
    if (api().node_id(data.node, &node) != 0) return;
    if (is_made) {
      stacks_.note_capture();
      with_state([&](State& state) { state.graphs.node_created(node, stacks_.all()); });
    } else if (id == cupti::node_destroying) {
      with_state([&](State& state) { state.graphs.node_destroyed(node); });
    } else if (id == cupti::node_cloned && api().node_id(data.original_node, &original) == 0) {
      if (thread_call.clones != nullptr) (*thread_call.clones)[original] = node;
      with_state([&](State& state) { state.graphs.node_cloned(original, node); });
    }
  }

  static void on_buffer_request(std::uint8_t** buffer, std::size_t* size,
                                std::size_t* max_records) {
    *buffer = instance->buffers_.take(*size);
    *max_records = 0;
    if (*buffer != nullptr) instance->backlog_.lent();
  }

  static void on_buffer_return(Handle context, std::uint32_t stream, std::uint8_t* buffer,
                               std::size_t size, std::size_t used) {
    if (load_shared(process_state().recording) != 0) {
      if (used != 0) instance->on_records(buffer, used);
      instance->count_dropped(context, stream);
    }
    instance->buffers_.give_back(buffer, size);
    instance->backlog_.returned();
  }

  /// In batches, since the lock may not be held across a call into CUPTI.
  void on_records(std::uint8_t* buffer, std::size_t used) {
    constexpr std::size_t batch_size = 512;
    const void* batch[batch_size];
    void* record = nullptr;
    for (std::size_t count = batch_size; count == batch_size;) {
      for (count = 0; count < batch_size && api().next_record(buffer, used, &record) == 0;) {
        batch[count++] = record;
      }
      with_state([&](State& state) {
        for (std::size_t i = 0; i < count; ++i)
          state.add_record(batch[i], own_streams_, subscription_.has_newer_records());
      });
    }
  }

  void notify_missing_fields() {
    count_dropped(nullptr, 0);
    local_memory_.notify_all();
    with_state([](State& state) { state.send_contexts(); });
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

  static inline Sink* instance = nullptr;  // buffer callbacks have no argument for it
  static inline thread_local ThreadCall thread_call{};

  const Driver& driver_;
  const Observers& observers_;
  RangeStacks& stacks_;
  ContextHooks hooks_;
  Subscription subscription_;
  std::atomic<bool> has_died_{false};
  BufferPool buffers_;
  Backlog backlog_;
  LaunchGate launch_gate_;
  FailedLaunches failed_launches_{observers_};
  LocalMemory local_memory_{driver_, observers_};
  mutable LaunchLog log_;  // even a question moves its notes into the state
  mutable std::optional<State> state_;
  StreamSet own_streams_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
