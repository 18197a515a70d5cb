// Finds the steps of a program that does not mark them. A step is an optimizer step or, if there is
// none, a call of the top module.
#pragma once

#include <inject/recording.hpp>

#include <autokernel/detail/base/clock.hpp>

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace pytorch {

/// Thread-safe. Where `is_captured` is true, the work goes into a CUDA graph and does not run yet.
class StepDetector {
 public:
  /// A module is called outside any other. The top module is the largest, so that a loss or a text
  /// encoder does not count. `size` is 0 for a compiled function, and then `name` identifies it.
  void call_model(std::uint64_t size, std::string_view name, bool is_captured) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (size < top_size_ || (size == 0 && kind_ != Kind::none && name != top_name_)) return;
    const bool is_new = kind_ == Kind::none || size > top_size_;
    top_size_ = size;
    if (is_new) top_name_ = name;
    // A compiled function is compiled before its call begins, so that began its step.
    const bool has_begun = std::exchange(has_compiled_outside_model_, false) && size == 0;
    if (kind_ == Kind::optimizer) {
      // With no backward pass since the last call, this is an evaluation, which has no steps.
      if (std::exchange(awaits_backward_, true) && !has_begun && !is_captured)
        recording().end_warmup();
      return;
    }
    kind_ = Kind::module;
    has_captured_step_ |= is_captured;
    if (is_new) recording().change_steps("module", 0, !is_captured);
    if (!is_captured && !has_begun && !(is_new && recording().is_warming_up()))
      recording().begin_step();
  }

  void call_backward() {
    const std::lock_guard<std::mutex> lock(mutex_);
    awaits_backward_ = false;
    has_gradients_ = true;
  }

  void begin_optimizer(bool is_captured) {
    // The model's calls before the first optimizer step are likely to accumulate its gradients.
    constexpr std::uint64_t max_microbatches = 64;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (std::exchange(kind_, Kind::optimizer) == Kind::optimizer) return;
    has_captured_step_ = false;
    recording().change_steps("optimizer", max_microbatches, !is_captured);
  }

  /// Optimizers of different classes that share a backward pass make one step together.
  void end_optimizer(std::string_view name, bool is_captured) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!std::exchange(has_gradients_, false) && !optimizer_.empty() && name != optimizer_) return;
    optimizer_ = name;
    has_captured_step_ |= is_captured;
    if (!is_captured) recording().end_step();
  }

  /// Outside any module. If a step was captured, the replay is taken to be that step.
  void replay_graph() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (has_captured_step_) recording().begin_step();
  }

  void begin_compile(bool is_in_model, bool is_captured) {
    const std::lock_guard<std::mutex> lock(mutex_);
    has_compiled_outside_model_ |= !is_in_model;
    compile_start_ns_ = autokernel::detail::steady_ns();
    if (!is_captured) recording().begin_warmup(is_in_model);
  }

  void end_compile() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (compile_start_ns_ == 0) return;
    recording().add_compile_time(autokernel::detail::steady_ns() -
                                 std::exchange(compile_start_ns_, 0));
  }

 private:
  enum class Kind : std::uint8_t { none, module, optimizer };

  static inject::Recording& recording() { return inject::Recording::instance(); }

  std::mutex mutex_;
  Kind kind_ = Kind::none;
  std::uint64_t top_size_ = 0;
  std::string top_name_;
  std::string optimizer_;  ///< the one that ended the last step
  std::uint64_t compile_start_ns_ = 0;
  bool has_compiled_outside_model_ = false;
  bool has_captured_step_ = false;
  bool awaits_backward_ = false;
  bool has_gradients_ = false;
};

}  // namespace pytorch
