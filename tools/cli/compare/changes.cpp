// Builds a Diff: pairs the items of two profiles, and gives each pair its verdict.
#include <cli/compare/changes.hpp>

#include <cli/compare/pairs.hpp>

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <unordered_map>

namespace command::compare {
namespace {

const Timing no_calls;

Sample sample_of(const Timing& timing, const Run& run) {
  return {timing, real(detail::iterations_of(run)), real(ranks_of(run))};
}

double per_iteration(std::uint64_t count, const Run& run) {
  return detail::share(count, detail::iterations_of(run));
}

Timed timed(const Sample& sample, std::string_view name = {}, std::size_t position = 0) {
  return {name, real(sample.timing.calls) / sample.iterations, time_of(sample),
          sample.timing.total_ns.has_value(), position};
}

/// One profile's kernels, ops, sites or loops, each with the keys that pair it with the other's.
template <class Side>
struct Listed {
  std::vector<Side> items;
  std::vector<Keys> keys;
};

Listed<Timed> listed_kernels(const Profile& profile) {
  Listed<Timed> list;
  for (const Kernel& kernel : profile.kernels) {
    list.items.push_back(timed(sample_of(kernel, profile.run), kernel.name, list.items.size()));
    list.keys.push_back(kernel_keys(kernel));
  }
  return list;
}

struct ListedOps : Listed<Timed> {
  std::vector<double> variances;
};

/// An op's time includes the ops inside it, and its noise is that of their kernels.
ListedOps listed_ops(const Profile& profile) {
  struct Inside {
    double variance = 0;
    double untimed_ns = 0;
  };
  std::unordered_map<std::string_view, Inside> inside;
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      if (split.op.empty()) continue;
      const Sample sample = sample_of(split, profile.run);
      const auto add_to = [&, variance = variance_of(sample)](const std::string& op) {
        inside[op].variance += variance;
        inside[op].untimed_ns +=
            time_of(sample) - per_iteration(split.total_ns.value_or(0), profile.run);
      };
      add_to(split.op);
      for (const std::string& parent : split.parents) add_to(parent);
    }
  }
  ListedOps list;
  for (const Op& op : profile.ops) {
    Timing timing;
    timing.calls = op.calls + op.replays;
    timing.total_ns = op.inclusive_ns ? op.inclusive_ns : op.gpu_ns;
    const Sample sample = sample_of(timing, profile.run);
    const Inside& kernels = inside[op.name];
    list.items.push_back(timed(sample, op.name, list.items.size()));
    list.items.back().time_ns += kernels.untimed_ns;
    list.keys.push_back({'=' + op.name});
    list.variances.push_back(kernels.variance > 0 ? kernels.variance : variance_of(sample));
  }
  return list;
}

Listed<Counted> listed_sites(const Profile& profile) {
  Listed<Counted> list;
  for (const Site* site : in_source_order(profile.sites)) {
    list.items.push_back({site, detail::waste_of(*site), per_iteration(site->total, profile.run),
                          site->exact, site});
    list.keys.push_back(line_keys(*site, std::to_string(static_cast<int>(site->kind))));
  }
  return list;
}

Listed<Counted> listed_loops(const Profile& profile) {
  Listed<Counted> list;
  for (const Loop* loop : in_source_order(profile.loops)) {
    list.items.push_back({loop, detail::idle_lanes(*loop), per_iteration(loop->trips, profile.run),
                          loop->exact, nullptr, loop});
    list.keys.push_back(line_keys(*loop, "loop"));
  }
  return list;
}

/// `judge` sets a change's verdict, and returns its size, by which the result is sorted.
template <class Side, class Judge>
std::vector<Change<Side>> changes_between(const Listed<Side>& before, const Listed<Side>& after,
                                          Judge judge, std::size_t ordered_keys = 1) {
  const std::vector<std::size_t> partners = pair_up(after.keys, before.keys, ordered_keys);
  std::vector<Change<Side>> changes(partners.size());
  std::vector<bool> is_kept(before.items.size());
  for (std::size_t i = 0; i < partners.size(); ++i) {
    changes[i].after = after.items[i];
    if (partners[i] == unpaired) continue;
    changes[i].before = before.items[partners[i]];
    is_kept[partners[i]] = true;
  }
  for (std::size_t i = 0; i < is_kept.size(); ++i) {
    if (!is_kept[i]) changes.emplace_back().before = before.items[i];
  }
  std::vector<detail::Weight> weights;
  for (Change<Side>& change : changes) {
    const double size = judge(change);
    if (!change.before) change.verdict = Verdict::added;
    if (!change.after) change.verdict = Verdict::removed;
    // A negative weight puts unchanged items last, still in order of size.
    weights.push_back({change.verdict == Verdict::same ? -1 / (1 + size) : size, 0});
  }
  std::vector<Change<Side>> sorted;
  sorted.reserve(changes.size());
  for (const std::size_t at : detail::heaviest_first(weights)) sorted.push_back(changes[at]);
  return sorted;
}

double judge_line(LineChange& change) {
  const Counted before = change.before.value_or(Counted{});
  const Counted after = change.after.value_or(Counted{});
  const double growth = idle_share(after) - idle_share(before);
  constexpr double min_shown = 0.0005;
  if (before.count != after.count || growth != 0) change.verdict = Verdict::changed;
  const std::optional<double> old_extra = extra_passes(before);
  const std::optional<double> new_extra = extra_passes(after);
  const double extra = old_extra && new_extra ? *new_extra - *old_extra : 0;
  if (std::abs(extra) >= 0.05) change.verdict = extra > 0 ? Verdict::worse : Verdict::better;
  if (std::abs(growth) >= min_shown) change.verdict = growth > 0 ? Verdict::worse : Verdict::better;
  return std::abs((idle_share(after) * after.count) - (idle_share(before) * before.count)) +
         (std::abs(extra) * after.count);
}

/// Whether the kernel's splits all have histograms, and add up to its total time.
bool splits_cover(const Kernel& kernel) {
  std::uint64_t total_ns = 0;
  for (const KernelSplit& split : kernel.splits) {
    if (split.histogram.empty()) return false;
    total_ns += split.total_ns.value_or(0);
  }
  return total_ns == kernel.total_ns;
}

/// The share of the steps, or else of the whole run, for which the GPU was idle. 0 if unknown.
double idle_share_of(const Run& run) {
  if (!run.steps) return detail::share(run.gpu_idle_ns.value_or(0), run.wall_ns.value_or(0));
  const std::uint64_t wall_ns = run.steps->wall.total_ns.value_or(0);
  const std::uint64_t busy_ns =
      run.steps->kernels.total_ns.value_or(0) + run.steps->transfers.total_ns.value_or(0);
  return detail::share(wall_ns - std::min(busy_ns, wall_ns), wall_ns);
}

class Differ {
 public:
  Differ(const Profile& before, const Profile& after, std::optional<double> drift)
      : before_(before),
        after_(after),
        host_drift_(drift ? 0 : default_host_drift),
        is_lossy_(has_lost_times(before) || has_lost_times(after)) {
    diff_.drift = drift.value_or(default_drift);
    if (marks_steps(before) && marks_steps(after)) {
      diff_.basis =
          before.run.steps && after.run.steps && !is_lossy_ ? Basis::steps : Basis::iterations;
    }
  }

  Diff result() && {
    diff_.kernels = changes_between(listed_kernels(before_), listed_kernels(after_),
                                    [this](TimeChange& change) { return judge_kernel(change); });
    find_replaced();
    compare_ops();
    diff_.sites =
        changes_between(listed_sites(before_), listed_sites(after_), judge_line, ordered_line_keys);
    diff_.loops =
        changes_between(listed_loops(before_), listed_loops(after_), judge_line, ordered_line_keys);
    diff_.total = {Timed{}, Timed{}};
    for (const TimeChange& kernel : diff_.kernels) add_to(diff_.total, kernel);
    sum_copies();
    if (diff_.basis == Basis::runs) compare_lengths();
    compare_wall();
    // If the GPU is idle half of the time or more, the host's speed may decide the wall time.
    diff_.wall.host_drift = host_drift_ * std::min(2 * idle_share_of(before_.run), 1.0);
    if (diff_.basis == Basis::steps) {
      compare_steps(diff_.total, &Steps::kernels);
      compare_steps(diff_.copies, &Steps::transfers);
    }
    for (TimeChange* total : {&diff_.wall, &diff_.total, &diff_.copies}) {
      judge(*total);
      if (total->verdict == Verdict::faster && (diff_.lacks_work || has_lost_times(after_)))
        total->verdict = Verdict::changed;
    }
    return std::move(diff_);
  }

 private:
  [[nodiscard]] Evidence evidence_between(const Timing& before, const Timing& after) const {
    return evidence_of(sample_of(before, before_.run), sample_of(after, after_.run), diff_.drift);
  }

  /// Compares op by op, since the difference between two shapes is not noise. Ops that only one run
  /// has are pooled.
  [[nodiscard]] Evidence evidence_by_op(const Kernel& before, const Kernel& after) const {
    if (!splits_cover(before) || !splits_cover(after)) return evidence_between(before, after);
    std::map<std::string_view, std::array<Timing, 2>> by_op;
    for (const KernelSplit& split : before.splits) detail::add(by_op[split.op][0], split);
    for (const KernelSplit& split : after.splits) detail::add(by_op[split.op][1], split);
    Evidence sum;
    std::array<Timing, 2> rest;
    for (const auto& [op, sides] : by_op) {
      if (sides[0].total_ns && sides[1].total_ns) {
        add(sum, evidence_between(sides[0], sides[1]));
      } else {
        detail::add(rest[0], sides[0]);
        detail::add(rest[1], sides[1]);
      }
    }
    add(sum, evidence_between(rest[0], rest[1]));
    sum.launches_ns += std::exchange(sum.added_ns, 0) - std::exchange(sum.removed_ns, 0);
    return sum;
  }

  double judge(TimeChange& change) const {
    const double growth = growth_ns(change);
    if (!change.before || !change.after) return std::abs(growth);
    if (change.before->calls != change.after->calls) change.verdict = Verdict::changed;
    if (!has_times(change)) return 0;
    const Evidence& evidence = change.evidence;
    const double drift = diff_.drift + change.host_drift;
    change.noise_ns = noise_ns(old_ns(change), evidence.variance, drift);
    const double sign = growth > 0 ? 1 : -1;
    double moved = sign * growth;
    // A different number of launches may then come from the run's length or from lost records.
    if (diff_.basis == Basis::runs || is_lossy_) {
      if (moved > change.noise_ns) change.verdict = Verdict::changed;
      moved -= (1 + diff_.drift) * std::max(sign * evidence.launches_ns, 0.0);
    }
    if (moved > change.noise_ns ||
        std::min(moved, sign * evidence.shared_ns) > drift * old_ns(change)) {
      change.verdict = growth > 0 ? Verdict::slower : Verdict::faster;
    }
    return std::abs(growth);
  }

  double judge_kernel(TimeChange& change) const {
    const Kernel* before = change.before ? &before_.kernels[change.before->position] : nullptr;
    const Kernel* after = change.after ? &after_.kernels[change.after->position] : nullptr;
    if (before != nullptr && after != nullptr) {
      change.evidence = evidence_by_op(*before, *after);
    } else {
      change.evidence = evidence_between(before != nullptr ? *before : no_calls,
                                         after != nullptr ? *after : no_calls);
    }
    return judge(change);
  }

  void find_replaced() {
    std::map<double, std::array<std::vector<Timed>, 2>> by_calls;
    for (const TimeChange& kernel : diff_.kernels) {
      if (kernel.before && !kernel.after)
        by_calls[kernel.before->calls][0].push_back(*kernel.before);
      if (kernel.after && !kernel.before) by_calls[kernel.after->calls][1].push_back(*kernel.after);
    }
    for (const auto& [calls, sides] : by_calls) {
      if (sides[0].size() != 1 || sides[1].size() != 1) continue;
      diff_.replaced.push_back({sides[0][0], sides[1][0]});
      judge_kernel(diff_.replaced.back());
    }
  }

  void compare_ops() {
    const ListedOps before = listed_ops(before_);
    const ListedOps after = listed_ops(after_);
    diff_.ops = changes_between<Timed>(before, after, [&](TimeChange& op) {
      if (op.before && op.after) {
        op.evidence.variance =
            before.variances[op.before->position] + after.variances[op.after->position];
        if (op.before->calls > 0)
          op.evidence.launches_ns = old_ns(op) * ((op.after->calls / op.before->calls) - 1);
      }
      return judge(op);
    });
  }

  static void add_to(TimeChange& total, const TimeChange& part) {
    const auto add_side = [](std::optional<Timed>& sum, const std::optional<Timed>& more) {
      if (!sum || !more) return;
      sum->calls += more->calls;
      sum->time_ns += more->time_ns;
      sum->has_time |= more->has_time;
    };
    add_side(total.before, part.before);
    add_side(total.after, part.after);
    add(total.evidence, part.evidence);
  }

  void sum_copies() {
    // A run that timed its kernels and lists no copies made none, but ncu never lists copies.
    const auto none = [](const Profile& profile, const std::optional<Timed>& kernels) {
      return Timed{{}, 0, 0, kernels && kernels->has_time && profile.source != "ncu"};
    };
    diff_.copies = {none(before_, diff_.total.before), none(after_, diff_.total.after)};
    std::map<std::string_view, std::array<Timing, 2>> by_kind;
    for (const Transfer& copy : before_.transfers) detail::add(by_kind[copy.kind][0], copy);
    for (const Transfer& copy : after_.transfers) detail::add(by_kind[copy.kind][1], copy);
    for (const auto& [kind, sides] : by_kind) {
      add_to(diff_.copies,
             {timed(sample_of(sides[0], before_.run)), timed(sample_of(sides[1], after_.run)),
              Verdict::same, 0, evidence_between(sides[0], sides[1])});
    }
  }

  void compare_lengths() {
    const TimeChange& work = has_times(diff_.total) ? diff_.total : diff_.copies;
    if (!work.before || !work.after || old_ns(work) <= 0 || new_ns(work) <= 0) return;
    const double kept_ns = old_ns(work) - work.evidence.removed_ns;
    const bool has_little_in_common = 10 * kept_ns < old_ns(work);
    const double ratio = has_little_in_common
                             ? work.after->calls / std::max(work.before->calls, 1e-9)
                             : 1 + (work.evidence.launches_ns / kept_ns);
    diff_.length_ratio = std::max(ratio, 1e-9);
    const double lacking_ns = work.evidence.removed_ns - work.evidence.launches_ns;
    diff_.lacks_work = 10 * lacking_ns > old_ns(work) && 10 * work.evidence.added_ns < lacking_ns;
  }

  void compare_wall() {
    if (before_.run.steps && after_.run.steps) {
      diff_.wall = {Timed{{}, 1, 0, true}, Timed{{}, 1, 0, true}};
      compare_steps(diff_.wall, &Steps::wall);
      return;
    }
    const Timing before{ranks_of(before_.run), before_.run.wall_ns, {}, {}, {}};
    const Timing after{ranks_of(after_.run), after_.run.wall_ns, {}, {}, {}};
    diff_.wall = {timed(sample_of(before, before_.run)), timed(sample_of(after, after_.run))};
    diff_.wall.evidence = evidence_between(before, after);
    diff_.wall.evidence.launches_ns = old_ns(diff_.wall) * (diff_.length_ratio - 1);
  }

  void compare_steps(TimeChange& change, Timing Steps::* member) const {
    if (!before_.run.steps || !after_.run.steps || !change.before || !change.after) return;
    const auto per_step = [member](const Steps& steps, const Run& run) {
      const Timing& timing = steps.*member;
      return Sample{timing, std::max(real(timing.calls), 1.0), real(ranks_of(run))};
    };
    const Sample before = per_step(*before_.run.steps, before_.run);
    const Sample after = per_step(*after_.run.steps, after_.run);
    change.before->time_ns = time_of(before);
    change.after->time_ns = time_of(after);
    change.evidence = evidence_of(before, after, diff_.drift);
    change.of_steps = median_growth(before, after, diff_.drift);
  }

  const Profile& before_;
  const Profile& after_;
  double host_drift_;
  bool is_lossy_;
  Diff diff_;
};

}  // namespace

Diff diff_of(const Profile& before, const Profile& after, std::optional<double> drift) {
  return Differ(before, after, drift).result();
}

std::size_t ranks_of(const Run& run) { return std::max<std::size_t>(run.ranks.size(), 1); }

bool marks_steps(const Profile& profile) {
  const Run& run = profile.run;
  return detail::has_steps(run) && (run.steps || profile.source != "merged" || !run.ranks.empty());
}

bool has_lost_times(const Profile& profile) {
  const auto is_untimed = [](const Timing& timing) { return timed_calls(timing) < timing.calls; };
  // A trace in whole microseconds can have a real time of 0. But profiles from releases that had no
  // wall time also used 0 for an unknown time.
  const auto may_be_untimed = [&](const Kernel& kernel) {
    return is_untimed(kernel) || (!profile.run.wall_ns && kernel.min_ns == 0U);
  };
  const Ledger ledger = profile.ledger.value_or(Ledger{});
  return ledger.unaccounted != 0 || ledger.dropped != 0 || ledger.untimed != 0 ||
         std::any_of(profile.kernels.begin(), profile.kernels.end(), may_be_untimed) ||
         std::any_of(profile.transfers.begin(), profile.transfers.end(), is_untimed);
}

}  // namespace command::compare
