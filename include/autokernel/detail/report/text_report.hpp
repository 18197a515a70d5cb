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

#include <algorithm>
#include <cstddef>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Builds the default report or the full one. They are separate functions, so that a program
/// compiles only the sections that it can print.
class TextReport {
 public:
  /// Sections that the command adds after the plan.
  using MoreSections = void (*)(Page&, const Profile&, std::size_t top, KernelLabels&);

  TextReport(const Profile& profile, const Findings& findings, const ReportOptions& options)
      : profile_(profile),
        findings_(findings),
        options_(options),
        top_(options.top_kernels != ReportOptions::by_length ? options.top_kernels
                                                             : (options.full ? 20 : 5)),
        ranking_(rank_kernels(profile, options.supported, options.shortener)),
        places_(profile),
        labels_(options.shortener) {
    // Equal labels are numbered in the order of their first use, which should be the ranking's.
    for (std::size_t at = 0; at < std::min(top_, ranking_.rows.size()); ++at)
      labels_(ranking_.rows[at].kernel->name);
    page_.has_short_headings = !options.full;
    print_summary(page_, profile, ranking_, options.full);
    print_split(page_, findings);
    print_plan(page_, findings, options.full, labels_, places_);
  }

  const std::string& short_text(MoreSections more = nullptr) {
    if (more != nullptr) more(page_, profile_, top_, labels_);
    print_top_ops(page_, profile_, ranking_, top_);
    print_rankings();
    print_top_masks(page_, profile_, options_.top_sites, ranking_.timed, labels_, places_);
    print_top_loops(page_, profile_, options_.top_sites, places_);
    print_launches(page_, profile_, top_, labels_);
    if (!has_work(profile_)) return page_.text();
    page_.blank();
    if (!hot_unscoped_macros(profile_, places_).empty())
      page_.line(0, "Macros outside any scope slow their kernels down: see COST OF COUNTING.");
    page_.line(0, "For every section at full length, add --full, or set ReportOptions::full.");
    return page_.text();
  }

  const std::string& full_text(MoreSections more = nullptr) {
    print_kernels_without_findings(page_, findings_, labels_);
    if (more != nullptr) more(page_, profile_, top_, labels_);
    print_rankings();
    print_ranks(page_, profile_, ranking_, top_, labels_);
    print_ops(page_, profile_, ranking_, top_, labels_);
    print_transfers(page_, profile_, top_);
    print_masks(page_, profile_, options_.top_sites, labels_, places_);
    print_loops(page_, profile_, labels_, places_);
    print_launches(page_, profile_, top_, labels_);
    print_cost_of_counting(page_, profile_, labels_, places_);
    print_occupancy(page_, findings_.workloads, top_, labels_);
    print_roofline(page_, roofline_of(profile_, findings_.workloads), top_, labels_);
    print_optimizer_bound(page_, ranking_);
    return page_.text();
  }

 private:
  void print_rankings() {
    print_ranking(page_, ranking_, top_, options_.full, labels_);
    print_ranking_by_elements(page_, profile_, ranking_, top_, labels_);
  }

  const Profile& profile_;
  const Findings& findings_;
  const ReportOptions& options_;
  std::size_t top_;
  Ranking ranking_;
  ShortPlaces places_;
  KernelLabels labels_;
  Page page_;
};

inline void write_text(const std::string& text, const ReportOptions& options) {
  if (!options.out.write(text))
    warn("the report was not written in full; check that its output is open and not full.");
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY void write_short_report(const Profile& profile, const ReportOptions& options) {
  write_text(TextReport(profile, findings_of(profile), options).short_text(), options);
}

AK_DETAIL_BODY void write_full_report(const Profile& profile, const ReportOptions& options) {
  write_text(TextReport(profile, findings_of(profile), options).full_text(), options);
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
