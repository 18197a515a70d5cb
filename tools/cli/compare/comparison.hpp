// Comparison: a diff with its gate results and summary, from which every diff format is written.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/compare/changes.hpp>
#include <cli/compare/gates.hpp>
#include <cli/compare/wording.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/transform/filter.hpp>

#include <autokernel/detail/report/labels.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// The share of the whole recording for which the GPU was idle, from 0 to 100.
inline std::optional<double> gpu_idle_percent(const Run& run) {
  if (!run.wall_ns || !run.gpu_idle_ns) return std::nullopt;
  return 100 * detail::share(*run.gpu_idle_ns, *run.wall_ns);
}

/// The request, the profiles and the shortener must outlive it.
class Comparison : public compare::GateResults {
 public:
  Comparison(const DiffRequest& options, const Profile& old_profile, const Profile& new_profile,
             const Shortener& shortener)
      : request(options),
        before(old_profile),
        after(new_profile),
        diff(compare::diff_of(
            before, after,
            options.drift_percent ? std::optional(*options.drift_percent / 100) : std::nullopt)),
        labels(shortener),
        old_places(before),
        new_places(after) {
    warn_of_different_setups();
    warn_of_replaced_kernels();
    const std::string unlike_steps = why_steps_differ();
    if (!unlike_steps.empty() && !request.max_slowdown_percent)
      (request.max_waste_percent ? warnings : undecided)
          .push_back("Times cannot be compared: " + unlike_steps);
    if (request.max_slowdown_percent) {
      const compare::Gate gate = add_gate("--max-slowdown", *request.max_slowdown_percent);
      if (!unlike_steps.empty()) {
        gate.cannot_judge("{}", unlike_steps);
      } else if (filter_of(before) == filter_of(after)) {
        compare::judge_slowdown(gate);
      } else {
        gate.cannot_judge("OLD and NEW were saved with different filters. Use the same for both.");
      }
    }
    if (request.max_waste_percent)
      compare::judge_waste(add_gate("--max-waste", *request.max_waste_percent));
    for (const std::string& warning : warnings_of(before)) warnings.push_back("OLD: " + warning);
    for (const std::string& warning : warnings_of(after)) warnings.push_back("NEW: " + warning);
  }

  /// Empty if no gate was requested and the runs can be compared. One failure outweighs any
  /// undecided check.
  [[nodiscard]] std::string outcome() const {
    if (gates.empty() && undecided.empty()) return {};
    if (!failures.empty()) return "FAILED";
    return undecided.empty() ? "PASSED" : "UNDECIDED";
  }

  /// Sentences on wall time, the idle share, kernels and copies. The first is the headline.
  [[nodiscard]] std::vector<std::string> summary() const {
    const bool has_wall = has_times(diff.wall);
    const std::string wall = sentence("Wall time", diff.wall, "wall time");
    std::vector<std::string> lines;
    if (has_wall) lines.push_back(wall);
    const auto idle = [](const Run& run) {
      return gpu_idle_percent(run)
                 ? detail::percent(run.gpu_idle_ns.value_or(0), run.wall_ns.value_or(0))
                 : "an unknown share";
    };
    const std::string idleness = fmt::format("The GPU was idle for {} of OLD and {} of NEW.",
                                             idle(before.run), idle(after.run));
    if (has_wall) lines.push_back(idleness);
    lines.push_back(sentence("GPU time", diff.total, "times"));
    if (old_ns(diff.copies) + new_ns(diff.copies) > 0)
      lines.push_back(sentence("Copy time", diff.copies, "copy times"));
    if (!has_wall && has_times(diff.total)) lines.push_back(wall);
    if (!has_wall && (before.run.wall_ns || after.run.wall_ns)) lines.push_back(idleness);
    return lines;
  }

  const DiffRequest& request;
  const Profile& before;
  const Profile& after;
  compare::Diff diff;
  detail::KernelLabels labels;
  detail::ShortPlaces old_places;
  detail::ShortPlaces new_places;
  std::string gates;  ///< such as "--max-slowdown 5 --max-waste 25"

 private:
  compare::Gate add_gate(std::string_view option, double percent) {
    const std::string gate = fmt::format("{} {}", option, percent);
    detail::list_item(gates, gate, " ");
    return {gate, percent, before, after, diff, labels, new_places, *this};
  }

  /// Empty unless autokernel found the steps of one side, and those of the other are unlike them.
  [[nodiscard]] std::string why_steps_differ() const {
    if (before.run.step_kind == after.run.step_kind) return {};
    const auto steps_of = [](const Profile& profile) {
      const std::string& kind = profile.run.step_kind;
      if (kind.empty()) return compare::marks_steps(profile) ? "steps that it marks" : "no steps";
      if (kind == "optimizer") return "a step at each optimizer step";
      return kind == "module" ? "a step at each call of the model" : "steps of several kinds";
    };
    const bool lacks_steps = !compare::marks_steps(before) || !compare::marks_steps(after);
    return fmt::format(
        "OLD has {}, and NEW has {}. Mark the steps of both with autokernel.step(){}.",
        steps_of(before), steps_of(after),
        lacks_steps ? ", or record both with this release's `autokernel run`" : "");
  }

  [[nodiscard]] std::string sentence(std::string_view what, const compare::TimeChange& change,
                                     const std::string& needed) const {
    using compare::Verdict;
    if (!has_times(change))
      return fmt::format("{} is not compared: {}.", what, why_missing(change, needed));
    std::string_view verdict = "not changed beyond noise";
    if (change.verdict == Verdict::slower || change.verdict == Verdict::faster) {
      verdict = verdict_name(change.verdict);
    } else if (std::abs(growth_ns(change)) > change.noise_ns) {
      verdict = "not comparable, as the work differs";
    }
    return fmt::format(
        "{}{} is {}: {}.", what,
        compare::marks_steps(before) || compare::marks_steps(after) ? " per iteration" : "",
        verdict, time_change_text(change));
  }

  void warn_of_replaced_kernels() {
    bool has_warned = false;
    for (const compare::TimeChange& pair : diff.replaced) {
      if (pair.verdict != compare::Verdict::slower || !is_major(pair, diff.total)) continue;
      const std::string added = labels(pair.after->name);
      warnings.push_back(fmt::format("Kernel {} was replaced by {}, which is slower: {}.",
                                     labels(pair.before->name), added, time_change_text(pair)));
      has_warned = true;
    }
    std::vector<std::string> names[2];
    double times_ns[2] = {};
    for (const compare::TimeChange& kernel : diff.kernels) {
      if (kernel.before && kernel.after) continue;
      const std::size_t side = kernel.after ? 1 : 0;
      names[side].emplace_back(kernel.latest().name);
      times_ns[side] += old_ns(kernel) + new_ns(kernel);
    }
    if (has_warned || times_ns[0] == 0 || 100 * (times_ns[1] - times_ns[0]) <= old_ns(diff.total))
      return;
    const auto listed = [&](std::size_t side) {
      constexpr std::size_t most = 3;
      for (std::size_t i = 0; i < std::min(most, names[side].size()); ++i)
        names[side][i] = labels(names[side][i]);
      return fmt::format("{} ({})", first_few(names[side], most),
                         compare::time_text(times_ns[side]));
    };
    const std::string removed = listed(0);
    warnings.push_back(fmt::format("Kernels were replaced by ones that take longer: {} by {}.",
                                   removed, listed(1)));
  }

  void warn_of_different_setups() {
    const auto if_different = [this](const char* what, const std::string& a, const std::string& b) {
      if (!a.empty() && !b.empty() && a != b)
        warnings.push_back(fmt::format("{} differ: {} in OLD, and {} in NEW.", what, a, b));
    };
    const auto ranks = [](const Run& run) {
      return detail::counted(compare::ranks_of(run), "rank");
    };
    if_different("The GPUs", before.run.gpu, after.run.gpu);
    if_different("The inputs", before.run.input, after.run.input);
    if_different("Figures are sums over ranks, which", ranks(before.run), ranks(after.run));
    if (!compare::has_times(diff.total)) return;
    if ((before.source == "ncu") != (after.source == "ncu"))
      warnings.emplace_back(
          "Only one run is from ncu, whose fixed clocks and cold caches change times.");
    // The launches that a twin counted are not timed.
    const auto has_macros = [](const Profile& profile) {
      return !(profile.sites.empty() && profile.loops.empty()) &&
             std::none_of(profile.lines.begin(), profile.lines.end(),
                          [](const auto& line) { return line.instructions != 0; });
    };
    if (has_macros(before) != has_macros(after))
      warnings.emplace_back("Only one run has counters, which slow kernels down.");
    const auto is_timed_deep = [&](const Profile& profile) {
      return has_macros(profile) &&
             std::any_of(profile.sites.begin(), profile.sites.end(),
                         [](const auto& site) { return site.requests.has_value(); }) &&
             std::none_of(profile.kernels.begin(), profile.kernels.end(),
                          [](const auto& kernel) { return kernel.timed_apart; });
    };
    if (is_timed_deep(before) != is_timed_deep(after))
      warnings.emplace_back(
          "Only one run was built with AUTOKERNEL_DEEP, which makes kernels several times slower.");
    std::size_t pairs = 0;
    std::size_t with_other_calls = 0;
    for (const compare::TimeChange& kernel : diff.kernels) {
      if (!kernel.before || !kernel.after) continue;
      ++pairs;
      if (kernel.before->calls != kernel.after->calls) ++with_other_calls;
    }
    if (2 * with_other_calls > pairs && diff.basis != compare::Basis::steps) {
      warnings.emplace_back(
          "Most kernels differ in their calls per iteration. Check that the runs do the same work, "
          "and that they either mark their steps or run the same number of steps.");
    }
  }
};

}  // namespace command
