// Handles CUPTI's callbacks, which run on the application's threads, inside their CUDA calls.
#pragma once

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/blockers.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/backlog.hpp>
#include <autokernel/detail/cupti/failed_launches.hpp>
#include <autokernel/detail/cupti/held_buffers.hpp>
#include <autokernel/detail/cupti/local_memory.hpp>
#include <autokernel/detail/cupti/subscription.hpp>
#include <autokernel/detail/cupti/trace_state.hpp>
#include <autokernel/detail/cupti/upload_guard.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The recorder's functions that the callbacks call.
struct RecorderHooks {
  void (*context_created)();
  void (*before_launch)(Handle context);
  void (*before_destruction)();
  void (*before_capture)();  ///< called when `Tracer::is_capturing` is already true
  void (*after_launch)();
  bool (*try_to_flush)();  ///< called after a launch; false if another thread is using the tracer
  void (*ignore_stream)(Handle context, Handle stream);
};

/// Thread-safe. A launch takes the observers' lock only if it is captured, fails, or finds the log
/// full. Only one instance may exist.
class AK_DETAIL_PER_OBJECT CallbackHandler {
 public:
  CallbackHandler(const Driver& driver, const Observers& observers,
                  const Subscription& subscription, RangeStacks& stacks, const RecorderHooks& hooks)
      : state(observers),
        local_memory(driver, observers),
        driver_(driver),
        subscription_(subscription),
        stacks_(stacks),
        hooks_(hooks),
        failed_launches_(observers),
        upload_guard_(driver, hooks.ignore_stream) {}

  void on_call_entry(std::uint32_t id, const cupti::CallData& call) {
    const cupti::Call kind = cupti::call_of(id);
    if (cupti::is_launch(kind)) {
      notify_thread_event(kind == cupti::Call::launch_graph ? ThreadEvent::launch_graph
                                                            : ThreadEvent::launch_kernel);
      if (call.context != nullptr) hooks_.before_launch(call.context);
      launch_blocker.enter();
      if (kind == cupti::Call::launch_graph) before_upload(call);
      thread_call.created_node = false;
      thread_call.is_untraced = is_paused;
      log_call(kind, call, LaunchLogEntry::began);
    } else if (kind == cupti::Call::transfer) {
      if (!is_own_call()) on_other_entry(call);
    } else if (kind == cupti::Call::upload_graph) {
      before_upload(call);
    } else if (kind == cupti::Call::instantiate_graph) {
      before_upload(call);  // a flag can ask for that
      delete std::exchange(thread_call.clones, new Graphs::Clones);
    } else if (kind == cupti::Call::destroy_graph) {
      if (const auto trace = state.lock()) trace->graphs.destroyed(first_handle(call));
    } else if (kind == cupti::Call::begin_capture) {
      if (const auto trace = state.lock()) trace->capturing.push_back(first_handle(call));
      hooks_.before_capture();
      notify_thread_event(ThreadEvent::begin_capture);
    } else if (kind == cupti::Call::destroy_context) {
      hooks_.before_destruction();
    }
  }

  void on_call_exit(std::uint32_t id, const cupti::CallData& call) {
    const cupti::Call kind = cupti::call_of(id);
    const bool succeeded = *call.status == 0;
    if (cupti::is_launch(kind)) {
      on_launch_exit(id, kind, call);
    } else if (kind == cupti::Call::transfer) {
      if (!is_own_call()) on_other_exit(call);
    } else if (kind == cupti::Call::instantiate_graph) {
      const std::unique_ptr<Graphs::Clones> clones(std::exchange(thread_call.clones, nullptr));
      if (!succeeded || !clones) return;
      const auto& made = *static_cast<const cupti::InstantiateParameters*>(call.parameters);
      const GraphContents contents = inspect(made.graph);
      if (const auto trace = state.lock())
        trace->graphs.instantiated(*made.executable, contents, *clones);
    } else if (kind == cupti::Call::update_graph && succeeded) {
      const auto& update = *static_cast<const cupti::HandleParameters*>(call.parameters);
      const GraphContents contents = inspect(update.second);
      if (const auto trace = state.lock()) trace->graphs.updated(update.first, contents);
    } else if (kind == cupti::Call::start_profiler || kind == cupti::Call::stop_profiler) {
      if (const auto notify = load_shared(process_state().on_profiler_toggle))
        notify(kind == cupti::Call::start_profiler);
    } else if (kind == cupti::Call::switch_node) {
      if (const auto trace = state.lock()) trace->graphs.node_switched(first_handle(call));
    } else if (kind == cupti::Call::end_capture ||
               (kind == cupti::Call::begin_capture && !succeeded)) {
      notify_thread_event(ThreadEvent::end_capture);
      const auto trace = state.lock();
      if (trace && !erase_first(trace->capturing, first_handle(call)))
        trace->has_older_capture = false;
    }
  }

  void on_resource(std::uint32_t id, const cupti::ResourceData& data) {
    if (id == cupti::context_created) {
      if (const auto trace = state.lock()) trace->context_created(data.context);
      hooks_.context_created();
    } else if (id == cupti::module_unloading) {
      local_memory.invalidate_handles();
    } else if (id == cupti::context_destroying) {
      local_memory.invalidate_handles();
      if (const auto trace = state.lock()) trace->context_destroyed(data.context);
    } else if (id != cupti::module_loaded && data.graph != nullptr) {
      on_node(id, *data.graph);
    }
  }

  // The tracer uses these too.
  SharedTraceState state;
  LocalMemory local_memory;
  LaunchBlocker launch_blocker;
  TransferBlocker transfer_blocker;
  HeldBuffers held_buffers;
  Backlog backlog{held_buffers};
  std::atomic<bool> is_paused{false};

 private:
  /// The state of the CUDA call that a thread is in. Trivially destructible, so that it stays valid
  /// while the thread's destructors run.
  struct ThreadCall {
    bool created_node;       ///< a launch that creates a graph node is captured, and does not run
    bool is_untraced;        ///< the launch call began in a pause
    bool is_in_guard;        ///< the calls that it makes now are the UploadGuard's
    Graphs::Clones* clones;  ///< null unless the call instantiates a graph
    std::uint64_t start_ns;  ///< of a copy, a memset or an ApiCall; 0 if it began in a pause
  };

  static Handle first_handle(const cupti::CallData& call) {
    return *static_cast<const Handle*>(call.parameters);
  }

  void log_call(cupti::Call kind, const cupti::CallData& call, LaunchLogEntry::Stage stage) {
    if (thread_call.is_untraced)
      return state.log({call.context, nullptr, {}, 0, LaunchLogEntry::untraced, false});
    const bool is_graph = kind == cupti::Call::launch_graph;
    const RangeId range =
        is_graph || stage == LaunchLogEntry::began ? stacks_.innermost() : no_range;
    Handle graph = is_graph ? first_handle(call) : nullptr;
    const bool is_timed = stage == LaunchLogEntry::began && subscription_.shares_clock();
    const Caller caller{is_timed ? steady_ns() : 0, thread_number(), range};
    state.log({call.context, graph, caller, call.correlation, stage, is_graph});
  }

  void before_upload(const cupti::CallData& call) {
    if (is_paused) return;
    thread_call.is_in_guard = true;
    upload_guard_.before_upload(call.context);
    thread_call.is_in_guard = false;
  }

  static bool is_own_call() { return is_helper_thread() || thread_call.is_in_guard; }

  /// For a copy, a memset or an ApiCall.
  void on_other_entry(const cupti::CallData& call) {
    notify_thread_event(ThreadEvent::other_call);
    const ApiKind kind = api_kind_of(call.function);
    const bool is_transfer = kind == ApiKind::none || kind == ApiKind::copy;
    if (is_transfer) transfer_blocker.enter();
    thread_call.start_ns = is_paused ? 0 : steady_ns();
    if (thread_call.start_ns == 0 || !is_transfer) return;
    if (kind == ApiKind::copy) UploadGuard::on_copy();
    const Caller caller{subscription_.shares_clock() ? thread_call.start_ns : 0, 0,
                        stacks_.innermost()};
    state.log({nullptr, nullptr, caller, call.correlation, LaunchLogEntry::transfer_began, false});
  }

  void on_other_exit(const cupti::CallData& call) {
    transfer_blocker.leave();
    const std::uint64_t start_ns = std::exchange(thread_call.start_ns, 0);
    if (const ApiKind kind = api_kind_of(call.function); kind != ApiKind::none && start_ns != 0) {
      const Caller caller{start_ns, 0, stacks_.innermost()};
      state.log({nullptr, nullptr, caller, 0, LaunchLogEntry::api_call, false, kind, steady_ns(),
                 *call.status == 0 ? allocated_bytes(kind, call.function, call.parameters) : 0});
    }
    notify_thread_event(ThreadEvent::end_call);
  }

  void on_launch_exit(std::uint32_t id, cupti::Call kind, const cupti::CallData& call) {
    if (thread_call.created_node) {
      if (const auto trace = state.lock()) trace->has_older_capture |= trace->capturing.empty();
    }
    const bool succeeded = *call.status == 0;
    const bool ran = succeeded && !thread_call.created_node;
    const auto not_run = succeeded ? LaunchLogEntry::captured : LaunchLogEntry::failed;
    log_call(kind, call, ran ? LaunchLogEntry::ran : not_run);
    launch_blocker.leave();
    notify_thread_event(ThreadEvent::end_call);
    const bool is_kernel = kind == cupti::Call::launch_kernel;
    if (ran && is_kernel && !thread_call.is_untraced) UploadGuard::on_kernel();
    if (succeeded && is_kernel)
      local_memory.launched(cupti::function_of(id, call), call.symbol, call.context);
    if (!succeeded) failed_launches_.add(is_kernel ? call.symbol : nullptr, *call.status);
    backlog.throttle(hooks_.try_to_flush);
    if (ran) hooks_.after_launch();
  }

  GraphContents inspect(Handle graph) {
    GraphContents contents{{}, 0, false};
    const auto task = [this, graph] { return inspect_graph(driver_, subscription_.api(), graph); };
    run_on_helper_thread(driver_, std::chrono::seconds(10), task, contents);
    return contents;
  }

  void on_node(std::uint32_t id, const cupti::GraphData& data) {
    const cupti::Api& api = subscription_.api();
    NodeId node = 0;
    NodeId original = 0;
    const bool is_new = id == cupti::node_created && thread_call.clones == nullptr;
    if (is_new) thread_call.created_node = true;
    if (api.node_id(data.node, &node) != 0) return;
    if (is_new) {
      stacks_.count_capture();
      if (const auto trace = state.lock()) trace->graphs.node_created(node, stacks_.all());
    } else if (id == cupti::node_destroying) {
      if (const auto trace = state.lock()) trace->graphs.node_destroyed(node);
    } else if (id == cupti::node_cloned && api.node_id(data.original_node, &original) == 0) {
      if (thread_call.clones != nullptr) (*thread_call.clones)[original] = node;
      if (const auto trace = state.lock()) trace->graphs.node_cloned(original, node);
    }
  }

  static inline thread_local ThreadCall thread_call{};

  const Driver& driver_;
  const Subscription& subscription_;
  RangeStacks& stacks_;
  RecorderHooks hooks_;
  FailedLaunches failed_launches_;
  UploadGuard upload_guard_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
