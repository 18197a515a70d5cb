// The output of `autokernel diff` as text or Markdown, which show the same tables.
#pragma once

#include <cli/compare/comparison.hpp>
#include <cli/formats/markdown.hpp>

#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// The changes to the kernels, the ops, the sites or the loops.
struct ChangeTable {
  std::string title;
  detail::Table table;     ///< the largest changes
  const char* same_means;  ///< follows the number of unchanged items
  std::size_t changed = 0;
  std::size_t same = 0;

  /// Counts an item, and returns whether it is one of the `top` changes that get a row.
  bool count(compare::Verdict verdict, std::size_t top) {
    ++(verdict == compare::Verdict::same ? same : changed);
    return verdict != compare::Verdict::same && changed <= top;
  }

  /// A sentence on the items that have no row; empty if there are none.
  [[nodiscard]] std::string rest() const {
    std::string text;
    if (changed > table.rows.size())
      text = detail::grouped(changed - table.rows.size()) + " more changed";
    if (same > 0)
      detail::list_item(text, fmt::format("{} {}", detail::grouped(same), same_means), "; ");
    return text.empty() ? text : text + '.';
  }
};

inline std::string count_text(double count) {
  return detail::decimal(count, count == std::floor(count) ? 0 : 2);
}

/// "a -> b", or one of them if they are the same or the other is empty.
inline std::string old_and_new(const std::string& before, const std::string& after) {
  if (before.empty() || after.empty() || before == after) return std::max(before, after);
  return fmt::format("{} -> {}", before, after);
}

template <class Label>
ChangeTable time_table(const std::string& what, const std::vector<compare::TimeChange>& changes,
                       std::size_t top, Label& label) {
  using Side = std::optional<compare::Timed>;
  const auto calls = [](const Side& of) { return of ? count_text(of->calls) : ""; };
  ChangeTable result{what + 's',
                     {"lrrrrru", {"Verdict", "Old", "New", "Change", "Noise", "Calls", what}},
                     "the same, or within noise"};
  for (const compare::TimeChange& change : changes) {
    if (!result.count(change.verdict, top)) continue;
    // First, so that NEW's kernel gets the label without a number if both have the same.
    const std::string new_label = change.after ? label(change.after->name) : "";
    result.table.row({verdict_name(change.verdict), time_text(change.before),
                      time_text(change.after), growth_text(change), noise_text(change),
                      old_and_new(calls(change.before), calls(change.after)),
                      old_and_new(change.before ? label(change.before->name) : "", new_label)});
  }
  return result;
}

/// "[sectors 8.0x -> 1.0x]  ", against the fewest possible, if they changed.
inline std::string passes_text(const compare::Counted& before, const compare::Counted& after) {
  const std::optional<double> old_extra = extra_passes(before);
  const std::optional<double> new_extra = extra_passes(after);
  if (!old_extra || !new_extra) return {};
  const std::string old_text = detail::decimal(1 + *old_extra, 1) + 'x';
  const std::string new_text = detail::decimal(1 + *new_extra, 1) + 'x';
  if (old_text == new_text) return {};
  return fmt::format("[{} {}]  ", after.site->requests->sectors != 0 ? "sectors" : "shared passes",
                     old_and_new(old_text, new_text));
}

inline ChangeTable line_table(const std::string& what, const std::string& unit,
                              const std::vector<compare::LineChange>& changes, std::size_t top,
                              const Comparison& comparison) {
  using Side = std::optional<compare::Counted>;
  const auto idle = [](const Side& of) {
    return of ? detail::percent(of->waste.idle, of->waste.total) : "-";
  };
  const auto count = [](const Side& of) { return of ? count_text(of->count) : "-"; };
  ChangeTable result{
      what + 's',
      {"lrrrrru", {"Verdict", "Old idle", "New idle", "Old " + unit, "New " + unit, "Exact", what}},
      "the same"};
  for (const compare::LineChange& change : changes) {
    if (!result.count(change.verdict, top)) continue;
    const Side& before = change.before;
    const Side& after = change.after;
    const compare::Counted& latest = change.latest();
    const std::string place = old_and_new(before ? comparison.old_places(*before->place) : "",
                                          after ? comparison.new_places(*after->place) : "");
    const compare::Counted& earliest = before ? *before : latest;
    const char* exact = is_sampled(latest) || is_sampled(earliest) ? "sampled" : "yes";
    result.table.row({verdict_name(change.verdict), idle(before), idle(after), count(before),
                      count(after), latest.exact && earliest.exact ? exact : "no",
                      fmt::format("{}  {}{}", place, passes_text(earliest, latest),
                                  detail::clipped(detail::one_line_of(*latest.place), 60))});
  }
  return result;
}

inline std::vector<ChangeTable> change_tables(Comparison& comparison, std::size_t top) {
  const compare::Diff& diff = comparison.diff;
  return {time_table("Kernel", diff.kernels, top, comparison.labels),
          time_table("Op", diff.ops, top, detail::op_label),
          line_table("Site", "elements", diff.sites, top, comparison),
          line_table("Loop", "trips", diff.loops, top, comparison)};
}

inline std::string describe_input(const std::string& path, const Profile& profile) {
  std::string facts = profile.source;
  detail::list_item(facts, profile.run.gpu);
  detail::list_item(facts, detail::counted(profile.run.iterations, "iteration"));
  return fmt::format("{} ({})", path, facts);
}

inline std::string diff_as_text(Comparison& comparison) {
  detail::Page page;
  page.heading("AutoKernel Diff (per iteration)");
  page.line(0, "Old: " + describe_input(comparison.request.old_file, comparison.before));
  page.line(0, "New: " + describe_input(comparison.request.new_file, comparison.after));
  page.blank();
  for (const std::string& sentence : comparison.summary()) page.paragraph(sentence);
  detail::Page notes;
  if (comparison.outcome() == "PASSED") notes.line(0, "PASSED: " + comparison.gates);
  for (const std::string& text : comparison.failures) notes.line(0, "FAILED: " + text);
  for (const std::string& text : comparison.undecided) notes.line(0, "UNDECIDED: " + text);
  for (const std::string& text : comparison.warnings) notes.paragraph(0, "WARNING: ", text);
  page.append_apart(notes);
  for (ChangeTable& each : change_tables(comparison, comparison.request.top.value_or(20))) {
    if (each.changed + each.same == 0) continue;
    for (char& letter : each.title) letter = static_cast<char>(letter & ~0x20);  // upper case
    page.heading(each.title);
    print_table(page, each.table);
    if (const std::string rest = each.rest(); !rest.empty()) page.line(0, rest);
  }
  return page.text();
}

/// Limits each of the three lists and four tables, so that all fit in one GitHub comment.
inline std::string diff_as_markdown(Comparison& comparison) {
  constexpr std::size_t part_bytes = 6000;
  const auto list = [](const char* lead, const std::vector<std::string>& items) {
    std::string part;
    std::size_t shown = 0;
    for (; shown < items.size(); ++shown) {
      const std::string item =
          fmt::format("- **{}:** {}\n", lead, markdown::prose(detail::clipped(items[shown], 400)));
      if (part.size() + item.size() > part_bytes) break;
      part += item;
    }
    return (part.empty() ? "" : '\n' + part) + markdown::and_more(items.size(), shown);
  };
  const auto input = [](const std::string& path, const Profile& profile) {
    return markdown::prose(detail::clipped(describe_input(path, profile), 200).substr(0, 400));
  };
  const std::string outcome = comparison.outcome();
  std::vector<std::string> summary = comparison.summary();
  if (!outcome.empty())
    summary.insert(summary.begin(),
                   comparison.gates.empty() ? outcome : outcome + ": " + comparison.gates);
  std::string text = fmt::format("## {}\n", markdown::prose(summary[0]));
  for (std::size_t i = 1; i < summary.size(); ++i) text += markdown::paragraph(summary[i]);
  text += list("Failed", comparison.failures) + list("Undecided", comparison.undecided) +
          list("Warning", comparison.warnings);
  for (ChangeTable& each : change_tables(comparison, comparison.request.top.value_or(10))) {
    if (each.changed + each.same == 0) continue;
    std::vector<detail::Table::Row>& rows = each.table.rows;
    for (std::size_t i = 0, bytes = 0; i < rows.size(); ++i) {
      bytes += markdown::row(each.table.layout, rows[i]).size();
      if (bytes > part_bytes) rows.resize(i);
    }
    text += markdown::heading(each.title) + markdown::table(each.table) +
            markdown::paragraph(each.rest());
  }
  return text + fmt::format("\nPer iteration. Old: {}. New: {}.\n",
                            input(comparison.request.old_file, comparison.before),
                            input(comparison.request.new_file, comparison.after));
}

}  // namespace command
