// A diff, with its gates judged and its verdict in words.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/compare/changes.hpp>
#include <cli/compare/gates.hpp>
#include <cli/compare/wording.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/transform/filter.hpp>

#include <autokernel/detail/report/labels.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// Of the whole recording, from 0 to 100.
inline std::optional<double> gpu_idle_percent(const autokernel::Run& run) {
  if (!run.wall_ns || !run.gpu_idle_ns) return std::nullopt;
  return 100 * detail::share(*run.gpu_idle_ns, *run.wall_ns);
}

/// The profiles must outlive it.
class Comparison : public compare::Findings {
  using Profile = autokernel::Profile;

 public:
  Comparison(const DiffRequest& asked, const Profile& old_profile, const Profile& new_profile,
             const Shortener& shortener)
      : request(asked),
        before(old_profile),
        after(new_profile),
        diff(compare::diff_of(
            before, after,
            asked.drift_percent ? std::optional(*asked.drift_percent / 100) : std::nullopt)),
        labels(shortener),
        old_places(before),
        new_places(after) {
    warn_of_unlike_runs();
    warn_of_replaced_kernels();
    if (request.max_slowdown_percent) {
      const compare::Gate gate = add_gate("--max-slowdown", *request.max_slowdown_percent);
      if (filter_of(before) == filter_of(after)) {
        compare::judge_slowdown(gate, [this](std::string_view name) { return labels(name); });
      } else {
        gate.cannot_judge("OLD and NEW were saved with unlike filters. Save both with the same.");
      }
    }
    if (request.max_waste_percent) {
      compare::judge_waste(add_gate("--max-waste", *request.max_waste_percent),
                           [this](const autokernel::Place& place) { return new_places(place); });
    }
    for (const std::string& warning : warnings_of(before)) warnings.push_back("OLD: " + warning);
    for (const std::string& warning : warnings_of(after)) warnings.push_back("NEW: " + warning);
  }

  /// Empty if there is no gate. One sure failure decides it.
  [[nodiscard]] std::string outcome() const {
    if (gates.empty()) return {};
    if (!failures.empty()) return "FAILED";
    return undecided.empty() ? "PASSED" : "UNDECIDED";
  }

  /// Sentences on wall time, the idle share, kernels and copies. The first is the headline.
  [[nodiscard]] std::vector<std::string> summary() const {
    const bool has_wall = has_times(diff.wall);
    const std::string wall = sentence("Wall time", diff.wall, "wall time");
    std::vector<std::string> lines;
    if (has_wall) lines.push_back(wall);
    const auto idle = [](const autokernel::Run& run) {
      return run.wall_ns && run.gpu_idle_ns ? detail::percent(*run.gpu_idle_ns, *run.wall_ns)
                                            : "an unknown share";
    };
    const std::string idleness =
        "The GPU was idle for " + idle(before.run) + " of OLD and " + idle(after.run) + " of NEW.";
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
  Labels labels;
  detail::ShortPlaces old_places;
  detail::ShortPlaces new_places;
  std::string gates;  ///< as options

 private:
  compare::Gate add_gate(const std::string& option, double percent) {
    char digits[32];
    const std::string gate =
        option + ' ' + std::string(digits, std::to_chars(digits, std::end(digits), percent).ptr);
    detail::list_item(gates, gate, " ");
    return {gate, percent, before, after, diff, *this};
  }

  [[nodiscard]] std::string sentence(const std::string& what, const compare::TimeChange& change,
                                     const std::string& needed) const {
    using compare::Verdict;
    if (!has_times(change)) return what + " is not compared: " + why_missing(change, needed) + '.';
    std::string verdict = "is not changed beyond noise";
    if (change.verdict == Verdict::slower || change.verdict == Verdict::faster) {
      verdict = "is " + std::string(verdict_name(change.verdict));
    } else if (std::abs(growth_ns(change)) > change.noise_ns) {
      verdict = "is of different work";
    }
    return what + " per iteration " + verdict + ": " + time_change_text(change) + '.';
  }

  void warn_of_replaced_kernels() {
    bool is_said = false;
    for (const compare::TimeChange& pair : diff.replaced) {
      if (pair.verdict != compare::Verdict::slower || !matters(pair, diff.total)) continue;
      warnings.push_back("Kernel " + labels(pair.before->name) + " was replaced by " +
                         labels(pair.after->name) + ", which is slower: " + time_change_text(pair) +
                         '.');
      is_said = true;
    }
    std::vector<std::string> names[2];
    double times_ns[2] = {};
    for (const compare::TimeChange& kernel : diff.kernels) {
      if (kernel.before && kernel.after) continue;
      const std::size_t side = kernel.after ? 1 : 0;
      names[side].emplace_back(kernel.after ? kernel.after->name : kernel.before->name);
      times_ns[side] += old_ns(kernel) + new_ns(kernel);
    }
    if (is_said || times_ns[0] == 0 || 100 * (times_ns[1] - times_ns[0]) <= old_ns(diff.total))
      return;
    const auto listed = [&](std::size_t side) {
      constexpr std::size_t most = 3;
      for (std::size_t i = 0; i < std::min(most, names[side].size()); ++i)
        names[side][i] = labels(names[side][i]);
      return first_few(names[side], most) + " (" + compare::time_text(times_ns[side]) + ')';
    };
    const std::string removed = listed(0);
    warnings.push_back("Kernels were replaced by ones that take longer: " + removed + " by " +
                       listed(1) + '.');
  }

  void warn_of_unlike_runs() {
    const autokernel::Run& old_run = before.run;
    const autokernel::Run& new_run = after.run;
    const auto if_unlike = [this](const char* what, const std::string& a, const std::string& b) {
      if (!a.empty() && !b.empty() && a != b)
        warnings.push_back(what + (" differ: " + a) + " in OLD, and " + b + " in NEW.");
    };
    const auto ranks = [](const autokernel::Run& run) {
      return detail::counted(compare::ranks_of(run), "rank");
    };
    if_unlike("The GPUs", old_run.gpu, new_run.gpu);
    if_unlike("The inputs", old_run.input, new_run.input);
    if_unlike("Figures are sums over ranks, which", ranks(old_run), ranks(new_run));
    if (!compare::has_times(diff.total)) return;
    if ((before.source == "ncu") != (after.source == "ncu"))
      warnings.emplace_back(
          "Only one is from ncu, whose fixed clocks and cold caches change times.");
    if ((before.sites.empty() && before.loops.empty()) !=
        (after.sites.empty() && after.loops.empty()))
      warnings.emplace_back("Only one has counts, and counting takes time.");
    const auto is_timed_deep = [](const Profile& profile) {
      return std::any_of(profile.sites.begin(), profile.sites.end(),
                         [](const auto& site) { return site.requests.has_value(); }) &&
             std::none_of(profile.kernels.begin(), profile.kernels.end(),
                          [](const auto& kernel) { return kernel.timed_apart; });
    };
    if (is_timed_deep(before) != is_timed_deep(after))
      warnings.emplace_back(
          "Only one was built with AUTOKERNEL_DEEP, which makes kernels several times slower.");
    std::size_t pairs = 0;
    std::size_t unlike = 0;
    for (const compare::TimeChange& kernel : diff.kernels) {
      if (!kernel.before || !kernel.after) continue;
      ++pairs;
      if (kernel.before->calls != kernel.after->calls) ++unlike;
    }
    if (2 * unlike > pairs && diff.basis != compare::Basis::steps) {
      warnings.emplace_back(
          "Most kernels differ in their calls per iteration. Check that the runs do the same work, "
          "and that they either mark their steps or have as many.");
    }
  }
};

}  // namespace command
