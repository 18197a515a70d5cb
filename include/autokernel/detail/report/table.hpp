// Columns that line up and fit the page.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/utf8.hpp>
#include <autokernel/detail/report/page.hpp>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class Table {
 public:
  /// `layout` has a letter for each column, and must outlive the table: `l` or `r` aligns a column
  /// left or right. One column may give way if the page is too narrow: a cell too wide for `c` is
  /// cut, and one too wide for `s`, which must come first, spills onto a line of its own.
  Table(std::string_view layout, std::initializer_list<std::string_view> titles,
        std::string_view separator = "  ")
      : layout_(layout), separator_(separator), widths_(layout.size()) {
    row(titles);
  }

  /// One cell for each letter of the layout; any more are left out.
  void row(std::initializer_list<std::string_view> cells) {
    std::vector<std::string>& kept = rows_.emplace_back().cells;
    for (const std::string_view cell : cells) {
      if (kept.size() == widths_.size()) break;
      std::size_t& width = widths_[kept.size()];
      kept.push_back(printable(cell));
      width = std::max(width, columns_of(kept.back()));
    }
  }

  /// Takes free text to go under the latest row. Valid until the next row.
  Page& below() { return rows_.back().below; }

  [[nodiscard]] bool empty() const { return rows_.size() == 1; }

  void print(Page& page) {
    fit_page();
    for (const Row& each : rows_) {
      print_cells(page, each.cells);
      if (&each == &rows_.front()) print_rule(page);
      page.append(each.below);
    }
  }

 private:
  struct Row {
    std::vector<std::string> cells;
    Page below;
  };

  void fit_page() {
    const std::size_t flexible = layout_.find_first_of("sc");
    if (flexible == std::string_view::npos) return;
    std::size_t taken = 0;
    for (const std::size_t width : widths_) taken += width + separator_.size();
    taken -= widths_[flexible] + separator_.size();
    constexpr std::size_t narrowest = 12;
    widths_[flexible] = std::min(widths_[flexible], std::max(Page::room(taken), narrowest));
  }

  void print_rule(Page& page) const {
    std::string rule;
    for (const std::size_t width : widths_) {
      if (!rule.empty()) rule += separator_ == " | " ? "-+-" : separator_;
      rule.append(width, '-');
    }
    page.line(0, rule);
  }

  void print_cells(Page& page, const std::vector<std::string>& cells) const {
    const bool spills = layout_[0] == 's' && columns_of(cells[0]) > widths_[0];
    if (spills) page.line(0, cells[0]);
    std::string text;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string shown = spills && i == 0 ? "" : clipped(cells[i], widths_[i]);
      const std::string padding(widths_[i] - std::min(columns_of(shown), widths_[i]), ' ');
      if (i > 0) text += separator_;
      text += layout_[i] == 'r' ? padding + shown : shown + padding;
    }
    page.line(0, text);
  }

  std::string_view layout_;
  std::string_view separator_;
  std::vector<std::size_t> widths_;
  std::vector<Row> rows_;  ///< the titles first
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
