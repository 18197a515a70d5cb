// Compiles the text report and the naming rules for the whole command. It must not include
// profile.hpp, or the command would act on AUTOKERNEL_PROFILE itself.
#define AUTOKERNEL_IMPLEMENTATION
#include <autokernel/names/shortener.hpp>
#include <autokernel/report/text.hpp>

#include <advice/pytorch_advice.hpp>
#include <cli/formats/pytorch_tables.hpp>
#include <cli/library.hpp>

namespace command {

std::string text_report(const Profile& profile, const Shortener& shortener, Length length) {
  const auto print_pytorch = [](detail::Page& page, const Profile& of, std::size_t rows,
                                detail::KernelLabels& labels) {
    for (const auto& [title, table, all] : PyTorchTables(of, rows).tables(labels)) {
      print_top(page, detail::in_capitals(std::string(title)), table, all);
    }
  };
  const auto print_straggler = [](detail::Page& page, const Profile& of, std::size_t /*rows*/,
                                  detail::KernelLabels& /*labels*/) {
    const detail::Ranking ranking = ranking_of(of, Shortener());
    if (!has_timed_ranks(of, ranking)) return;
    page.blank();
    page.paragraph(0, "Straggler: ", straggler_verdict(of, balance_of(of, ranking)));
  };
  ReportOptions options;
  options.top_kernels = length.top;
  options.full = length.full;
  options.shortener = shortener;
  const detail::Findings findings = advice::findings_of(profile);
  detail::TextReport report(profile, findings, options);
  return length.full ? report.full_text(print_pytorch) : report.short_text(print_straggler);
}

}  // namespace command
