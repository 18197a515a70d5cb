// Prints the text report's optimization plan.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/ncu_command.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::size_t plan_indent = 8;
inline constexpr std::size_t field_indent = plan_indent + 12;

inline void print_finding(Page& page, const Finding& finding, const Findings& all,
                          KernelLabels& labels, const ShortPlaces& places) {
  const Subject& subject = finding.subject;
  const Kernel* kernel = subject.kernel;
  const FindingText words = words_of(finding, all);
  page.line(0, fmt::format("{:<{}}{}{}", priority_name(finding), plan_indent, words.title,
                           kernel != nullptr ? " in " + labels(kernel->name) : ""));
  page.line(plan_indent, "Could save: " + saving_text(finding, all));
  if (kernel != nullptr ? all.workloads[subject.workload].ops != 0
                        : subject.kind == Subject::Kind::op)
    page.line(plan_indent, "Op:         " + op_label(subject.op));
  if (const std::size_t others = other_ops(finding, all); others != 0)
    page.line(field_indent, "and " + counted(others, "other op or shape", "other ops or shapes"));
  if (finding.place != nullptr) {
    page.line(plan_indent, "Line:       " + places(*finding.place));
    const std::string code = one_line_of(*finding.place);
    if (!code.empty()) page.line(field_indent, clipped(code, Page::columns_after(field_indent)));
  }
  page.paragraph(plan_indent, "Evidence:   ", words.evidence);
  page.paragraph(plan_indent, "Change:     ", words.change);
  if (!finding.saving && kernel != nullptr && !all.is_amd)
    page.line(plan_indent, ncu_command(*kernel, all));
  page.blank();
}

inline void print_findings(Page& page, const Findings& all, KernelLabels& labels,
                           const ShortPlaces& places) {
  constexpr std::size_t max_minor = 5;
  std::size_t low = 0;
  std::size_t unestimated = 0;
  std::size_t left_out = 0;
  for (const Finding& finding : all.ranked) {
    if (finding.priority == Priority::low && ++(finding.saving ? low : unestimated) > max_minor) {
      ++left_out;
    } else {
      print_finding(page, finding, all, labels, places);
    }
  }
  if (left_out != 0) page.line(0, fmt::format("... ({})", counted(left_out, "lesser finding")));
  if (all.ranked.empty()) page.line(0, "No findings.");
  if (left_out != 0 || all.ranked.empty()) page.blank();
}

inline void print_kernels_without_findings(Page& page, const Findings& all, const Ranking& ranking,
                                           KernelLabels& labels) {
  for (const auto* list : {&all.healthy, &all.unexplained}) {
    if (list->empty()) continue;
    page.line(0, list == &all.healthy
                     ? "Near a peak of this GPU, so no change is suggested:"
                     : fmt::format("Not inspected; {} can show more:",
                                   all.is_amd ? "ROCm Compute Profiler" : "Nsight Compute"));
    for (const std::size_t number : *list) {
      const Workload& workload = all.workloads[number];
      page.paragraph(2, "- ",
                     fmt::format("{}: {} of GPU time. {}", labels(workload.kernel->name),
                                 percent(workload.kernel->total_ns.value_or(0), ranking.total_ns),
                                 roof_text(workload)));
      if (!workload.op.empty()) page.line(4, "in " + op_label(workload.op));
      if (list == &all.unexplained && !all.is_amd) page.line(4, ncu_command(*workload.kernel, all));
    }
    page.blank();
  }
}

inline void print_amdahl(Page& page, const Ranking& ranking) {
  const std::uint64_t part_ns = ranking.supported_ns;
  const std::optional<double> bound = amdahl_bound(part_ns, ranking.total_ns);
  if (part_ns == 0) {
    page.line(0, "Amdahl bound:      1.00x, as no supported kernel takes any time");
    return;
  }
  page.line(0, "Amdahl bound:      " +
                   (bound ? decimal(*bound, 2) + "x, if the supported kernels took no time at all"
                          : "none, as the supported kernels take all the time"));
  page.line(19, decimal(amdahl_speedup(part_ns, ranking.total_ns, 2), 2) +
                    "x, if they ran twice as fast");
  page.blank();
  page.paragraph(
      "The bound assumes that kernels run one after another and that the others stay as they "
      "are. It is a limit on the gain in GPU time, not a forecast, and leaves out copies "
      "and time on the host.");
}

inline void print_plan(Page& page, const Findings& findings, const Ranking& ranking,
                       KernelLabels& labels, const ShortPlaces& places) {
  if (ranking.total_ns == 0 && findings.ranked.empty()) return;
  page.heading("OPTIMIZATION PLAN");
  print_findings(page, findings, labels, places);
  print_kernels_without_findings(page, findings, ranking, labels);
  if (const std::string caveats = caveats_of(findings, ranking.total_ns); !caveats.empty()) {
    page.paragraph(caveats);
    page.blank();
  }
  if (ranking.total_ns == 0) return;
  const auto of_total = [&ranking](std::uint64_t part_ns) {
    return percent(part_ns, ranking.total_ns) + " of GPU time";
  };
  page.line(0, "Supported kernels: " + of_total(ranking.supported_ns));
  page.line(0, "Top 5 kernels:     " + of_total(top_ns(ranking, 5)));
  print_amdahl(page, ranking);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
