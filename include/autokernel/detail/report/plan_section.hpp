// Prints the text report's split of the wall time, and its optimization plan.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/coverage_text.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/split_text.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::size_t plan_indent = 8;
inline constexpr std::size_t field_indent = plan_indent + 12;

inline void print_split(Page& page, const Findings& all) {
  if (all.split.sum() <= 0) return;
  page.heading(in_capitals(split_title(all)));
  page.paragraph(split_verdict(all));
  print_table(page, split_table(all));
}

inline void print_finding(Page& page, const Finding& finding, const Findings& all,
                          KernelLabels& labels, const ShortPlaces& places) {
  const Subject& subject = finding.subject;
  const Kernel* kernel = subject.kernel;
  const FindingText words = words_of(finding, all);
  const auto field = [&](const char* name, const std::string& text) {
    if (!text.empty()) page.line(plan_indent, name + text);
  };
  page.line(0, fmt::format("{:<{}}{}{}", priority_name(finding), plan_indent, words.title,
                           kernel != nullptr ? " in " + labels(kernel->name) : ""));
  field("Could save: ", saving_text(finding, all));
  if (!subject.op.empty()) {
    const std::size_t others = other_ops(finding, all);
    field("Op:         ", clipped(subject.op, Page::columns_after(field_indent + 10)) +
                              (others != 0 ? ", and " + counted(others, "other") : ""));
  }
  field("Module:     ", module_label(subject.site));
  field("Line:       ",
        finding.place != nullptr ? places(*finding.place) : python_line(subject.site));
  if (const std::string code = finding.place != nullptr ? one_line_of(*finding.place) : "";
      !code.empty())
    page.line(field_indent, clipped(code, Page::columns_after(field_indent)));
  page.paragraph(plan_indent, "Evidence:   ", words.evidence);
  page.paragraph(plan_indent, "Change:     ", words.change);
  page.code(field_indent + 2, words.code);
  if (!words.numerics.empty()) page.paragraph(plan_indent, "Numerics:   ", words.numerics);
  if (!finding.saving && kernel != nullptr) field("", inspection_command(*kernel, all));
  page.blank();
}

/// Unless `full`, only the first is printed whole, and the next two if they are above LOW. The rest
/// get a line each.
inline void print_findings(Page& page, const Findings& all, bool full, KernelLabels& labels,
                           const ShortPlaces& places) {
  const std::size_t most = full ? 50 : 6;
  bool is_brief = false;
  for (std::size_t at = 0; at < std::min(all.ranked.size(), most); ++at) {
    const Finding& finding = all.ranked[at];
    is_brief |= !full && (at == 3 || (at != 0 && finding.priority == Priority::low));
    if (!is_brief) {
      print_finding(page, finding, all, labels, places);
      continue;
    }
    const Kernel* kernel = finding.subject.kernel;
    page.line(0, fmt::format("{:<{}}{}{}: {}", priority_name(finding), plan_indent,
                             words_of(finding, all).title,
                             kernel != nullptr ? " in " + labels(kernel->name) : "",
                             saving_text(finding, all)));
  }
  if (all.ranked.size() > most)
    page.line(0, fmt::format("... ({})", counted(all.ranked.size() - most, "lesser finding")));
  if (all.ranked.empty()) page.line(0, "The rules found nothing to change.");
  if (is_brief || all.ranked.size() > most || all.ranked.empty()) page.blank();
}

inline void print_kernels_without_findings(Page& page, const Findings& all, KernelLabels& labels) {
  for (const bool is_fast : {true, false}) {
    const auto list = main_kernels(is_fast ? all.coverage.at_roof : all.coverage.uninspected, all);
    if (list.empty()) continue;
    page.blank();
    page.line(0,
              is_fast ? "Near a peak of this GPU, so no change is suggested:" : "Not inspected:");
    for (const KernelShare& each : list) {
      const Workload& workload = all.workloads[each.workload];
      page.paragraph(2, "- ",
                     fmt::format("{}: {} of GPU time. {}", labels(workload.kernel->name),
                                 percent(each.time_ns, all.coverage.total_ns()),
                                 is_fast ? roof_text(workload) : uninspected_reason(workload)));
      if (!workload.op.empty()) page.line(4, "in " + op_label(workload.op));
      const std::string command = is_fast ? "" : inspection_command(*workload.kernel, all);
      if (!command.empty()) page.line(4, command);
    }
  }
}

inline void print_plan(Page& page, const Findings& all, bool full, KernelLabels& labels,
                       const ShortPlaces& places) {
  if (all.coverage.total_ns() == 0 && all.ranked.empty()) return;
  page.heading("OPTIMIZATION PLAN");
  print_findings(page, all, full, labels, places);
  std::string notes = caveats_of(all);
  names::join(notes, " ", coverage_text(all));
  const NextCommand next = next_command(all, labels);
  names::join(notes, " ", next.lead);
  if (!notes.empty()) page.paragraph(notes);
  if (!next.command.empty()) page.line(2, next.command);
}

inline void print_optimizer_bound(Page& page, const Ranking& ranking) {
  if (ranking.total_ns == 0) return;
  page.heading("FOR THE AUTOKERNEL OPTIMIZER");
  page.paragraph(
      "The AutoKernel optimizer is a separate project, which rewrites kernels of the types that "
      "the "
      "ranking marks as supported. If you do not use it, skip this section.");
  page.blank();
  const std::uint64_t part_ns = ranking.supported_ns;
  page.line(0, "Supported kernels: " + percent(part_ns, ranking.total_ns) + " of GPU time");
  page.line(0,
            "Top 5 kernels:     " + percent(top_ns(ranking, 5), ranking.total_ns) + " of GPU time");
  if (part_ns == 0) {
    page.line(0, "Amdahl bound:      1.00x, as no supported kernel takes any time");
    return;
  }
  const std::optional<double> bound = amdahl_bound(part_ns, ranking.total_ns);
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

}  // namespace detail
AK_DETAIL_NAMESPACE_END
