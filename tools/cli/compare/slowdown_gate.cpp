// The --max-slowdown gate.
#include <cli/compare/gates.hpp>
#include <cli/compare/wording.hpp>

#include <autokernel/detail/analysis/totals.hpp>

#include <algorithm>
#include <cmath>
#include <string>

namespace command::compare {
namespace {

/// One stalled step is ignored if there are at least this many steps, and if the mean that
/// includes it grew by less than `max_growth_by_stall`.
constexpr double fewest_steps_with_stall = 20;
constexpr double max_growth_by_stall = 0.24;

/// A run does not pass if a different mix of shapes could hide this much growth beyond the limit.
constexpr double max_hidden_by_mix = 0.2;

/// How far the median may exceed the limit while the mean passes, since histogram buckets blur it.
constexpr double min_growth_of_median = 0.1;

/// Apart from noise, the growth of a time lies between `least_ns` and `most_ns`.
struct Bounds {
  double least_ns;
  double most_ns;
  std::string why = {};  ///< the reason that they differ, with the remedy
  double scale = 1;      ///< NEW's time was divided by this for `least_ns`, so its noise is too
};

class SlowdownGate {
 public:
  explicit SlowdownGate(const Gate& gate) : gate_(gate), diff_(gate.diff) {}

  void judge() {
    if (!are_comparable()) return;
    judge_wall();
    judge_totals();
    for (const auto* kernels : {&diff_.kernels, &diff_.replaced}) {
      for (const TimeChange& kernel : *kernels) {
        if (is_major(kernel, diff_.total)) judge_kernel(kernel);
      }
    }
  }

 private:
  [[nodiscard]] bool are_comparable() const {
    const bool only_copies = gate_.before.kernels.empty() && gate_.after.kernels.empty();
    const std::string missing = why_missing(only_copies ? diff_.copies : diff_.total, "times");
    if (!missing.empty()) {
      gate_.cannot_judge("{}. Record both on a GPU, with kernels traced.", missing);
      return false;
    }
    const std::size_t known = gate_.results.undecided.size();
    for (const Profile* profile : {&gate_.before, &gate_.after}) {
      const char* side = profile == &gate_.before ? "OLD" : "NEW";
      if (profile->run.partial) {
        gate_.cannot_judge("{} is incomplete. Record it again, to its end.", side);
      } else if (has_lost_times(*profile)) {
        gate_.cannot_judge("{} lacks the times of some launches. Record it again.", side);
      }
    }
    if (ranks_of(gate_.before.run) != ranks_of(gate_.after.run)) {
      gate_.cannot_judge("OLD has {} and NEW has {}. Give the same number of ranks on each side.",
                         detail::counted(ranks_of(gate_.before.run), "rank"),
                         detail::grouped(ranks_of(gate_.after.run)));
    }
    return gate_.results.undecided.size() == known;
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

  /// Returns whether the change passes. The limit is a percentage of `base_ns`.
  bool judge(std::string_view what, const TimeChange& change, const Bounds& bounds,
             double base_ns) {
    const double allowed = allowed_ns(base_ns);
    const std::string went = fmt::format("{} went from {}", what, time_change_text(change));
    const Evidence& evidence = change.evidence;
    if (bounds.least_ns > allowed && is_beyond_noise(change, bounds, allowed)) {
      gate_.fail("{}, over {}.", went, gate_.option);
    } else if (bounds.least_ns > allowed &&
               change.host_drift * old_ns(change) > change.noise_ns / 2) {
      gate_.cannot_judge(
          "{}, which is over the limit but within noise: the GPU waits for the CPU, whose speed "
          "differs from run to run. Record both again or, if identical runs differ by less on this "
          "machine, say so with --noise.",
          went);
    } else if (bounds.least_ns > allowed) {
      gate_.cannot_judge("{}, which is over the limit but {}. Record more iterations.", went,
                         bounds.least_ns > change.noise_ns
                             ? "comes from so few calls that one stall could explain it"
                             : "within noise");
    } else if (bounds.most_ns > allowed) {
      gate_.cannot_judge("{}, but {}", went, bounds.why);
    } else if (evidence.shared_ns + std::min(evidence.launches_ns, 0.0) - evidence.removed_ns >
               allowed + (diff_.drift * old_ns(change))) {
      gate_.cannot_judge(
          "{}, but outliers in OLD hide that most {} are slower by more than the limit. Record OLD "
          "again.",
          went, diff_.basis == Basis::steps ? "steps" : "calls");
    } else if (bounds.least_ns + noise_ns(0, evidence.mix_variance, 0) >
               allowed + (max_hidden_by_mix * base_ns)) {
      gate_.cannot_judge(
          "{}, but the runs differ in their mix of shapes or outliers, which could hide a "
          "slowdown. Give both the same inputs, or record more iterations.",
          went);
    } else {
      return true;
    }
    return false;
  }

  /// Call once the mean has passed. A step that is very long in both runs, such as one that
  /// compiles or saves a checkpoint, can hide a slowdown of all the others from the mean.
  void judge_median_step(std::string_view what, const TimeChange& change) {
    const MedianGrowth& median = change.of_steps;
    if (median.share <= (gate_.percent / 100) + min_growth_of_median) return;
    const std::string grew = fmt::format("{} of the median step grew by {}%", what,
                                         detail::decimal(100 * median.share, 1));
    if (median.is_sure && median.share > diff_.drift + change.host_drift) {
      gate_.fail("{}, over {}, though a few long steps hide it from the mean.", grew, gate_.option);
    } else {
      gate_.cannot_judge(
          "{}, but the mean did not. Leave the longest steps out with a warm-up, or record more.",
          grew);
    }
  }

  [[nodiscard]] std::string how_to_mark_steps() const {
    const auto cannot_have_steps = [](const Profile& of) {
      return of.source == "nsys" || of.source == "ncu" || of.source == "jax" ||
             of.source == "proton";
    };
    if (!cannot_have_steps(gate_.before) && !cannot_have_steps(gate_.after))
      return "Mark the steps of both runs with step(), autokernel_step() or a torch.profiler "
             "schedule.";
    return "The files of nsys, ncu, JAX and Proton have no steps: record the same work in both, or "
           "use "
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
    // Either both runs have the same number of steps, or their steps have the same launches.
    const double for_same_work = (new_ns(total) / diff_.length_ratio) - old_ns(total);
    return {std::min(growth, for_same_work), std::max(growth, for_same_work),
            fmt::format("NEW launches {} times as much work, and the runs may differ in length, "
                        "since {}. {}",
                        detail::decimal(diff_.length_ratio, 2), who_marks(), how_to_mark_steps()),
            std::max(diff_.length_ratio, 1.0)};
  }

  [[nodiscard]] std::string who_marks() const {
    if (marks_steps(gate_.before)) return "only OLD marks steps";
    return marks_steps(gate_.after) ? "only NEW marks steps" : "neither marks steps";
  }

  void judge_wall() {
    const TimeChange& wall = diff_.wall;
    if (!has_times(wall)) {
      gate_.warn("{} covers only kernels and copies, start-up included, since {}.", gate_.option,
                 why_missing(wall, "wall time"));
      return;
    }
    const double allowed = allowed_ns(old_ns(wall));
    Bounds bounds = bounds_of(wall);
    if (diff_.basis != Basis::steps) {
      if (growth_ns(wall) > allowed && std::abs(diff_.length_ratio - 1) < 0.05)
        bounds.why = "without the times of steps, that may be start-up. " + how_to_mark_steps();
      bounds.least_ns = 0;
    } else if (const auto growth = growth_without_stall();
               growth && *growth <= allowed && growth_ns(wall) > allowed) {
      gate_.warn(
          "One step of NEW stalled. Without it, wall time moved by {}, which is what {} judges.",
          growth_text(*growth / old_ns(wall)), gate_.option);
      return;
    }
    if (judge("Wall time", wall, bounds, old_ns(wall))) judge_median_step("The wall time", wall);
  }

  /// Other load on the host stalls a step now and then. But if OLD has a slow step too, both may
  /// be real work, and nothing is left out.
  [[nodiscard]] std::optional<double> growth_without_stall() const {
    const auto& before = gate_.before.run.steps;
    const auto& after = gate_.after.run.steps;
    const double ranks = real(ranks_of(gate_.after.run));
    const double mean_ns = old_ns(diff_.wall);
    if (!before || !after || real(after->wall.calls) < fewest_steps_with_stall * ranks ||
        real(before->wall.max_ns.value_or(0)) > 1.5 * mean_ns ||
        growth_ns(diff_.wall) >= max_growth_by_stall * mean_ns) {
      return std::nullopt;
    }
    return mean_without_stall({after->wall, 1, ranks}) - mean_ns;
  }

  /// As above, but if only NEW has step times, they lower the least growth by leaving start-up out.
  [[nodiscard]] Bounds bounds_of(const TimeChange& total, Timing Steps::* member) const {
    Bounds bounds = bounds_of(total);
    if (const auto& steps = gate_.after.run.steps; steps && diff_.basis != Basis::steps) {
      const Timing& timing = *steps.*member;
      const double step_ns = detail::share(timing.total_ns.value_or(0), timing.calls);
      bounds.least_ns = std::min(bounds.least_ns, step_ns - old_ns(total));
    }
    return bounds;
  }

  void judge_totals() {
    const TimeChange& kernels = diff_.total;
    const TimeChange& copies = diff_.copies;
    if (diff_.lacks_work) {
      gate_.cannot_judge(
          "NEW lacks launches that OLD has{}, and may have ended early, since {}. {}",
          max_lacking(), who_marks(), how_to_mark_steps());
    }
    const Bounds of_kernels = bounds_of(kernels, &Steps::kernels);
    const bool kernels_pass =
        !has_times(kernels) || judge("Total GPU time", kernels, of_kernels, old_ns(kernels));
    if (kernels_pass) judge_median_step("The kernel time", kernels);
    if (!has_times(copies)) return;
    // Copies are judged against all GPU work, so that a tiny copy cannot fail a run.
    const double both_ns = old_ns(kernels) + old_ns(copies);
    const Bounds of_copies = bounds_of(copies, &Steps::transfers);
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

  [[nodiscard]] std::string max_lacking() const {
    const auto lacking_ns = [](const TimeChange& kernel) {
      return kernel.evidence.removed_ns - kernel.evidence.launches_ns;
    };
    const auto most = std::max_element(
        diff_.kernels.begin(), diff_.kernels.end(),
        [&](const TimeChange& a, const TimeChange& b) { return lacking_ns(a) < lacking_ns(b); });
    if (most == diff_.kernels.end() || !most->before) return {};
    return ", mostly of " + gate_.labels(most->before->name);
  }

  /// A kernel's time is not recorded per step, so all of NEW's start-up might be in this kernel.
  [[nodiscard]] double min_growth_in_steps(const TimeChange& kernel) const {
    const Run& before = gate_.before.run;
    const Run& after = gate_.after.run;
    if (!after.steps) return growth_ns(kernel) - kernel.evidence.irregular_ns;
    const auto per_step = [](double time_ns, const Run& run) {
      return run.steps ? time_ns * detail::share(detail::iterations_of(run), run.steps->wall.calls)
                       : time_ns;
    };
    const double outside_ns =
        std::max(all_kernels_ns_ - real(after.steps->kernels.total_ns.value_or(0)), 0.0);
    return per_step(new_ns(kernel) - (outside_ns / real(detail::iterations_of(after))), after) -
           per_step(old_ns(kernel), before);
  }

  /// Judges the time per call. A change in the number of calls is judged as part of the total.
  void judge_kernel(const TimeChange& kernel) {
    if (old_ns(kernel) <= 0) return;
    const double scale = 1 + (std::max(kernel.evidence.launches_ns, 0.0) / old_ns(kernel));
    const double growth =
        std::min(min_growth_in_steps(kernel), (new_ns(kernel) / scale) - old_ns(kernel));
    const Bounds bounds{growth, growth, {}, scale};
    const double allowed = allowed_ns(old_ns(kernel));
    if (growth <= allowed) return;
    // Among many small kernels, some are always over the limit by chance.
    if (!is_beyond_noise(kernel, bounds, allowed) && growth <= allowed_ns(old_ns(diff_.total)))
      return;
    std::string what = "Kernel " + gate_.labels(kernel.after->name);
    if (kernel.before->name != kernel.after->name)
      what += fmt::format(", in place of {},", gate_.labels(kernel.before->name));
    judge(what, kernel, bounds, old_ns(kernel));
  }

  const Gate& gate_;
  const Diff& diff_;
  double all_kernels_ns_ = real(total_kernel_ns(gate_.after));
};

}  // namespace

void judge_slowdown(const Gate& gate) { SlowdownGate(gate).judge(); }

}  // namespace command::compare
