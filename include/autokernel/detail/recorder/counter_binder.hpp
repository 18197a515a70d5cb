// Binds the counters in a context. The first time, that loads annotated code, which waits for every
// kernel and holds up other threads, so it is done only while no kernel runs.
#pragma once

#include <autokernel/detail/counters/counters.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/sink.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/recorder/gpu_waiter.hpp>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Call it aside.
class AK_DETAIL_PER_OBJECT CounterBinder {
 public:
  CounterBinder(const Observers& observers, Counters& counters, GpuWaiter& waiter)
      : observers_(observers), counters_(counters), waiter_(waiter) {}

  /// Returns as `Counters::bind` does.
  bool bind(Sink* tracer, Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!counters_.wanted() || !needs_loading(context)) return counters_.bind(context);
    bool started = false;
    const std::string failure = waiter_.load_when_idle(tracer, context, [&] {
      const std::uint32_t unit_changes = load_shared(process_state().unit_changes);
      started = counters_.bind(context);
      loaded_[context] = {unit_changes, has_table(context)};
    });
    if (failure.empty()) return started;
    loaded_[context].was_refused = true;
    observers_.report(
        "Masks and loops are not counted in full: their code can be loaded only while no kernel "
        "runs, and " +
            failure + '.',
        true);
    return false;
  }

  /// Whether the context, or some annotated code, is newer than the last try to `bind` there.
  bool lacks_code(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return !loaded_[context].was_refused && needs_loading(context);
  }

 private:
  struct Loaded {
    std::uint32_t unit_changes = 0;
    bool had_table = false;  ///< which goes with the context, whose handle is then used again
    bool was_refused = false;
  };

  bool has_table(Handle context) {
    const std::vector<Handle> all = counters_.contexts();
    return std::find(all.begin(), all.end(), context) != all.end();
  }

  bool needs_loading(Handle context) {
    const Loaded loaded = loaded_[context];
    return loaded.unit_changes != load_shared(process_state().unit_changes) ||
           (loaded.had_table && !has_table(context));
  }

  const Observers& observers_;
  Counters& counters_;
  GpuWaiter& waiter_;
  std::mutex mutex_;
  std::unordered_map<Handle, Loaded> loaded_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
