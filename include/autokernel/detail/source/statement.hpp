// Finds the statement around a token, and its text.
#pragma once

#include <autokernel/detail/source/tokens.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::source {

/// Whether a header such as `if (...)` starts with this word.
inline bool opens_header(std::string_view word) {
  return is_any(word, {"if", "for", "while", "switch", "catch", "AK_FOR", "AK_WHILE",
                       "AK_FOR_UNROLL", "AK_FOR_STATIC"});
}

/// Whether a bracket after `token` is a call or an index, and so not a cast or a lambda.
inline bool ends_operand(const Token& token) {
  return (token.is_name() && token.text != "return") || is_any(token.text, {")", "]", ">"});
}

/// Whether the bracket at `open` holds statements, as opposed to arguments or initialisers.
inline bool is_block(const Tokens& code, std::size_t open) {
  if (code[open].text != "{") return false;
  const Token before = code[open - 1];
  if (code[open].partner == nowhere || is_any(before.text, {"", ";", "}", "else", "do", "try"})) {
    return true;
  }
  if (before.text == ")" && ends_operand(code[before.partner - 1])) return true;
  for (std::size_t at = open + 1; at < code[open].partner; at = code.after(at)) {
    if (code[at].text == ";" || opens_header(code[at].text) ||
        (code[at].text == "{" && code[at - 1].text == ")")) {
      return true;
    }
  }
  return false;
}

/// Skips the label, attribute, block or keyword at `at` that precedes a statement, if there is one.
inline std::size_t skip_prefix(const Tokens& code, std::size_t at) {
  const Token token = code[at];
  if (is_any(token.text, {"else", "do", "try", "{"})) return code.after(at);
  if (token.text == "[" && code[at + 1].text == "[") return code.after(at);
  if (token.text == "_Pragma") return code.after(at + 1);
  if (token.is_name() && code[at + 1].text == ":") return at + 2;
  if (token.text != "case") return at;
  while (!is_any(code[at].text, {":", ";", ""})) at = code.after(at);
  return at + 1;
}

/// The end of the header or simple statement that starts at `begin`; `nowhere` if it is cut off.
inline std::size_t end_of_statement(const Tokens& code, std::size_t begin) {
  if (opens_header(code[begin].text)) {
    const std::size_t open = begin + (code[begin + 1].text == "constexpr" ? 2 : 1);
    return code[open].text == "(" ? code.after(open) : open;
  }
  bool has_lambda = false;
  for (std::size_t at = begin; at < code.size(); at = code.after(at)) {
    const std::string_view text = code[at].text;
    if (text == ";") return at + 1;
    if (text == "[" && (at == begin || !ends_operand(code[at - 1]))) has_lambda = true;
    // A function's head has no semicolon, and a user's macro may hide its own.
    if (at > begin && (text == "}" || text == "else" || opens_header(text) ||
                       (!has_lambda && is_block(code, at)))) {
      return at;
    }
  }
  return nowhere;
}

/// The innermost statement that holds the token at `target`, or the header if it is in one.
/// Empty if the text around it is incomplete.
inline Span statement_around(const Tokens& code, std::size_t target) {
  std::size_t block = code[target].parent;
  while (block != nowhere && !is_block(code, block)) block = code[block].parent;
  for (std::size_t at = block == nowhere ? 0 : block + 1; at <= target;) {
    if (const std::size_t next = skip_prefix(code, at); next != at) {
      at = next;
      continue;
    }
    const std::size_t end = end_of_statement(code, at);
    if (end == nowhere) break;
    if (end > target) return {at, end};
    at = end;
  }
  return {};
}

/// Expands tabs and removes trailing spaces. `text` must start at the beginning of a line.
inline std::string with_plain_spacing(std::string_view text) {
  constexpr std::size_t tab_width = 4;
  std::string out;
  std::size_t line_begin = 0;
  for (const char c : text) {
    if (c == '\t') {
      out.append(tab_width - (out.size() - line_begin) % tab_width, ' ');
      continue;
    }
    if (c == '\n') {
      out.resize(out.find_last_not_of(' ') + 1);
      line_begin = out.size() + 1;
    }
    out += c;
  }
  return out;
}

/// The source text of `span`, with its comments and without its common indentation.
inline std::string excerpt(std::string_view text, const Tokens& code, Span span) {
  const std::string_view last = code[span.end - 1].text;
  const auto begin = static_cast<std::size_t>(code[span.begin].text.data() - text.data());
  const auto end = static_cast<std::size_t>(last.data() - text.data()) + last.size();
  const std::size_t line_begin = text.rfind('\n', begin) + 1;
  const std::size_t column = with_plain_spacing(text.substr(line_begin, begin - line_begin)).size();
  const std::string lines =
      with_plain_spacing(text.substr(line_begin, end - line_begin)).substr(column);

  std::size_t margin = column;
  for (std::size_t at = lines.find('\n'); at != nowhere; at = lines.find('\n', at + 1)) {
    const std::size_t first = lines.find_first_not_of(' ', at + 1);
    if (first != nowhere && lines[first] != '\n' && lines[first] != '#') {
      margin = std::min(margin, first - at - 1);
    }
  }
  std::string out;
  std::size_t to_drop = 0;
  for (const char c : lines) {
    if (c == ' ' && to_drop > 0) {
      --to_drop;
    } else {
      out += c;
      to_drop = c == '\n' ? margin : 0;
    }
  }
  return out;
}

}  // namespace detail::source
AK_DETAIL_NAMESPACE_END
