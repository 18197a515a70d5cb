// Keeps the counters bound in every context. The first binding loads the annotated modules, which
// waits for all kernels and blocks other threads, so it is done only while no kernel is running.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/recorder/backends.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class AK_DETAIL_PER_OBJECT CounterBinder {
 public:
  CounterBinder(const Observers& observers, Counters& counters, GpuWaiter& waiter,
                GpuReader& reader, Backends& backends)
      : observers_(observers),
        counters_(counters),
        waiter_(waiter),
        reader_(reader),
        backends_(backends) {}

  /// Configures the counters for the open sessions: in all contexts now if `at_once`, or else in
  /// each at its next use. Hold the recorder's `control_mutex_`.
  void configure(bool at_once) {
    const RecordOptions options =
        backends_.counters_suspended() ? RecordOptions{} : observers_.combined_options();
    const char* verify = std::getenv("AUTOKERNEL_VERIFY");
    const bool use_patterns =
        verify == nullptr || *verify == '\0' || std::string_view(verify) == "0";
    const u64 flags = (options.masks ? counts_masks : 0) | (options.loops ? counts_loops : 0);
    counters_.want(flags != 0 && use_patterns ? flags | uses_patterns : flags);
    invalidate_caches();
    if (!at_once || load_shared(process_state().units_registered) == 0) return;
    backends_.call_cuda([this, callers = backends_.callers_context()] {
      for (Handle context : reader_.contexts(backends_.tracer(), callers)) bind(context);
    });
  }

  /// Thread-safe. Takes no lock unless the context is new, or the units or options have changed.
  void ensure_bound(Handle context) {
    static thread_local SeenContexts seen{};
    const std::uint32_t units_registered = load_shared(process_state().units_registered);
    if (!seen.add(context, units_registered, epoch_) || !counters_.wanted() ||
        units_registered == 0)
      return;
    backends_.call_cuda([this, context] {
      if (!bind(context) || backends_.is_tracing()) return;
      backends_.notify_started();
      observers_.report(appeared_late);
    });
  }

  /// Makes each thread's next `ensure_bound` check its context again.
  void invalidate_caches() { ++epoch_; }

  /// Warns if the context or a unit appeared after the last binding. Call it on a helper thread.
  void report_if_unbound(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!loaded_[context].has_failed && needs_loading(context)) observers_.report(appeared_late);
  }

 private:
  static constexpr const char* appeared_late =
      "A context or a shared object appeared after the session began, and without CUPTI its masks "
      "and loops are counted only from its first op range on. Create or load it first.";

  /// One thread's cache. Trivially destructible, so it stays valid in that thread's destructors.
  struct SeenContexts {
    /// Returns true if the context was not in the cache. A change in either number empties it.
    bool add(Handle context, std::uint32_t units_now, std::uint64_t epoch_now) {
      if (units_now != units_registered || epoch_now != epoch) *this = {{}, units_now, epoch_now};
      if (std::find(contexts.begin(), contexts.end(), context) != contexts.end()) return false;
      std::copy_backward(contexts.begin(), contexts.end() - 1, contexts.end());
      contexts.front() = context;
      return true;
    }

    std::array<Handle, 16> contexts;  ///< the latest first
    std::uint32_t units_registered;
    std::uint64_t epoch;
  };

  /// Runs on a helper thread. Returns what `Counters::bind` does, or false if the wait fails.
  bool bind(Handle context) {
    Tracer* tracer = backends_.tracer();
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!counters_.wanted() || !needs_loading(context)) return counters_.bind(context);
    bool started = false;
    const std::string failure = waiter_.load_when_idle(tracer, context, [&] {
      const std::uint32_t units_registered = load_shared(process_state().units_registered);
      started = counters_.bind(context);
      loaded_[context] = {units_registered, has_table(context)};
    });
    if (failure.empty()) return started;
    loaded_[context].has_failed = true;
    observers_.report(fmt::format("Masks and loops are not counted in full: their code can be "
                                  "loaded only while no kernel runs, and {}.",
                                  failure),
                      true);
    return false;
  }

  struct Loaded {
    std::uint32_t units_registered = 0;
    bool had_table = false;   ///< if the table is gone, the handle now names a new context
    bool has_failed = false;  ///< the last attempt to load failed, and that was reported
  };

  bool has_table(Handle context) { return contains_value(counters_.contexts(), context); }

  bool needs_loading(Handle context) {
    const Loaded loaded = loaded_[context];
    return loaded.units_registered != load_shared(process_state().units_registered) ||
           (loaded.had_table && !has_table(context));
  }

  const Observers& observers_;
  Counters& counters_;
  GpuWaiter& waiter_;
  GpuReader& reader_;
  Backends& backends_;
  std::atomic<std::uint64_t> epoch_{1};
  std::mutex mutex_;  ///< guards `loaded_`, and is held while binding
  std::unordered_map<Handle, Loaded> loaded_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
