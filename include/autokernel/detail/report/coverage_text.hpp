// Says how much of the kernels' time the plan knows about, and how to inspect the rest.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/ncu_command.hpp>
#include <autokernel/detail/report/numbers.hpp>

#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The kernels of `list` with at least 3% of the time.
inline std::vector<KernelShare> main_kernels(std::vector<KernelShare> list, const Findings& all) {
  while (!list.empty() &&
         priority_of(list.back().time_ns, all.coverage.total_ns()) == Priority::low)
    list.pop_back();
  return list;
}

/// Empty for a collective, because ncu's replay would hang the other ranks.
inline std::string inspection_command(const Kernel& kernel, const Findings& all) {
  if (kernel.op_type == OpType::communication) return {};
  return is_amd(all.run) ? "rocprof-compute profile -n run -- PROGRAM" : ncu_command(kernel, all);
}

/// Why the plan cannot judge a workload.
inline std::string uninspected_reason(const Workload& workload) {
  if (workload.kernel->op_type == OpType::communication) return "It is a collective.";
  if (!workload.is_vendors && !workload.kernel->not_counted.empty())
    return "It was not counted, as " + workload.kernel->not_counted + '.';
  const std::string roof = roof_text(workload);
  return roof.empty() ? "Its own bytes and FLOPs are unknown, and no op around it is known to be "
                        "near a peak."
                      : roof;
}

inline std::string coverage_text(const Findings& all) {
  const Coverage& coverage = all.coverage;
  if (coverage.total_ns() == 0) return {};
  const auto part = [&](std::uint64_t time_ns) { return percent(time_ns, coverage.total_ns(), 0); };
  return fmt::format(
      "Of the kernels' time, {} has a finding above LOW, {} is known to be near a peak of this "
      "GPU, "
      "and {} was not inspected.",
      part(coverage.explained_ns), part(coverage.at_roof_ns), part(coverage.uninspected_ns));
}

/// What to run next, and a sentence that leads up to it. Both are empty if little is left.
struct NextCommand {
  std::string lead;
  std::string command;
};

template <class Labels>
NextCommand next_command(const Findings& all, Labels& labels) {
  const Coverage& coverage = all.coverage;
  if (priority_of(coverage.uninspected_ns, coverage.total_ns()) == Priority::low) return {};
  bool has_work = false;
  for (const Workload& workload : all.workloads) has_work |= workload.declared.bytes > 0;
  if (all.split.is_pytorch && !has_work && !all.run.host && !is_amd(all.run))
    return {"To get the ops' shapes and rates:", "autokernel run -- PROGRAM"};
  for (const KernelShare& each : coverage.uninspected) {
    const Workload& workload = all.workloads[each.workload];
    const Kernel& kernel = *workload.kernel;
    if (kernel.op_type == OpType::communication) continue;
    const bool can_count = !workload.is_vendors && workload.sites.empty() &&
                           kernel.not_counted.empty() && !is_amd(all.run);
    return {fmt::format("To inspect {}, which has {}:", labels(kernel.name),
                        percent(each.time_ns, coverage.total_ns(), 0)),
            can_count ? "autokernel run --lines -- PROGRAM  # if it is C++, built with -lineinfo"
                      : inspection_command(kernel, all)};
  }
  return {};
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
