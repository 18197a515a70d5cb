// Page: builds plain text that is wrapped at 100 columns and safe to print on a terminal.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/utf8.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::size_t page_columns = 100;

/// `text` made printable, and cut with "..." if it is wider than `columns`.
inline std::string clipped(std::string_view text, std::size_t columns) {
  std::string safe = printable(text);
  if (columns_of(safe) <= columns) return safe;
  return std::string(leading_columns(safe, columns > 3 ? columns - 3 : 0)) + "...";
}

inline std::string in_capitals(std::string text) {
  for (char& letter : text)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return text;
}

/// Removes one line's worth of words from the start of `text`, and returns it. A word that is wider
/// than the line stays whole.
inline std::string_view take_line(std::string_view& text, std::size_t columns) {
  std::size_t end = leading_columns(text, columns).size();
  if (end < text.size()) {
    const std::size_t space = text.rfind(' ', end);
    end = space != std::string_view::npos ? space : text.find(' ');
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return line;
}

/// All text passes through `line`, which escapes control characters, so callers need not.
class Page {
 public:
  /// Never wrapped, so that a name, a path or a line of source can be searched for and copied.
  AK_DETAIL_NOT_INLINED void line(std::size_t indent, std::string_view text) {
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (!text.empty()) text_.append(indent, ' ').append(printable(text));
    text_ += '\n';
  }

  AK_DETAIL_NOT_INLINED void blank() { text_ += '\n'; }

  void heading(std::string_view title) {
    if (!text_.empty()) blank();
    const std::string rule(page_columns, '=');
    if (has_short_headings)
      return line(0, (("== " + std::string(title) + ' ') + rule).substr(0, page_columns));
    line(0, rule);
    line(0, title);
    line(0, rule);
  }

  /// Adds `lead`, then `text`, wrapped with a hanging indent as wide as `lead`.
  void paragraph(std::size_t indent, std::string_view lead, std::string_view text) {
    const std::string safe = printable(text);
    std::string_view rest = safe;
    const std::size_t left = indent + lead.size();
    line(indent, std::string(lead).append(take_line(rest, columns_after(left))));
    while (!rest.empty()) line(left, take_line(rest, columns_after(left)));
  }

  AK_DETAIL_NOT_INLINED void paragraph(std::string_view text) { paragraph(0, "", text); }

  /// Source text, line for line, with tabs expanded.
  void code(std::size_t indent, std::string_view source) {
    while (!source.empty()) {
      std::string_view source_line = source.substr(0, source.find('\n'));
      source.remove_prefix(std::min(source_line.size() + 1, source.size()));
      if (!source_line.empty() && source_line.back() == '\r') source_line.remove_suffix(1);
      std::string expanded;
      for (const char byte : source_line) {
        expanded.append(byte == '\t' ? 4 - (expanded.size() % 4) : 1, byte == '\t' ? ' ' : byte);
      }
      line(indent, expanded);
    }
  }

  AK_DETAIL_NOT_INLINED void append(const Page& more) { text_ += more.text_; }

  /// Appends a blank line and `more`, unless `more` is empty.
  void append_apart(const Page& more) {
    if (!more.text_.empty()) blank();
    append(more);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// The columns to the right of `left`.
  static constexpr std::size_t columns_after(std::size_t left) {
    return page_columns - std::min(left, page_columns);
  }

  bool has_short_headings = false;  ///< of one line, and not three

 private:
  std::string text_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
