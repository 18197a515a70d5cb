// Renders text and tables as GitHub's Markdown, escaped so that the user's text is never markup.
#pragma once

#include <cli/library.hpp>

#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace command::markdown {

using detail::Table;

inline std::string prose(std::string_view text) {
  std::string out;
  for (const char byte : detail::clipped(text, 1500)) {
    if (byte == '<') {
      out += "&lt;";
      continue;
    }
    if (std::string_view("\\`*_[]>|~&$#").find(byte) != std::string_view::npos) out += '\\';
    out += byte;
    // A backslash does not stop a mention or a link to an issue, but a zero-width space does.
    if (byte == '@' || byte == '#') out += "&#8203;";
  }
  return out;
}

/// A code span that is safe in a table cell.
inline std::string code(std::string_view text) {
  std::string inside;
  std::size_t ticks = 0;
  std::size_t max_ticks = 0;
  for (const char byte : detail::clipped(text, 160)) {
    // Renderers disagree on a pipe after two backslashes.
    if (byte == '|') inside += !inside.empty() && inside.back() == '\\' ? " \\" : "\\";
    inside += byte;
    ticks = byte == '`' ? ticks + 1 : 0;
    max_ticks = std::max(max_ticks, ticks);
  }
  if (inside.empty()) return inside;
  return fmt::format("{0}{1}{2}{1}{0}", std::string(max_ticks + 1, '`'), max_ticks == 0 ? "" : " ",
                     inside);
}

inline std::string heading(std::string_view title) {
  return fmt::format("\n### {}\n", prose(title));
}

/// Empty if `text` is.
inline std::string paragraph(std::string_view text) {
  return text.empty() ? "" : fmt::format("\n{}\n", prose(text));
}

inline std::string and_more(std::size_t all, std::size_t shown) {
  return all <= shown ? "" : fmt::format("\nAnd {} more.\n", detail::grouped(all - shown));
}

inline std::string row(std::string_view layout, const Table::Row& row) {
  std::string line = "|";
  for (std::size_t i = 0; i < layout.size(); ++i) {
    const bool is_ours = layout[i] == 'l' || layout[i] == 'r';
    line += fmt::format(" {} |", is_ours ? prose(row.cells[i]) : code(row.cells[i]));
  }
  return line + '\n';
}

/// The rows and the notes. Empty if the table has no rows.
inline std::string table(const Table& table) {
  if (table.empty()) return {};
  std::string text = fmt::format("\n{}|", row(std::string(table.layout.size(), 'l'), table.titles));
  for (const char letter : table.layout) text += letter == 'r' ? "--:|" : "---|";
  text += '\n';
  for (const Table::Row& each : table.rows) text += row(table.layout, each);
  std::string notes = detail::on_one_line(table.notes.text());
  if (!notes.empty()) notes.pop_back();  // the last newline
  return text + paragraph(notes);
}

}  // namespace command::markdown
