// Finds the steps of a program that does not mark them. A step is an optimizer step or, if there is
// none, a call of the top module.
#pragma once

#include <inject/recording.hpp>

#include <autokernel/detail/base/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace pytorch {

/// Thread-safe. Where `is_captured` is true, the work goes into a CUDA graph and does not run yet.
class StepDetector {
 public:
  /// A module or a compiled function that is called outside any other.
  struct Model {
    std::uint64_t id;
    std::string_view name;
    std::uint64_t size;  ///< its modules and parameters; 0 for a compiled function
  };

  void call_model(const Model& model, bool is_captured) {
    const auto lock = lock_and_update();
    if (state_.calls.size() >= max_models) state_.calls = {{state_.top, state_.calls[state_.top]}};
    Calls& calls = state_.calls[model.id];
    const bool may_change = !recording().is_paused_after_steps();
    if (may_change) ++calls.all;
    const bool is_new_top = may_change && takes_over(model, calls);
    if (is_new_top) {
      state_.top = model.id;
      state_.top_size = model.size;
    }
    // A compiled function is compiled before its call begins, so that began its step.
    const bool has_begun = std::exchange(state_.has_compiled, false) && model.size == 0;
    if (model.id == state_.top && state_.has_optimizer) {
      // With no backward pass since the last call, this is an evaluation, which has no steps.
      if (std::exchange(state_.awaits_backward, true) && !has_begun && !is_captured)
        recording().end_warmup();
    } else if (model.id == state_.top) {
      const inject::StepKind kind{"module",
                                  std::string(is_new_top || is_captured ? model.name : "")};
      const bool is_first = is_new_top && calls.all == 1;
      if (is_new_top) recording().change_steps(kind, calls.steady, is_first && !is_captured);
      if (is_captured) captured_ = {kind, model.id, model.size};
      if (!is_captured && !has_begun && !(is_first && recording().is_warming_up()))
        recording().begin_step();
    }
    if (!is_captured && recording().counts_steady_work()) ++calls.steady;
  }

  void call_backward() {
    const auto lock = lock_and_update();
    state_.awaits_backward = false;
    state_.has_gradients = state_.has_backward = true;
  }

  void begin_optimizer(std::string_view name, bool is_captured) {
    const auto lock = lock_and_update();
    if (is_captured) captured_ = {{"optimizer", std::string(name)}};
    if (recording().is_paused_after_steps() || std::exchange(state_.has_optimizer, true)) return;
    // A graph that holds only the model is not a whole step of training.
    if (captured_.model != 0) captured_ = {};
    recording().change_steps({"optimizer", std::string(name)}, 0, !is_captured);
  }

  /// Optimizers that share a backward pass make one step together.
  void end_optimizer(bool is_captured) {
    const auto lock = lock_and_update();
    const bool is_step = std::exchange(state_.has_gradients, false) || !state_.has_backward;
    if (is_step && state_.has_optimizer && !is_captured) recording().end_step();
  }

  /// Outside any module. If a step was captured, the replay is taken to be that step.
  void replay_graph() {
    const auto lock = lock_and_update();
    if (*captured_.step.kind == '\0' || recording().is_paused_after_steps()) return;
    if (!std::exchange(state_.has_replayed, true)) recording().begin_replays(captured_.step);
    if (captured_.model == 0) {
      state_.has_optimizer = true;
    } else {
      state_.top = captured_.model;
      state_.top_size = captured_.model_size;
      ++state_.calls[state_.top].all;
    }
    recording().begin_step();
  }

  void begin_compile(bool is_in_model, bool is_captured) {
    const auto lock = lock_and_update();
    state_.has_compiled = !is_in_model;
    compile_start_ns_ = autokernel::detail::steady_ns();
    if (!is_captured) recording().begin_warmup(is_in_model);
  }

  void end_compile() {
    const auto lock = lock_and_update();
    if (compile_start_ns_ == 0) return;
    recording().add_compile_time(autokernel::detail::steady_ns() -
                                 std::exchange(compile_start_ns_, 0));
  }

 private:
  static constexpr std::size_t max_models = 1024;

  struct Calls {
    std::uint64_t all = 0;
    std::uint64_t steady = 0;  ///< those that the recording counts
  };

  /// The last step that went into a graph.
  struct Captured {
    inject::StepKind step;
    std::uint64_t model = 0;  ///< 0 for an optimizer step
    std::uint64_t model_size = 0;
  };

  /// All that is forgotten when the program starts a new recording.
  struct State {
    std::unordered_map<std::uint64_t, Calls> calls;  ///< by model
    std::uint64_t top = 0;
    std::uint64_t top_size = 0;
    bool has_optimizer = false;
    bool has_backward = false;
    bool has_gradients = false;    ///< since the last optimizer step
    bool awaits_backward = false;  ///< since the last call of the top module
    bool has_compiled = false;     ///< outside any model, since the last call of one
    bool has_replayed = false;
  };

  static inject::Recording& recording() { return inject::Recording::instance(); }

  std::unique_lock<std::mutex> lock_and_update() {
    std::unique_lock<std::mutex> lock(mutex_);
    if (std::exchange(restarts_, recording().restarts()) != recording().restarts()) state_ = {};
    return lock;
  }

  /// A larger module takes over from one that has hardly run, as a model does from its encoder. Any
  /// other needs twice the work, so that neither a loss nor a final evaluation does.
  bool takes_over(const Model& model, const Calls& calls) {
    if (state_.top == 0) return true;
    if (model.id == state_.top || model.size == 0) return false;
    const std::uint64_t top_calls = state_.calls[state_.top].all;
    if (top_calls <= 2 && model.size > state_.top_size) return true;
    const std::uint64_t top_size = state_.top_size != 0 ? state_.top_size : model.size;
    return calls.all > 1 && calls.all * model.size > 2 * top_calls * top_size;
  }

  std::mutex mutex_;
  State state_;
  std::uint32_t restarts_ = 0;
  Captured captured_;
  std::uint64_t compile_start_ns_ = 0;
};

}  // namespace pytorch
