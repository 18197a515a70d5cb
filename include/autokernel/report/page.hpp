// Lines of plain text, 100 columns wide.
#pragma once

#include <autokernel/model/version.hpp>
#include <autokernel/report/utf8.hpp>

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

/// Whether a line may end before `text[at]`: at a space, or between two shapes of an op's name.
inline bool is_break(std::string_view text, std::size_t at) {
  return text[at] == ' ' || (text[at - 1] == ',' && (text[at] < '0' || text[at] > '9'));
}

/// What to do with a word that is wider than the line.
enum class LongWord : bool { overflow, split };

/// Removes one line's worth from the start of `text`, and returns it.
inline std::string_view take_line(std::string_view& text, std::size_t columns, LongWord long_word) {
  const std::size_t fitting = leading_columns(text, std::max<std::size_t>(columns, 2)).size();
  std::size_t end = fitting;
  if (end < text.size()) {
    const std::size_t start = std::min(text.find_first_not_of(' '), fitting);
    while (end > start && !is_break(text, end)) --end;
    if (end == start && long_word == LongWord::split) {
      const std::size_t joint = text.find_last_of("_<+:/", fitting - 1);
      end = joint < fitting ? joint + 1 : fitting;
    } else if (end == start) {
      for (end = fitting; end < text.size() && !is_break(text, end);) ++end;
    }
  }
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return line;
}

/// All text passes through `line`, which makes it printable, so no caller can forget to.
class Page {
 public:
  /// Never broken, so that a path or a line of source can be copied.
  void line(std::size_t indent, std::string_view text) {
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (!text.empty()) text_.append(indent, ' ').append(printable(text));
    text_ += '\n';
  }

  void blank() { text_ += '\n'; }

  void heading(std::string_view title) {
    if (!text_.empty()) blank();
    const std::string rule(page_columns, '=');
    line(0, rule);
    line(0, title);
    line(0, rule);
  }

  /// `lead`, then `text` wrapped so that it hangs `hang` columns to the right of where it began.
  void paragraph(std::size_t indent, std::string_view lead, std::string_view text,
                 std::size_t hang = 0) {
    const std::string safe = printable(text);
    std::string_view rest = safe;
    const std::size_t left = indent + lead.size();
    line(indent, std::string(lead).append(take_line(rest, room(left), LongWord::overflow)));
    while (!rest.empty()) line(left + hang, take_line(rest, room(left + hang), LongWord::overflow));
  }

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

  void append(const Page& more) { text_ += more.text_; }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// The columns to the right of `left`.
  static constexpr std::size_t room(std::size_t left) {
    return page_columns - std::min(left, page_columns);
  }

 private:
  std::string text_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
