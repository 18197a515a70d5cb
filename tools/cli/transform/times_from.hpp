// --times-from: one run's counts with another's times.
#pragma once

#include <cli/compare/pairs.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/transform/op_times.hpp>

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace command {

/// `value * numerator / denominator`, rounded.
inline std::uint64_t in_proportion(std::uint64_t value, std::uint64_t numerator,
                                   std::uint64_t denominator) {
  if (denominator == 0) return 0;
  const __uint128_t result = ((__uint128_t{value} * numerator) + (denominator / 2)) / denominator;
  return result > UINT64_MAX ? UINT64_MAX : static_cast<std::uint64_t>(result);
}

/// `calls` calls at the mean time of those in `timing`.
inline autokernel::Timing for_calls(autokernel::Timing timing, std::uint64_t calls) {
  if (timing.calls == calls) return timing;
  if (timing.total_ns) timing.total_ns = in_proportion(*timing.total_ns, calls, timing.calls);
  timing.calls = calls;
  timing.histogram.clear();
  return timing;
}

/// Shares `total_ns` out exactly: as the parts' own times are if all have one, else as their calls.
template <class Part>
void apportion(std::vector<Part>& parts, std::uint64_t total_ns) {
  const bool by_time = std::all_of(parts.begin(), parts.end(),
                                   [](const Part& part) { return part.total_ns.value_or(0) > 0; });
  const auto weight = [by_time](const Part& part) { return by_time ? *part.total_ns : part.calls; };
  std::uint64_t weights = 0;
  for (const Part& part : parts) weights += weight(part);
  for (Part& part : parts) {
    const std::uint64_t own = weight(part);
    part.total_ns = in_proportion(total_ns, own, weights);
    total_ns -= *part.total_ns;
    weights -= own;
  }
}

/// The template arguments in "void f(T*) [with int N = 4; T = float]", as untraced counts name it.
inline std::string bound_arguments(std::string_view name) {
  namespace names = detail::names;
  constexpr std::string_view lead = " [with ";
  const std::size_t start = name.find(lead);
  std::string arguments;
  if (start == names::npos || name.back() != ']') return arguments;
  name = name.substr(0, name.size() - 1).substr(start + lead.size());
  while (!name.empty()) {
    std::string_view binding = names::take_until(name, ';');
    names::take_until(binding, '=');
    names::join(arguments, ",", names::respell(binding));
  }
  return arguments;
}

/// For each name, its position among `kernels` or `compare::unpaired`.
inline std::vector<std::size_t> namesakes(const std::vector<std::string>& names,
                                          const std::vector<autokernel::Kernel>& kernels) {
  const auto keys_of = [](const std::string& name) {
    detail::names::ParsedName parts = detail::names::parse_name(name);
    if (parts.arguments.empty()) parts.arguments = bound_arguments(name);
    compare::Keys keys = compare::spellings_of(name, parts);
    keys.push_back(parts.function);  // a tool may give no more
    return keys;
  };
  const auto has_arguments = [](const std::string& name) {
    return !detail::names::parse_name(name).arguments.empty();
  };
  std::vector<compare::Keys> ours(names.size());
  std::vector<compare::Keys> theirs(kernels.size());
  for (std::size_t i = 0; i < ours.size(); ++i) ours[i] = keys_of(names[i]);
  for (std::size_t i = 0; i < theirs.size(); ++i) theirs[i] = keys_of(kernels[i].name);
  std::vector<std::size_t> partners = compare::pair_up(ours, theirs);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    std::size_t& partner = partners[i];
    if (partner == compare::unpaired) continue;
    constexpr std::size_t function_and_arguments = 3;  // its place in `spellings_of`
    const bool differs = ours[i][function_and_arguments] != theirs[partner][function_and_arguments];
    if (differs && has_arguments(names[i]) && has_arguments(kernels[partner].name))
      partner = compare::unpaired;
  }
  return partners;
}

class TimeLender {
  using Kernel = autokernel::Kernel;
  using Profile = autokernel::Profile;
  using Timing = autokernel::Timing;

 public:
  TimeLender(Profile times, std::string path, const Shortener& shortener)
      : times_(std::move(times)), path_(std::move(path)), labels_(shortener) {
    std::vector<Kernel>& kernels = times_.kernels;
    kernels.erase(std::remove_if(kernels.begin(), kernels.end(),
                                 [](const Kernel& kernel) { return !kernel.total_ns; }),
                  kernels.end());
    if (kernels.empty())
      throw Failure(path_ + " has no kernel times. Give --times-from a run that traced a GPU.");
    const auto add_kernels_of = [this](const auto& lines) {
      for (const auto& line : lines) {
        for (const autokernel::Origin& origin : line.splits) counted_.insert(origin.kernel);
      }
    };
    add_kernels_of(times_.sites);
    add_kernels_of(times_.loops);
  }

  void lend_to(Profile& profile) && {
    std::vector<std::string>& warnings = profile.warnings;
    warnings.push_back(std::string(times_from_lead) + path_ + ", and counts from this " +
                       profile.source + " profile.");
    const std::string& input = profile.run.input;
    const bool inputs_differ =
        !input.empty() && !times_.run.input.empty() && input != times_.run.input;
    if (inputs_differ) {
      warnings.push_back("The inputs differ: " + input + " here, and " + times_.run.input + " in " +
                         path_ + ". So the times are not those of these shapes.");
    }
    profile.run.partial |= times_.run.partial;
    if (profile.kernels.empty()) {
      give_kernels(profile);
    } else {
      retime_kernels(profile);
    }
    recount_op_times(profile);
    std::vector<std::string> unlike;
    for (Kernel& kernel : profile.kernels) {
      kernel.unlike_counts |= inputs_differ;
      if (kernel.unlike_counts) unlike.push_back(labels_(kernel.name));
    }
    for (autokernel::KernelLaunch& launch : profile.launches)
      launch.start_ns = launch.duration_ns = std::nullopt;
    profile.run.overlapping = detail::kernels_overlap(times_);
    profile.run.gpu_busy_ns.reset();
    // Neither run's wall time is that of these calls at these times.
    profile.run.wall_ns = profile.run.gpu_idle_ns = std::nullopt;
    profile.run.steps.reset();
    // Another tool may name the same GPU, and know less of it.
    const bool is_same_gpu = times_.run.gpu.empty() || times_.run.gpu == profile.run.gpu;
    if (profile.gpus.empty() || !is_same_gpu) profile.gpus = times_.gpus;
    if (!times_.run.gpu.empty()) profile.run.gpu = times_.run.gpu;
    if (profile.source == "emulator" || profile.source == "counters")
      profile.source = times_.source;

    const auto list = [&](const std::string& lead, const std::vector<std::string>& kernels) {
      if (!kernels.empty()) warnings.push_back(lead + ": " + first_few(kernels, 20) + '.');
    };
    list("No match in " + path_ + ", so these keep the times that they had, if any", unmatched_);
    list("Times are of other shapes or iterations than counts, so the plan uses no counts of",
         unlike);
    list("Only in " + path_ + ", and left out", unused_);
    list("Calls differ in " + path_ + ", so its mean time is scaled to the calls here", scaled_);
    list("Ops differ in " + path_ + ", so the time in each op is an estimate for", shared_out_);
    if (!times_.sites.empty() || !times_.loops.empty()) {
      warnings.push_back(path_ + " has counts too, so its times include their cost. Build that " +
                         "run with -DAUTOKERNEL_DISABLE.");
    }
    for (const std::string& warning : warnings_of(times_))
      warnings.push_back(path_ + ": " + warning);
  }

 private:
  void retime_kernels(Profile& profile) {
    std::vector<std::string> names;
    names.reserve(profile.kernels.size());
    for (const Kernel& kernel : profile.kernels) names.push_back(kernel.name);
    const std::vector<std::size_t> partners = namesakes(names, times_.kernels);
    std::vector<bool> is_used(times_.kernels.size());
    for (std::size_t i = 0; i < partners.size(); ++i) {
      if (partners[i] == compare::unpaired) {
        unmatched_.push_back(labels_(names[i]));
      } else {
        retime(profile.kernels[i], times_.kernels[partners[i]]);
        is_used[partners[i]] = true;
      }
    }
    for (std::size_t i = 0; i < is_used.size(); ++i) {
      if (!is_used[i]) unused_.push_back(labels_(times_.kernels[i].name));
    }
    if (unmatched_.size() == names.size()) {
      throw Failure("no kernel has a match in " + path_ + ", which has " + first_few(unused_) +
                    ". Give --times-from a run of the same program.");
    }
  }

  void retime(Kernel& kernel, const Kernel& timed) {
    if (kernel.calls != timed.calls) {
      scaled_.push_back(labels_(kernel.name) + " (" + detail::grouped(timed.calls) + " to " +
                        detail::grouped(kernel.calls) + ')');
    }
    static_cast<Timing&>(kernel) = for_calls(timed, kernel.calls);
    kernel.resources = timed.resources;
    kernel.timed_apart = is_plain(timed);
    kernel.unlike_counts = has_other_ops(kernel, timed);
    if (kernel.splits.size() == 1) {
      static_cast<Timing&>(kernel.splits[0]) = for_calls(timed, kernel.splits[0].calls);
    } else if (!kernel.splits.empty() && !retime_by_op(kernel, timed)) {
      apportion(kernel.splits, *kernel.total_ns);
      for (Timing& split : kernel.splits) split = {split.calls, split.total_ns, {}, {}, {}};
      shared_out_.push_back(labels_(kernel.name));
    }
    lend_launches(kernel, timed);
    if (!kernel.ranks.empty() && timed.ranks.size() == kernel.ranks.size()) {
      for (std::size_t i = 0; i < kernel.ranks.size(); ++i) {
        if (timed.ranks[i].rank == kernel.ranks[i].rank)
          kernel.ranks[i].total_ns = timed.ranks[i].total_ns;
      }
    }
    apportion(kernel.ranks, *kernel.total_ns);
  }

  /// Both ran inside ops, but never in the same one: so on other shapes.
  static bool has_other_ops(const Kernel& kernel, const Kernel& timed) {
    std::unordered_set<std::string_view> theirs;
    for (const autokernel::KernelSplit& split : timed.splits) theirs.insert(split.op);
    const auto is_unlike = [&](const autokernel::KernelSplit& split) {
      return !split.op.empty() && theirs.count(split.op) == 0;
    };
    return !theirs.empty() && theirs.count("") == 0 && !kernel.splits.empty() &&
           std::all_of(kernel.splits.begin(), kernel.splits.end(), is_unlike);
  }

  /// Whether its times are free of the cost of counting.
  [[nodiscard]] bool is_plain(const Kernel& timed) const {
    return timed.timed_apart || counted_.count(timed.name) == 0;
  }

  /// Each split takes the setups and waits of its op in `timed`, in proportion to its calls. With
  /// no such op it takes those of all, but only setups with the block counts that it has, if any.
  static void lend_launches(Kernel& kernel, const Kernel& timed) {
    std::unordered_map<std::string, autokernel::KernelSplit> by_op;
    autokernel::KernelSplit all;
    for (const autokernel::KernelSplit& split : timed.splits) {
      for (autokernel::KernelSplit* sum : {&by_op[split.op], &all}) {
        sum->calls += split.calls;
        detail::add(sum->waits, split.waits);
        for (const auto& setup : split.setups)
          detail::add(sum->setups, setup, 8 * detail::most_setups);
      }
    }
    for (autokernel::KernelSplit& split : kernel.splits) {
      const auto same_op = by_op.find(split.op);
      const autokernel::KernelSplit& from = same_op != by_op.end() ? same_op->second : all;
      const auto own = std::exchange(split.setups, {});
      std::uint64_t calls = 0;
      for (const autokernel::LaunchSetup& setup : from.setups) {
        const auto is_alike = [&](const auto& other) { return other.blocks == setup.blocks; };
        if (&from == &all && !own.empty() && std::none_of(own.begin(), own.end(), is_alike))
          continue;
        split.setups.push_back(setup);
        calls += setup.calls;
      }
      if (split.setups.size() == from.setups.size()) calls = from.calls;
      for (autokernel::LaunchSetup& setup : split.setups) {
        setup.total_ns = in_proportion(setup.total_ns, split.calls, calls);
        setup.calls = in_proportion(setup.calls, split.calls, calls);
      }
      split.waits = from.waits;
      if (!split.waits) continue;
      for (const auto& [key, member] : detail::wait_figures)
        *split.waits.*member = in_proportion(*split.waits.*member, split.calls, from.calls);
    }
  }

  /// Changes nothing unless `timed` has times for all the kernel's ops.
  static bool retime_by_op(Kernel& kernel, const Kernel& timed) {
    const auto path_of = [](const autokernel::KernelSplit& split) {
      std::string path = std::to_string(split.device);
      for (const std::string& parent : split.parents) path += '\n' + parent;
      return path + '\n' + split.op;
    };
    std::unordered_map<std::string, Timing> timings;
    for (const autokernel::KernelSplit& split : timed.splits) {
      detail::add(timings[path_of(split)], split);
      detail::add(timings['=' + split.op], split);
    }
    std::vector<autokernel::KernelSplit> splits = kernel.splits;
    Timing sum;
    bool has_histograms = true;
    for (autokernel::KernelSplit& split : splits) {
      const Timing& same_stack = timings[path_of(split)];
      const Timing& found = same_stack.total_ns ? same_stack : timings['=' + split.op];
      if (!found.total_ns) return false;
      static_cast<Timing&>(split) = for_calls(found, split.calls);
      detail::add(sum, split);
      has_histograms &= !split.histogram.empty();
    }
    if (sum.calls != kernel.calls) return false;
    if (!has_histograms) sum.histogram.clear();
    static_cast<Timing&>(kernel) = sum;
    kernel.splits = std::move(splits);
    return true;
  }

  /// Kernels were not traced, so the counts name only the function that holds each macro.
  void give_kernels(Profile& profile) {
    std::vector<autokernel::Origin*> origins;
    for (autokernel::Site& site : profile.sites) {
      for (autokernel::Origin& origin : site.splits) origins.push_back(&origin);
    }
    for (autokernel::Loop& loop : profile.loops) {
      for (autokernel::Origin& origin : loop.splits) origins.push_back(&origin);
    }
    detail::NumberByName numbers;
    std::vector<std::string> names;
    for (const autokernel::Origin* origin : origins) {
      if (detail::number_of(numbers, origin->kernel) == names.size())
        names.push_back(origin->kernel);
    }
    const std::vector<std::size_t> partners = namesakes(names, times_.kernels);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (partners[i] == compare::unpaired) unmatched_.push_back(labels_(names[i]));
    }
    for (autokernel::Origin* origin : origins) {
      const std::size_t partner = partners[numbers[origin->kernel]];
      if (partner != compare::unpaired) origin->kernel = times_.kernels[partner].name;
    }
    profile.kernels = times_.kernels;
    for (Kernel& kernel : profile.kernels) kernel.timed_apart = is_plain(kernel);
    profile.transfers = times_.transfers;
    profile.run.ranks = times_.run.ranks;
    std::unordered_set<std::string> ops;
    for (const autokernel::Op& op : profile.ops) ops.insert(op.name);
    for (const autokernel::Op& op : times_.ops) {
      if (ops.count(op.name) == 0) profile.ops.push_back(op);
    }
    if (profile.run.iterations == times_.run.iterations) return;
    for (autokernel::Op& op : profile.ops) op.work.reset();
    for (Kernel& kernel : profile.kernels) kernel.unlike_counts = true;
    profile.warnings.push_back("Counts are over " +
                               detail::counted(profile.run.iterations, "iteration") +
                               ", but calls and times over the " +
                               detail::grouped(times_.run.iterations) + " of " + path_ + '.');
    profile.run.iterations = times_.run.iterations;
  }

  Profile times_;
  std::string path_;
  Labels labels_;
  std::unordered_set<std::string> counted_;  ///< the kernels that have counts in `times_`
  std::vector<std::string> unmatched_;
  std::vector<std::string> unused_;
  std::vector<std::string> scaled_;
  std::vector<std::string> shared_out_;
};

}  // namespace command
