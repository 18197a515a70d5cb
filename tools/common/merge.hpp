// Merges several profiles into one. Merging is associative, and exact in counts and totals.
#pragma once

#include <common/call_sites.hpp>

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/histogram.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Adds to the samples of one stall reason. The reasons stay in alphabetical order.
inline void add_samples(std::vector<NamedValue>& stalls, const NamedValue& more) {
  auto at = std::find_if(stalls.begin(), stalls.end(),
                         [&](const NamedValue& stall) { return stall.name >= more.name; });
  if (at == stalls.end() || at->name != more.name) at = stalls.insert(at, {more.name, 0});
  at->value = static_cast<std::int64_t>(static_cast<std::uint64_t>(at->value) +
                                        static_cast<std::uint64_t>(more.value));
}

/// Entries keep the order in which they were first seen. Timelines are left out.
class Merger {
 public:
  void add(const Profile& profile) {
    add_run(profile.run);
    add_wall_time(profile);
    any_overlap_ |= kernels_overlap(profile);
    for (const Gpu& gpu : profile.gpus) add_gpu(gpu);
    for (const Kernel& kernel : profile.kernels) add_kernel(kernel, profile);
    add_transfers(sum_.transfers, profile.transfers, 't');
    add_transfers(sum_.api_calls, profile.api_calls, 'a');
    add_transfers(sum_.gaps, profile.gaps, 'i');
    if (profile.warmup) add_warmup(*profile.warmup);
    for (const Op& more : profile.ops) {
      Op& op = sum_.ops[entry(sum_.ops, key('o', more.name))];
      add_work(op, more);
      op.name = more.name;
      if (!more.operator_name.empty()) {
        op.operator_name = more.operator_name;
        op.shapes = more.shapes;
        op.dtypes = more.dtypes;
      }
      if (!op.call_site) op.call_site = more.call_site;
      op.calls += more.calls;
      op.replays += more.replays;
      add_known(op.gpu_ns, more.gpu_ns);
      add_known(op.inclusive_ns, more.inclusive_ns);
    }
    const std::vector<std::size_t> sites = add_lines<Elements>(sum_.sites, profile.sites, 's');
    const std::vector<std::size_t> loops = add_lines<Trips>(sum_.loops, profile.loops, 'l');
    for (const CountedLine& line : profile.lines) add_line(line);
    for (const KernelLaunch& more : profile.launches) {
      KernelLaunch& launch = sum_.launches.emplace_back(more);
      for (LaunchSite& site : launch.sites) site.index = sites.at(site.index);
      for (LaunchLoop& loop : launch.loops) loop.index = loops.at(loop.index);
    }
    if (profile.ledger) add_ledger(*profile.ledger);
    for (const std::string& warning : profile.warnings)
      sum_.warnings[entry(sum_.warnings, key('w', warning))] = warning;
    is_empty_ = false;
  }

  [[nodiscard]] Profile result() && {
    sum_.source = "merged";
    choose_call_sites(sum_);
    sum_.run.overlapping = any_overlap_ && !kernels_overlap(sum_);
    if (lacks_wall_) sum_.run.wall_ns.reset();
    if (lacks_wall_ || lacks_idle_) sum_.run.gpu_idle_ns.reset();
    if (lacks_gaps_) {
      sum_.run.host_wait_ns.reset();
      sum_.run.gpu_bound_ns = 0;
      sum_.gaps.clear();
    }
    if (lacks_steps_) sum_.run.steps.reset();
    sum_.run.model = fmt::to_string(fmt::join(models_, "; "));
    sum_.run.input = fmt::to_string(fmt::join(inputs_, "; "));
    sum_.run.gpu = fmt::to_string(fmt::join(gpus_, ", "));
    sum_.run.ranks.assign(ranks_.begin(), ranks_.end());
    return std::move(sum_);
  }

 private:
  static void append(std::string& text, std::uint64_t number) {
    text.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  static void append(std::string& text, std::string_view part) {
    append(text, part.size());
    text += part;
  }
  static void append(std::string& text, const NamedValue& value) {
    append(text, value.name);
    append(text, static_cast<std::uint64_t>(value.value));
  }
  template <class Item>
  static void append(std::string& text, const std::vector<Item>& items) {
    append(text, items.size());
    for (const Item& item : items) append(text, item);
  }

  /// A key for `positions_`, which indexes all the lists; `list` is a letter that identifies one.
  /// The result is valid until the next call.
  template <class... Parts>
  const std::string& key(char list, const Parts&... parts) {
    key_.assign(1, list);
    (append(key_, parts), ...);
    return key_;
  }

  /// The position of the item with this key, which is appended if there is none.
  template <class Item>
  std::size_t entry(std::vector<Item>& items, const std::string& its_key) {
    const auto [found, is_new] = positions_.try_emplace(its_key, items.size());
    if (is_new) items.emplace_back();
    is_new_ = is_new;
    return found->second;
  }

  /// Extremes and histograms must cover all timed calls, and an imported summary may lack them.
  static void add_timing(Timing& timing, const Timing& more) {
    const auto either_lacks = [&](const auto& lacks) {
      return (timing.total_ns && lacks(timing)) || (more.total_ns && lacks(more));
    };
    const bool no_histogram = either_lacks([](const Timing& of) { return of.histogram.empty(); });
    const bool no_extremes =
        either_lacks([](const Timing& of) { return !of.min_ns || !of.max_ns; });
    detail::add(timing, more);
    if (no_histogram) timing.histogram.clear();
    if (no_extremes) timing.min_ns = timing.max_ns = std::nullopt;
  }

  static void add_names(std::set<std::string>& names, std::string_view list,
                        std::string_view comma) {
    while (!list.empty()) {
      const std::size_t end = std::min(list.find(comma), list.size());
      if (end != 0) names.emplace(list.substr(0, end));
      list.remove_prefix(std::min(end + comma.size(), list.size()));
    }
  }

  void add_run(const Run& more) {
    Run& run = sum_.run;
    add_names(models_, more.model, "; ");
    add_names(inputs_, more.input, "; ");
    add_names(gpus_, more.gpu, ", ");
    ranks_.insert(more.ranks.begin(), more.ranks.end());
    // Summed like the counts, so a figure per iteration is of one step of one rank.
    run.iterations = (is_empty_ ? 0 : run.iterations) + more.iterations;
    run.partial |= more.partial;
    run.tracing_percent = std::max(run.tracing_percent, more.tracing_percent);
    if (more.host) {
      PhaseTimes& host = run.host ? *run.host : run.host.emplace();
      for (const auto time : {&PhaseTimes::data_ns, &PhaseTimes::forward_ns,
                              &PhaseTimes::backward_ns, &PhaseTimes::optimizer_ns}) {
        host.*time += *more.host.*time;
      }
    }
    const bool knows_busy = more.gpu_busy_ns && (is_empty_ || run.gpu_busy_ns);
    add_known(run.gpu_busy_ns, more.gpu_busy_ns);
    if (!knows_busy) run.gpu_busy_ns.reset();
  }

  /// Each sum must cover all the GPU work, so it is unknown if a profile with work lacks it.
  void add_wall_time(const Profile& profile) {
    const Run& more = profile.run;
    const bool has_work = !profile.kernels.empty() || !profile.transfers.empty();
    lacks_wall_ |= has_work && !more.wall_ns;
    lacks_idle_ |= has_work && !more.gpu_idle_ns;
    lacks_gaps_ |= !profile.kernels.empty() && !more.host_wait_ns;
    lacks_steps_ |= !profile.kernels.empty() && !more.steps;
    Run& run = sum_.run;
    if (more.steps || !more.step_kind.empty()) {
      const bool differs = std::exchange(has_step_kind_, true) && run.step_kind != more.step_kind;
      run.step_kind = differs ? "mixed" : more.step_kind;
      run.step_name = std::max(run.step_name, more.step_name);
    }
    add_known(run.wall_ns, more.wall_ns);
    add_known(run.gpu_idle_ns, more.gpu_idle_ns);
    add_known(run.host_wait_ns, more.host_wait_ns);
    run.gpu_bound_ns += more.gpu_bound_ns;
    run.exposed_communication_ns += more.exposed_communication_ns;
    if (more.steps) detail::add(run.steps ? *run.steps : run.steps.emplace(), *more.steps);
  }

  /// Figures on which the machines differ become unknown.
  void add_gpu(const Gpu& more) {
    Gpu& gpu = sum_.gpus[entry(sum_.gpus, key('g', more.device))];
    if (is_new_) gpu = more;
    gpu.partitioned |= more.partitioned;
    if (gpu.compute_minor != more.compute_minor) gpu.compute_major = 0;
    for (const auto& figure : gpu_figures) {
      if (gpu.*figure.second != more.*figure.second) gpu.*figure.second = 0;
    }
  }

  /// Work must cover all of the op's time, so it is dropped if only some profiles declared it.
  void add_work(Op& op, const Op& more) const {
    if (is_new_ || !more.work) {
      op.work = more.work;
    } else if (op.work) {
      op.work->flops += more.work->flops;
      op.work->bytes += more.work->bytes;
      if (op.work->dtype != more.work->dtype) op.work->dtype.clear();
    }
  }

  static void add_rank(std::vector<RankSplit>& splits, const RankSplit& more) {
    auto at = std::partition_point(splits.begin(), splits.end(),
                                   [&](const RankSplit& split) { return split.rank < more.rank; });
    if (at == splits.end() || at->rank != more.rank) at = splits.insert(at, {more.rank, 0, {}});
    at->calls += more.calls;
    add_known(at->total_ns, more.total_ns);
  }

  /// The greatest are kept, so that the order of the profiles does not matter.
  static std::array<std::uint32_t, 5> resource_use(const Resources& of) {
    return {of.registers, of.block_threads, of.shared_bytes, of.sm_threads, of.sm_shared_bytes};
  }

  void add_transfers(std::vector<Transfer>& transfers, const std::vector<Transfer>& others,
                     char list) {
    for (const Transfer& more : others) {
      Transfer& transfer = transfers[entry(transfers, key(list, more.kind))];
      transfer.kind = more.kind;
      transfer.bytes += more.bytes;
      add_timing(transfer, more);
      for (const TransferSplit& from : more.splits) {
        TransferSplit& split = transfer.splits[entry(
            transfer.splits, key('T', static_cast<std::uint64_t>(list), more.kind, from.op,
                                 from.parents, from.pageable, call_site_key(from.call_site)))];
        if (is_new_) split = {{}, from.op, from.parents, 0, from.pageable, from.call_site};
        split.bytes += from.bytes;
        add_timing(split, from);
      }
    }
  }

  void add_warmup(const Warmup& more) {
    Warmup& warmup = sum_.warmup ? *sum_.warmup : sum_.warmup.emplace();
    warmup.steps += more.steps;
    warmup.wall_ns += more.wall_ns;
    warmup.compile_ns += more.compile_ns;
    for (const Kernel& from : more.kernels) {
      Kernel& kernel = warmup.kernels[entry(warmup.kernels, key('W', from.name))];
      if (is_new_) kernel = {{}, from.name, from.short_name, from.op_type, {}};
      add_timing(kernel, from);
    }
  }

  void add_kernel(const Kernel& more, const Profile& profile) {
    const std::size_t position = entry(sum_.kernels, key('k', more.name));
    Kernel& kernel = sum_.kernels[position];
    if (is_new_) {
      kernel.name = more.name;
      kernel.short_name = more.short_name;
      kernel.op_type = more.op_type;
    }
    kernel.timed_apart = more.timed_apart && (is_new_ || kernel.timed_apart);
    kernel.unlike_counts |= more.unlike_counts;
    kernel.not_counted = std::max(kernel.not_counted, more.not_counted);
    if (more.resources &&
        (!kernel.resources || resource_use(*kernel.resources) < resource_use(*more.resources)))
      kernel.resources = more.resources;
    add_timing(kernel, more);
    for (const KernelSplit& from : more.splits) {
      const std::size_t at = entry(kernel.splits, key('K', position, from.op, from.parents,
                                                      from.device, call_site_key(from.call_site)));
      if (is_new_)
        kernel.splits[at] = {{}, from.op, from.parents, from.device, {}, {}, from.call_site};
      add_timing(kernel.splits[at], from);
      for (const LaunchSetup& setup : from.setups) detail::add(kernel.splits[at].setups, setup);
      detail::add(kernel.splits[at].waits, from.waits);
      kernel.splits[at].chained_calls += from.chained_calls;
    }
    for (const RankSplit& split : more.ranks) add_rank(kernel.ranks, split);
    if (profile.source != "merged" && profile.run.ranks.size() == 1 && more.ranks.empty())
      add_rank(kernel.ranks, {profile.run.ranks[0], more.calls, more.total_ns});
  }

  /// For sites or loops. Returns the position of each in `lines`.
  template <class Counts, class Line>
  std::vector<std::size_t> add_lines(std::vector<Line>& lines, const std::vector<Line>& others,
                                     char list) {
    std::vector<std::size_t> positions;
    positions.reserve(others.size());
    for (const Line& more : others) {
      const std::size_t position = positions.emplace_back(
          entry(lines, key(list, more.file, more.line, more.macro, more.ordinal,
                           static_cast<std::uint64_t>(more.kind))));
      Line& line = lines[position];
      if (is_new_) {
        line = more;
        line.splits.clear();
      } else {
        detail::add(static_cast<Counts&>(line), more);
        // A machine without the source file has only the macro.
        if (more.code.size() > line.code.size()) line.code = more.code;
        line.exact &= more.exact;
        line.scoped &= more.scoped;
      }
      for (const auto& from : more.splits) {
        const std::size_t at =
            entry(line.splits, key('S', static_cast<std::uint64_t>(list), position, from.kernel,
                                   from.op, from.shared_by, from.values, from.merged));
        auto& split = line.splits[at];
        if (is_new_) {
          split = from;
          continue;
        }
        detail::add(static_cast<Counts&>(split), from);
        add_if_both_known(split.launches, from.launches);
        split.sampled += from.sampled;
      }
    }
    return positions;
  }

  void add_line(const CountedLine& more) {
    CountedLine& line =
        sum_.lines[entry(sum_.lines, key('L', more.kernel, more.op, more.file, more.line))];
    if (is_new_) {
      line = more;
      return;
    }
    if (more.code.size() > line.code.size()) line.code = more.code;
    for (const auto& sum : line_sums) line.*sum.second += more.*sum.second;
    line.atomic_span = std::max(line.atomic_span, more.atomic_span);
    for (const NamedValue& stall : more.stalls) add_samples(line.stalls, stall);
  }

  void add_ledger(const Ledger& more) {
    Ledger& ledger = sum_.ledger ? *sum_.ledger : sum_.ledger.emplace();
    for (const auto field : {&Ledger::launched, &Ledger::timed, &Ledger::untimed, &Ledger::dropped,
                             &Ledger::unaccounted, &Ledger::unverified}) {
      ledger.*field += more.*field;
    }
  }

  Profile sum_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::string key_;
  bool is_new_ = false;  ///< whether the latest `entry` appended an item
  bool is_empty_ = true;
  bool any_overlap_ = false;
  bool lacks_wall_ = false;
  bool lacks_idle_ = false;
  bool lacks_gaps_ = false;
  bool lacks_steps_ = false;
  bool has_step_kind_ = false;
  std::set<std::string> models_;
  std::set<std::string> inputs_;
  std::set<std::string> gpus_;
  std::set<std::uint32_t> ranks_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
