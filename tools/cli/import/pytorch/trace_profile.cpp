// The second half of Trace: from the records that were read to a Profile.
#include <cli/import/pytorch/trace.hpp>

#include <cli/import/pytorch/trace_calls.hpp>
#include <cli/import/pytorch/trace_stacks.hpp>
#include <cli/import/pytorch/trace_times.hpp>
#include <cli/import/totals.hpp>
#include <common/pytorch/op_fields.hpp>

#include <autokernel/detail/report/numbers.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace command::import {
namespace {

using autokernel::Profile;
using autokernel::detail::counted;
using autokernel::detail::duration;

/// Returns 1 for "[TP01] ", and nothing unless the label has exactly one number.
std::optional<std::uint32_t> rank_in_label(std::string_view label) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = label.find_first_of(digits);
  if (first == std::string_view::npos) return std::nullopt;
  const auto rank = parse_digits(label.substr(first, label.find_last_of(digits) + 1 - first));
  return rank ? std::optional(at_most_32_bits(*rank)) : std::nullopt;
}

/// docs/causes.md says where these figures come from.
std::uint32_t tracing_percent(const Profile& profile, bool has_python_stacks) {
  bool has_ops = false;
  bool has_shapes = false;
  for (const autokernel::Op& op : profile.ops) {
    if (!starts_with(op.name, "aten::")) continue;
    has_ops = true;
    has_shapes |= ends_with(op.name, "]");
  }
  if (!has_ops) return 0;
  const std::uint32_t percent_of_plain = has_shapes ? 184 : 160;
  return (has_python_stacks ? percent_of_plain * 13 / 10 : percent_of_plain) - 100;
}

}  // namespace

/// "distributedInfo" describes only one process, so with several the ranks come from their labels.
std::vector<std::uint32_t> Trace::assign_ranks(std::vector<std::string>& warnings) {
  std::set<std::uint32_t> processes;
  for (const Launch& launch : records_.launches) {
    if (launch.is_kernel) processes.insert(launch.process);
  }
  if (processes.size() < 2) return rank_ ? std::vector{*rank_} : std::vector<std::uint32_t>{};
  std::vector<std::uint32_t> by_process(records_.process_labels.size());
  std::set<std::uint32_t> ranks;
  for (const std::uint32_t process : processes) {
    const auto rank = rank_in_label(labels_[records_.process_labels[process]]);
    if (rank && source_.has_ranks_in_labels) ranks.insert(by_process[process] = *rank);
  }
  if (ranks.size() != processes.size()) {
    ranks.clear();
    for (const std::uint32_t process : processes)
      ranks.insert(by_process[process] = static_cast<std::uint32_t>(ranks.size()));
    warnings.push_back(fmt::format(
        "The trace has {} but not their ranks, so they are numbered in the order of the file.",
        counted(processes.size(), "process", "processes")));
  }
  tally_.set_ranks(std::move(by_process));
  return {ranks.begin(), ranks.end()};
}

/// Also frees the ranges.
void Trace::tally_work() {
  for (TraceRecords::Thread& thread : records_.threads) {
    for (const TraceRecords::Range& range : std::exchange(thread.ranges, {})) {
      const OpVariant& variant = ops_[range.variant];
      if (range.has_kernel && !range.has_same_work_inside)
        tally_.add_work(variant.op, {variant.flops, variant.bytes, variant.dtype});
    }
  }
}

void Trace::tally_launches() {
  for (const Launch& launch : records_.launches) {
    // The time in a slow launch call is not the host's other work.
    const std::uint64_t called_ns =
        launch.call != nullptr
            ? std::min(launch.call->middle_ns,
                       launch.call->start_ns + autokernel::detail::IdleTime::max_gap_ns)
            : 0;
    const auto duration_ns = launch.has_duration ? std::optional(launch.duration_ns) : std::nullopt;
    if (launch.is_kernel) {
      tally_.add_launch(
          launch.row, launch.start_ns != 0 ? std::optional(launch.start_ns) : std::nullopt,
          duration_ns, setups_[launch.setup], {called_ns, launch.process, launch.stream});
      continue;
    }
    const std::string& kind = transfer_kinds_[launch.row.kernel];
    tally_.add_transfer(kind, duration_ns);
    tally_.add_transfer_split(kind, launch.row.stack, launch.is_pageable,
                              records_.transfer_bytes[launch.setup], duration_ns);
    if (launch.start_ns != 0) {
      tally_.add_copy_span(launch.process, launch.row.device,
                           {launch.start_ns, launch.end_ns(), called_ns, launch.row.stack});
    }
  }
}

/// What the host did while the GPUs may have waited for it. Call it after `tally_launches`.
void Trace::tally_host() {
  using autokernel::detail::GapKind;
  using autokernel::detail::Period;
  std::vector<std::vector<autokernel::detail::IdleTime*>> gpus;  // by process
  gpus.reserve(records_.process_labels.size());
  for (std::uint32_t process = 0; process < records_.process_labels.size(); ++process)
    gpus.push_back(tally_.idle_times(process));
  const auto gpus_of = [&](std::uint32_t thread) -> const auto& {
    return gpus[records_.threads[thread].process];
  };
  for (const TraceRecords::ApiCall& call : records_.api_calls) {
    tally_.add_api_call(kind_name(call.kind), call.stack, call.duration_ns);
    const std::uint64_t start_ns = call.middle_ns - (call.duration_ns / 2);
    for (auto* gpu : gpus_of(call.thread))
      gpu->add(call.kind, {start_ns, start_ns + call.duration_ns, 0, call.stack});
  }
  for (const TraceRecords::Loading& loading : records_.data_loading) {
    for (auto* gpu : gpus_of(loading.thread))
      gpu->add_host(
          {loading.start_ns, loading.end_ns, 0, loading.stack, Period::no_row, GapKind::data});
  }
  for (const Launch& launch : records_.launches) {
    if (launch.call == nullptr) continue;
    for (auto* gpu : gpus[launch.process]) gpu->begin_by(launch.call->start_ns);
  }
  for (const TraceRecords::Step& step : records_.steps) {
    for (auto* gpu : gpus_of(step.thread)) gpu->begin_by(step.start_ns);
  }
}

void Trace::fill_devices() {
  std::set<std::uint32_t> used;
  for (const Launch& launch : records_.launches) {
    if (launch.is_kernel) used.insert(launch.row.device);
  }
  const bool has_any_properties = std::any_of(
      used.begin(), used.end(), [&](std::uint32_t id) { return devices_.count(id) != 0; });
  for (const auto& [id, device] : devices_) {
    if (!has_any_properties || used.count(at_most_32_bits(id)) != 0)
      tally_.add_gpu_name(device.name);
    if (used.count(at_most_32_bits(id)) != 0 && device.is_nvidia && device.gpu.sm_threads != 0)
      tally_.add_gpu_properties(device.gpu);
  }
  for (std::uint32_t kernel = 0; kernel < last_launches_.size(); ++kernel) {
    LastLaunch& last = last_launches_[kernel];
    last.resources.sm_threads = devices_[last.device].gpu.sm_threads;
    last.resources.sm_shared_bytes = devices_[last.device].gpu.sm_shared_bytes;
    tally_.set_resources(kernel, last.resources);
  }
}

void Trace::warn_of_missing_data(Profile& profile) const {
  std::uint64_t untimed = 0;
  std::uint64_t untimed_transfers = 0;
  std::uint64_t uncalled_ns = 0;
  bool has_calls = false;
  bool has_graph_work = false;
  for (const Launch& launch : records_.launches) {
    if (!launch.has_duration) ++(launch.is_kernel ? untimed : untimed_transfers);
    has_graph_work |= graph_launches_.count(launch.correlation) != 0;
    if (!launch.is_kernel) continue;
    has_calls |= launch.call != nullptr;
    if (launch.call == nullptr) uncalled_ns += launch.duration_ns;
  }
  const std::uint64_t lost_graphs =
      has_graph_work || profile.kernels.empty() ? 0 : graph_launches_.size();
  note_lost_times(profile, untimed, lost_graphs);

  std::vector<std::string>& warnings = profile.warnings;
  if (profile.kernels.empty()) {
    warnings.push_back(fmt::format(
        "The trace has no kernels. Capture them with {}, or with `autokernel run -- PROGRAM`.",
        source_.how_to_record));
  }
  if (lost_graphs != 0) {
    warnings.push_back(fmt::format(
        "The kernels of {} are missing from the trace. Record with `autokernel run -- PROGRAM`.",
        counted(lost_graphs, "graph launch", "graph launches")));
  }
  if (!records_.steps.empty() && has_calls && uncalled_ns != 0) {
    warnings.push_back(
        fmt::format("Kernels that take {} have no launch call in the trace, as when an earlier "
                    "step launched them. Figures per iteration include them. To leave them out, "
                    "call torch.cuda.synchronize() before each step().",
                    duration(uncalled_ns)));
  }
  const auto has_shapes = [](const autokernel::Op& op) { return ends_with(op.name, "]"); };
  const auto is_aten = [](const autokernel::Op& op) { return starts_with(op.name, "aten::"); };
  if (std::any_of(profile.ops.begin(), profile.ops.end(), is_aten) &&
      std::none_of(profile.ops.begin(), profile.ops.end(), has_shapes))
    warnings.emplace_back("The ops have no shapes. To get them, record with record_shapes=True.");
  if (untimed + untimed_transfers != 0) {
    warnings.push_back(fmt::format(
        "Launches and copies whose \"dur\" is missing, negative or 0 count as calls, but have no "
        "times: {}. Call torch.cuda.synchronize() before the profiler stops, and record again.",
        untimed + untimed_transfers));
  }
}

void Trace::warn_of_overlong(Profile& profile) const {
  const Overlong overlong = find_overlong(records_);
  if (overlong.launches == 0) return;
  Totals kernels;
  kernels.add(profile.kernels);
  const bool is_one = overlong.launches == 1;
  profile.warnings.push_back(fmt::format(
      "{} {} own stream, which is impossible: {}{} of {}. Times are as the trace has them. Cut at "
      "the next kernel's start, the total would be {}. Record the trace again.",
      counted(overlong.launches, "launch", "launches"),
      is_one ? "outlasts later kernels of its" : "outlast later kernels of their",
      is_one ? "" : "the longest is ", duration(overlong.longest->duration_ns),
      clipped(tally_.kernel_name(overlong.longest->row.kernel), 80),
      duration(kernels.total_ns - overlong.excess_ns)));
}

Profile Trace::finish() {
  const CallFinder calls(records_);
  const bool is_too_deep = StackFinder(records_, ops_, tally_).was_too_deep();
  tally_work();
  find_unfinished(records_);
  std::vector<std::string> warnings;
  const std::vector<std::uint32_t> ranks = assign_ranks(warnings);
  tally_launches();
  tally_host();
  fill_devices();

  Profile profile = tally_.finish(source_.name);
  profile.run.ranks = ranks;
  profile.run.tracing_percent = tracing_percent(profile, has_python_stacks_);
  pytorch::fill_op_fields(profile);
  fill_steps_and_wall_time(records_, profile.run);
  warn_of_overlong(profile);
  warn_of_missing_data(profile);
  if (is_too_deep) {
    warnings.push_back(fmt::format(
        "Ranges nest deeper than {}. Kernels further in belong to the range at that depth.",
        Tally::max_depth));
  }
  profile.warnings.insert(profile.warnings.end(), warnings.begin(), warnings.end());
  return profile;
}

}  // namespace command::import
