// Matches each kernel record with the call that launched it, which gives the kernel its range.
#pragma once

#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/api_calls.hpp>
#include <autokernel/detail/cupti/graphs.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <unordered_map>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct Caller {
  std::uint64_t time_ns;
  std::uint32_t thread;
  RangeId range;
};

/// The start or the end of a launch call, the start of a copy or memset, or the end of an ApiCall.
struct LaunchLogEntry {
  enum Stage : std::uint8_t { began, ran, captured, failed, untraced, transfer_began, api_call };

  Handle context;
  Handle graph;
  Caller caller;
  std::uint32_t correlation;
  Stage stage;
  bool is_graph;
  ApiKind api_kind = ApiKind::none;  ///< this and the rest are only for `api_call`
  std::uint64_t end_ns = 0;
  std::uint64_t bytes = 0;
};

/// Keeps each launch until its last record arrives, or until it expires. Not thread-safe.
class LaunchTracker {
 public:
  LaunchTracker(const Observers& observers, std::shared_ptr<RangeTree> ranges)
      : observers_(observers), ranges_(std::move(ranges)) {}

  /// The current sequence number, which is incremented whenever a launch call begins or returns.
  [[nodiscard]] std::uint64_t current_sequence() const { return sequence_; }

  // Launches are added on entry to the call, since a record may arrive before the call returns.
  void launching_kernel(std::uint32_t correlation, const Caller& caller) {
    add_launch(correlation, {sequence_++, not_yet, 1, caller, nullptr});
  }

  void launching_graph(std::uint32_t correlation, const Caller& caller,
                       const std::shared_ptr<const GraphPlan>& plan) {
    const bool counted = plan && plan->has_exact_count;
    add_launch(correlation, {sequence_++, not_yet, counted ? plan->nodes.size() : 0, caller, plan});
    may_miss_kernels_ |= !counted;
    if (counted && !plan->nodes.empty()) return;
    expiring_.push_back(correlation);
    erase_expired();
  }

  /// Whether a kernel may be running although no record is pending. That can happen in a graph of
  /// unknown size, or if a forced flush delivered a record before its kernel ended.
  [[nodiscard]] bool may_miss_kernels() const { return may_miss_kernels_; }
  void expect_early_records() { may_miss_kernels_ = true; }

  /// A launch call began or returned in a pause, so its kernels get no records.
  void launching_untraced() {
    ++sequence_;
    may_miss_kernels_ = true;
  }

  void returned(std::uint32_t correlation, LaunchLogEntry::Stage outcome, const GraphPlan* plan,
                RangeId range) {
    const bool ran = outcome == LaunchLogEntry::ran;
    ++sequence_;
    if (ran && plan != nullptr) count_replays(*plan, range);
    const auto found = pending_.find(correlation);
    if (found == pending_.end()) return;
    found->second.returned = sequence_;
    if (ran) return;
    observers_.notify(&Observer::launched, found->second.sequence,
                      -static_cast<std::int64_t>(found->second.records_due));
    if (outcome != LaunchLogEntry::failed) return static_cast<void>(pending_.erase(found));
    // Keep the failed launch, since CUPTI may still deliver a record without times for it.
    found->second.records_due = 0;
    found->second.has_failed = true;
    expiring_.push_back(correlation);
    erase_expired();
  }

  void record(const cupti::KernelRecord& record) {
    KernelEvent event{};
    event.name = record.name != nullptr ? record.name : "";
    event.sequence = sequence_;
    event.start_ns = record.start;
    event.end_ns = record.end;
    event.launch_id = record.grid_id;
    event.context = record.context;
    event.device = record.device;
    event.stream = record.stream;
    event.registers = record.registers;
    event.shared_bytes = record.static_shared + record.dynamic_shared;
    event.carveout = cupti::carveout_of(record, no_carveout);
    std::copy_n(record.grid, 3, event.geometry.grid);
    std::copy_n(record.block, 3, event.geometry.block);
    if (const auto found = pending_.find(record.correlation); found != pending_.end()) {
      Pending& launch = found->second;
      if (launch.has_failed && record.start == 0) return;
      event.sequence = launch.sequence;
      event.called_ns = launch.caller.time_ns;
      event.thread = launch.caller.thread;
      event.range = range_of(launch, record.graph_node);
      event.was_counted = launch.records_due != 0;
      if (event.was_counted && --launch.records_due == 0) pending_.erase(found);
    }
    if (const Interceptor* interceptor = load_shared(process_state().interceptor))
      interceptor->on_kernel(&event, record.correlation);
    observers_.notify(&Observer::kernel, &event);
  }

  /// Counts the kernels that have no record yet, of the launches from sequence number `first` on
  /// whose calls had not returned by `sequence`.
  [[nodiscard]] std::uint64_t in_flight(std::uint64_t first, std::uint64_t sequence) const {
    std::uint64_t kernels = 0;
    for (const auto& [correlation, launch] : pending_) {
      if (launch.sequence >= first && launch.returned > sequence && !launch.is_lost)
        kernels += launch.records_due;
    }
    return kernels;
  }

  /// Marks as lost the missing records of launches whose calls had returned by `sequence`. Call it
  /// only once those kernels have finished and CUPTI has been flushed.
  void mark_lost(std::uint64_t sequence) {
    for (auto& [correlation, launch] : pending_) {
      if (launch.returned > sequence || launch.records_due == 0 || launch.is_lost) continue;
      launch.is_lost = true;
      expiring_.push_back(correlation);
    }
    erase_expired();
  }

 private:
  static constexpr std::uint64_t not_yet = std::numeric_limits<std::uint64_t>::max();
  static constexpr std::size_t max_entries = 1U << 16U;

  struct Pending {
    std::uint64_t sequence;
    std::uint64_t returned;  ///< the sequence number when the call returned
    std::uint64_t records_due;
    Caller caller;
    std::shared_ptr<const GraphPlan> plan;
    bool is_lost = false;
    bool has_failed = false;
  };

  void erase_expired() {
    for (; expiring_.size() > max_entries; expiring_.pop_front()) pending_.erase(expiring_.front());
  }

  void add_launch(std::uint32_t correlation, Pending launch) {
    observers_.notify(&Observer::launched, launch.sequence,
                      static_cast<std::int64_t>(launch.records_due));
    pending_.insert_or_assign(correlation, std::move(launch));
  }

  /// Caches `RangeTree::replayed_range`.
  RangeNode* replayed_range(RangeId replaying, RangeId captured) {
    if (replayed_ranges_.size() > max_entries) replayed_ranges_.clear();
    const auto [at, is_new] =
        replayed_ranges_.try_emplace(std::uint64_t{replaying} << 32U | captured);
    if (is_new) at->second = ranges_->replayed_range(replaying, captured);
    return at->second;
  }

  RangeId range_of(const Pending& launch, NodeId node) {
    if (!launch.plan) return launch.caller.range;
    const auto listed = launch.plan->innermost.find(node);
    const bool is_listed = listed != launch.plan->innermost.end();
    const RangeNode* range =
        replayed_range(launch.caller.range,
                       is_listed ? static_cast<RangeId>(listed->second) : launch.plan->unlisted);
    return range != nullptr ? range->id : launch.caller.range;
  }

  void count_replays(const GraphPlan& plan, RangeId replaying) {
    for (const auto& [captured, range_calls] : plan.range_calls) {
      if (RangeNode* node = replayed_range(replaying, static_cast<RangeId>(captured)))
        node->replays += range_calls;
    }
  }

  const Observers& observers_;
  std::shared_ptr<RangeTree> ranges_;
  std::uint64_t sequence_ = 0;
  bool may_miss_kernels_ = false;
  std::unordered_map<std::uint32_t, Pending> pending_;
  /// Launches that may never get another record, oldest first. Each expires when the queue is full.
  std::deque<std::uint32_t> expiring_;
  std::unordered_map<std::uint64_t, RangeNode*> replayed_ranges_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
