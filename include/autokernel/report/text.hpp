// print_report: a Profile as text.
#pragma once

#include <autokernel/model/profile.hpp>
#include <autokernel/report/options.hpp>

#if !defined(AUTOKERNEL_DISABLE)
#include <autokernel/analysis/ranking.hpp>
#include <autokernel/report/labels.hpp>
#include <autokernel/report/loops_section.hpp>
#include <autokernel/report/masks_section.hpp>
#include <autokernel/report/message.hpp>
#include <autokernel/report/ops_section.hpp>
#include <autokernel/report/page.hpp>
#include <autokernel/report/plan_section.hpp>
#include <autokernel/report/ranking_section.hpp>
#include <autokernel/report/summary_section.hpp>
#endif

AK_DETAIL_NAMESPACE_BEGIN

#if !defined(AUTOKERNEL_DISABLE)
namespace detail {

inline Page report_page(const Profile& profile, const ReportOptions& options) {
  const Ranking ranking = rank_kernels(profile, options.supported, options.shortener);
  const ShortPlaces places(profile);
  KernelLabels labels(options.shortener);
  Page page;
  print_summary(page, profile, ranking);
  print_ranking(page, ranking, options.top_kernels, labels);
  print_ranking_by_elements(page, profile, ranking, options.top_kernels, labels);
  print_ops(page, profile, ranking, options.top_kernels, labels);
  print_transfers(page, profile);
  print_masks(page, profile, options.top_sites, labels, places);
  print_loops(page, profile, labels, places);
  print_plan(page, profile, ranking, labels, places);
  return page;
}

}  // namespace detail
#endif

inline namespace AK_DETAIL_MODE {

/// Writes the report (docs/report.md) to `options.out` in one piece, and flushes it.
/// Under AUTOKERNEL_DISABLE it does nothing.
inline void print_report([[maybe_unused]] const Profile& profile,
                         [[maybe_unused]] const ReportOptions& options = {}) {
#if !defined(AUTOKERNEL_DISABLE)
  if (!options.out.write(detail::report_page(profile, options).text())) {
    detail::warn("the report was not written in full; check that its output is open and has room.");
  }
#endif
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
