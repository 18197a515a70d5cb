// The library's string helpers under short names, and a few more that only the command needs.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <string>
#include <string_view>

namespace command::import {

using autokernel::detail::names::consume;
using autokernel::detail::names::ends_with;
using autokernel::detail::names::is_digit;
using autokernel::detail::names::is_number;
using autokernel::detail::names::starts_with;
using autokernel::detail::names::take_until;
using autokernel::detail::names::take_while;
using autokernel::detail::names::to_lower;
using autokernel::detail::names::trim;

constexpr bool is_space(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

inline std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& byte : lowered) byte = to_lower(byte);
  return lowered;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Skips leading U+FEFF characters. They remain in decoded text where files with byte order marks
/// were concatenated, or a mark was added twice.
inline std::string_view without_stray_marks(std::string_view text) {
  while (consume(text, "\uFEFF")) {
  }
  return text;
}

/// Text that was pasted from a web page has non-breaking spaces.
inline std::string with_plain_spaces(std::string_view line) {
  constexpr std::string_view space = "\u00A0";
  std::string text;
  for (std::size_t at = line.find(space); at != std::string_view::npos; at = line.find(space)) {
    text.append(line.substr(0, at)) += ' ';
    line.remove_prefix(at + space.size());
  }
  return text.append(line);
}

}  // namespace command::import
