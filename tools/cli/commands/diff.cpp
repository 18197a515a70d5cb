// `autokernel diff`, with its JSON and CSV formats.
#include <cli/commands/commands.hpp>
#include <cli/commands/inputs.hpp>
#include <cli/commands/name_rules.hpp>
#include <cli/commands/output.hpp>
#include <cli/commands/overwrite.hpp>
#include <cli/compare/comparison.hpp>
#include <cli/failure.hpp>
#include <cli/formats/csv.hpp>
#include <cli/formats/diff_tables.hpp>
#include <cli/formats/visual.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/json/writer.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cstdint>

namespace command {
namespace {

using Number = std::optional<double>;

Number percent_of_old(const compare::TimeChange& change, double time_ns) {
  return has_ratio(change) ? Number(100 * time_ns / old_ns(change)) : std::nullopt;
}

void write_change(detail::JsonWriter& json, const compare::TimeChange& change) {
  const auto write_side = [&](const char* key, const std::optional<compare::Timed>& side) {
    json.key(key).object_or_null(side.has_value(), [&] {
      json.member("name", side->name);
      json.member("calls", side->calls);
      json.member("time_ns", known_time(side));
    });
  };
  json.member("verdict", verdict_name(change.verdict));
  json.member("change_percent", percent_of_old(change, growth_ns(change)));
  json.member("noise_percent", percent_of_old(change, change.noise_ns));
  write_side("old", change.before);
  write_side("new", change.after);
}

void write_change(detail::JsonWriter& json, const compare::LineChange& change) {
  const auto write_side = [&](const char* key, const std::optional<compare::Counted>& side) {
    json.key(key).object_or_null(side.has_value(), [&] {
      json.member("file", side->place->file);
      json.member("line", side->place->line);
      json.member("macro", side->place->macro);
      json.member("count", side->count);
      json.member("idle_percent", 100 * idle_share(*side));
      if (const auto extra = extra_passes(*side)) json.member("extra_passes", *extra);
      json.member("exact", side->exact);
      json.member("sampled", is_sampled(*side));
    });
  };
  json.member("verdict", verdict_name(change.verdict));
  write_side("old", change.before);
  write_side("new", change.after);
}

std::string diff_as_json(Comparison& comparison) {
  detail::JsonWriter json({/*multiline_object_depth=*/1});
  const auto write_list = [&](const char* key, const auto& changes) {
    const std::size_t top = std::min(comparison.request.top.value_or(SIZE_MAX), changes.size());
    json.key(key).begin_array();
    for (std::size_t i = 0; i < top; ++i) json.object([&] { write_change(json, changes[i]); });
    json.end_array();
  };
  const compare::Diff& diff = comparison.diff;
  json.begin_object();
  json.member("format", "autokernel-diff");
  json.member("version", 1);
  json.member("gate", import::lower(comparison.outcome()));
  json.key("failures").array(comparison.failures);
  json.key("undecided").array(comparison.undecided);
  json.key("warnings").array(comparison.warnings);
  json.key("wall").object([&] { write_change(json, diff.wall); });
  json.key("gpu_idle_percent").object([&] {
    json.member("old", gpu_idle_percent(comparison.before.run));
    json.member("new", gpu_idle_percent(comparison.after.run));
  });
  json.key("total").object([&] { write_change(json, diff.total); });
  json.key("copies").object([&] { write_change(json, diff.copies); });
  write_list("kernels", diff.kernels);
  write_list("ops", diff.ops);
  write_list("sites", diff.sites);
  write_list("loops", diff.loops);
  json.end_object();
  return std::move(json).finish();
}

std::string diff_as_csv(Comparison& comparison) {
  std::string csv = "kind,name,verdict,unit,old,new,change_percent,noise_percent\r\n";
  const auto row = [&csv](const char* kind, std::string_view name, std::string_view verdict,
                          const char* unit, std::array<Number, 4> numbers) {
    csv += fmt::format("{},{},{},{}", kind, csv_text(name), verdict, unit);
    for (const Number& number : numbers) csv += number ? fmt::format(",{:.3f}", *number) : ",";
    csv += "\r\n";
  };
  const auto time_row = [&](const char* kind, const compare::TimeChange& change) {
    row(kind, change.latest().name, verdict_name(change.verdict), "ns",
        {known_time(change.before), known_time(change.after),
         percent_of_old(change, growth_ns(change)), percent_of_old(change, change.noise_ns)});
  };
  const auto line_row = [&](const char* kind, const compare::LineChange& change) {
    const auto idle = [](const std::optional<compare::Counted>& side) {
      return side ? Number(100 * idle_share(*side)) : std::nullopt;
    };
    const Place& place = *change.latest().place;
    row(kind, fmt::format("{}:{}", place.file, place.line), verdict_name(change.verdict),
        "idle percent", {idle(change.before), idle(change.after)});
  };
  const auto rows = [&](const char* kind, const auto& changes, const auto& write) {
    const std::size_t top = std::min(comparison.request.top.value_or(SIZE_MAX), changes.size());
    for (std::size_t i = 0; i < top; ++i) write(kind, changes[i]);
  };
  const compare::Diff& diff = comparison.diff;
  time_row("wall", diff.wall);
  row("gpu_idle", "", "", "idle percent",
      {gpu_idle_percent(comparison.before.run), gpu_idle_percent(comparison.after.run)});
  time_row("total", diff.total);
  time_row("copies", diff.copies);
  if (!comparison.gates.empty()) row("gate", "", import::lower(comparison.outcome()), "", {});
  for (const std::string& text : comparison.failures) row("failure", text, "", "", {});
  for (const std::string& text : comparison.undecided) row("undecided", text, "", "", {});
  for (const std::string& text : comparison.warnings) row("warning", text, "", "", {});
  rows("kernel", diff.kernels, time_row);
  rows("op", diff.ops, time_row);
  rows("site", diff.sites, line_row);
  rows("loop", diff.loops, line_row);
  return csv;
}

struct DiffFormat {
  std::string_view name;
  std::string_view ending;
  std::string (*write)(Comparison&);
};

constexpr DiffFormat formats_of_diff[] = {
    {"text", ".txt", diff_as_text},  {"markdown", ".md", diff_as_markdown},
    {"json", ".json", diff_as_json}, {"csv", ".csv", diff_as_csv},
    {"html", ".html", diff_as_html},
};

}  // namespace

std::string diff_formats() { return names_of(formats_of_diff); }

bool diff(const DiffRequest& request) {
  const DiffFormat& format = format_for(request.destination, formats_of_diff);
  const Shortener shortener = shortener_from(request.rules_file);
  const std::string& output = request.destination.path;
  refuse_stdin_twice({request.old_file, request.new_file});
  const std::vector<std::string> old_files = files_in({request.old_file}, "");
  const std::vector<std::string> new_files = files_in({request.new_file}, "");
  std::vector<std::string> inputs = {request.rules_file};
  inputs.insert(inputs.end(), old_files.begin(), old_files.end());
  inputs.insert(inputs.end(), new_files.begin(), new_files.end());
  refuse_to_overwrite(output, inputs);
  const Profile before = load_all(old_files);
  const Profile after = load_all(new_files);

  Comparison comparison(request, before, after, shortener);
  const bool is_text_on_stdout = format.name == "text" && is_stdout(output);
  const std::string text = format.write(comparison);
  deliver(output, is_text_on_stdout ? coloured_for(STDOUT_FILENO, text) : text);
  if (!is_text_on_stdout) {
    // Print the failures on stderr too, so that a CI log shows why the job failed.
    for (const std::string& failure : comparison.failures) detail::warn("FAILED: " + failure);
  }
  if (comparison.outcome() != "UNDECIDED") return comparison.failures.empty();
  throw Failure("{}", fmt::join(comparison.undecided, " "));
}

}  // namespace command
