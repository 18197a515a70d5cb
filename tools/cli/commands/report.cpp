// `autokernel report`, and the report that `autokernel run` prints.
#include <advice/all_rules.hpp>
#include <cli/commands/commands.hpp>
#include <cli/commands/inputs.hpp>
#include <cli/commands/output.hpp>
#include <cli/commands/overwrite.hpp>
#include <cli/failure.hpp>
#include <cli/formats/csv.hpp>
#include <cli/formats/findings_json.hpp>
#include <cli/formats/markdown_report.hpp>
#include <cli/formats/optimiser_input.hpp>
#include <cli/formats/visual.hpp>
#include <cli/library.hpp>
#include <cli/transform/filter.hpp>
#include <cli/transform/times_from.hpp>

#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/report/options.hpp>

#include <unistd.h>

#include <cstdint>
#include <unordered_set>
#include <utility>

namespace command {
namespace {

std::string markdown_report(const Profile& profile, const Shortener& shortener, Length length) {
  return MarkdownReport(profile, shortener, length).text(advice::findings_of(profile));
}

std::string json_report(const Profile& profile, const Shortener& /*unused*/, Length /*unused*/) {
  return detail::to_json(profile);
}

void keep_top_kernels(Profile& profile, const Shortener& shortener, std::size_t top) {
  if (top >= profile.kernels.size()) return;
  std::unordered_set<std::string> names;
  for (const auto& row : counted_ranking(profile, ranking_of(profile, shortener))) {
    if (names.size() < top) names.insert(row.ranked.kernel->name);
  }
  const auto is_top = [&names](const std::string& name) { return names.count(name) != 0; };
  Profile part = Subset(is_top, {}).of(profile);
  note_filter(part, profile, "--top " + std::to_string(top));
  profile = std::move(part);
}

struct Format {
  std::string_view name;
  std::string_view ending;
  std::string (*draw)(const VisualRequest&);  ///< if set, the three below are unused
  std::string (*write)(const Profile&, const Shortener&, Length) = nullptr;
  std::size_t default_top = SIZE_MAX;
  bool includes_warnings = true;  ///< if not, they go to stderr
};

constexpr Format formats[] = {
    {"text", ".txt", nullptr, text_report, ReportOptions::by_length, true},
    {"json", ".json", nullptr, json_report, SIZE_MAX, true},
    {"html", ".html", html_report},
    {"svg", ".svg", svg_report},
    {"trace", ".trace.json", trace_report},
    {"csv", ".csv", nullptr, csv_report, SIZE_MAX, false},
    {"markdown", ".md", nullptr, markdown_report, 20, true},
    {"findings", ".findings.json", nullptr, findings_report, SIZE_MAX, false},
    {"plan", "profile_report.json", nullptr, plan_report, SIZE_MAX, false},
};

}  // namespace

std::string report_formats() { return names_of(formats); }

void report(const ReportRequest& request) {
  const Format& format = format_for(request.destination, formats);
  const Selection& selection = request.selection;
  const Filter filter(selection);
  const std::string& output = request.destination.path;
  const OverwriteCheck overwrite(request.destination, request.files,
                                 {request.times_file, selection.rules_file});
  const bool writes_profile = format.name == "json";
  if (!writes_profile) overwrite.check_for_report();
  const std::vector<std::string>& files = overwrite.files();
  std::vector<std::string> inputs = files;
  inputs.insert(inputs.end(), {request.times_file, selection.rules_file});
  refuse_stdin_twice(inputs);

  const auto prepare = [&](Profile& profile) {
    if (!request.times_file.empty()) {
      TimesFrom(load_all(files_in({request.times_file}, output)), request.times_file,
                filter.shortener())
          .apply_to(profile);
    }
    filter.apply(profile);
  };
  if (format.draw != nullptr)
    return deliver(output, format.draw({request, files, filter.shortener(), prepare}));

  Profile profile = load_all(files);
  prepare(profile);
  if (!format.includes_warnings) {
    for (const std::string& warning : warnings_of(profile)) detail::warn(warning);
  }
  const std::size_t top = selection.top.value_or(format.default_top);
  if (writes_profile) {
    keep_top_kernels(profile, filter.shortener(), top);
    overwrite.check_for_profile(profile);
  }
  std::string text = format.write(profile, filter.shortener(), {top, selection.full});
  if (format.name == "text" && is_stdout(output)) text = coloured_for(STDOUT_FILENO, text);
  deliver(output, text);
}

std::function<void(const Profile&)> reporter_for_run(const Selection& selection) {
  return
      [filter = Filter(selection), length = Length{selection.top.value_or(formats[0].default_top),
                                                   selection.full}](Profile profile) {
        try {
          filter.apply(profile);
        } catch (const Failure& failure) {
          detail::warn(failure.what() + std::string(" The whole report follows."));
        }
        const detail::SignalShield shield;
        detail::write_all(
            STDERR_FILENO,
            coloured_for(STDERR_FILENO, text_report(profile, filter.shortener(), length)));
      };
}

}  // namespace command
