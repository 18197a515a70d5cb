#include <cli/html/page.hpp>

#include <cli/formats/chrome_trace.hpp>
#include <cli/formats/svg.hpp>
#include <cli/html/diff_data.hpp>
#include <cli/html/document.hpp>
#include <cli/html/inputs.hpp>
#include <cli/html/run_data.hpp>

namespace command {
namespace {

using namespace page;

constexpr std::size_t usual_labels = 10;

void warn_of(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) detail::warn(warning);
}

std::string html_of(const Inputs& inputs, const Shortener& shortener,
                    std::optional<std::size_t> top, bool with_source, Names& names,
                    const std::string& diff) {
  const Stacks stacks = stacks_of(inputs.bars, usual_labels);
  Array runs;
  for (std::size_t at = 0; at < inputs.runs.size(); ++at) {
    // A label keeps its colour throughout the page.
    Stacks own{stacks.is_timed, stacks.labels, {stacks.bars[at]}};
    if (inputs.bars[at].is_timed != stacks.is_timed)
      own = stacks_of({inputs.bars[at]}, usual_labels);
    std::optional<SourceFinder> finder;
    if (with_source) finder.emplace(inputs.runs[at].file);
    runs.add(RunData(inputs.runs[at].profile, shortener, names).json(finder, own));
  }
  std::string title;
  for (const Amounts& bar : inputs.bars) detail::list_item(title, bar.title, " vs ");
  const bool compares = inputs.bars.size() > 1;
  return document(title, names,
                  object({{"palette", array(palette, text)},
                          {"top", count(top)},
                          {"with_source", json::boolean(with_source)},
                          {"runs", runs.json()},
                          {"stacks", compares ? stacks_data(stacks) : "null"},
                          {"warnings", compares ? array(inputs.warnings, text) : "[]"},
                          {"diff", diff}}));
}

Timeline timeline_of(Profile& profile, const PageRequest& request) {
  if (profile.timeline) return *std::exchange(profile.timeline, std::nullopt);
  const std::string lacks = request.files[0] + " has no timeline. ";
  if (profile.source == "kineto") throw Failure(lacks + "Perfetto opens a PyTorch trace as it is.");
  if (profile.source == "merged")
    throw Failure(lacks + "Merging leaves them out, so give the file of one process.");
  throw Failure(lacks +
                "Record one with `autokernel run --timeline -o run.json -- PROGRAM`, or with "
                "SessionOptions::timeline.");
}

/// Applies the filters to `profile`, and the same to its `timeline`.
void filter_timeline(Timeline& timeline, Profile& profile, const PageRequest& request) {
  const Selection& selection = request.asked.selection;
  detail::NumberByName all_calls;
  for (const autokernel::Kernel& kernel : profile.kernels) all_calls[kernel.name] = kernel.calls;
  request.prepare(profile);
  if (selection.ops.empty() && selection.kernels.empty() && selection.types.empty() &&
      !selection.top) {
    return;
  }
  std::map<std::string, Kept> by_name;
  std::uint64_t calls = 0;
  for (const detail::RankedKernel& row : ranking_of(profile, request.shortener).rows) {
    if (by_name.size() == selection.top) {
      profile.warnings.push_back("The trace has only the " +
                                 detail::counted(by_name.size(), "slowest kernel") + " of " +
                                 detail::grouped(profile.kernels.size()) + '.');
      break;
    }
    const autokernel::Kernel& kernel = *row.kernel;
    by_name[kernel.name] = kernel.calls == all_calls[kernel.name] ? Kept::all : Kept::inside_ops;
    calls += kernel.calls;
  }
  std::vector<Kept> kept;
  kept.reserve(timeline.names.size());
  for (const std::string& name : timeline.names) kept.push_back(by_name[name]);
  narrow(timeline, kept, selection.ops);
  if (selection.ops.empty() || timeline.gpu.size() >= calls) return;
  profile.warnings.push_back(
      "The trace has " + detail::grouped(timeline.gpu.size()) + " of the " +
      detail::counted(calls, "launch", "launches") +
      " that match. A timeline knows a graph's kernels only by the ops open at its replay.");
}

}  // namespace

std::string html_report(const PageRequest& request) {
  Names names;
  return html_of(load_inputs(request), request.shortener, request.asked.selection.top,
                 request.asked.with_source, names, "null");
}

std::string svg_report(const PageRequest& request) {
  constexpr std::size_t most_ranks = 32;
  Inputs inputs = load_inputs(request);
  warn_of(inputs.warnings);
  std::string note;
  std::vector<std::string> lines;
  if (inputs.bars.size() == 1) {
    lines = std::exchange(inputs.bars[0].wall_time, {});
    const Profile& profile = inputs.runs[0].profile;
    const std::size_t ranks = profile.run.ranks.size();
    note = profile.run.model;
    if (ranks > 1 && inputs.bars[0].is_timed) {
      inputs.bars = amounts_by_rank(profile, ranking_of(profile, request.shortener), most_ranks);
      if (ranks > most_ranks) {
        note = count(most_ranks) + " of " + detail::counted(ranks, "rank") +
               ", chosen evenly from the slowest to the fastest";
      }
    }
  }
  const Selection& selection = request.asked.selection;
  for (const auto* parts : {&selection.ops, &selection.kernels, &selection.types}) {
    if (!parts->empty()) detail::list_item(note, "only " + first_few(*parts), "; ");
  }
  if (!note.empty()) lines.insert(lines.begin(), note);
  return SvgChart(stacks_of(inputs.bars, selection.top.value_or(usual_labels))).draw(lines);
}

std::string trace_report(const PageRequest& request) {
  if (request.files.size() > 1)
    throw Failure("a timeline is of one process, so --format trace takes one file at a time.");
  if (!request.asked.times_file.empty())
    throw Failure("a timeline has its own times, so --format trace takes no --times-from.");
  Profile profile = load_all(request.files);
  Timeline timeline = timeline_of(profile, request);
  filter_timeline(timeline, profile, request);
  warn_of(warnings_of(profile));
  return ChromeTrace(timeline, request.shortener).json(profile);
}

std::string diff_as_html(Comparison& comparison) {
  const DiffRequest& request = comparison.request;
  Selection rules;
  rules.rules_file = request.rules_file;
  const Filter filter(rules);
  Inputs inputs{{}, {}, comparison.warnings};
  inputs.runs.push_back({request.old_file, comparison.before});
  inputs.runs.push_back({request.new_file, comparison.after});
  const std::vector<std::string> titles = titles_of({request.old_file, request.new_file});
  for (std::size_t at = 0; at < 2; ++at) {
    filter.apply(inputs.runs[at].profile);
    inputs.bars.push_back(
        amounts_of((at == 0 ? "Old: " : "New: ") + titles[at], inputs.runs[at].profile));
  }
  Names names;
  return html_of(inputs, filter.shortener(), request.top, request.with_source, names,
                 diff_data(comparison, names));
}

}  // namespace command
