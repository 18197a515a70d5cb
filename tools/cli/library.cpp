// Compiles the text report and the naming rules for the whole command. It must not include
// profile.hpp, or the command would act on AUTOKERNEL_PROFILE itself.
#define AUTOKERNEL_IMPLEMENTATION
#include <autokernel/names/shortener.hpp>
#include <autokernel/report/text.hpp>

#include <advice/all_rules.hpp>
#include <cli/formats/line_tables.hpp>
#include <cli/formats/pytorch_tables.hpp>
#include <cli/library.hpp>

namespace command {

namespace {

void print_tables(detail::Page& page, const std::vector<TitledTable>& tables) {
  for (const auto& [title, table, all] : tables)
    print_top(page, detail::in_capitals(std::string(title)), table, all);
}

void print_full_sections(detail::Page& page, const Profile& profile, std::size_t rows,
                         detail::KernelLabels& labels) {
  print_tables(page, line_tables(profile, rows, /*full=*/true, labels));
  print_tables(page, PyTorchTables(profile, rows).tables(labels));
}

void print_short_sections(detail::Page& page, const Profile& profile, std::size_t rows,
                          detail::KernelLabels& labels) {
  if (const detail::Ranking ranking = ranking_of(profile, Shortener());
      has_timed_ranks(profile, ranking)) {
    page.blank();
    page.paragraph(0, "Straggler: ", straggler_verdict(profile, balance_of(profile, ranking)));
  }
  print_tables(page, line_tables(profile, rows, /*full=*/false, labels));
}

}  // namespace

std::string text_report(const Profile& profile, const Shortener& shortener, Length length) {
  ReportOptions options;
  options.top_kernels = length.top;
  options.full = length.full;
  options.shortener = shortener;
  const detail::Findings findings = advice::findings_of(profile);
  detail::TextReport report(profile, findings, options);
  return length.full ? report.full_text(print_full_sections)
                     : report.short_text(print_short_sections);
}

}  // namespace command
