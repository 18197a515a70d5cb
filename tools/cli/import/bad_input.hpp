// How a reader gives up, and the sizes at which it does. docs/importing.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace command::import {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
inline constexpr std::uint64_t max_text_bytes = std::uint64_t{64} << 30U;
/// Traces pack about 20 to 1. Deflate can do 1,032.
inline constexpr std::uint64_t max_gzip_ratio = 500;
inline constexpr std::size_t gzip_ratio_applies_from_bytes = 128 * mebibyte;
inline constexpr std::size_t max_json_depth = 64;
inline constexpr std::size_t max_json_entry_bytes = 64 * mebibyte;
inline constexpr std::size_t max_json_entry_values = 8'000'000;
inline constexpr std::size_t max_csv_line_bytes = 16 * mebibyte;
inline constexpr std::size_t max_csv_columns = 100'000;
inline constexpr std::size_t max_csv_preamble_bytes = 64 * mebibyte;
inline constexpr std::size_t max_name_bytes = mebibyte;

/// Becomes a Failure once the file's name is put before it.
struct BadInput : std::runtime_error {
  explicit BadInput(const std::string& cause, std::uint64_t its_line = 0)
      : std::runtime_error(cause), line(its_line) {}

  std::uint64_t line;  ///< 0 if unknown, or if it is about the whole file
};

inline std::string in_mebibytes(std::uint64_t bytes) {
  return std::to_string(bytes / mebibyte) + " MiB";
}

/// At most `bytes` of the text and then "...", never ending inside a character.
inline std::string clipped(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

/// The file's own text, for a message. A NUL would end `what()`; `main` spells out the rest.
inline std::string excerpt(std::string_view text) {
  std::string shown = "\"";
  for (const char byte : clipped(text, 40))
    shown += byte == '\0' ? std::string("\\x00") : std::string(1, byte);
  return shown + '"';
}

inline void add_checked(std::uint64_t& sum, std::uint64_t more, const char* what) {
  if (__builtin_add_overflow(sum, more, &sum))
    throw BadInput(std::string(what) + " add up to more than 64 bits can hold");
}

/// For our own timelines and rankings, which hold only part of a profile.
inline constexpr const char* is_own_report =
    "this is a report that autokernel made of a profile, and holds only part of it. Give the "
    "profile itself.";

}  // namespace command::import
