// GitHub's Markdown, in which users' text is never markup.
#pragma once

#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace command::markdown {

inline std::string prose(std::string_view text) {
  std::string out;
  for (const char byte : autokernel::detail::clipped(text, 1500)) {
    if (byte == '<') {
      out += "&lt;";
      continue;
    }
    if (std::string_view("\\`*_[]>|~&$#").find(byte) != std::string_view::npos) out += '\\';
    out += byte;
    // A backslash does not stop a mention or a link to an issue, but a space of no width does.
    if (byte == '@' || byte == '#') out += "&#8203;";
  }
  return out;
}

/// For a cell of a table.
inline std::string code(std::string_view text) {
  std::string inside;
  std::size_t ticks = 0;
  std::size_t most_ticks = 0;
  for (const char byte : autokernel::detail::clipped(text, 160)) {
    // Renderers disagree on a pipe after two backslashes.
    if (byte == '|') inside += !inside.empty() && inside.back() == '\\' ? " \\" : "\\";
    inside += byte;
    ticks = byte == '`' ? ticks + 1 : 0;
    most_ticks = std::max(most_ticks, ticks);
  }
  if (inside.empty()) return inside;
  const std::string fence(most_ticks + 1, '`');
  return most_ticks == 0 ? fence + inside + fence : fence + ' ' + inside + ' ' + fence;
}

/// `layout` has a letter for each column: `l` or `r` for our own text, and `c` for users'.
inline std::string row(std::string_view layout, const std::vector<std::string>& cells) {
  std::string line = "|";
  for (std::size_t i = 0; i < cells.size(); ++i)
    line += ' ' + (layout[i] == 'c' ? code(cells[i]) : prose(cells[i])) + " |";
  return line + '\n';
}

inline std::string header(std::string_view layout, const std::vector<std::string>& titles) {
  std::string lines = '\n' + row(std::string(layout.size(), 'l'), titles) + '|';
  for (const char letter : layout) lines += letter == 'r' ? "--:|" : "---|";
  return lines + '\n';
}

inline std::string heading(std::string_view title) { return "\n### " + prose(title) + '\n'; }
inline std::string paragraph(std::string_view text) { return '\n' + prose(text) + '\n'; }

inline std::string and_more(std::size_t all, std::size_t shown) {
  return all <= shown ? ""
                      : paragraph("And " + autokernel::detail::grouped(all - shown) + " more.");
}

}  // namespace command::markdown
