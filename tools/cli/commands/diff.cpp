#include <cli/commands/commands.hpp>
#include <cli/commands/inputs.hpp>
#include <cli/commands/output.hpp>
#include <cli/commands/rules.hpp>
#include <cli/compare/comparison.hpp>
#include <cli/failure.hpp>
#include <cli/formats/csv.hpp>
#include <cli/formats/diff_tables.hpp>
#include <cli/formats/json_text.hpp>
#include <cli/html/page.hpp>
#include <cli/import/text.hpp>

#include <unistd.h>

#include <array>
#include <cstdint>

namespace command {
namespace {

std::string number_if(bool is_known, double value) {
  return is_known ? plain_number(value, 3) : "null";
}

std::string to_json(const compare::Timed& side) {
  return json::object({{"name", json::string(side.name)},
                       {"calls", plain_number(side.calls, 3)},
                       {"time_ns", number_if(side.has_time, side.time_ns)}});
}

std::string to_json(const compare::Counted& side) {
  return json::object({{"file", json::string(side.place->file)},
                       {"line", std::to_string(side.place->line)},
                       {"macro", json::string(side.place->macro)},
                       {"count", plain_number(side.count, 3)},
                       {"idle_percent", plain_number(100 * compare::idle_share(side), 3)},
                       {"exact", json::boolean(side.exact)}});
}

template <class Side>
std::string to_json(const std::optional<Side>& side) {
  return side ? to_json(*side) : "null";
}

std::string to_json(const compare::TimeChange& change) {
  const auto percent = [&change](double time_ns) {
    return has_ratio(change) ? plain_number(100 * time_ns / change.before->time_ns, 3) : "null";
  };
  return json::object({{"verdict", json::string(compare::verdict_name(change.verdict))},
                       {"change_percent", percent(compare::growth_ns(change))},
                       {"noise_percent", percent(change.noise_ns)},
                       {"old", to_json(change.before)},
                       {"new", to_json(change.after)}});
}

std::string to_json(const compare::LineChange& change) {
  return json::object({{"verdict", json::string(compare::verdict_name(change.verdict))},
                       {"old", to_json(change.before)},
                       {"new", to_json(change.after)}});
}

std::string diff_as_json(Comparison& comparison) {
  const auto list = [top = comparison.request.top.value_or(SIZE_MAX)](const auto& changes) {
    std::vector<std::string> items(std::min(top, changes.size()));
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = to_json(changes[i]);
    return json::list(items);
  };
  const auto idle = [](const autokernel::Profile& profile) {
    const std::optional<double> percent = gpu_idle_percent(profile.run);
    return number_if(percent.has_value(), percent.value_or(0));
  };
  const compare::Diff& diff = comparison.diff;
  return json::document({{"format", json::string("autokernel-diff")},
                         {"version", "1"},
                         {"gate", json::string(import::lower(comparison.outcome()))},
                         {"failures", json::strings(comparison.failures)},
                         {"undecided", json::strings(comparison.undecided)},
                         {"warnings", json::strings(comparison.warnings)},
                         {"wall", to_json(diff.wall)},
                         {"gpu_idle_percent", json::object({{"old", idle(comparison.before)},
                                                            {"new", idle(comparison.after)}})},
                         {"total", to_json(diff.total)},
                         {"copies", to_json(diff.copies)},
                         {"kernels", list(diff.kernels)},
                         {"ops", list(diff.ops)},
                         {"sites", list(diff.sites)},
                         {"loops", list(diff.loops)}});
}

std::string diff_as_csv(Comparison& comparison) {
  using Number = std::optional<double>;
  std::string csv = "kind,name,verdict,unit,old,new,change_percent,noise_percent\r\n";
  const auto row = [&csv](const std::string& kind, std::string_view name, std::string_view verdict,
                          const char* unit, std::array<Number, 4> numbers) {
    csv += kind + ',' + csv_text(name) + ',' + std::string(verdict) + ',' + unit;
    for (const Number& number : numbers) csv += ',' + (number ? plain_number(*number, 3) : "");
    csv += "\r\n";
  };
  const auto time_row = [&](const char* kind, const compare::TimeChange& change) {
    const auto time = [](const std::optional<compare::Timed>& side) {
      return side && side->has_time ? Number(side->time_ns) : std::nullopt;
    };
    const auto percent = [&change](double time_ns) {
      return has_ratio(change) ? Number(100 * time_ns / old_ns(change)) : std::nullopt;
    };
    row(kind, (change.after ? change.after : change.before)->name, verdict_name(change.verdict),
        "ns",
        {time(change.before), time(change.after), percent(growth_ns(change)),
         percent(change.noise_ns)});
  };
  const auto line_row = [&](const char* kind, const compare::LineChange& change) {
    const auto idle = [](const std::optional<compare::Counted>& side) {
      return side ? Number(100 * idle_share(*side)) : std::nullopt;
    };
    const autokernel::Place& place = *(change.after ? change.after : change.before)->place;
    row(kind, place.file + ':' + std::to_string(place.line), verdict_name(change.verdict),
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
  refuse_to_overwrite(output, {request.rules_file}, /*writes_profile=*/false);
  const auto load = [&output](const std::string& path) {
    const std::vector<std::string> files = files_in({path}, "");
    refuse_to_overwrite(output, files, /*writes_profile=*/false);
    return load_all(files);
  };
  const autokernel::Profile before = load(request.old_file);
  const autokernel::Profile after = load(request.new_file);

  Comparison comparison(request, before, after, shortener);
  const bool is_shown = format.name == "text" && is_stdout(output);
  const std::string text = format.write(comparison);
  deliver(output, is_shown ? coloured_for(STDOUT_FILENO, text) : text);
  if (!is_shown) {
    // So that a log of CI says why it stopped.
    for (const std::string& failure : comparison.failures) detail::warn("FAILED: " + failure);
  }
  if (comparison.outcome() != "UNDECIDED") return comparison.failures.empty();
  std::string reasons;
  for (const std::string& reason : comparison.undecided) detail::list_item(reasons, reason, " ");
  throw Failure(reasons);
}

}  // namespace command
