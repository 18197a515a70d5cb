// Compiles the text report and the naming rules for the whole command. It must not include
// profile.hpp, or the command would act on AUTOKERNEL_PROFILE itself.
#define AUTOKERNEL_IMPLEMENTATION
#include <autokernel/names/shortener.hpp>
#include <autokernel/report/text.hpp>

#include <cli/formats/pytorch_tables.hpp>
#include <cli/library.hpp>

namespace command {

std::string text_report(const Profile& profile, const Shortener& shortener, std::size_t top) {
  const auto print_pytorch = [](detail::Page& page, const Profile& of, std::size_t rows,
                                detail::KernelLabels& labels) {
    for (const auto& [title, table, all] : PyTorchTables(of, rows).tables(labels)) {
      std::string heading(title);
      for (char& letter : heading)
        letter = detail::names::is_lower(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
      if (all > table.rows.size())
        heading += fmt::format(" (the top {} of {})", table.rows.size(), detail::grouped(all));
      page.heading(heading);
      print_table(page, table);
    }
  };
  ReportOptions options;
  options.top_kernels = top;
  options.shortener = shortener;
  return detail::report_page(profile, options, print_pytorch).text();
}

}  // namespace command
