// Decoding text that may not be valid UTF-8, escaping it for a terminal, and measuring its width.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct CodePoint {
  std::uint32_t value = 0;  ///< the raw byte, if not `valid`
  std::size_t bytes = 1;
  bool valid = false;
};

/// `text` must not be empty. Overlong forms and surrogates are not valid.
AK_DETAIL_NOT_INLINED CodePoint first_code_point(std::string_view text) {
  const std::uint32_t lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const CodePoint invalid{lead, 1, false};
  if (lead < 0xC2 || lead > 0xF4) return invalid;

  std::size_t bytes = 2;
  std::uint32_t lowest = 0x80;
  if (lead >= 0xE0) {
    bytes = lead >= 0xF0 ? 4 : 3;
    lowest = lead >= 0xF0 ? 0x10000 : 0x800;
  }
  if (text.size() < bytes) return invalid;
  std::uint32_t value = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    const std::uint32_t next = static_cast<unsigned char>(byte);
    if ((next & 0xC0U) != 0x80) return invalid;
    value = (value << 6U) | (next & 0x3FU);
  }
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < lowest || value > 0x10FFFF || surrogate) return invalid;
  return {value, bytes, true};
}

/// Whether a terminal would interpret the character: the C0 and C1 controls, line separators, and
/// the marks that reverse the direction of text. All lie below U+10000.
constexpr bool is_control(std::uint32_t value) {
  return value < 0x20 || (value >= 0x7F && value <= 0x9F) || value == 0x061C || value == 0x200E ||
         value == 0x200F || (value >= 0x2028 && value <= 0x202E) ||
         (value >= 0x2066 && value <= 0x2069);
}

inline void append_hex(std::string& out, std::uint32_t value, std::uint32_t digits) {
  constexpr std::string_view alphabet = "0123456789abcdef";
  while (digits-- > 0) out += alphabet[(value >> (4 * digits)) & 0xFU];
}

/// Escapes control characters and invalid bytes, as in `\x1b` or `\u202e`. Escaping the result
/// again leaves it unchanged.
inline std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.valid && !is_control(point.value)) {
      out += text.substr(0, point.bytes);
    } else {
      out += point.bytes == 1 ? "\\x" : "\\u";
      append_hex(out, point.value, point.bytes == 1 ? 2 : 4);
    }
    text.remove_prefix(point.bytes);
  }
  return out;
}

/// Terminal columns: two for the main East Asian and emoji blocks, none for a combining accent.
constexpr std::size_t columns_of(std::uint32_t value) {
  if (value >= 0x0300 && value <= 0x036F) return 0;
  const bool wide = (value >= 0x2E80 && value <= 0xA4CF) || (value >= 0xAC00 && value <= 0xD7A3) ||
                    (value >= 0xFF00 && value <= 0xFF60) || (value >= 0x1F300 && value <= 0x3FFFD);
  return wide ? 2 : 1;
}

inline std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    columns += columns_of(point.value);
    text.remove_prefix(point.bytes);
  }
  return columns;
}

/// The longest prefix of whole characters that fits in `columns`.
inline std::string_view leading_columns(std::string_view text, std::size_t columns) {
  std::size_t end = 0;
  while (end < text.size()) {
    const CodePoint point = first_code_point(text.substr(end));
    if (columns_of(point.value) > columns) break;
    columns -= columns_of(point.value);
    end += point.bytes;
  }
  return text.substr(0, end);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
