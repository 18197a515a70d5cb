#include <inject/pytorch/op_hooks.hpp>

#include <inject/client.hpp>
#include <inject/pytorch/shared_state.hpp>
#include <inject/pytorch/thread_ranges.hpp>
#include <inject/recording.hpp>

#include <autokernel/detail/process/process_state.hpp>

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

namespace pytorch {
namespace {

using autokernel::detail::ThreadEvent;

/// Turns PyTorch's callbacks on and off.
struct Switch {
  void update() {
    SharedState& shared = SharedState::instance();
    const bool on = is_started && (is_recording || shared.captures > 0);
    if (shared.is_active.exchange(on) != on && handle) shared.torch.switch_callbacks(*handle, on);
  }

  std::mutex mutex;
  bool is_started = false;
  bool is_recording = false;
  std::optional<std::uint64_t> handle;
};

Switch& the_switch() {
  static auto* const only = new Switch;
  return *only;
}

/// An annotation may end on another thread, or long after the op that started it.
struct Annotation : ObserverContext {
  std::shared_ptr<std::atomic<bool>> has_ended = std::make_shared<std::atomic<bool>>(false);
  bool is_optimizer_step = false;
};

std::unique_ptr<ObserverContext> begin_annotation(ThreadRanges& ranges, std::string_view name) {
  SharedState& shared = SharedState::instance();
  if (starts_with(name, profiler_step_prefix)) return nullptr;
  auto annotation = std::make_unique<Annotation>();
  // An optimizer may wrap another, and Dynamo traces one without running it.
  annotation->is_optimizer_step = starts_with(name, optimizer_step_prefix) &&
                                  ranges.phase() != Phase::optimizer && ranges.compiles == 0;
  if (annotation->is_optimizer_step)
    shared.steps.begin_optimizer(name.substr(optimizer_step_prefix.size()), shared.captures > 0);
  const Phase phase = phase_of_range(name);
  ranges.is_after_forward &= phase == Phase::none;
  Range& range = ranges.begin(Range::Kind::annotation, annotation->has_ended.get(), phase);
  range.name = name.empty() ? "(unnamed)" : name;
  range.has_ended = annotation->has_ended;
  ranges.begun();
  if (phase == Phase::data) ranges.begin_loading();
  return annotation;
}

void begin_region(ThreadRanges& ranges, const Record& record, std::string_view name) {
  SharedState& shared = SharedState::instance();
  const bool is_top =
      !ranges.is_in_model() && ranges.phase() == Phase::none && ranges.compiles == 0;
  // "Torch-Compiled Region: 0/1" is the second compilation of function 0.
  if (is_top) {
    const std::string_view function = name.substr(0, name.find('/'));
    shared.steps.call_model({std::hash<std::string_view>{}(function) | 1U, function, 0},
                            shared.captures > 0);
  }
  ranges.begin(Range::Kind::region, &record, is_top ? Phase::forward : Phase::none).name = name;
}

/// The node's own record is inside the engine's, which also covers adding up its gradients.
void begin_backward_function(ThreadRanges& ranges, const Record& record) {
  SharedState& shared = SharedState::instance();
  Range* node = ranges.innermost();
  if (node == nullptr || node->kind != Range::Kind::backward_node) return;
  node->forward_thread = shared.torch.forward_thread(record);
  if (const std::int64_t number = shared.torch.sequence_number(record); number >= 0)
    node->forward = shared.forward_ops.find(node->forward_thread, number);
}

void begin_op(ThreadRanges& ranges, const Record& record, const KnownOp& op) {
  SharedState& shared = SharedState::instance();
  const std::int64_t number = shared.torch.sequence_number(record);
  const Range* outer = ranges.innermost();
  // Without gradients, what follows the model is not part of a forward pass.
  if (number < 0 && outer == nullptr) ranges.is_after_forward = false;
  // An outermost view is needed only to name its backward node.
  const bool is_nested = outer != nullptr && outer->kind == Range::Kind::op;
  if (op.kind == KnownOp::Kind::ordinary ||
      (!is_nested && (op.kind == KnownOp::Kind::allocation || number >= 0))) {
    Range& range = ranges.begin(Range::Kind::op, &record);
    range.name = op.name;
    range.formula = op.formula;
    shared.torch.read_arguments(record, range.call);
  }
  if (number >= 0 && ranges.compiles == 0)
    shared.forward_ops.add(shared.torch.this_thread(), number, ranges.forward_op());
}

std::unique_ptr<ObserverContext> on_start(const Record& record) {
  SharedState& shared = SharedState::instance();
  if (shared.is_forked) return nullptr;
  ThreadRanges& ranges = ThreadRanges::of_this_thread();
  const KnownOp& op = ranges.known_ops[shared.torch.name(record)];
  const std::string_view name = op.name;
  const bool follows_own_range = std::exchange(ranges.has_opened_own_range, false);
  const Scope scope = TorchAbi::scope(record);
  if (scope == Scope::user) {
    // torch.hpp passes each of our C++ ranges on to PyTorch.
    if (follows_own_range && !name.empty() && name.back() == ']') return nullptr;
    return begin_annotation(ranges, name);
  }
  if (scope == Scope::backward_function) {
    begin_backward_function(ranges, record);
  } else if (op.kind == KnownOp::Kind::backward_node) {
    ranges.begin(Range::Kind::backward_node, &record, Phase::backward).name =
        name.substr(backward_node_prefix.size());
    return nullptr;  // its forward op is not known yet
  } else if (op.kind == KnownOp::Kind::region) {
    begin_region(ranges, record, name);
  } else {
    begin_op(ranges, record, op);
  }
  ranges.begun();
  return nullptr;
}

void on_end(const Record& record, ObserverContext* context) {
  SharedState& shared = SharedState::instance();
  if (shared.is_forked) return;
  auto* const annotation = static_cast<Annotation*>(context);
  if (ThreadRanges* ranges = ThreadRanges::if_any())
    ranges->end(annotation != nullptr ? annotation->has_ended.get()
                                      : static_cast<const void*>(&record));
  if (annotation == nullptr) return;
  *annotation->has_ended = true;
  if (annotation->is_optimizer_step) shared.steps.end_optimizer(shared.captures > 0);
}

void count_capture(int change) {
  const std::lock_guard<std::mutex> lock(the_switch().mutex);
  std::atomic<int>& captures = SharedState::instance().captures;
  captures = std::max(captures + change, 0);
  the_switch().update();
}

void on_thread_event(ThreadEvent event) {
  SharedState& shared = SharedState::instance();
  if (shared.is_forked) return;
  if (event == ThreadEvent::begin_capture || event == ThreadEvent::end_capture)
    return count_capture(event == ThreadEvent::begin_capture ? 1 : -1);
  ThreadRanges* ranges = ThreadRanges::if_any();
  if (event == ThreadEvent::end_call) {
    if (ranges != nullptr) ranges->end_call();
    return;
  }
  if (!shared.is_active) return;
  if (event == ThreadEvent::open_range) {
    if (ranges != nullptr) ranges->before_other_range();
    return;
  }
  ranges = &ThreadRanges::of_this_thread();
  if (event == ThreadEvent::launch_graph && !ranges->is_in_model() && shared.captures == 0)
    shared.steps.replay_graph();
  ranges->begin_call(event != ThreadEvent::other_call);
}

}  // namespace

void start_hooks() {
  SharedState& shared = SharedState::instance();
  pthread_atfork([] { the_switch().mutex.lock(); }, [] { the_switch().mutex.unlock(); },
                 [] {
                   the_switch().mutex.unlock();
                   SharedState::instance().is_forked = inject::is_forked();
                 });
  autokernel::detail::store_shared(autokernel::detail::process_state().on_thread_event,
                                   on_thread_event);
  const std::lock_guard<std::mutex> lock(the_switch().mutex);
  if (shared.has_ops) {
    the_switch().handle = shared.torch.add_callbacks(on_start, on_end);
    shared.torch.switch_callbacks(*the_switch().handle, false);
    // This runs before PyTorch destroys its list of callbacks, which the recording may outlast.
    static_cast<void>(std::atexit([] {
      const std::lock_guard<std::mutex> at_exit(the_switch().mutex);
      the_switch().handle.reset();
    }));
  }
  the_switch().is_started = true;
  the_switch().update();
}

void switch_hooks(bool is_recording) {
  const std::lock_guard<std::mutex> lock(the_switch().mutex);
  the_switch().is_recording = is_recording;
  the_switch().update();
}

bool is_known_op(std::string_view nvtx_message) {
  return SharedState::instance().has_ops &&
         (nvtx_message.find(", op_id = ") != std::string_view::npos ||
          nvtx_message.find(", seq = ") != std::string_view::npos);
}

void add_nvtx_name(RangeKey& key, const std::string& name) {
  using autokernel::detail::KeyToken;
  key.add(KeyToken::suffix, name);
  const SharedState& shared = SharedState::instance();
  if (!shared.is_active || shared.is_forked) return;
  ThreadRanges& ranges = ThreadRanges::of_this_thread();
  ranges.open_pending();
  if (ThreadRanges::has_room_for(key)) return;
  key.shrink_to(0);
  key.add(KeyToken::suffix, without_numbers(name));
}

}  // namespace pytorch
