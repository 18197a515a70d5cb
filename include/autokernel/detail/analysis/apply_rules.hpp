// Runs rules on a profile, joins their findings, and ranks those by the time that they could save.
#pragma once

#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/launch_rules.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/rule.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/analysis/waste.hpp>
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
  /// The slowest workload of each kernel that has 3% of the time and no finding, slowest first.
  std::vector<std::size_t> healthy;      ///< near a peak of the GPU
  std::vector<std::size_t> unexplained;  ///< the rest
  /// The base of percentages: the time of all kernels, plus the findings' `outside_kernels_ns`.
  std::uint64_t total_ns = 0;
  bool is_amd = false;  ///< the GPU, so NVIDIA's tools are of no use
};

/// Runs those of `rules` that take this type of context.
template <class Context>
void run_rules(std::initializer_list<Rule> rules, void (*Rule::*function)(Context&),
               Context context) {
  for (const Rule& rule : rules) {
    if (rule.*function != nullptr && !context.skips_later_rules) (rule.*function)(context);
  }
}

inline bool has_exact_counts(const Workload& workload) {
  bool exact = true;
  for (const SiteShare& site : workload.sites) exact &= site.line->exact;
  for (const LoopShare& loop : workload.loops) exact &= loop.line->exact;
  return exact;
}

/// The findings of every subject, before joining.
inline std::vector<Finding> find_all(const Profile& profile, const Findings& all,
                                     std::initializer_list<Rule> rules) {
  std::vector<Finding> found;
  const Subject program{Subject::Kind::program, iterations_of(profile.run), all.total_ns};
  run_rules(rules, &Rule::for_program, ProgramContext{{profile, program, found}, all.workloads});
  for (const Op& op : profile.ops) {
    const Subject subject{Subject::Kind::op, saturating_sum(op.calls, op.replays),
                          op.inclusive_ns.value_or(op.gpu_ns.value_or(0)), op.name};
    if (subject.total_ns != 0)
      run_rules(rules, &Rule::for_op, OpContext{{profile, subject, found}, op});
  }
  const bool overlap = kernels_overlap(profile);
  for (std::size_t number = 0; number < all.workloads.size(); ++number) {
    const Workload& workload = all.workloads[number];
    if (workload.total_ns == 0) continue;
    const Subject subject{Subject::Kind::kernel, workload.calls,  workload.total_ns,
                          workload.op,           workload.kernel, number};
    const std::size_t first = found.size();
    run_rules(rules, &Rule::for_kernel,
              KernelContext{{profile, subject, found}, workload, headroom_of(workload), overlap});
    for (std::size_t i = first; i < found.size(); ++i)
      found[i].exact = found[i].place == nullptr || has_exact_counts(workload);
  }
  return found;
}

/// Findings with the same key become one. So a cause appears once for the program, once for all
/// ops, and once for each kernel and line. Late launches appear once for all kernels.
inline std::string join_key(const Finding& finding) {
  const void* kernel = finding.cause == Cause::late_launches ? nullptr : finding.subject.kernel;
  return fmt::format("{} {} {} {}", static_cast<int>(finding.cause),
                     static_cast<int>(finding.subject.kind), kernel,
                     static_cast<const void*>(finding.place));
}

/// Each result keeps the subject and the evidence of its part with the largest saving.
inline std::vector<Finding> joined(const std::vector<Finding>& findings) {
  const auto by_saving = [](const Finding& finding) {
    return weight(finding.saving.value_or(Saving{}).high_ns, finding.subject.total_ns);
  };
  NumberByName numbers;
  std::vector<Finding> all;
  for (const Finding& more : in_order(findings, by_saving)) {
    const std::size_t number = number_of(numbers, join_key(more));
    if (number == all.size()) {
      all.push_back(more);
      continue;
    }
    Finding& finding = all[number];
    if (finding.saving.has_value() != more.saving.has_value()) continue;
    ++finding.others;
    finding.outside_kernels_ns += more.outside_kernels_ns;
    finding.other_calls += more.subject.calls;
    if (more.cause == Cause::late_launches) {
      finding.part += more.part;
      finding.whole += more.whole;
    }
    if (finding.saving && more.saving)
      finding.saving = up_to(real(finding.saving->high_ns) + real(more.saving->high_ns));
  }
  return all;
}

/// A finding without an estimate needs a subject with 3% of the time. For a kernel, that includes
/// its time in all ops.
inline bool is_worth_reporting(const Finding& finding, const Run& run, std::uint64_t kernels_ns) {
  if (finding.cause == Cause::late_launches &&
      finding.part / iterations_of(run) < min_late_launches)
    return false;
  const Subject& subject = finding.subject;
  const std::uint64_t time_ns =
      subject.kernel != nullptr ? subject.kernel->total_ns.value_or(0) : subject.total_ns;
  return finding.saving || priority_of(time_ns, kernels_ns) != Priority::low;
}

/// Fills in `healthy` and `unexplained`.
inline void list_kernels_without_findings(Findings& all, const Profile& profile) {
  std::vector<std::size_t> mentions(profile.kernels.size());
  const auto mention = [&](const Kernel* kernel) {
    return ++mentions[static_cast<std::size_t>(kernel - profile.kernels.data())];
  };
  for (const Finding& finding : all.ranked) {
    if (finding.subject.kernel != nullptr) mention(finding.subject.kernel);
  }
  const auto by_time = [](const Workload& workload) {
    return weight(workload.kernel->total_ns.value_or(0), workload.total_ns);
  };
  for (const std::size_t number : heaviest_first(all.workloads, by_time)) {
    const Workload& workload = all.workloads[number];
    if (priority_of(workload.kernel->total_ns.value_or(0), all.total_ns) == Priority::low) break;
    if (mention(workload.kernel) > 1 || is_collective(workload)) continue;
    (headroom_of(workload).is_at_roof ? all.healthy : all.unexplained).push_back(number);
  }
}

inline Findings apply_rules(const Profile& profile, std::initializer_list<Rule> rules) {
  Findings all;
  for (const char* brand : {"AMD", "Radeon", "Instinct"})
    all.is_amd |= profile.run.gpu.find(brand) != std::string::npos;
  all.workloads = workloads_of(profile);
  for (const Workload& workload : all.workloads) all.total_ns += workload.total_ns;

  std::vector<Finding> kept;
  for (const Finding& finding : joined(find_all(profile, all, rules))) {
    if (is_worth_reporting(finding, profile.run, all.total_ns)) kept.push_back(finding);
  }
  for (const Finding& finding : kept)
    all.total_ns = saturating_sum(all.total_ns, finding.outside_kernels_ns);
  for (Finding& finding : kept)
    finding.priority = priority_of(finding.saving.value_or(Saving{}).middle_ns(), all.total_ns);
  // The cost breaks the tie between two causes that could each use all of a kernel's headroom.
  all.ranked = in_order(kept, [&](const Finding& finding) {
    const std::uint64_t cost_ns = up_to(finding.cost_ns).high_ns;
    if (finding.saving) return weight(finding.saving->high_ns + 1, cost_ns);
    // At most zero, so that it follows every finding with an estimate.
    return Weight{share(finding.subject.total_ns, all.total_ns) - 1, cost_ns};
  });
  list_kernels_without_findings(all, profile);
  return all;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
