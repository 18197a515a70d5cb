#include <cli/compare/gates.hpp>
#include <cli/compare/wording.hpp>

#include <autokernel/detail/analysis/totals.hpp>

#include <algorithm>
#include <cmath>
#include <string>

namespace command::compare {
namespace {

/// One stall among this many steps or more does not count, while the mean grows by less than
/// `most_growth_by_stall` with it.
constexpr double fewest_steps_with_stall = 20;
constexpr double most_growth_by_stall = 0.24;

/// A run does not pass if an unlike mix of shapes could hide this much growth beyond the limit.
constexpr double most_hidden_by_mix = 0.2;

/// Beyond the limit. Less than this, with the mean under the limit, may be the histogram's buckets.
constexpr double least_growth_of_median = 0.1;

/// The growth of a time lies between `least_ns` and `most_ns`, but for noise.
struct Bounds {
  double least_ns;
  double most_ns;
  std::string why = {};  ///< they differ, with the remedy
  double scale = 1;      ///< what NEW's time was divided by for `least_ns`, and so its noise is
};

class SlowdownGate {
 public:
  SlowdownGate(const Gate& gate, const KernelLabel& label)
      : gate_(gate), diff_(gate.diff), label_(label) {}

  void judge() {
    if (!are_comparable()) return;
    judge_wall();
    judge_totals();
    for (const auto* kernels : {&diff_.kernels, &diff_.replaced}) {
      for (const TimeChange& kernel : *kernels) {
        if (matters(kernel, diff_.total)) judge_kernel(kernel);
      }
    }
  }

 private:
  [[nodiscard]] bool are_comparable() const {
    const bool only_copies = gate_.before.kernels.empty() && gate_.after.kernels.empty();
    const std::string missing = why_missing(only_copies ? diff_.copies : diff_.total, "times");
    if (!missing.empty()) {
      gate_.cannot_judge(missing + ". Record both on a GPU, with kernels traced.");
      return false;
    }
    const std::size_t known = gate_.findings.undecided.size();
    for (const Profile* profile : {&gate_.before, &gate_.after}) {
      const std::string side = profile == &gate_.before ? "OLD" : "NEW";
      if (profile->run.partial) {
        gate_.cannot_judge(side + " is cut short. Record it again, to its end.");
      } else if (has_lost_times(*profile)) {
        gate_.cannot_judge(side + " lacks the times of some launches. Record it again.");
      }
    }
    if (ranks_of(gate_.before.run) != ranks_of(gate_.after.run)) {
      gate_.cannot_judge("OLD has " + detail::counted(ranks_of(gate_.before.run), "rank") +
                         " and NEW has " + detail::grouped(ranks_of(gate_.after.run)) +
                         ". Give the files of as many ranks on each side.");
    }
    return gate_.findings.undecided.size() == known;
  }

  [[nodiscard]] double allowed_ns(double base_ns) const { return gate_.percent * base_ns / 100; }

  [[nodiscard]] bool is_beyond_noise(const TimeChange& change, const Bounds& bounds,
                                     double allowed_ns) const {
    const Evidence& evidence = change.evidence;
    // ncu times each kernel alone, so nothing stalls it.
    const bool can_stall = gate_.after.source != "ncu";
    const double variance = evidence.variance + (can_stall ? evidence.stall_variance : 0);
    const double drift = diff_.drift + change.host_drift;
    return bounds.least_ns >
               noise_ns(old_ns(change), variance / bounds.scale / bounds.scale, drift) ||
           evidence.shared_ns > std::max(allowed_ns, drift * old_ns(change));
  }

  /// The limit is a share of `base_ns`. Returns whether it passed.
  bool judge(const std::string& what, const TimeChange& change, const Bounds& bounds,
             double base_ns) {
    const double allowed = allowed_ns(base_ns);
    const std::string went = what + " went from " + time_change_text(change);
    const Evidence& evidence = change.evidence;
    if (bounds.least_ns > allowed && is_beyond_noise(change, bounds, allowed)) {
      gate_.findings.failures.push_back(went + ", over " + gate_.option + '.');
    } else if (bounds.least_ns > allowed &&
               change.host_drift * old_ns(change) > change.noise_ns / 2) {
      gate_.cannot_judge(went +
                         ", which is over the limit but within noise: the GPU waits for the host, "
                         "whose speed differs from run to run. Record both again or, if equal runs "
                         "differ by less on this machine, say so with --noise.");
    } else if (bounds.least_ns > allowed) {
      const bool is_few = bounds.least_ns > change.noise_ns;
      gate_.cannot_judge(
          went + ", which is over the limit but " +
          (is_few ? "rests on so few calls that a stall would explain it" : "within noise") +
          ". Record more iterations.");
    } else if (bounds.most_ns > allowed) {
      gate_.cannot_judge(went + ", but " + bounds.why);
    } else if (evidence.shared_ns + std::min(evidence.launches_ns, 0.0) - evidence.removed_ns >
               allowed + (diff_.drift * old_ns(change))) {
      gate_.cannot_judge(went + ", but outliers in OLD hide that most " +
                         (diff_.basis == Basis::steps ? "steps" : "calls") +
                         " are slower by more than the limit. Record OLD again.");
    } else if (bounds.least_ns + noise_ns(0, evidence.mix_variance, 0) >
               allowed + (most_hidden_by_mix * base_ns)) {
      gate_.cannot_judge(
          went +
          ", but the runs differ in their mix of shapes or outliers, which "
          "could hide a slowdown. Give both the same inputs, or record more iterations.");
    } else {
      return true;
    }
    return false;
  }

  /// A step that is very long in both runs, as one that compiles or saves a checkpoint, hides the
  /// others from the mean. Call it once the mean has passed.
  void judge_usual_step(const std::string& what, const TimeChange& change) {
    const UsualGrowth& usual = change.of_steps;
    const double limit = gate_.percent / 100;
    const std::string grew =
        what + " of the median step grew by " + growth_text(usual.share).substr(1);
    if (usual.share <= limit + least_growth_of_median) return;
    if (usual.is_sure && usual.share > diff_.drift + change.host_drift) {
      gate_.findings.failures.push_back(grew + ", over " + gate_.option +
                                        ", though a few long steps hide it from the mean.");
    } else {
      gate_.cannot_judge(
          grew +
          ", but the mean did not. Leave the longest steps out with a warm-up, or record more.");
    }
  }

  [[nodiscard]] std::string mark_steps() const {
    const auto has_none = [](const Profile& of) {
      return of.source == "nsys" || of.source == "ncu";
    };
    if (!has_none(gate_.before) && !has_none(gate_.after))
      return "Mark the steps of both runs with step(), autokernel_step() or a torch.profiler "
             "schedule.";
    return "The files of nsys and ncu have no steps: record the same work in both, or use "
           "`autokernel run` with autokernel_step().";
  }

  [[nodiscard]] Bounds bounds_of(const TimeChange& total) const {
    const double growth = growth_ns(total);
    if (diff_.basis == Basis::steps) return {growth, growth};
    if (diff_.basis == Basis::iterations) {
      return {growth - total.evidence.irregular_ns, growth,
              "the growth is in launches that not every iteration makes, which may be start-up. "
              "Record both runs with this release and no filter, or after a warm-up."};
    }
    // The runs may have as many steps, or as many launches in a step.
    const double for_same_work = (new_ns(total) / diff_.length_ratio) - old_ns(total);
    return {std::min(growth, for_same_work), std::max(growth, for_same_work),
            "NEW launches " + detail::decimal(diff_.length_ratio, 2) +
                " times as much work, and the runs may differ in length, since " + who_marks() +
                ". " + mark_steps(),
            std::max(diff_.length_ratio, 1.0)};
  }

  [[nodiscard]] std::string who_marks() const {
    if (marks_steps(gate_.before)) return "only OLD marks steps";
    return marks_steps(gate_.after) ? "only NEW marks steps" : "neither marks steps";
  }

  void judge_wall() {
    const TimeChange& wall = diff_.wall;
    if (!has_times(wall)) {
      gate_.findings.warnings.push_back(
          gate_.option + " covers only kernels and copies, start-up included, since " +
          why_missing(wall, "wall time") + '.');
      return;
    }
    const double allowed = allowed_ns(old_ns(wall));
    Bounds bounds = bounds_of(wall);
    if (diff_.basis != Basis::steps) {
      if (growth_ns(wall) > allowed && std::abs(diff_.length_ratio - 1) < 0.05)
        bounds.why =
            std::string("without the times of steps, that may be start-up. ") + mark_steps();
      bounds.least_ns = 0;
    } else if (const auto growth = growth_without_stall();
               growth && *growth <= allowed && growth_ns(wall) > allowed) {
      gate_.findings.warnings.push_back("One step of NEW stalled. Without it, wall time moved by " +
                                        growth_text(*growth / old_ns(wall)) + ", which is what " +
                                        gate_.option + " judges.");
      return;
    }
    if (judge("Wall time", wall, bounds, old_ns(wall))) judge_usual_step("The wall time", wall);
  }

  /// A host that is busy elsewhere stalls a step now and then. If OLD has a slow step too, the two
  /// may be the same work, so it counts.
  [[nodiscard]] std::optional<double> growth_without_stall() const {
    const auto& before = gate_.before.run.steps;
    const auto& after = gate_.after.run.steps;
    const double ranks = real(ranks_of(gate_.after.run));
    const double mean_ns = old_ns(diff_.wall);
    if (!before || !after || real(after->wall.calls) < fewest_steps_with_stall * ranks ||
        real(before->wall.max_ns.value_or(0)) > 1.5 * mean_ns ||
        growth_ns(diff_.wall) >= most_growth_by_stall * mean_ns) {
      return std::nullopt;
    }
    return mean_without_stall({after->wall, 1, ranks}) - mean_ns;
  }

  /// The bounds of a total, of which NEW's steps may show more than OLD lets us compare.
  [[nodiscard]] Bounds bounds_of(const TimeChange& total,
                                 autokernel::Timing autokernel::Steps::* member) const {
    Bounds bounds = bounds_of(total);
    if (const auto& steps = gate_.after.run.steps; steps && diff_.basis != Basis::steps) {
      const autokernel::Timing& timing = *steps.*member;
      const double step_ns = detail::share(timing.total_ns.value_or(0), timing.calls);
      bounds.least_ns = std::min(bounds.least_ns, step_ns - old_ns(total));
    }
    return bounds;
  }

  void judge_totals() {
    const TimeChange& kernels = diff_.total;
    const TimeChange& copies = diff_.copies;
    if (diff_.lacks_work) {
      gate_.cannot_judge("NEW lacks launches that OLD has" + most_lacking() +
                         ", and may have ended early, since " + who_marks() + ". " + mark_steps());
    }
    const Bounds of_kernels = bounds_of(kernels, &autokernel::Steps::kernels);
    const bool kernels_pass =
        !has_times(kernels) || judge("Total GPU time", kernels, of_kernels, old_ns(kernels));
    if (kernels_pass) judge_usual_step("The kernel time", kernels);
    if (!has_times(copies)) return;
    // Copies count by what they add to all the GPU's work, so a tiny one cannot fail a run.
    const double both_ns = old_ns(kernels) + old_ns(copies);
    const Bounds of_copies = bounds_of(copies, &autokernel::Steps::transfers);
    if (!judge("Copy time", copies, of_copies, both_ns) || !kernels_pass) return;
    TimeChange both{Timed{{}, 0, both_ns, true},
                    Timed{{}, 0, new_ns(kernels) + new_ns(copies), true}};
    add(both.evidence, kernels.evidence);
    add(both.evidence, copies.evidence);
    both.noise_ns = noise_ns(old_ns(both), both.evidence.variance, diff_.drift);
    both.evidence.shared_ns = 0;
    judge("The time of kernels and copies together", both,
          {of_kernels.least_ns + of_copies.least_ns, of_kernels.most_ns + of_copies.most_ns,
           of_kernels.why, of_kernels.scale},
          both_ns);
  }

  [[nodiscard]] std::string most_lacking() const {
    const auto lacking_ns = [](const TimeChange& kernel) {
      return kernel.evidence.removed_ns - kernel.evidence.launches_ns;
    };
    const auto most = std::max_element(
        diff_.kernels.begin(), diff_.kernels.end(),
        [&](const TimeChange& a, const TimeChange& b) { return lacking_ns(a) < lacking_ns(b); });
    if (most == diff_.kernels.end() || !most->before) return {};
    return ", above all of " + label_(most->before->name);
  }

  /// A kernel's time is not kept by step, so all of NEW's start-up might be this kernel's.
  [[nodiscard]] double least_growth_in_steps(const TimeChange& kernel) const {
    const autokernel::Run& before = gate_.before.run;
    const autokernel::Run& after = gate_.after.run;
    if (!after.steps) return growth_ns(kernel) - kernel.evidence.irregular_ns;
    const auto per_step = [](double time_ns, const autokernel::Run& run) {
      return run.steps ? time_ns * detail::share(detail::iterations_of(run), run.steps->wall.calls)
                       : time_ns;
    };
    const double outside_ns =
        std::max(all_kernels_ns_ - real(after.steps->kernels.total_ns.value_or(0)), 0.0);
    return per_step(new_ns(kernel) - (outside_ns / real(detail::iterations_of(after))), after) -
           per_step(old_ns(kernel), before);
  }

  /// By the time of its calls. Their number shows in the total.
  void judge_kernel(const TimeChange& kernel) {
    if (old_ns(kernel) <= 0) return;
    const double scale = 1 + (std::max(kernel.evidence.launches_ns, 0.0) / old_ns(kernel));
    const double growth =
        std::min(least_growth_in_steps(kernel), (new_ns(kernel) / scale) - old_ns(kernel));
    const Bounds bounds{growth, growth, {}, scale};
    const double allowed = allowed_ns(old_ns(kernel));
    if (growth <= allowed) return;
    // Among many small kernels, some are always over the limit by chance.
    if (!is_beyond_noise(kernel, bounds, allowed) && growth <= allowed_ns(old_ns(diff_.total)))
      return;
    std::string what = "Kernel " + label_(kernel.after->name);
    if (kernel.before->name != kernel.after->name)
      what += ", in place of " + label_(kernel.before->name) + ',';
    judge(what, kernel, bounds, old_ns(kernel));
  }

  static double sum_of_kernels(const Profile& profile) {
    double sum_ns = 0;
    for (const autokernel::Kernel& kernel : profile.kernels)
      sum_ns += real(kernel.total_ns.value_or(0));
    return sum_ns;
  }

  const Gate& gate_;
  const Diff& diff_;
  const KernelLabel& label_;
  double all_kernels_ns_ = sum_of_kernels(gate_.after);
};

}  // namespace

void judge_slowdown(const Gate& gate, const KernelLabel& label) {
  SlowdownGate(gate, label).judge();
}

}  // namespace command::compare
