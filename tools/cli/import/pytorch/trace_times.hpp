// Finds missing and impossible durations in a PyTorch trace, and computes its step times.
#pragma once

#include <cli/import/pytorch/trace_records.hpp>
#include <cli/import/wall_times.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace command::import {

struct Process {
  std::vector<Interval> steps;
  std::vector<std::uint64_t> kernel_calls_ns;
  std::vector<const Launch*> timed;
  bool has_kernels = false;
};

/// The last `step()` call opens an empty range, so only steps that launch a kernel count, if any
/// do.
inline std::vector<Interval> iterations_of(Process& process) {
  std::vector<Interval>& steps = process.steps;
  std::vector<std::uint64_t>& calls_ns = process.kernel_calls_ns;
  std::sort(calls_ns.begin(), calls_ns.end());
  std::sort(steps.begin(), steps.end(),
            [](const Interval& a, const Interval& b) { return a.start_ns < b.start_ns; });
  std::vector<Interval> busy;
  for (const Interval& step : steps) {
    const auto call = std::lower_bound(calls_ns.begin(), calls_ns.end(), step.start_ns);
    if (call != calls_ns.end() && *call <= step.end_ns) busy.push_back(step);
  }
  return busy.empty() ? steps : busy;
}

inline Recording recording_of(const Process& process, const std::vector<Interval>& iterations) {
  Recording recording;
  for (const Interval& step : iterations) recording.boundaries_ns.push_back(step.start_ns);
  if (!iterations.empty()) recording.boundaries_ns.push_back(iterations.back().end_ns);
  recording.activities.reserve(process.timed.size());
  for (const Launch* launch : process.timed) {
    recording.activities.push_back(
        {launch->launched_ns, launch->call != nullptr ? launch->call->start_ns : 0,
         launch->start_ns, launch->end_ns(), launch->row.device, launch->is_kernel});
  }
  return recording;
}

/// Kineto writes a "dur" of 0 for a record with no end. Clears `has_duration` for those.
/// Before PyTorch 2.4, times were whole microseconds, and a short launch had a "dur" of 0 as well.
/// In such a trace the 0 is kept, unless all other launches of that kernel and grid are far longer.
inline void find_unfinished(TraceRecords& records) {
  constexpr std::uint64_t far_longer_ns = 10'000;
  using Kind = std::tuple<bool, std::uint32_t, std::uint32_t>;
  const auto kind_of = [](const Launch& launch) {
    return Kind{launch.is_kernel, launch.row.kernel, launch.is_kernel ? launch.setup : 0};
  };
  // For each kind with a duration of 0: its shortest other duration, or 0 if it has none.
  std::map<Kind, std::uint64_t> shortest_ns;
  bool has_nanoseconds = false;
  for (const Launch& launch : records.launches) {
    has_nanoseconds |= launch.duration_ns % 1000 != 0;
    if (launch.has_duration && launch.duration_ns == 0) shortest_ns[kind_of(launch)];
  }
  if (shortest_ns.empty()) return;
  for (const Launch& launch : records.launches) {
    const auto found = shortest_ns.find(kind_of(launch));
    if (!launch.is_kernel || launch.duration_ns == 0 || found == shortest_ns.end()) continue;
    if (found->second == 0 || launch.duration_ns < found->second)
      found->second = launch.duration_ns;
  }
  for (Launch& launch : records.launches) {
    if (launch.has_duration && launch.duration_ns == 0)
      launch.has_duration = !has_nanoseconds && shortest_ns[kind_of(launch)] < far_longer_ns;
  }
}

/// Launches that were still running long after a later kernel of their stream had ended.
struct Overlong {
  std::uint64_t launches = 0;
  std::uint64_t excess_ns = 0;  ///< past the starts of those kernels
  const Launch* longest = nullptr;
};

/// A stream's kernels may overlap: the branches of one graph do, and a dependent launch starts
/// early. So a launch is reported only if a kernel of another call ended in its first half.
inline Overlong find_overlong(const TraceRecords& records) {
  constexpr std::uint64_t min_excess_ns = 100'000;
  std::vector<const Launch*> kernels;
  for (const Launch& launch : records.launches) {
    if (launch.is_kernel && launch.is_timed()) kernels.push_back(&launch);
  }
  const auto queue_of = [](const Launch* launch) {
    return std::tuple(launch->process, launch->stream, launch->row.device);
  };
  const auto earlier = [&](const Launch* a, const Launch* b) {
    return std::pair(queue_of(a), a->start_ns) < std::pair(queue_of(b), b->start_ns);
  };
  if (!std::is_sorted(kernels.begin(), kernels.end(), earlier))
    std::stable_sort(kernels.begin(), kernels.end(), earlier);
  Overlong overlong;
  const Launch* running = nullptr;
  for (const Launch* next : kernels) {
    if (running != nullptr && queue_of(running) == queue_of(next) &&
        running->end_ns() > next->end_ns()) {
      if (running->correlation == next->correlation ||
          running->end_ns() - next->end_ns() < std::max(min_excess_ns, running->duration_ns / 2))
        continue;
      ++overlong.launches;
      overlong.excess_ns += running->end_ns() - next->start_ns;
      if (overlong.longest == nullptr || running->duration_ns > overlong.longest->duration_ns)
        overlong.longest = running;
    }
    running = next;
  }
  return overlong;
}

/// Sets `iterations`, `wall_ns`, `gpu_idle_ns` and `steps`, each summed over the processes.
inline void fill_steps_and_wall_time(const TraceRecords& records, autokernel::Run& run) {
  std::vector<Process> processes(records.process_labels.size());
  std::set<std::pair<std::uint32_t, std::uint32_t>> step_names;
  for (const TraceRecords::Step& step : records.steps) {
    const std::uint32_t process = records.threads[step.thread].process;
    if (step_names.emplace(process, step.name).second) processes[process].steps.push_back(step);
  }
  bool has_kernels = false;
  bool is_all_timed = true;
  for (const Launch& launch : records.launches) {
    Process& process = processes[launch.process];
    if (launch.is_timed()) process.timed.push_back(&launch);
    is_all_timed &= launch.is_timed();
    if (!launch.is_kernel) continue;
    has_kernels = process.has_kernels = true;
    if (launch.call != nullptr) process.kernel_calls_ns.push_back(launch.call->middle_ns);
  }

  run.iterations = 0;
  bool lacks_steps = false;
  for (Process& process : processes) {
    if (has_kernels && !process.has_kernels) process.steps.clear();
    const std::vector<Interval> iterations = iterations_of(process);
    if (process.has_kernels || !has_kernels)
      run.iterations += std::max<std::size_t>(iterations.size(), 1);
    lacks_steps |= process.has_kernels && iterations.empty();
    add_wall_time(run, recording_of(process, iterations));
  }
  if (lacks_steps) run.steps.reset();
  // The GPU may have been running the untimed ones in any gap.
  if (!is_all_timed) run.gpu_idle_ns.reset();
}

}  // namespace command::import
