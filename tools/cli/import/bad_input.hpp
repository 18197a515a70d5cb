// The importers' error type, and the size limits on input. docs/importing.md lists the limits.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace command::import {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
inline constexpr std::uint64_t max_text_bytes = std::uint64_t{64} << 30U;
/// Traces compress about 20 to 1. Deflate can reach 1,032 to 1.
inline constexpr std::uint64_t max_gzip_ratio = 500;
inline constexpr std::size_t gzip_ratio_applies_from_bytes = 128 * mebibyte;
inline constexpr std::size_t max_json_depth = 64;
inline constexpr std::size_t max_json_entry_bytes = 64 * mebibyte;
inline constexpr std::size_t max_json_entry_values = 8'000'000;
inline constexpr std::size_t max_csv_line_bytes = 16 * mebibyte;
inline constexpr std::size_t max_csv_columns = 100'000;
inline constexpr std::size_t max_csv_preamble_bytes = 64 * mebibyte;
inline constexpr std::size_t max_name_bytes = mebibyte;

/// `read_file` turns this into a Failure that starts with the file's name and line.
struct BadInput : std::runtime_error {
  explicit BadInput(const std::string& cause, std::uint64_t its_line = 0)
      : std::runtime_error(cause), line(its_line) {}

  std::uint64_t line;  ///< 0 if unknown, or if the error concerns the whole file
};

inline std::string in_mebibytes(std::uint64_t bytes) {
  return fmt::format("{} MiB", bytes / mebibyte);
}

/// Truncates the text to whole characters within `bytes`, and appends "..." if it was longer.
inline std::string clipped(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && autokernel::detail::names::is_continuation(text[bytes])) --bytes;
  return fmt::format("{}...", text.substr(0, bytes));
}

/// Quotes input text for a message. NULs are escaped here because they would end `what()`; `main`
/// escapes the other control characters.
inline std::string excerpt(std::string_view text) {
  std::string shown = "\"";
  for (const char byte : clipped(text, 40))
    shown += byte == '\0' ? std::string("\\x00") : std::string(1, byte);
  return shown + '"';
}

inline void add_checked(std::uint64_t& sum, std::uint64_t more, const char* what) {
  if (__builtin_add_overflow(sum, more, &sum))
    throw BadInput(fmt::format("{} add up to more than 64 bits can hold", what));
}

/// The error for a timeline or CSV ranking that autokernel itself exported.
inline constexpr const char* is_own_report =
    "this is a report that autokernel made of a profile, and holds only part of it. Give the "
    "profile itself.";

}  // namespace command::import
