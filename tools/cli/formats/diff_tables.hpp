// A comparison as text or Markdown, which show the same tables.
#pragma once

#include <cli/compare/comparison.hpp>
#include <cli/formats/markdown.hpp>

#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

namespace command {

/// Six columns of ours, then one that names the row.
struct ChangeTable {
  using Cells = std::vector<std::string>;
  std::string title;
  Cells columns;
  std::vector<Cells> rows;  ///< the first of those that changed
  std::size_t changed = 0;
  std::size_t same = 0;
};

inline std::string count_text(double count) {
  return detail::decimal(count, count == std::floor(count) ? 0 : 2);
}

/// "a -> b", or one of them if they are the same or the other is missing.
template <class Side, class Describe>
std::string old_and_new(const compare::Change<Side>& change, Describe describe) {
  const std::string after = change.after ? describe(*change.after, true) : "";
  const std::string before = change.before ? describe(*change.before, false) : "";
  return before.empty() || after.empty() || before == after ? std::max(before, after)
                                                            : before + " -> " + after;
}

template <class Side, class MakeCells>
void fill(ChangeTable& table, const std::vector<compare::Change<Side>>& changes, std::size_t top,
          MakeCells cells) {
  for (const compare::Change<Side>& change : changes) {
    if (change.verdict == compare::Verdict::same) {
      ++table.same;
    } else if (table.changed++ < top) {
      table.rows.push_back(cells(change));
    }
  }
}

template <class Label>
ChangeTable time_table(const std::string& what, const std::vector<compare::TimeChange>& changes,
                       std::size_t top, Label label) {
  ChangeTable table{what + 's', {"Verdict", "Old", "New", "Change", "Noise", "Calls", what}, {}};
  fill(table, changes, top, [&](const compare::TimeChange& change) -> ChangeTable::Cells {
    return {
        std::string(compare::verdict_name(change.verdict)),
        time_text(change.before),
        time_text(change.after),
        growth_text(change),
        noise_text(change),
        old_and_new(change, [](const compare::Timed& of, bool) { return count_text(of.calls); }),
        old_and_new(change, [&](const compare::Timed& of, bool) { return label(of.name); })};
  });
  return table;
}

inline ChangeTable line_table(const std::string& what, const std::string& unit,
                              const std::vector<compare::LineChange>& changes, std::size_t top,
                              const Comparison& comparison) {
  using Side = std::optional<compare::Counted>;
  const auto idle = [](const Side& of) {
    return of ? detail::percent(of->waste.idle, of->waste.total) : "-";
  };
  const auto count = [](const Side& of) { return of ? count_text(of->count) : "-"; };
  const auto place = [&](const compare::Counted& of, bool is_new) {
    return (is_new ? comparison.new_places : comparison.old_places)(*of.place);
  };
  ChangeTable table{
      what + 's',
      {"Verdict", "Old idle", "New idle", "Old " + unit, "New " + unit, "Exact", what},
      {}};
  fill(table, changes, top, [&](const compare::LineChange& change) -> ChangeTable::Cells {
    const compare::Counted& latest = change.after ? *change.after : *change.before;
    return {std::string(compare::verdict_name(change.verdict)),
            idle(change.before),
            idle(change.after),
            count(change.before),
            count(change.after),
            latest.exact && change.before.value_or(latest).exact ? "yes" : "no",
            old_and_new(change, place) + "  " +
                detail::clipped(detail::one_line_of(*latest.place), 60)};
  });
  return table;
}

inline std::vector<ChangeTable> change_tables(Comparison& comparison, std::size_t top) {
  const compare::Diff& diff = comparison.diff;
  return {time_table("Kernel", diff.kernels, top,
                     [&](std::string_view name) { return comparison.labels(name); }),
          time_table("Op", diff.ops, top, detail::op_label),
          line_table("Site", "elements", diff.sites, top, comparison),
          line_table("Loop", "trips", diff.loops, top, comparison)};
}

inline std::string rest_of(const ChangeTable& table, std::size_t shown) {
  std::string text;
  if (table.changed > shown) text = detail::grouped(table.changed - shown) + " more changed";
  const bool is_timed = table.columns[1] == "Old";
  if (table.same > 0) {
    detail::list_item(
        text, detail::grouped(table.same) + (is_timed ? " the same, or within noise" : " the same"),
        "; ");
  }
  return text.empty() ? text : text + '.';
}

inline std::string describe_input(const std::string& path, const autokernel::Profile& profile) {
  std::string facts = profile.source;
  detail::list_item(facts, profile.run.gpu);
  detail::list_item(facts, detail::counted(profile.run.iterations, "iteration"));
  return path + " (" + facts + ')';
}

inline std::string diff_as_text(Comparison& comparison) {
  detail::Page page;
  page.heading("AutoKernel Diff (per iteration)");
  page.line(0, "Old: " + describe_input(comparison.request.old_file, comparison.before));
  page.line(0, "New: " + describe_input(comparison.request.new_file, comparison.after));
  page.blank();
  for (const std::string& sentence : comparison.summary()) page.paragraph(0, "", sentence);
  detail::Page notes;
  if (comparison.outcome() == "PASSED") notes.line(0, "PASSED: " + comparison.gates);
  for (const std::string& text : comparison.failures) notes.line(0, "FAILED: " + text);
  for (const std::string& text : comparison.undecided) notes.line(0, "UNDECIDED: " + text);
  for (const std::string& text : comparison.warnings) notes.paragraph(0, "WARNING: ", text);
  page.append_apart(notes);
  for (const ChangeTable& each : change_tables(comparison, comparison.request.top.value_or(20))) {
    if (each.changed + each.same == 0) continue;
    std::string title = each.title;
    for (char& letter : title) letter = static_cast<char>(letter & ~0x20);
    page.heading(title);
    const ChangeTable::Cells& of = each.columns;
    detail::Table table("lrrrrrl", {of[0], of[1], of[2], of[3], of[4], of[5], of[6]});
    for (const ChangeTable::Cells& row : each.rows)
      table.row({row[0], row[1], row[2], row[3], row[4], row[5], row[6]});
    if (!table.empty()) table.print(page);
    const std::string rest = rest_of(each, each.rows.size());
    if (!rest.empty()) page.line(0, rest);
  }
  return page.text();
}

/// Each list and table stops at a size that keeps all seven well within a comment on GitHub.
inline std::string diff_as_markdown(Comparison& comparison) {
  constexpr std::size_t part_bytes = 6000;
  const auto list = [](const char* lead, const std::vector<std::string>& items) {
    std::string part;
    std::size_t shown = 0;
    for (; shown < items.size(); ++shown) {
      const std::string item = lead + markdown::prose(detail::clipped(items[shown], 400)) + '\n';
      if (part.size() + item.size() > part_bytes) break;
      part += item;
    }
    return (part.empty() ? "" : '\n' + part) + markdown::and_more(items.size(), shown);
  };
  const auto input = [](const std::string& path, const autokernel::Profile& profile) {
    return markdown::prose(detail::clipped(describe_input(path, profile), 200).substr(0, 400));
  };
  const std::string outcome = comparison.outcome();
  std::vector<std::string> summary = comparison.summary();
  if (!outcome.empty()) summary.insert(summary.begin(), outcome + ": " + comparison.gates);
  std::string text = "## " + markdown::prose(summary[0]) + '\n';
  for (std::size_t i = 1; i < summary.size(); ++i) text += markdown::paragraph(summary[i]);
  text += list("- **Failed:** ", comparison.failures) +
          list("- **Undecided:** ", comparison.undecided) +
          list("- **Warning:** ", comparison.warnings);
  for (const ChangeTable& table : change_tables(comparison, comparison.request.top.value_or(10))) {
    if (table.changed + table.same == 0) continue;
    std::string part;
    std::size_t shown = 0;
    for (; shown < table.rows.size(); ++shown) {
      const std::string row = markdown::row("lrrrrrc", table.rows[shown]);
      if (part.size() + row.size() > part_bytes) break;
      part += row;
    }
    text += markdown::heading(table.title);
    if (shown > 0) text += markdown::header("lrrrrrc", table.columns) + part;
    const std::string rest = rest_of(table, shown);
    if (!rest.empty()) text += markdown::paragraph(rest);
  }
  return text + "\nPer iteration. Old: " + input(comparison.request.old_file, comparison.before) +
         ". New: " + input(comparison.request.new_file, comparison.after) + ".\n";
}

}  // namespace command
