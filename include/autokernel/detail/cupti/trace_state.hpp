// What the tracer has learned from CUPTI since tracing began.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/graphs.hpp>
#include <autokernel/detail/cupti/launches.hpp>
#include <autokernel/detail/cupti/transfers.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Pairs of CUPTI's context id and stream id.
using StreamSet = IntegerPairSet;

/// Not thread-safe.
class TraceState {
 public:
  TraceState(const Observers& observers, const std::shared_ptr<RangeTree>& ranges)
      : launches(observers, ranges), observers_(observers), transfers_(observers) {}

  void add(const LaunchLogEntry& entry) {
    const auto plan = entry.is_graph ? graphs.plan_of(entry.graph) : nullptr;
    if (entry.stage == LaunchLogEntry::transfer_began) {
      transfers_.called(entry.correlation, entry.caller.time_ns, entry.caller.range);
    } else if (entry.stage == LaunchLogEntry::api_call) {
      const TransferEvent event{sizeof(TransferEvent),
                                kind_name(entry.api_kind),
                                entry.bytes,
                                entry.caller.time_ns,
                                entry.end_ns,
                                0,
                                0,
                                0,
                                1,
                                entry.caller.range};
      observers_.notify(&Observer::api_call, &event);
    } else if (entry.stage == LaunchLogEntry::untraced) {
      add_context(contexts, entry.context);
      launches.launching_untraced();
    } else if (entry.stage != LaunchLogEntry::began) {
      launches.returned(entry.correlation, entry.stage, plan.get(), entry.caller.range);
    } else if (entry.is_graph) {
      add_context(contexts, entry.context);
      transfers_.called(entry.correlation, entry.caller.time_ns, entry.caller.range);
      launches.launching_graph(entry.correlation, entry.caller, plan);
    } else {
      add_context(contexts, entry.context);
      launches.launching_kernel(entry.correlation, entry.caller);
    }
  }

  /// Skips copies on `own_streams`. `is_newer` is `Subscription::has_cuda_12_8_records`.
  void add_records(const void* const* records, std::size_t count, const StreamSet& own_streams,
                   bool is_newer) {
    bool has_unknown_bytes = false;
    for (std::size_t i = 0; i < count; ++i) {
      const auto kind = read<std::uint32_t>(records[i]);
      if (kind == cupti::kernel_kind) {
        const auto record = read<cupti::KernelRecord>(records[i]);
        const bool is_transfer = transfers_.record_if_transfer(record);
        if (!is_transfer) launches.record(record);
        has_unknown_bytes |= is_transfer;
      } else if (kind == cupti::copy_kind || kind == cupti::memset_kind ||
                 kind == cupti::peer_copy_kind) {
        using Record = cupti::TransferRecord;
        const bool has_all_fields = kind == cupti::copy_kind && is_newer;
        const auto record =
            read<Record>(records[i], has_all_fields ? sizeof(Record) : offsetof(Record, unread_b));
        if (own_streams.count({record.context, record.stream}) == 0) transfers_.record(record);
      } else if (kind == cupti::context_kind && is_newer) {
        const auto record = read<cupti::ContextRecord>(records[i]);
        context_sms_[record.context] = record.is_green != 0 ? record.sms : 0;
      }
    }
    if (has_unknown_bytes) {
      observers_.report(
          "The bytes of some copies in CUDA graphs are unknown, and not counted. Start the session "
          "before those graphs are instantiated.");
    }
  }

  void context_created(Handle context) {
    add_context(contexts, context);
    add_context(created, context);
  }

  void context_destroyed(Handle context) {
    erase_first(contexts, context);
    erase_first(created, context);
  }

  void notify_contexts() const {
    for (const auto& [context, sms] : context_sms_)
      observers_.notify(&Observer::context, static_cast<std::uint32_t>(context),
                        static_cast<std::uint32_t>(sms));
  }

  LaunchTracker launches;
  Graphs graphs;
  std::vector<Handle> contexts;
  std::vector<Handle> created;     ///< the contexts that were created while tracing
  std::vector<Handle> capturing;   ///< streams; a per-thread default stream can be here many times
  bool has_older_capture = false;  ///< a captured launch revealed one that began before tracing
  bool had_no_graphs = false;      ///< no graph, and so no capture, is older than tracing

 private:
  template <class Record>
  static Record read(const void* bytes, std::size_t size = sizeof(Record)) {
    Record record{};
    std::memcpy(static_cast<void*>(&record), bytes, size);
    return record;
  }

  const Observers& observers_;
  TransferTracker transfers_;
  IntegerMap context_sms_;  ///< by context id; 0 unless it is a green context
};

/// Thread-safe. The observers' lock guards the state, and is held while records are processed. So
/// that launches need not wait for it, they append to a log, which the next `lock` processes.
class SharedTraceState {
 public:
  explicit SharedTraceState(const Observers& observers) : observers_(observers) {}

  void start(const std::shared_ptr<RangeTree>& ranges) {
    const auto held = observers_.lock();
    take_log();  // discards entries that came too late for the previous session
    state_.emplace(observers_, ranges);
  }

  void stop() {
    const auto held = observers_.lock();
    state_.reset();
  }

  /// A pointer to the state that holds the lock. Null while tracing is off.
  struct Locked {
    explicit operator bool() const { return state != nullptr; }
    TraceState* operator->() const { return state; }

    std::unique_lock<std::recursive_mutex> held;
    TraceState* state;
  };

  /// Processes the log first, so that each launch sees the graphs as they were when it was made.
  Locked lock() {
    Locked locked{observers_.lock(), state_ ? &*state_ : nullptr};
    for (const LaunchLogEntry& entry : take_log()) {
      if (locked) locked->add(entry);
    }
    return locked;
  }

  void log(const LaunchLogEntry& entry) {
    std::unique_lock<std::mutex> appending(log_mutex_);
    log_.push_back(entry);
    if (log_.size() < max_log_entries) return;
    appending.unlock();
    lock();  // which empties the log
  }

  void shrink_log() {
    constexpr std::size_t usual_entries = max_log_entries / 8;
    // Each `lock` swaps the two vectors, so no other thread's may come between these two.
    const auto held = observers_.lock();
    for (int vector = 0; vector < 2; ++vector) {
      const Locked locked = lock();
      if (taken_.capacity() > usual_entries) taken_ = std::vector<LaunchLogEntry>();
    }
  }

 private:
  /// Reached only if no records arrive, as when launches fail, or if very many threads launch.
  static constexpr std::size_t max_log_entries = std::size_t{1} << 17U;

  const std::vector<LaunchLogEntry>& take_log() {
    taken_.clear();
    const std::lock_guard<std::mutex> taking(log_mutex_);
    log_.swap(taken_);
    return taken_;
  }

  const Observers& observers_;
  std::mutex log_mutex_;  ///< guards `log_`; the observers' lock guards the members after it
  std::vector<LaunchLogEntry> log_;
  std::vector<LaunchLogEntry> taken_;
  std::optional<TraceState> state_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
