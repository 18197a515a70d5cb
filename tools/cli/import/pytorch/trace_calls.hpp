// Finds each launch's API call and process. Correlation ids are unique only within a process, and
// one trace may hold several processes.
#pragma once

#include <cli/import/pytorch/trace_records.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace command::import {

class CallFinder {
  using Call = TraceRecords::Call;

 public:
  /// Sets `process_labels`, each thread's `process`, and each launch's `call`, `process` and
  /// `launched_ns`.
  explicit CallFinder(TraceRecords& records) : records_(records) {
    number_processes();
    std::vector<Call>& calls = records.calls;
    std::vector<std::uint64_t> first_ids(records.process_labels.size(), UINT64_MAX);
    for (const Call& call : calls) {
      std::uint64_t& first = first_ids[process_of(call)];
      first = std::min(first, call.correlation);
    }
    for (Launch& launch : records.launches) launch.process = process_by_position(launch);

    const auto earlier = [&](const Call& a, const Call& b) { return key_of(a) < key_of(b); };
    if (!std::is_sorted(calls.begin(), calls.end(), earlier))
      std::sort(calls.begin(), calls.end(), earlier);
    for (Launch& launch : records.launches) {
      launch.call = call_of(launch);
      if (launch.call != nullptr) {
        launch.process = process_of(*launch.call);
        launch.launched_ns = launch.call->middle_ns;
      } else if (launch.correlation == 0 || calls.empty() ||
                 launch.correlation > first_ids[launch.process]) {
        launch.launched_ns = launch.start_ns;
      }
    }
  }

 private:
  using Key = std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>;

  [[nodiscard]] Key key_of(const Call& call) const {
    return {call.correlation, records_.threads[call.thread].label, call.order};
  }

  [[nodiscard]] std::uint32_t process_of(const Call& call) const {
    return records_.threads[call.thread].process;
  }

  /// Each pid that calls CUDA is a process. Any other pid is assigned to the first process with its
  /// label.
  void number_processes() {
    std::set<std::uint32_t> callers;
    for (const Call& call : records_.calls) callers.insert(records_.threads[call.thread].pid);
    std::map<std::uint32_t, std::uint32_t> by_pid;
    std::vector<std::uint32_t>& labels = records_.process_labels;
    const auto next = [&] { return static_cast<std::uint32_t>(labels.size()); };
    for (const TraceRecords::Thread& thread : records_.threads) {
      if (callers.count(thread.pid) == 0 || !by_pid.emplace(thread.pid, next()).second) continue;
      by_label_.emplace(thread.label, next());
      labels.push_back(thread.label);
    }
    for (TraceRecords::Thread& thread : records_.threads) {
      if (by_label_.emplace(thread.label, next()).second) labels.push_back(thread.label);
      const auto own = by_pid.find(thread.pid);
      thread.process = own != by_pid.end() ? own->second : by_label_[thread.label];
    }
    if (labels.empty()) labels.push_back(0);
  }

  /// Guesses the process of the preceding call in the file, unless the launch has another's label.
  [[nodiscard]] std::uint32_t process_by_position(const Launch& launch) const {
    const std::uint32_t label = records_.stream_labels[launch.stream];
    const auto labelled = by_label_.find(label);
    if (launch.calls_before == 0) return labelled != by_label_.end() ? labelled->second : 0;
    const std::uint32_t process = process_of(records_.calls[launch.calls_before - 1]);
    const bool fits = labelled == by_label_.end() || records_.process_labels[process] == label;
    return fits ? process : labelled->second;
  }

  /// Returns the nearest call in the file that has the launch's correlation id and process label.
  [[nodiscard]] const Call* call_of(const Launch& launch) const {
    const std::vector<Call>& calls = records_.calls;
    const std::uint32_t label = records_.process_labels[launch.process];
    const Key key{launch.correlation, label, launch.calls_before};
    const auto fits = [&](const Call& call) {
      return call.correlation == launch.correlation && records_.threads[call.thread].label == label;
    };
    const auto next = std::partition_point(calls.begin(), calls.end(),
                                           [&](const Call& call) { return key_of(call) < key; });
    const Call* after = next != calls.end() && fits(*next) ? &*next : nullptr;
    const Call* before = next != calls.begin() && fits(next[-1]) ? &next[-1] : nullptr;
    if (before == nullptr || after == nullptr) return before != nullptr ? before : after;
    return after->order - launch.calls_before < launch.calls_before - before->order ? after
                                                                                    : before;
  }

  TraceRecords& records_;
  std::map<std::uint32_t, std::uint32_t> by_label_;  ///< the first process with each label
};

}  // namespace command::import
