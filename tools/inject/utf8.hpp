// Encodes UTF-8. The C library's conversions would depend on the program's locale.
#pragma once

#include <cstdint>
#include <string>

namespace inject {

inline void append_utf8(std::string& bytes, std::uint32_t code_point) {
  const std::uint32_t point = code_point <= 0x10FFFF ? code_point : 0xFFFD;
  unsigned trailing = 0;
  for (const std::uint32_t first : {0x80U, 0x800U, 0x10000U}) trailing += point >= first ? 1 : 0;
  constexpr std::uint32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  bytes += static_cast<char>(leads[trailing] | point >> (6 * trailing));
  while (trailing-- > 0) bytes += static_cast<char>(0x80U | (point >> (6 * trailing) & 0x3FU));
}

}  // namespace inject
