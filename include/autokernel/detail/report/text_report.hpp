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
#include <autokernel/detail/report/summary_section.hpp>
#include <autokernel/detail/report/transfers_section.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/report/options.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Sections that the command adds after the summary.
using MoreSections = void (*)(Page&, const Profile&, std::size_t top, KernelLabels&);

inline Page report_page(const Profile& profile, const ReportOptions& options, MoreSections more) {
  const Ranking ranking = rank_kernels(profile, options.supported, options.shortener);
  const ShortPlaces places(profile);
  KernelLabels labels(options.shortener);
  Page page;
  print_summary(page, profile, ranking);
  if (more != nullptr) more(page, profile, options.top_kernels, labels);
  print_ranking(page, ranking, options.top_kernels, labels);
  print_ranking_by_elements(page, profile, ranking, options.top_kernels, labels);
  print_ranks(page, profile, ranking, options.top_kernels, labels);
  print_ops(page, profile, ranking, options.top_kernels, labels);
  print_transfers(page, profile, options.top_kernels);
  print_masks(page, profile, options.top_sites, labels, places);
  print_loops(page, profile, labels, places);
  print_launches(page, profile, options.top_kernels, labels);
  print_cost_of_counting(page, profile, labels, places);
  const Findings findings = findings_of(profile);
  print_occupancy(page, findings.workloads, options.top_kernels, labels);
  print_roofline(page, roofline_of(profile, findings.workloads), options.top_kernels, labels);
  print_plan(page, findings, ranking, labels, places);
  return page;
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY void write_report(const Profile& profile, const ReportOptions& options) {
  if (!options.out.write(report_page(profile, options, nullptr).text())) {
    warn("the report was not written in full; check that its output is open and not full.");
  }
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
