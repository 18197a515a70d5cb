// What the sink has learnt from CUPTI since tracing began.
#pragma once

#include <autokernel/detail/cuda/contexts.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/graphs.hpp>
#include <autokernel/detail/cupti/launch_log.hpp>
#include <autokernel/detail/cupti/launches.hpp>
#include <autokernel/detail/cupti/transfers.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// CUPTI's numbers of a context and of a stream in it.
using StreamSet = std::set<std::pair<std::uint32_t, std::uint32_t>>;

/// Not synchronised.
class TraceState {
 public:
  TraceState(const Observers& observers, const std::shared_ptr<RangeTree>& ranges)
      : launches(observers, ranges), observers_(observers), transfers_(observers) {}

  void add(const LaunchLogEntry& note) {
    const auto plan = note.is_graph ? graphs.plan_of(note.graph) : nullptr;
    if (note.stage == LaunchLogEntry::transfer_began) {
      transfers_.called(note.correlation, note.caller.time_ns);
    } else if (note.stage != LaunchLogEntry::began) {
      launches.returned(note.correlation, note.stage, plan.get(), note.caller.range);
    } else if (note.is_graph) {
      add_context(contexts, note.context);
      transfers_.called(note.correlation, note.caller.time_ns);
      launches.launching_graph(note.correlation, note.caller, plan);
    } else {
      add_context(contexts, note.context);
      launches.launching_kernel(note.correlation, note.caller);
    }
  }

  /// Copies on `own_streams` are left out. `is_newer` is `Subscription::has_newer_records`.
  void add_record(const void* bytes, const StreamSet& own_streams, bool is_newer) {
    const auto kind = read<std::uint32_t>(bytes);
    if (kind == cupti::kernel_kind) {
      const auto record = read<cupti::KernelRecord>(bytes);
      if (!transfers_.record_if_transfer(record)) launches.record(record);
    } else if (kind == cupti::copy_kind || kind == cupti::memset_kind ||
               kind == cupti::peer_copy_kind) {
      using Record = cupti::TransferRecord;
      const bool is_whole = kind == cupti::copy_kind && is_newer;
      const auto record =
          read<Record>(bytes, is_whole ? sizeof(Record) : offsetof(Record, unread_b));
      if (own_streams.count({record.context, record.stream}) == 0) transfers_.record(record);
    } else if (kind == cupti::context_kind && is_newer) {
      const auto record = read<cupti::ContextRecord>(bytes);
      context_sms_[record.context] = record.is_green != 0 ? record.sms : 0;
    }
  }

  void context_created(Handle context) {
    add_context(contexts, context);
    created.insert(context);
  }

  void context_destroyed(Handle context) {
    contexts.erase(std::remove(contexts.begin(), contexts.end(), context), contexts.end());
    created.erase(context);
  }

  void send_contexts() const {
    for (const auto& [context, sms] : context_sms_)
      observers_.notify(&Observer::context, context, sms);
  }

  LaunchTracker launches;
  Graphs graphs;
  std::vector<Handle> contexts;
  std::set<Handle> created;  ///< those of them that are newer than the tracing
  std::multiset<Handle> capturing;
  bool has_older_capture = false;  ///< it began before the tracing, and a launch gave it away
  bool had_no_graphs = false;      ///< when the tracing began, and so no capture

 private:
  template <class Record>
  static Record read(const void* bytes, std::size_t size = sizeof(Record)) {
    Record record{};
    std::memcpy(static_cast<void*>(&record), bytes, size);
    return record;
  }

  const Observers& observers_;
  TransferTracker transfers_;
  std::map<std::uint32_t, std::uint32_t> context_sms_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
