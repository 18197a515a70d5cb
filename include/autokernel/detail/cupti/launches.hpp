// Pairs each kernel record with the call that launched it, which knows the range.
#pragma once

#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/graphs.hpp>
#include <autokernel/detail/cupti/launch_log.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/observers.hpp>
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

/// Not synchronised. Holds a launch until its last record has come; if that is lost, for a while.
class LaunchTracker {
 public:
  LaunchTracker(const Observers& observers, std::shared_ptr<RangeTree> ranges)
      : observers_(observers), ranges_(std::move(ranges)) {}

  /// Rises whenever a launch call begins or returns.
  [[nodiscard]] std::uint64_t now() const { return clock_; }

  // Announced on the way in, since a record may come before the call returns.
  void launching_kernel(std::uint32_t correlation, const Caller& caller) {
    announce(correlation, {clock_++, not_yet, 1, caller, nullptr});
  }

  void launching_graph(std::uint32_t correlation, const Caller& caller,
                       const std::shared_ptr<const GraphPlan>& plan) {
    const bool counted = plan && plan->counted;
    announce(correlation, {clock_++, not_yet, counted ? plan->nodes.size() : 0, caller, plan});
    may_miss_kernels_ |= !counted;
    if (counted && !plan->nodes.empty()) return;
    open_ended_.push_back(correlation);
    trim_open_ended();
  }

  /// Whether a kernel may be running though no record is awaited: one of a graph whose size is
  /// unknown, or one whose record was forced out early.
  [[nodiscard]] bool may_miss_kernels() const { return may_miss_kernels_; }
  void expect_early_records() { may_miss_kernels_ = true; }

  void returned(std::uint32_t correlation, LaunchLogEntry::Stage outcome, const GraphPlan* plan,
                RangeId range) {
    const bool ran = outcome == LaunchLogEntry::ran;
    ++clock_;
    if (ran && plan != nullptr) count_replays(*plan, range);
    const auto found = pending_.find(correlation);
    if (found == pending_.end()) return;
    found->second.returned = clock_;
    if (ran) return;
    observers_.notify(&Observer::launched, found->second.sequence,
                      -static_cast<std::int64_t>(found->second.awaited));
    if (outcome != LaunchLogEntry::failed) return static_cast<void>(pending_.erase(found));
    // CUPTI may yet give it a record, with no times.
    found->second.awaited = 0;
    found->second.has_failed = true;
    open_ended_.push_back(correlation);
    trim_open_ended();
  }

  void record(const cupti::KernelRecord& record) {
    KernelEvent event{};
    event.name = record.name != nullptr ? record.name : "";
    event.sequence = clock_;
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
      event.announced = launch.awaited != 0;
      if (event.announced && --launch.awaited == 0) pending_.erase(found);
    }
    observers_.notify(&Observer::kernel, &event);
  }

  struct Awaited {
    std::uint64_t overdue = 0;    ///< their calls had returned by `moment`
    std::uint64_t in_flight = 0;  ///< the rest
  };

  /// Kernels without a record so far, from the launch numbered `first` on. With a `moment` of 0,
  /// all are `in_flight`.
  [[nodiscard]] Awaited awaited(std::uint64_t first, std::uint64_t stage) const {
    Awaited awaited;
    for (const auto& [correlation, launch] : pending_) {
      if (launch.sequence < first || launch.is_written_off) continue;
      (launch.returned <= stage ? awaited.overdue : awaited.in_flight) += launch.awaited;
    }
    return awaited;
  }

  /// Stops awaiting the launches whose calls had returned by `moment`. Call it once they have all
  /// finished and CUPTI has given up all that it has: their records are lost.
  void write_off(std::uint64_t stage) {
    for (auto& [correlation, launch] : pending_) {
      if (launch.returned > stage || launch.awaited == 0 || launch.is_written_off) continue;
      launch.is_written_off = true;
      open_ended_.push_back(correlation);
    }
    trim_open_ended();
  }

 private:
  static constexpr std::uint64_t not_yet = std::numeric_limits<std::uint64_t>::max();
  static constexpr std::size_t max_open_ended = 1U << 16U;

  struct Pending {
    std::uint64_t sequence;
    std::uint64_t returned;
    std::uint64_t awaited;
    Caller caller;
    std::shared_ptr<const GraphPlan> plan;
    bool is_written_off = false;
    bool has_failed = false;
  };

  void trim_open_ended() {
    for (; open_ended_.size() > max_open_ended; open_ended_.pop_front())
      pending_.erase(open_ended_.front());
  }

  void announce(std::uint32_t correlation, Pending launch) {
    observers_.notify(&Observer::launched, launch.sequence,
                      static_cast<std::int64_t>(launch.awaited));
    pending_.insert_or_assign(correlation, std::move(launch));
  }

  RangeNode* graft(RangeId replaying, RangeId captured) {
    if (grafts_.size() > max_open_ended) grafts_.clear();
    const auto [at, is_new] = grafts_.try_emplace(std::uint64_t{replaying} << 32U | captured);
    if (is_new) at->second = ranges_->graft(replaying, captured);
    return at->second;
  }

  RangeId range_of(const Pending& launch, NodeId node) {
    if (!launch.plan) return launch.caller.range;
    const auto listed = launch.plan->innermost.find(node);
    const bool is_listed = listed != launch.plan->innermost.end();
    const RangeNode* grafted =
        graft(launch.caller.range, is_listed ? listed->second : launch.plan->unlisted);
    return grafted != nullptr ? grafted->id : launch.caller.range;
  }

  void count_replays(const GraphPlan& plan, RangeId replaying) {
    for (const auto& [captured, openings] : plan.openings) {
      if (RangeNode* node = graft(replaying, captured)) node->replays += openings;
    }
  }

  const Observers& observers_;
  std::shared_ptr<RangeTree> ranges_;
  std::uint64_t clock_ = 0;
  bool may_miss_kernels_ = false;
  std::unordered_map<std::uint32_t, Pending> pending_;
  /// Launches that may or may not get another record. Each stays until many like it have followed.
  std::deque<std::uint32_t> open_ended_;
  std::unordered_map<std::uint64_t, RangeNode*> grafts_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
