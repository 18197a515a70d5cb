// Table: the one model of a report's tables, and its rendering as text. The command renders the
// same model as Markdown, in tools/cli/formats/markdown.hpp.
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

/// `layout` has a letter for each column:
///
///   l  our own text, aligned left
///   r  our own text, aligned right
///   u  the user's text, such as a name or source code, which Markdown shows as code
///   c  as `u`, but cut short if the page is too narrow
///   s  as `u`, but moved to a line of its own if the page is too narrow; first column only
///
/// At most one column is `c` or `s`.
struct Table {
  struct Row {
    std::vector<std::string> cells;
    Page below;  ///< lines under the row, in text only
  };

  AK_DETAIL_NOT_INLINED Table(std::string_view column_letters,
                              std::initializer_list<std::string_view> column_titles)
      : layout(column_letters), titles(row_of(column_titles)) {}

  /// Missing cells are empty, and cells beyond the last column are dropped.
  AK_DETAIL_NOT_INLINED void row(std::initializer_list<std::string_view> cells) {
    rows.push_back(row_of(cells));
  }

  /// `cell(i)` gives the new column's text in row `i`.
  template <class Cell>
  void add_column(char letter, const char* title, Cell cell) {
    layout += letter;
    titles.cells.push_back(printable(title));
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].cells.push_back(printable(cell(i)));
  }

  /// The lines under the latest row. The reference is valid until the next row is added.
  Page& below() { return (rows.empty() ? titles : rows.back()).below; }

  [[nodiscard]] bool empty() const { return rows.empty(); }

  std::string layout;
  Row titles;
  std::vector<Row> rows;
  Page notes;  ///< explains the marks that the cells use

 private:
  [[nodiscard]] Row row_of(std::initializer_list<std::string_view> cells) const {
    Row result;
    for (std::size_t i = 0; i < layout.size(); ++i)
      result.cells.push_back(printable(i < cells.size() ? cells.begin()[i] : ""));
    return result;
  }
};

inline std::vector<std::size_t> column_widths(const Table& table, std::size_t separator_width) {
  std::vector<std::size_t> widths;
  std::size_t total = 0;
  for (std::size_t i = 0; i < table.layout.size(); ++i) {
    std::size_t width = columns_of(table.titles.cells[i]);
    for (const Table::Row& row : table.rows) width = std::max(width, columns_of(row.cells[i]));
    widths.push_back(width);
    total += width + (i > 0 ? separator_width : 0);
  }
  if (const std::size_t at = table.layout.find_first_of("sc"); at != std::string::npos) {
    constexpr std::size_t narrowest = 12;
    widths[at] = std::min(widths[at], std::max(Page::columns_after(total - widths[at]), narrowest));
  }
  return widths;
}

/// Prints nothing if the table has no rows.
inline void print_table(Page& page, const Table& table, std::string_view separator = "  ") {
  if (table.empty()) return;
  const std::vector<std::size_t> widths = column_widths(table, separator.size());
  const auto print_row = [&](const Table::Row& row) {
    const bool own_line = table.layout[0] == 's' && columns_of(row.cells[0]) > widths[0];
    if (own_line) page.line(0, row.cells[0]);
    std::string text;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = own_line && i == 0 ? "" : clipped(row.cells[i], widths[i]);
      // Not fmt's padding, whose widths of wide and combining characters vary with its version.
      const std::size_t padding = widths[i] - std::min(columns_of(cell), widths[i]);
      const std::size_t left = table.layout[i] == 'r' ? padding : 0;
      text.append(i > 0 ? separator : "")
          .append(left, ' ')
          .append(cell)
          .append(padding - left, ' ');
    }
    page.line(0, text);
    page.append(row.below);
  };
  print_row(table.titles);
  std::string rule;
  for (const std::size_t width : widths) {
    if (!rule.empty()) rule += separator == " | " ? "-+-" : separator;
    rule.append(width, '-');
  }
  page.line(0, rule);
  for (const Table::Row& row : table.rows) print_row(row);
  page.append_apart(table.notes);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
