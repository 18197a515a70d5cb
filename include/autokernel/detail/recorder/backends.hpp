// Starts and stops the tracer, and starts CUDA for the counters, where the machine allows it.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/tracer.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_stacks.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>
#include <autokernel/detail/recorder/gpu_reader.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Hold the recorder's `control_mutex_` to start or stop anything, and to use `counters_suspended`.
class AK_DETAIL_PER_OBJECT Backends {
 public:
  static constexpr std::chrono::seconds call_timeout{30};

  /// `on_start` is called whenever `start` may have started CUDA or CUPTI.
  Backends(const Driver& driver, const Observers& observers, RangeStacks& stacks,
           Counters& counters, GpuReader& reader, const RecorderHooks& hooks, void (*on_start)())
      : driver_(driver),
        observers_(observers),
        stacks_(stacks),
        counters_(counters),
        reader_(reader),
        hooks_(hooks),
        on_start_(on_start) {}

  /// Returns an empty string, or a warning that says what cannot be recorded and the remedy.
  std::string start(const RecordOptions& options, const std::shared_ptr<RangeTree>& ranges) {
    if (only_emulates()) return "";
    if (driver_.library == nullptr) {
      return only_ops("No NVIDIA driver was found (libcuda.so.1)",
                      "Run on a machine with an NVIDIA GPU and its driver");
    }
    if (exiting_) return only_ops("CUDA is shutting down", "Open the session before exit");
    if (options.in_static_init ? is_too_busy_while_loading(options) : is_too_busy(options))
      return too_busy_warning();
    std::string tracer_failure;
    if (options.times && !tracing_) {
      if (!tracer_) tracer_ = std::make_unique<Tracer>(driver_, observers_, stacks_, hooks_);
      tracer_failure = tracer_->start(ranges);
      tracing_ = tracer_failure.empty();
    }
    if (options.times && tracing_ && tracer_->has_fatal_error()) return Tracer::fatal_error;
    if (options.times && tracing_) tracer_failure = set_paused(false);
    if (!tracing_ && !options.in_static_init) {
      if (const int status = driver_.init(0); status != 0) {
        return only_ops(fmt::format("No usable GPU was found ({})", driver_.describe(status)),
                        "Check nvidia-smi and CUDA_VISIBLE_DEVICES");
      }
      if (options.masks || options.loops) start_only_device();
    }
    on_start_();
    return tracer_failure.empty() ? "" : "Kernels are not timed: " + tracer_failure;
  }

  void notify_started() const { on_start_(); }

  /// Turns CUPTI's records off, or on again. Returns a failure, or an empty string.
  std::string set_paused(bool is_paused) {
    std::string failure;
    // On a helper thread, since this one may be inside CUPTI's callback for cudaProfilerStop.
    if (tracing_ && tracer_->is_paused() != is_paused)
      call_cuda([this, is_paused] { return tracer_->set_paused(is_paused); }, failure);
    return failure;
  }

  [[nodiscard]] bool has_records() const { return tracing_ && !tracer_->is_paused(); }

  /// Waits for the GPU, and returns whether the wait timed out.
  bool stays_busy(std::chrono::milliseconds timeout) {
    const auto wait = [this, timeout, callers = callers_context()] {
      return reader_.stays_busy(tracer(), callers, timeout);
    };
    bool is_busy = false;
    return !call_cuda(wait, is_busy) || is_busy;
  }

  void stop_tracer() {
    if (tracing_ && !exiting_) tracer_->stop();
    tracing_ = false;
  }

  /// Null while kernels are not traced.
  [[nodiscard]] Tracer* tracer() const { return tracing_ ? tracer_.get() : nullptr; }
  [[nodiscard]] bool is_tracing() const { return tracing_; }
  [[nodiscard]] std::uint64_t current_sequence() const {
    return tracing_ ? tracer_->current_sequence() : 0;
  }

  /// Whether the counters stay off, because the GPU was too busy to start them.
  [[nodiscard]] bool counters_suspended() const { return counters_suspended_; }
  void resume_counters() { counters_suspended_ = false; }

  /// CUDA may be shut down after this call, so we stop calling it.
  void begin_exit() { exiting_ = true; }
  [[nodiscard]] bool is_exiting() const { return exiting_; }

  /// Runs `task` as `run_on_helper_thread` does, or skips it if CUDA must not be called. Returns
  /// false, and reports it, if the task timed out.
  template <class Task, class... Result>
  bool call_cuda(const Task& task, Result&... result) {
    if (driver_.library == nullptr || exiting_ || only_emulates()) return true;
    if (run_on_helper_thread(driver_, call_timeout, task, result...)) return true;
    observers_.report(
        "A call into CUDA did not return in time, so data may be missing. Open and stop sessions "
        "outside static initialisers and CUDA callbacks, and while the GPU can finish its work.",
        true);
    return false;
  }

  [[nodiscard]] Handle callers_context() const {
    Handle context = nullptr;
    return driver_.current_context(&context) == 0 ? context : nullptr;
  }

 private:
  static std::string only_ops(const std::string& cause, const char* remedy) {
    return fmt::format("{}, so only op ranges are recorded, not kernels, masks or loops. {}.",
                       cause, remedy);
  }

  [[nodiscard]] std::string too_busy_warning() const {
    const char* lost = counters_suspended_
                           ? "Kernels are not timed, and masks and loops are not counted"
                           : "Kernels are not timed";
    if (has_records()) lost = "Masks and loops are not counted";
    return fmt::format(
        "{}: when the session began, {}, or open the session before launching a persistent kernel.",
        lost, still_busy(gpu_timeout()));
  }

  /// Starting CUPTI, and loading a unit to bind its counters, both wait for the GPU with no timeout
  /// and block other threads. So first check, by a wait with a timeout, that the GPU goes idle.
  bool is_too_busy(const RecordOptions& options) {
    const bool starts_tracer = options.times && !has_records();
    const RecordOptions all = observers_.combined_options();
    if (!starts_tracer && (counters_.wanted() || !(all.masks || all.loops))) return false;
    bool has_no_tables = true;
    bool is_busy = !call_cuda([this] { return counters_.contexts().empty(); }, has_no_tables);
    if (!is_busy && (starts_tracer || has_no_tables)) is_busy = stays_busy(gpu_timeout());
    counters_suspended_ = is_busy && has_no_tables;
    return is_busy;
  }

  /// The same check for a library that opens a session while it is being loaded, perhaps long after
  /// CUDA started. A helper thread could block on the loader's lock, so the calling thread does the
  /// waiting, and its context and capture mode are restored afterwards.
  bool is_too_busy_while_loading(const RecordOptions& options) {
    int devices = 0;
    if (options.in_cuda_init || !options.times || tracing_ || driver_.device_count(&devices) != 0)
      return false;
    Handle callers = callers_context();
    int mode = cu::relaxed_capture;
    driver_.exchange_capture_mode(&mode);
    const bool is_busy = reader_.stays_busy(nullptr, callers, gpu_timeout());
    driver_.exchange_capture_mode(&mode);
    driver_.set_context(callers);
    counters_suspended_ = is_busy && !counters_.wanted();
    return is_busy;
  }

  /// Without the tracer nothing reports a new context, so the counters need one now. Create it only
  /// if there is a single device, since choosing among several is up to the application.
  void start_only_device() {
    if (load_shared(process_state().units_registered) == 0) return;
    call_cuda([this] {
      int devices = 0;
      Handle context = nullptr;
      if (driver_.device_count(&devices) == 0 && devices == 1 &&
          primary_contexts(driver_).empty()) {
        driver_.retain_primary(&context, 0);
      }
    });
  }

  const Driver& driver_;
  const Observers& observers_;
  RangeStacks& stacks_;
  Counters& counters_;
  GpuReader& reader_;
  RecorderHooks hooks_;
  void (*on_start_)();
  std::unique_ptr<Tracer> tracer_;  ///< created before `tracing_` is first set
  std::atomic<bool> tracing_{false};
  std::atomic<bool> exiting_{false};
  bool counters_suspended_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
