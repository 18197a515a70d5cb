// Prints a site's or a loop's counts split by kernel and op, and flags counts that are imprecise.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "softmax_rows with cols=576, 24 launches".
inline std::string origin_label(const Origin& origin, KernelLabels& labels) {
  std::string text = labels(origin.kernel);
  list_item(text, values_label(origin), " with ");
  if (origin.launches) list_item(text, counted(*origin.launches, "launch", "launches"));
  if (origin.sampled != 0)
    text += fmt::format(" (scaled from {} counted)", grouped(origin.sampled));
  return text;
}

/// Prints one split as a list item: its `counts`, its kernel, and the op or ops that it belongs to.
inline void print_split(Page& page, std::size_t indent, const std::string& counts,
                        const Origin& origin, KernelLabels& labels) {
  page.paragraph(indent, "- ", counts + origin_label(origin, labels));
  indent += 2;
  if (!origin.op.empty()) page.line(indent, "in " + op_label(origin.op));
  for (const std::string& op : origin.shared_by)
    page.line(indent, (&op == &origin.shared_by.front() ? "in " : "or ") + op_label(op));
  if (!origin.shared_by.empty()) {
    // A split with no `launches` is outside the block of any AK_KERNEL, so it has no values.
    page.paragraph(indent, "",
                   origin.launches
                       ? "Ops share these counts. To separate them, pass AK_KERNEL a value that "
                         "differs between the ops, such as a size."
                       : "Ops share these counts. To separate them, move the macro into the block "
                         "of an AK_KERNEL, and pass it a value that differs between the ops.");
  }
  if (origin.merged)
    page.line(indent, "The counter table was full, so different launches were merged here.");
}

/// Prints the few heaviest splits by `weigh(split)`. If there are several, `counts(split)` begins
/// each item.
template <typename Split, typename Weigh, typename Counts>
void print_splits(Page& page, std::size_t indent, const std::vector<Split>& splits,
                  KernelLabels& labels, Weigh weigh, Counts counts) {
  constexpr std::size_t max_splits = 4;
  const std::vector<std::size_t> order = heaviest_first(splits, weigh);
  const std::size_t shown = std::min(order.size(), max_splits);
  for (std::size_t i = 0; i < shown; ++i) {
    const Split& split = splits[order[i]];
    print_split(page, indent, splits.size() > 1 ? counts(split) + ": " : "", split, labels);
  }
  if (shown < order.size())
    page.line(indent, fmt::format("... ({})", counted(order.size() - shown, "more split")));
}

/// Labels sites and loops as "file:line [!ms]", with a flag for each way in which the counts are
/// imprecise. Remembers the flags that it has used, to explain them under the table.
class FlaggedPlaces {
 public:
  explicit FlaggedPlaces(const ShortPlaces& places) : places_(&places) {}

  template <typename Line>
  std::string operator()(const Line& line) {
    bool merged = false;
    bool shared = false;
    for (const Origin& origin : line.splits) {
      merged |= origin.merged;
      shared |= !origin.shared_by.empty();
    }
    inexact_ |= !line.exact;
    merged_ |= merged;
    shared_ |= shared;
    if (line.exact && !merged && !shared) return (*places_)(line);
    return fmt::format("{} [{}{}{}]", (*places_)(line), line.exact ? "" : "!", merged ? "m" : "",
                       shared ? "s" : "");
  }

  void explain_flags(Page& page) const {
    if (inexact_) page.line(0, "[!] The counts are not exact: see the warnings at the top.");
    if (merged_) {
      page.line(0,
                "[m] The counter table was full, so different launches were merged. This does "
                "not affect the totals.");
    }
    if (shared_) {
      page.paragraph(0, "[s] ",
                     "Ops share these counts. To separate them, pass AK_KERNEL a value that "
                     "differs between the ops. It applies only to the macros in its own block.");
    }
  }

 private:
  const ShortPlaces* places_;
  bool inexact_ = false;
  bool merged_ = false;
  bool shared_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
