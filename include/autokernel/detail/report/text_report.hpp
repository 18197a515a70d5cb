// Writes the text report, section by section.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/report/counting_section.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/launches_section.hpp>
#include <autokernel/detail/report/loops_section.hpp>
#include <autokernel/detail/report/masks_section.hpp>
#include <autokernel/detail/report/occupancy_section.hpp>
#include <autokernel/detail/report/ops_section.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/plan_section.hpp>
#include <autokernel/detail/report/ranking_section.hpp>
#include <autokernel/detail/report/ranks_section.hpp>
#include <autokernel/detail/report/roofline_section.hpp>
#include <autokernel/detail/report/short_sections.hpp>
#include <autokernel/detail/report/summary_section.hpp>
#include <autokernel/detail/report/transfers_section.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/report/options.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Sections that the command adds to the full report, after the plan.
using MoreSections = void (*)(Page&, const Profile&, std::size_t top, KernelLabels&);

inline Page report_page(const Profile& profile, const Findings& findings,
                        const ReportOptions& options, MoreSections more) {
  const bool full = options.full;
  const std::size_t top =
      options.top_kernels != ReportOptions::by_length ? options.top_kernels : (full ? 20 : 5);
  const Ranking ranking = rank_kernels(profile, options.supported, options.shortener);
  const ShortPlaces places(profile);
  KernelLabels labels(options.shortener);
  // Equal labels are numbered in the order of their first use, which should be the ranking's.
  for (std::size_t at = 0; at < std::min(top, ranking.rows.size()); ++at)
    labels(ranking.rows[at].kernel->name);
  Page page;
  page.has_short_headings = !full;
  print_summary(page, profile, ranking, full);
  print_split(page, findings);
  if (!full && has_timed_ranks(profile, ranking))
    page.paragraph(0, "Straggler: ", straggler_verdict(profile, balance_of(profile, ranking)));
  print_plan(page, findings, full, labels, places);
  if (!full) print_top_ops(page, profile, ranking, top);
  if (full && more != nullptr) more(page, profile, top, labels);
  print_ranking(page, ranking, top, full, labels);
  print_ranking_by_elements(page, profile, ranking, top, labels);
  if (!full) {
    print_top_masks(page, profile, options.top_sites, ranking.timed, labels, places);
    print_top_loops(page, profile, options.top_sites, places);
    print_launches(page, profile, top, labels);
    if (!has_work(profile)) return page;
    page.blank();
    if (!hot_unscoped_macros(profile, places).empty())
      page.line(0, "Macros outside any scope slow their kernels down: see COST OF COUNTING.");
    page.line(0, "For every section at full length, add --full, or set ReportOptions::full.");
    return page;
  }
  print_ranks(page, profile, ranking, top, labels);
  print_ops(page, profile, ranking, top, labels);
  print_transfers(page, profile, top);
  print_masks(page, profile, options.top_sites, labels, places);
  print_loops(page, profile, labels, places);
  print_launches(page, profile, top, labels);
  print_cost_of_counting(page, profile, labels, places);
  print_occupancy(page, findings.workloads, top, labels);
  print_roofline(page, roofline_of(profile, findings.workloads), top, labels);
  print_optimizer_bound(page, ranking);
  return page;
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY void write_report(const Profile& profile, const ReportOptions& options) {
  if (!options.out.write(report_page(profile, findings_of(profile), options, nullptr).text())) {
    warn("the report was not written in full; check that its output is open and not full.");
  }
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
