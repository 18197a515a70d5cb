#include <cli/library.hpp>

#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/report/text_report.hpp>

namespace command {

namespace detail = autokernel::detail;

std::string text_report(const autokernel::Profile& profile, const Shortener& shortener,
                        std::size_t top_kernels) {
  std::string text;
  autokernel::ReportOptions options;
  options.out = &text;
  options.top_kernels = top_kernels;
  options.shortener = shortener;
  detail::write_report(profile, options);
  return text;
}

std::string profile_json(const autokernel::Profile& profile) { return detail::to_json(profile); }

detail::Ranking ranking_of(const autokernel::Profile& profile, const Shortener& shortener) {
  return detail::rank_kernels(profile, detail::optimiser_op_types, shortener);
}

std::string legend_label(const Shortener& shortener, std::string_view name) {
  return shortener(name);
}

std::string detailed_label(const Shortener& shortener, std::string_view name) {
  return shortener.detailed(name);
}

autokernel::OpType type_by_name(const Shortener& shortener, std::string_view name) {
  return shortener.classify(name);
}

}  // namespace command
