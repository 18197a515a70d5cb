// Finds the ranges that were open around each launch, copy, ApiCall and wait for data.
#pragma once

#include <cli/import/pytorch/trace_ops.hpp>
#include <cli/import/pytorch/trace_records.hpp>
#include <cli/import/tally.hpp>
#include <cli/import/text.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace command::import {

/// Tracks one thread's open ranges, outermost first. The times passed to `at` must not decrease.
class OpenRanges {
  using Range = TraceRecords::Range;

 public:
  explicit OpenRanges(std::vector<Range>& ranges) : ranges_(&ranges) {
    // Of two ranges that coincide, the outer one was given its id first.
    const auto outer_first = [](const Range& a, const Range& b) {
      return std::tuple(a.start_ns, b.end_ns, a.external_id, +a.order) <
             std::tuple(b.start_ns, a.end_ns, b.external_id, +b.order);
    };
    if (!std::is_sorted(ranges.begin(), ranges.end(), outer_first))
      std::sort(ranges.begin(), ranges.end(), outer_first);
  }

  const std::vector<const Range*>& at(std::uint64_t time_ns) {
    for (; next_ < ranges_->size() && (*ranges_)[next_].start_ns <= time_ns; ++next_) {
      const Range& range = (*ranges_)[next_];
      close_before(std::min(range.start_ns + 1, range.end_ns));
      too_deep_ |= open_.size() == Tally::max_depth;
      if (open_.size() < Tally::max_depth) open_.push_back(&range);
    }
    close_before(time_ns);
    return open_;
  }

  [[nodiscard]] bool was_too_deep() const { return too_deep_; }

 private:
  /// Annotations need not nest, so any of the open ranges may be the first to end.
  void close_before(std::uint64_t time_ns) {
    const auto has_ended = [&](const Range* range) { return range->end_ns < time_ns; };
    open_.erase(std::remove_if(open_.begin(), open_.end(), has_ended), open_.end());
  }

  const std::vector<Range>* ranges_;
  std::size_t next_ = 0;
  std::vector<const Range*> open_;
  bool too_deep_ = false;
};

class StackFinder {
  using Range = TraceRecords::Range;

 public:
  /// Sets the stack of each launch, ApiCall and Loading, the flags of each range, and the
  /// `launched_ns` of a launch that has an op but no call.
  StackFinder(TraceRecords& records, const TraceOps& ops, Tally& tally)
      : records_(records), ops_(ops), tally_(tally) {
    for (TraceRecords::Thread& thread : records.threads) open_.emplace_back(thread.ranges);
    find_backward_callers();
    std::vector<Query> queries = this->queries();
    const auto earlier = [](const Query& a, const Query& b) { return a.time_ns < b.time_ns; };
    if (!std::is_sorted(queries.begin(), queries.end(), earlier))
      std::sort(queries.begin(), queries.end(), earlier);
    for (const Query& query : queries) *query.stack = stack_for(query);
  }

  [[nodiscard]] bool was_too_deep() const {
    return std::any_of(open_.begin(), open_.end(),
                       [](const OpenRanges& ranges) { return ranges.was_too_deep(); });
  }

 private:
  static constexpr std::uint32_t no_thread = UINT32_MAX;

  /// A lookup of the ranges that were open on `thread` at `time_ns`.
  struct Query {
    std::uint64_t time_ns;
    std::uint32_t thread;
    bool is_kernel;
    const Range* innermost;  ///< set if the launch's external id identifies it
    std::uint32_t* stack;
  };

  /// Autograd's threads run nothing but backward functions. Before PyTorch 1.10 these had no
  /// "evaluate_function" around them.
  [[nodiscard]] bool is_autograd(const TraceRecords::Thread& thread) const {
    if (thread.ranges.empty()) return false;
    const std::string& name = tally_.op_name(ops_[thread.ranges.front().variant].op);
    return contains(name, "autograd::") || contains(name, "Backward");
  }

  /// Assumes that in each process the thread that marks the steps calls backward(), or else the
  /// thread with the most ranges.
  void find_backward_callers() {
    const std::vector<TraceRecords::Thread>& threads = records_.threads;
    std::vector<std::uint32_t> callers(records_.process_labels.size(), no_thread);
    for (std::uint32_t thread = 0; thread < threads.size(); ++thread) {
      std::uint32_t& caller = callers[threads[thread].process];
      const std::size_t most = caller == no_thread ? 0 : threads[caller].ranges.size();
      if (threads[thread].ranges.size() > most && !is_autograd(threads[thread])) caller = thread;
    }
    for (const TraceRecords::Step& step : records_.steps)
      callers[threads[step.thread].process] = step.thread;
    for (std::uint32_t thread = 0; thread < threads.size(); ++thread) {
      const std::uint32_t caller = callers[threads[thread].process];
      backward_callers_.push_back(is_autograd(threads[thread]) && caller != thread ? caller
                                                                                   : no_thread);
    }
  }

  std::vector<Query> queries() {
    std::vector<Query> queries;
    std::multimap<std::pair<std::uint32_t, std::uint64_t>, Launch*> orphans;
    // Some releases of PyTorch give a launch its correlation as its external id, not its op's id.
    const bool repeats_correlation =
        std::any_of(records_.launches.begin(), records_.launches.end(), [](const Launch& launch) {
          return launch.call != nullptr && launch.external_id == launch.correlation;
        });
    for (Launch& launch : records_.launches) {
      if (launch.call != nullptr && !records_.threads[launch.call->thread].ranges.empty()) {
        queries.push_back({launch.call->middle_ns, launch.call->thread, launch.is_kernel, nullptr,
                           &launch.row.stack});
      } else if (launch.external_id != 0 &&
                 !(repeats_correlation && launch.external_id == launch.correlation)) {
        orphans.emplace(std::pair(launch.process, launch.external_id), &launch);
      }
    }
    for (std::uint32_t thread = 0; thread < records_.threads.size() && !orphans.empty(); ++thread) {
      for (const Range& range : records_.threads[thread].ranges) {
        const auto [first, last] =
            orphans.equal_range({records_.threads[thread].process, range.external_id});
        for (auto orphan = first; orphan != last; ++orphan) {
          Launch* const launch = orphan->second;
          if (launch->call == nullptr) launch->launched_ns = range.start_ns;
          queries.push_back(
              {range.start_ns, thread, launch->is_kernel, &range, &launch->row.stack});
        }
        orphans.erase(first, last);
      }
    }
    for (TraceRecords::ApiCall& call : records_.api_calls)
      queries.push_back({call.middle_ns, call.thread, false, nullptr, &call.stack});
    for (TraceRecords::Loading& loading : records_.data_loading) {
      // An op inside the loader's range may have the same start.
      const std::vector<Range>& ranges = records_.threads[loading.thread].ranges;
      const auto own = std::partition_point(ranges.begin(), ranges.end(), [&](const Range& range) {
        return std::pair(range.start_ns, loading.end_ns) <
               std::pair(loading.start_ns, range.end_ns);
      });
      queries.push_back({loading.start_ns, loading.thread, false, &*own, &loading.stack});
    }
    return queries;
  }

  std::uint32_t stack_for(const Query& query) {
    const std::vector<const Range*>& own = open_[query.thread].at(query.time_ns);
    std::uint32_t stack = Tally::no_stack;
    if (const std::uint32_t caller = backward_callers_[query.thread]; caller != no_thread) {
      // The ranges around backward() outlast each of its functions.
      const Interval function = own.empty() ? Interval{query.time_ns, query.time_ns}
                                            : static_cast<const Interval&>(*own.front());
      for (const Range* range : open_[caller].at(query.time_ns)) {
        if (range->start_ns <= function.start_ns && function.end_ns <= range->end_ns)
          stack = tally_.stack(stack, ops_[range->variant].op);
      }
    }
    with_work_.clear();
    const auto enter = [&](const Range& range) {
      stack = tally_.stack(stack, ops_[range.variant].op);
      if (query.is_kernel) mark_kernel_in(range);
    };
    for (const Range* range : own) {
      if (query.innermost != nullptr && range >= query.innermost) break;
      enter(*range);
    }
    if (query.innermost != nullptr) enter(*query.innermost);
    return stack;
  }

  /// Call it for each range around a kernel, outermost first.
  void mark_kernel_in(const Range& range) {
    const pytorch::Formula* formula = ops_[range.variant].formula;
    if (formula == nullptr) return;
    range.has_kernel = true;
    for (const Range* outer : with_work_) {
      if (ops_[outer->variant].formula->compute == formula->compute)
        outer->has_same_work_inside = true;
    }
    with_work_.push_back(&range);
  }

  TraceRecords& records_;
  const TraceOps& ops_;
  Tally& tally_;
  std::vector<const Range*> with_work_;          ///< around the current query
  std::vector<OpenRanges> open_;                 ///< by thread
  std::vector<std::uint32_t> backward_callers_;  ///< by thread; `no_thread` unless it is autograd's
};

}  // namespace command::import
