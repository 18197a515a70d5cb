// What C++17's string_view lacks.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <string>
#include <string_view>

namespace command::import {

using autokernel::detail::names::ends_with;
using autokernel::detail::names::is_digit;
using autokernel::detail::names::is_number;
using autokernel::detail::names::starts_with;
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

}  // namespace command::import
