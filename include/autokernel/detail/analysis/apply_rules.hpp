// Runs rules on a profile, joins their findings, and ranks those by the wall time that they
// could save.
#pragma once

#include <autokernel/detail/analysis/coverage.hpp>
#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/rule.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/analysis/wall_split.hpp>
#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// It points into its profile.
struct Findings {
  std::vector<Workload> workloads;
  /// The largest saving first, then those with no estimate. Savings in one kernel do not add up.
  std::vector<Finding> ranked;
  WallSplit split;
  Coverage coverage;
  Run run;
};

inline bool has_exact_counts(const Workload& workload) {
  bool exact = true;
  for (const SiteShare& site : workload.sites) exact &= site.line->exact;
  for (const LoopShare& loop : workload.loops) exact &= loop.line->exact;
  return exact;
}

/// The findings of every workload, and then of the program, before joining.
inline std::vector<Finding> find_all(const Profile& profile, const Findings& all,
                                     std::initializer_list<Rule> rules) {
  std::vector<Finding> found;
  const bool overlap = kernels_overlap(profile);
  for (std::size_t number = 0; number < all.workloads.size(); ++number) {
    const Workload& workload = all.workloads[number];
    if (workload.total_ns == 0) continue;
    KernelContext context = kernel_context({profile, all.split, found}, workload, number, overlap);
    const std::size_t first = found.size();
    for (const Rule& rule : rules) {
      if (rule.for_kernel != nullptr && !context.skips_later_rules) rule.for_kernel(context);
    }
    for (std::size_t i = first; i < found.size(); ++i)
      found[i].exact = found[i].place == nullptr || has_exact_counts(workload);
  }
  ProgramContext context{{profile, all.split, found}, all.workloads};
  for (const Rule& rule : rules) {
    if (rule.for_program != nullptr && all.split.steady_ns > 0) rule.for_program(context);
  }
  return found;
}

/// Findings with the same key become one. A cause that has a line appears once for each kernel and
/// line, and any other appears once.
inline std::string join_key(const Finding& finding) {
  const void* kernel = finding.place != nullptr ? finding.subject.kernel : nullptr;
  return fmt::format("{} {} {}", static_cast<int>(finding.cause), kernel,
                     static_cast<const void*>(finding.place));
}

/// Each result keeps the subject and the evidence of its part with the largest saving.
inline std::vector<Finding> joined(const std::vector<Finding>& findings) {
  const auto by_saving = [](const Finding& finding) {
    return weight(finding.saving.value_or(Saving{}).high_ns, finding.subject.total_ns);
  };
  NumberByName numbers;
  std::vector<Finding> all;
  for (const std::size_t at : heaviest_first(findings, by_saving)) {
    const Finding& more = findings[at];
    const std::size_t number = number_of(numbers, join_key(more));
    if (number == all.size()) {
      all.push_back(more);
      continue;
    }
    Finding& finding = all[number];
    if (finding.saving.has_value() != more.saving.has_value()) continue;
    ++finding.others;
    finding.idle_ns += more.idle_ns;
    finding.other_calls += more.subject.calls;
    for (const std::size_t workload : more.workloads) finding.workloads.push_back(workload);
    if (finding.saving && more.saving)
      finding.saving = up_to(real(finding.saving->high_ns) + real(more.saving->high_ns));
  }
  return all;
}

/// The rules for kernels estimate kernel time, which is wall time only while the host keeps up.
inline void limit_to_wall_time(Finding& finding, const WallSplit& split) {
  if (!finding.saving || finding.subject.kernel == nullptr) return;
  const double gpu_ns = real(finding.saving->high_ns);
  // Fewer launches also make less work for the host.
  const double wall_ns = finding.cause == Cause::tiny_launches
                             ? std::min(gpu_ns * split.kernel_scale, split.steady_ns)
                             : split.gain_ns(gpu_ns);
  if (wall_ns < gpu_ns * split.kernel_scale / 2)
    finding.hidden_ns = real(finding.saving->middle_ns());
  finding.saving = up_to(wall_ns);
}

inline Findings apply_rules(const Profile& profile, std::initializer_list<Rule> rules) {
  Findings all{workloads_of(profile), {}, wall_split_of(profile), {}, profile.run};
  std::uint64_t kernels_ns = 0;
  for (const Workload& workload : all.workloads) kernels_ns += workload.total_ns;
  const std::uint64_t steady_ns = up_to(all.split.steady_ns).high_ns;

  std::vector<Finding> kept;
  for (Finding& finding : joined(find_all(profile, all, rules))) {
    limit_to_wall_time(finding, all.split);
    finding.priority = priority_of(finding.saving.value_or(Saving{}).middle_ns(), steady_ns);
    // Without an estimate it needs 3% of the time, which for a kernel includes all its ops.
    const Subject& subject = finding.subject;
    const std::uint64_t time_ns =
        subject.kernel != nullptr ? subject.kernel->total_ns.value_or(0) : subject.total_ns;
    if (finding.saving || priority_of(time_ns, kernels_ns) != Priority::low)
      kept.push_back(finding);
  }
  // The cost breaks the tie between two causes that could each use all of the headroom.
  all.ranked = in_order(kept, [&](const Finding& finding) {
    const std::uint64_t cost_ns = up_to(finding.cost_ns).high_ns;
    if (finding.saving) return weight(finding.saving->high_ns + 1, cost_ns);
    // At most zero, so that it follows every finding with an estimate.
    return Weight{share(finding.subject.total_ns, kernels_ns) - 1, cost_ns};
  });
  all.coverage = coverage_of(profile, all.workloads, all.ranked);
  return all;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
