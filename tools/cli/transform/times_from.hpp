// --times-from: gives a profile the kernel times of another run, and keeps its counts.
#pragma once

#include <cli/compare/pairs.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/transform/derived_times.hpp>

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/report/counting_section.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/format.h>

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
inline Timing for_calls(Timing timing, std::uint64_t calls) {
  if (timing.calls == calls) return timing;
  if (timing.total_ns) timing.total_ns = in_proportion(*timing.total_ns, calls, timing.calls);
  timing.calls = calls;
  timing.histogram.clear();
  return timing;
}

/// Divides `total_ns` exactly among `parts`: by their own times if all have one, else by calls.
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

/// The template arguments in "void f(T*) [with int N = 4; T = float]", which is how counts name a
/// kernel when kernels are not traced.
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
    names::join(arguments, ",", names::normalize_name(binding));
  }
  return arguments;
}

/// For each name, its position among `kernels` or `compare::unpaired`.
inline std::vector<std::size_t> match_kernels(const std::vector<std::string>& names,
                                              const std::vector<Kernel>& kernels) {
  const auto keys_of = [](const std::string& name) {
    detail::names::ParsedName parts = detail::names::parse_name(name);
    if (parts.arguments.empty()) parts.arguments = bound_arguments(name);
    compare::Keys keys = compare::name_keys(name, parts);
    keys.push_back(parts.function);  // some tools give only the function's name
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
    constexpr std::size_t function_and_arguments = 3;  // its place in `name_keys`
    const bool differs = ours[i][function_and_arguments] != theirs[partner][function_and_arguments];
    if (differs && has_arguments(names[i]) && has_arguments(kernels[partner].name))
      partner = compare::unpaired;
  }
  return partners;
}

class TimesFrom {
 public:
  TimesFrom(Profile times, std::string path, const Shortener& shortener)
      : times_(std::move(times)), path_(std::move(path)), labels_(shortener) {
    std::vector<Kernel>& kernels = times_.kernels;
    kernels.erase(std::remove_if(kernels.begin(), kernels.end(),
                                 [](const Kernel& kernel) { return !kernel.total_ns; }),
                  kernels.end());
    if (kernels.empty())
      throw Failure("{} has no kernel times. Give --times-from a run that traced a GPU.", path_);
  }

  void apply_to(Profile& profile) && {
    std::vector<std::string>& warnings = profile.warnings;
    warnings.push_back(fmt::format("{}{}, and counts from this {} profile.", times_from_lead, path_,
                                   profile.source));
    const std::string& input = profile.run.input;
    const bool inputs_differ =
        !input.empty() && !times_.run.input.empty() && input != times_.run.input;
    if (inputs_differ) {
      warnings.push_back(fmt::format(
          "The inputs differ: {} here, and {} in {}. So the times are for other shapes.", input,
          times_.run.input, path_));
    }
    profile.run.partial |= times_.run.partial;
    if (profile.kernels.empty()) {
      adopt_kernels(profile);
    } else {
      retime_kernels(profile);
    }
    update_derived_times(profile);
    std::vector<std::string> mismatched;
    for (Kernel& kernel : profile.kernels) {
      kernel.unlike_counts |= inputs_differ;
      if (kernel.unlike_counts) mismatched.push_back(labels_(kernel.name));
    }
    for (KernelLaunch& launch : profile.launches)
      launch.start_ns = launch.duration_ns = std::nullopt;
    profile.run.overlapping = detail::kernels_overlap(times_);
    // Keep our properties of the same GPU, since another tool may have recorded fewer.
    const bool is_same_gpu = times_.run.gpu.empty() || times_.run.gpu == profile.run.gpu;
    if (profile.gpus.empty() || !is_same_gpu) profile.gpus = times_.gpus;
    if (!times_.run.gpu.empty()) profile.run.gpu = times_.run.gpu;
    if (profile.source == "emulator" || profile.source == "counters")
      profile.source = times_.source;

    const auto list = [&](std::string_view lead, const std::vector<std::string>& kernels) {
      if (!kernels.empty())
        warnings.push_back(fmt::format("{}: {}.", lead, first_few(kernels, 20)));
    };
    list(fmt::format("No match in {}, so these keep the times that they had, if any", path_),
         unmatched_);
    list("Times are of other shapes or iterations than counts, so the plan ignores the counts of",
         mismatched);
    list(fmt::format("Only in {}, and left out", path_), unused_);
    list(fmt::format("Calls differ in {}, so its mean time is scaled to the calls here", path_),
         scaled_);
    list(fmt::format("Ops differ in {}, so the time in each op is an estimate for", path_),
         apportioned_);
    if (!counted_.empty()) {
      warnings.push_back(path_ +
                         " has counts too, so its times include their cost. Build that "
                         "run with -DAUTOKERNEL_DISABLE.");
    }
    for (const std::string& warning : warnings_of(times_))
      warnings.push_back(fmt::format("{}: {}", path_, warning));
  }

 private:
  void retime_kernels(Profile& profile) {
    std::vector<std::string> names;
    names.reserve(profile.kernels.size());
    for (const Kernel& kernel : profile.kernels) names.push_back(kernel.name);
    const std::vector<std::size_t> partners = match_kernels(names, times_.kernels);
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
      throw Failure(
          "no kernel has a match in {}, which has {}. Give --times-from a run of the same program.",
          path_, first_few(unused_));
    }
  }

  void retime(Kernel& kernel, const Kernel& timed) {
    if (kernel.calls != timed.calls) {
      scaled_.push_back(fmt::format("{} ({} to {})", labels_(kernel.name),
                                    detail::grouped(timed.calls), detail::grouped(kernel.calls)));
    }
    static_cast<Timing&>(kernel) = for_calls(timed, kernel.calls);
    kernel.resources = timed.resources;
    kernel.timed_apart = is_uninstrumented(timed);
    kernel.unlike_counts = has_other_ops(kernel, timed);
    if (kernel.splits.size() == 1) {
      static_cast<Timing&>(kernel.splits[0]) = for_calls(timed, kernel.splits[0].calls);
    } else if (!kernel.splits.empty() && !retime_by_op(kernel, timed)) {
      apportion(kernel.splits, *kernel.total_ns);
      for (Timing& split : kernel.splits) split = {split.calls, split.total_ns, {}, {}, {}};
      apportioned_.push_back(labels_(kernel.name));
    }
    copy_launch_setups(kernel, timed);
    if (!kernel.ranks.empty() && timed.ranks.size() == kernel.ranks.size()) {
      for (std::size_t i = 0; i < kernel.ranks.size(); ++i) {
        if (timed.ranks[i].rank == kernel.ranks[i].rank)
          kernel.ranks[i].total_ns = timed.ranks[i].total_ns;
      }
    }
    apportion(kernel.ranks, *kernel.total_ns);
  }

  /// Whether both ran inside ops but never in the same one, which means on different shapes.
  static bool has_other_ops(const Kernel& kernel, const Kernel& timed) {
    std::unordered_set<std::string_view> theirs;
    for (const KernelSplit& split : timed.splits) theirs.insert(split.op);
    const auto is_other_op = [&](const KernelSplit& split) {
      return !split.op.empty() && theirs.count(split.op) == 0;
    };
    return !theirs.empty() && theirs.count("") == 0 && !kernel.splits.empty() &&
           std::all_of(kernel.splits.begin(), kernel.splits.end(), is_other_op);
  }

  /// Whether the kernel's times are free of the cost of counting.
  [[nodiscard]] bool is_uninstrumented(const Kernel& timed) const {
    return timed.timed_apart || counted_.count(timed.name) == 0;
  }

  /// Each split takes the setups and waits of its op in `timed`, scaled to its calls. If `timed`
  /// has no such op, it takes those of all ops, but only setups whose block count it has, if it has
  /// any.
  static void copy_launch_setups(Kernel& kernel, const Kernel& timed) {
    std::unordered_map<std::string, KernelSplit> by_op;
    KernelSplit all;
    for (const KernelSplit& split : timed.splits) {
      for (KernelSplit* sum : {&by_op[split.op], &all}) {
        sum->calls += split.calls;
        detail::add(sum->waits, split.waits);
        for (const auto& setup : split.setups)
          detail::add(sum->setups, setup, 8 * detail::max_setups);
      }
    }
    for (KernelSplit& split : kernel.splits) {
      const auto same_op = by_op.find(split.op);
      const KernelSplit& from = same_op != by_op.end() ? same_op->second : all;
      const auto own = std::exchange(split.setups, {});
      std::uint64_t calls = 0;
      for (const LaunchSetup& setup : from.setups) {
        const auto has_same_blocks = [&](const auto& other) {
          return other.blocks == setup.blocks;
        };
        if (&from == &all && !own.empty() && std::none_of(own.begin(), own.end(), has_same_blocks))
          continue;
        split.setups.push_back(setup);
        calls += setup.calls;
      }
      if (split.setups.size() == from.setups.size()) calls = from.calls;
      for (LaunchSetup& setup : split.setups) {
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
    const auto path_of = [](const KernelSplit& split) {
      std::string path = std::to_string(split.device);
      for (const std::string& parent : split.parents) path += '\n' + parent;
      return path + '\n' + split.op;
    };
    std::unordered_map<std::string, Timing> timings;
    for (const KernelSplit& split : timed.splits) {
      detail::add(timings[path_of(split)], split);
      detail::add(timings['=' + split.op], split);
    }
    std::vector<KernelSplit> splits = kernel.splits;
    Timing sum;
    bool has_histograms = true;
    for (KernelSplit& split : splits) {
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

  /// For a profile whose kernels were not traced, and whose counts name only the function that
  /// contains each macro.
  void adopt_kernels(Profile& profile) {
    detail::NumberByName numbers = detail::annotated_kernels(profile);
    std::vector<std::string> names(numbers.size());
    for (const auto& [name, number] : numbers) names[number] = name;
    const std::vector<std::size_t> partners = match_kernels(names, times_.kernels);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (partners[i] == compare::unpaired) unmatched_.push_back(labels_(names[i]));
    }
    const auto rename = [&](auto& splits) {
      for (Origin& origin : splits) {
        const std::size_t partner = partners[numbers[origin.kernel]];
        if (partner != compare::unpaired) origin.kernel = times_.kernels[partner].name;
      }
    };
    for (Site& site : profile.sites) rename(site.splits);
    for (Loop& loop : profile.loops) rename(loop.splits);
    profile.kernels = times_.kernels;
    for (Kernel& kernel : profile.kernels) kernel.timed_apart = is_uninstrumented(kernel);
    profile.transfers = times_.transfers;
    profile.api_calls = times_.api_calls;
    profile.run.ranks = times_.run.ranks;
    std::unordered_set<std::string> ops;
    for (const Op& op : profile.ops) ops.insert(op.name);
    for (const Op& op : times_.ops) {
      if (ops.count(op.name) == 0) profile.ops.push_back(op);
    }
    if (profile.run.iterations == times_.run.iterations) return;
    for (Op& op : profile.ops) op.work.reset();
    for (Kernel& kernel : profile.kernels) kernel.unlike_counts = true;
    profile.warnings.push_back(
        fmt::format("Counts are over {}, but calls and times over the {} of {}.",
                    detail::counted(profile.run.iterations, "iteration"),
                    detail::grouped(times_.run.iterations), path_));
    profile.run.iterations = times_.run.iterations;
    profile.run.processes = times_.run.processes;
  }

  Profile times_;
  std::string path_;
  detail::KernelLabels labels_;
  detail::NumberByName counted_ = detail::annotated_kernels(times_);
  std::vector<std::string> unmatched_;
  std::vector<std::string> unused_;
  std::vector<std::string> scaled_;
  std::vector<std::string> apportioned_;
};

}  // namespace command
