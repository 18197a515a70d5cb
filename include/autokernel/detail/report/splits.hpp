// Where a site's or a loop's counts come from, and what they cannot tell apart.
#pragma once

#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::string_view shared_note =
    "Ops share these counts: to part them, pass AK_KERNEL a value that differs, such as a size.";
/// For a split with no `launches`, which AK_KERNEL's values do not reach.
inline constexpr std::string_view shared_helper_note =
    "Ops share these counts: to part them, move the macro into the block of an AK_KERNEL, and pass "
    "that a value that differs.";

/// "softmax_rows with cols=576, 24 launches".
inline std::string origin_label(const Origin& origin, KernelLabels& labels) {
  std::string text = labels(origin.kernel);
  if (!origin.values.empty()) text += " with " + values_label(origin);
  if (origin.launches) text += ", " + counted(*origin.launches, "launch", "launches");
  return text;
}

/// One split as a list item: its `counts`, its kernel, and its op or the ops that it may be.
inline void print_split(Page& page, std::size_t indent, const std::string& counts,
                        const Origin& origin, KernelLabels& labels) {
  page.paragraph(indent, "- ", counts + origin_label(origin, labels));
  if (!origin.op.empty()) page.line(indent + 2, "in " + op_label(origin.op));
  for (const std::string& op : origin.shared_by) {
    page.line(indent + 2, (&op == &origin.shared_by.front() ? "in " : "or ") + op_label(op));
  }
  if (!origin.shared_by.empty())
    page.paragraph(indent + 2, "", origin.launches ? shared_note : shared_helper_note);
  if (origin.merged) {
    page.line(indent + 2, "The counter table was full, so unlike launches were merged here.");
  }
}

/// The first few of a site's or a loop's splits in `order`; `counts(split)` begins each.
template <typename Split, typename Counts>
void print_splits(Page& page, std::size_t indent, const std::vector<Split>& splits,
                  const std::vector<std::size_t>& order, Counts counts, KernelLabels& labels) {
  constexpr std::size_t most_splits = 4;
  const std::size_t shown = std::min(order.size(), most_splits);
  for (std::size_t i = 0; i < shown; ++i) {
    const Split& split = splits[order[i]];
    print_split(page, indent, splits.size() > 1 ? counts(split) + ": " : "", split, labels);
  }
  if (shown < order.size()) {
    page.line(indent, "... (" + counted(order.size() - shown, "more split") + ')');
  }
}

/// The doubts about one line or about a table of them. Each has a mark for the table.
struct Doubts {
  bool inexact = false;
  bool merged = false;
  bool shared = false;
};

template <typename Line>
Doubts doubts_about(const Line& line) {
  Doubts doubts{!line.exact, false, false};
  for (const Origin& origin : line.splits) {
    doubts.merged = doubts.merged || origin.merged;
    doubts.shared = doubts.shared || !origin.shared_by.empty();
  }
  return doubts;
}

/// The marks for a row with these `doubts`, which are added to those of its `table`.
inline std::string mark(const Doubts& doubts, Doubts& table) {
  table = {table.inexact || doubts.inexact, table.merged || doubts.merged,
           table.shared || doubts.shared};
  const std::string marks = std::string(doubts.inexact ? "!" : "") + (doubts.merged ? "m" : "") +
                            (doubts.shared ? "s" : "");
  return marks.empty() ? marks : " [" + marks + ']';
}

inline void explain_marks(Page& page, const Doubts& table) {
  if (table.inexact) page.line(0, "[!] The counts are not exact: see the warnings at the top.");
  if (table.merged) {
    page.line(0, "[m] The counter table was full, so unlike launches were merged; totals hold.");
  }
  if (table.shared)
    page.paragraph(0, "[s] ",
                   "Ops share these counts: to part them, pass AK_KERNEL a value that differs. "
                   "That reaches only the macros in its own block.");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
