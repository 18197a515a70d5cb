// Small string helpers for the name headers. None of them depends on the locale.
#pragma once

#include <autokernel/detail/base/utf8.hpp>

#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

inline constexpr std::size_t npos = std::string_view::npos;

/// The longest label, in bytes and therefore in characters.
inline constexpr std::size_t label_limit = 40;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }
/// Bytes beyond ASCII count as letters.
constexpr bool is_alnum(char c) {
  return is_lower(c) || is_upper(c) || is_digit(c) || !is_ascii(c);
}
constexpr bool is_identifier(char c) { return is_alnum(c) || c == '_' || c == '$'; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

/// The character at `position`, or NUL outside the text (as `0 - 1` is).
constexpr char peek(std::string_view text, std::size_t position) {
  return position < text.size() ? text[position] : '\0';
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

/// Removes `prefix` if `text` starts with it.
inline bool consume(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns the leading characters that pass `test`.
inline std::string_view take_while(std::string_view& text, bool (*test)(char)) {
  std::size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

/// Removes and returns what comes before `separator`, which is removed too.
AK_DETAIL_NOT_INLINED std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(taken.size() < text.size() ? taken.size() + 1 : taken.size());
  return taken;
}

inline bool is_number(std::string_view text) {
  return !take_while(text, is_digit).empty() && text.empty();
}

inline std::string_view trim(std::string_view text, std::string_view unwanted = " \t\r\n") {
  const std::size_t first = text.find_first_not_of(unwanted);
  if (first == npos) return {};
  return text.substr(first, text.find_last_not_of(unwanted) - first + 1);
}

/// Whether `word` is one of the space-separated words of `list`.
AK_DETAIL_NOT_INLINED bool listed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, ' ') == word) return true;
  }
  return false;
}

/// Appends a non-empty `item`, after `separator` unless it is the first.
inline void join(std::string& list, std::string_view separator, std::string_view item) {
  if (item.empty()) return;
  if (!list.empty()) list += separator;
  list += item;
}

/// The whole characters of `text` that fit a label. Control and invalid bytes become `?`.
inline std::string cut_label(std::string_view text) {
  std::string label;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const bool is_printable =
        point.valid && point.value >= 0x20 && (point.value < 0x7F || point.value > 0x9F);
    const std::string_view character = is_printable ? text.substr(0, point.bytes) : "?";
    if (label.size() + character.size() > label_limit) break;
    label += character;
    text.remove_prefix(character.size());
  }
  return label;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
