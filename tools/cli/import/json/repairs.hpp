// Repairs the invalid JSON that PyTorch writes, in place and without moving any byte.
#pragma once

#include <cli/import/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace command::import {

/// Thrown if the text ends inside a value.
struct Truncated {};

/// Each repair returns the end of what it changed, or 0 if it does not apply.
class JsonRepairs {
 public:
  /// How far past an error a repair may look.
  static constexpr std::size_t reach = 1U << 16U;

  /// `error` is the offset in `bytes` at which the parser gave up.
  JsonRepairs(char* bytes, std::size_t size, std::size_t error)
      : bytes_(bytes), text_(bytes, std::min(size, error + reach)), error_(error) {}

  /// Replaces an infinity or a NaN with "". Kineto and Python write them for a rate over zero time.
  std::size_t non_finite() {
    std::size_t offset = error_;
    if (offset > 0 && text_[offset - 1] == 'n') --offset;  // RapidJSON consumed it as in "null".
    const std::size_t sign = offset > 0 && text_[offset - 1] == '-' ? 1 : 0;
    for (const std::string_view word : {"Infinity", "NaN", "inf", "nan"}) {
      if (starts_with(word, text_.substr(offset))) throw Truncated{};
      if (!starts_with(text_.substr(offset), word)) continue;
      char* const start = bytes_ + offset - sign;
      std::memset(start, ' ', sign + word.size());
      start[0] = start[1] = '"';
      return offset + word.size();
    }
    return 0;
  }

  /// Removes a member with no value, as in `"Process Group Description": ,`.
  std::size_t missing_value() {
    const std::string_view before = trim(text_.substr(0, error_));
    if (!contains(",}", text_.substr(error_, 1)) || !ends_with(before, "\":")) return 0;
    const std::size_t key = text_.rfind('"', text_.rfind('"', error_) - 1);
    const std::size_t end = error_ + (text_[error_] == ',' ? 1 : 0);
    std::replace_if(bytes_ + key, bytes_ + end, [](char byte) { return byte != '\n'; }, ' ');
    return end;
  }

  /// Kineto escapes neither Windows paths nor control characters.
  std::size_t unescaped_bytes() {
    if (text_[error_] == '\\') {
      bytes_[error_] = '/';
      return error_ + 1;
    }
    // After a line break, the closing quote may be missing.
    const std::size_t end = std::min(text_.find_first_of("\"\r\n", error_), text_.size());
    std::replace_if(bytes_ + error_, bytes_ + end, is_control, ' ');
    return end != error_ ? end : 0;
  }

  /// Replaces the quotes and line breaks in a string that holds source code. The string ends at the
  /// first quote that is followed by a key or a brace. If it seems to hold a key itself, a quote or
  /// a comma is missing, and a repair would lose data.
  std::size_t bare_quotes() {
    constexpr std::string_view opening = R"(": ")";
    const std::size_t found = text_.substr(0, error_).rfind(opening);
    if (found == std::string_view::npos) return 0;
    const std::size_t start = found + opening.size();
    std::size_t end = text_.find('"', start);
    for (; end != std::string_view::npos && !ends_value(text_.substr(end + 1));
         end = text_.find('"', end + 1)) {
      if (starts_with(text_.substr(end + 1), ":")) return 0;
    }
    if (end == std::string_view::npos || end < error_) return 0;
    for (std::size_t at = start; at < end; ++at) {
      if (bytes_[at] == '\\') bytes_[at] = '/';
      if (bytes_[at] == '"') bytes_[at] = '\'';
      if (is_control(bytes_[at])) bytes_[at] = ' ';
    }
    return end;
  }

 private:
  static bool is_control(char byte) { return static_cast<unsigned char>(byte) < ' '; }

  static bool ends_value(std::string_view rest) {
    take_while(rest, is_space);
    const bool has_comma = consume(rest, ",");
    take_while(rest, is_space);
    if (starts_with(rest, "}")) return true;
    if (!has_comma || !consume(rest, "\"")) return false;
    take_until(rest, '"');
    return starts_with(rest, ":");
  }

  char* bytes_;
  std::string_view text_;
  std::size_t error_;
};

}  // namespace command::import
