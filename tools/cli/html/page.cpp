// Assembles the page's data. The *_data.hpp files write its parts, and web/ draws them.
#include <cli/formats/visual.hpp>
#include <cli/formats/visual_inputs.hpp>
#include <cli/html/diff_data.hpp>
#include <cli/html/document.hpp>
#include <cli/html/run_data.hpp>

namespace command {
namespace {

using namespace html;

/// `comparison` is null unless the page shows a diff.
std::string html_of(const VisualInputs& inputs, const Shortener& shortener,
                    std::optional<std::size_t> top, bool with_source, Comparison* comparison) {
  const Stacks stacks = stacks_of(inputs.bars, default_label_count);
  const bool has_several_runs = inputs.bars.size() > 1;
  Names names;
  JsonWriter json(page_style);
  json.begin_object();
  json.key("diff").object_or_null(comparison != nullptr,
                                  [&] { write_diff(json, *comparison, names); });
  json.key("palette").array(palette);
  json.member("top", top);
  json.member("with_source", with_source);
  json.key("runs").begin_array();
  for (std::size_t at = 0; at < inputs.runs.size(); ++at) {
    // Reuse the shared labels, so that each has one colour throughout the page.
    Stacks own{stacks.is_timed, stacks.labels, {stacks.bars[at]}};
    if (inputs.bars[at].is_timed != stacks.is_timed)
      own = stacks_of({inputs.bars[at]}, default_label_count);
    std::optional<SourceFinder> finder;
    if (with_source) finder.emplace(inputs.runs[at].file);
    json.object([&] { write_run(json, inputs.runs[at].profile, shortener, names, finder, own); });
  }
  json.end_array();
  json.key("stacks").object_or_null(has_several_runs, [&] { write_stacks(json, stacks); });
  json.key("warnings").array(has_several_runs ? inputs.warnings : std::vector<std::string>());
  json.end_object();

  std::string title;
  for (const LabelTotals& bar : inputs.bars) detail::list_item(title, bar.title, " vs ");
  return document(title, names, json.text());
}

}  // namespace

std::string html_report(const VisualRequest& request) {
  return html_of(load_visual_inputs(request), request.shortener, request.options.selection.top,
                 request.options.with_source, nullptr);
}

std::string diff_as_html(Comparison& comparison) {
  const DiffRequest& request = comparison.request;
  Selection rules;
  rules.rules_file = request.rules_file;
  const Filter filter(rules);
  VisualInputs inputs{{}, {}, comparison.warnings};
  inputs.runs.push_back({request.old_file, comparison.before});
  inputs.runs.push_back({request.new_file, comparison.after});
  const std::vector<std::string> titles = titles_of({request.old_file, request.new_file});
  for (std::size_t at = 0; at < 2; ++at) {
    filter.apply(inputs.runs[at].profile);
    inputs.bars.push_back(
        label_totals((at == 0 ? "Old: " : "New: ") + titles[at], inputs.runs[at].profile));
  }
  return html_of(inputs, filter.shortener(), request.top, request.with_source, &comparison);
}

}  // namespace command
