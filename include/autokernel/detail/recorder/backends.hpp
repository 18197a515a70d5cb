// Starts the tracer, and CUDA for the counters, as far as the machine and the GPU's state allow.
#pragma once

#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cupti/sink.hpp>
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

/// A part of the recorder, whose `control_` must be held to start, stop or ask about the counters.
class AK_DETAIL_PER_OBJECT Backends {
 public:
  static constexpr std::chrono::seconds call_timeout{30};

  /// `on_start` is called whenever `start` may have started CUDA or CUPTI.
  Backends(const Driver& driver, const Observers& observers, RangeStacks& stacks,
           Counters& counters, GpuReader& reader, const ContextHooks& hooks, void (*on_start)())
      : driver_(driver),
        observers_(observers),
        stacks_(stacks),
        counters_(counters),
        reader_(reader),
        hooks_(hooks),
        on_start_(on_start) {}

  /// Returns what is missing, with its remedy.
  std::string start(const RecordOptions& record_options, const std::shared_ptr<RangeTree>& ranges) {
    if (only_emulates()) return "";
    const std::string only_ops = "only op ranges are recorded, not kernels, masks or loops. ";
    if (driver_.library == nullptr) {
      return "No NVIDIA driver was found (libcuda.so.1), so " + only_ops +
             "Run on a machine with an NVIDIA GPU and its driver.";
    }
    if (exiting_) return "CUDA is shutting down, so " + only_ops + "Open the session before exit.";
    if (record_options.passive ? is_too_busy_while_loading(record_options)
                               : is_too_busy(record_options))
      return too_busy(tracing_, holds_counters_);
    std::string untraced;
    if (record_options.times && !tracing_) {
      if (!sink_) sink_ = std::make_unique<Sink>(driver_, observers_, stacks_, hooks_);
      untraced = sink_->start(ranges);
      tracing_ = untraced.empty();
    }
    if (record_options.times && tracing_ && sink_->has_died()) return Sink::fatal_error;
    if (!tracing_ && !record_options.passive) {
      if (const int status = driver_.init(0); status != 0) {
        return "No usable GPU was found (" + driver_.describe(status) + "), so " + only_ops +
               "Check nvidia-smi and CUDA_VISIBLE_DEVICES.";
      }
      if (record_options.masks || record_options.loops) start_only_device();
    }
    on_start_();
    return untraced.empty() ? "" : "Kernels are not timed: " + untraced;
  }

  void stop_tracer() {
    if (tracing_ && !exiting_) sink_->stop();
    tracing_ = false;
  }

  /// Null while kernels are not traced.
  [[nodiscard]] Sink* tracer() const { return tracing_ ? sink_.get() : nullptr; }
  [[nodiscard]] bool is_tracing() const { return tracing_; }
  [[nodiscard]] std::uint64_t now() const { return tracing_ ? sink_->now() : 0; }

  /// Whether they are to stay off, since the GPU was too busy to start them.
  [[nodiscard]] bool holds_counters() const { return holds_counters_; }
  void release_counters() { holds_counters_ = false; }

  /// From then on CUDA may be gone, so we call it no more.
  void begin_exit() { exiting_ = true; }
  [[nodiscard]] bool is_exiting() const { return exiting_; }

  /// Runs `task` aside, if CUDA may be called. False if it was given up on.
  template <class Task>
  bool in_background(const Task& task) {
    if (driver_.library == nullptr || exiting_ || only_emulates()) return true;
    if (run_on_helper_thread(driver_, call_timeout, task)) return true;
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
  /// Starting CUPTI, and loading a unit for its first binding, wait for the GPU as freeing does.
  /// So a wait that can be given up goes first.
  bool is_too_busy(const RecordOptions& record_options) {
    const bool starts_tracer = record_options.times && !tracing_;
    const RecordOptions all = observers_.record_options();
    if (!starts_tracer && (counters_.wanted() || !(all.masks || all.loops))) return false;
    const auto is_new = std::make_shared<std::atomic<bool>>(true);
    const auto is_busy = std::make_shared<std::atomic<bool>>(false);
    const bool done =
        in_background([this, is_new, is_busy, starts_tracer, own = callers_context()] {
          *is_new = counters_.contexts().empty();
          if (starts_tracer || *is_new) *is_busy = reader_.stays_busy(tracer(), own);
        });
    holds_counters_ = (!done || *is_busy) && *is_new;
    return !done || *is_busy;
  }

  /// The same for a library that opens a session as it is loaded, perhaps long after CUDA started.
  /// The loader's lock may stop any other thread, so this one waits, and is then put back as it
  /// was.
  bool is_too_busy_while_loading(const RecordOptions& record_options) {
    int devices = 0;
    if (record_options.in_cuda_init || !record_options.times || tracing_ ||
        driver_.device_count(&devices) != 0)
      return false;
    Handle own = callers_context();
    int mode = cu::relaxed_capture;
    driver_.exchange_capture_mode(&mode);
    const bool is_busy = reader_.stays_busy(nullptr, own);
    driver_.exchange_capture_mode(&mode);
    driver_.set_context(own);
    holds_counters_ = is_busy && !counters_.wanted();
    return is_busy;
  }

  /// With no tracer to announce a context, the counters need one now. Where there is a choice of
  /// devices it is not ours to make.
  void start_only_device() {
    if (load_shared(process_state().unit_changes) == 0) return;
    in_background([this] {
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
  ContextHooks hooks_;
  void (*on_start_)();
  std::unique_ptr<Sink> sink_;  ///< made before `tracing_` is first set
  std::atomic<bool> tracing_{false};
  std::atomic<bool> exiting_{false};
  bool holds_counters_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
