// Parsing numbers in the formats of different locales and spreadsheets, and their units.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace command::import {

/// The power of ten that converts a unit of time to nanoseconds.
inline std::optional<int> shift_to_ns(std::string_view unit) {
  const std::string name = lower(unit);
  for (const std::string_view second : {"s", "sec", "second", "seconds"}) {
    if (!ends_with(name, second)) continue;
    const std::string_view prefix = std::string_view(name).substr(0, name.size() - second.size());
    if (prefix == "n") return 0;
    if (prefix == "u" || prefix == "\u00B5" || prefix == "\u03BC" || prefix == "\xB5") return 3;
    if (prefix == "m") return 6;
    if (prefix.empty()) return 9;
  }
  return std::nullopt;
}

/// The bytes in a unit such as "MB", "KiB" or "Kbyte/block". Any other unit gives 1.
inline std::uint64_t bytes_in(std::string_view unit) {
  const std::string name = lower(unit);
  const std::size_t power = name.empty() ? 0 : std::string_view("kmg").find(name[0]) + 1;
  std::uint64_t bytes = 1;
  for (std::size_t i = 0; i < power; ++i) bytes *= contains(name, "ib") ? 1024U : 1000U;
  return bytes;
}

/// Reads numbers with one decimal mark. The other mark, a space or an apostrophe may separate
/// thousands.
class NumberStyle {
 public:
  explicit NumberStyle(char decimal_mark) : mark_(decimal_mark) {}

  [[nodiscard]] std::optional<Decimal> parse(std::string_view text, int shift = 0) const {
    if (text.empty() || text.size() > 100 ||
        !(is_digit(text[0]) || contains("+-.,", text.substr(0, 1))))
      return std::nullopt;
    std::string plain;
    std::size_t digits = 0;  // since the last separator
    bool is_grouped = false;
    if (text[0] == '-' || text[0] == '+') take(text, plain);
    const bool may_group = !starts_with(text, "0");
    while (!text.empty()) {
      if (is_digit(text[0])) {
        take(text, plain);
        ++digits;
        continue;
      }
      const std::size_t size = separator_size(text);
      if (size == 0) break;
      if (!may_group || digits == 0 || digits > 3 || (is_grouped && digits != 3))
        return std::nullopt;
      text.remove_prefix(size);
      is_grouped = true;
      digits = 0;
    }
    if (is_grouped && (digits != 3 || !(text.empty() || text[0] == mark_))) return std::nullopt;
    if (!text.empty() && text[0] == mark_) {
      plain += '.';
      text.remove_prefix(1);
    }
    return parse_decimal(plain += text, shift);
  }

  /// `count`, `time_ns` and `total_ns` parse values that go into totals, so they throw BadInput for
  /// a bad one. `what` names the column.
  [[nodiscard]] std::uint64_t count(std::string_view text, std::string_view what) const {
    const Decimal number = required(text, what, 0);
    if (!number.whole) fail(text, what, "is not a whole number");
    return static_cast<std::uint64_t>(number.value);
  }

  [[nodiscard]] std::uint64_t time_ns(std::string_view text, std::string_view what,
                                      int shift) const {
    return static_cast<std::uint64_t>(required(text, what, shift).value);
  }

  /// Multiplies the mean in `text` by `calls`, and only then rounds to nanoseconds.
  [[nodiscard]] std::uint64_t total_ns(std::string_view text, std::string_view what, int shift,
                                       std::uint64_t calls) const {
    Int128 total_ps = 0;
    if (__builtin_mul_overflow(required(text, what, shift + 3).value, calls, &total_ps) ||
        !fits<std::uint64_t>((total_ps / 1000) + 1)) {
      fail(text, what, fmt::format("is too large for {} calls", calls));
    }
    return static_cast<std::uint64_t>((total_ps + 500) / 1000);
  }

  /// For optional values: returns nothing if the text is empty, malformed or has lost digits.
  [[nodiscard]] std::optional<std::uint64_t> if_valid(std::string_view text, int shift = 0) const {
    const std::optional<Decimal> number = parse(text, shift);
    if (!number || number->coarse || !fits<std::uint64_t>(number->value)) return std::nullopt;
    return static_cast<std::uint64_t>(number->value);
  }

  /// 0 if unknown.
  [[nodiscard]] std::uint64_t bytes(std::string_view text, std::string_view unit) const {
    const Int128 bytes = Int128{if_valid(text, 6).value_or(0)} * bytes_in(unit) / 1'000'000;
    return fits<std::uint64_t>(bytes) ? static_cast<std::uint64_t>(bytes) : 0;
  }

 private:
  static void take(std::string_view& from, std::string& to) {
    to += from[0];
    from.remove_prefix(1);
  }

  [[nodiscard]] std::size_t separator_size(std::string_view text) const {
    for (const std::string_view separator :
         {mark_ == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019", "\xA0"}) {
      if (starts_with(text, separator)) return separator.size();
    }
    return 0;
  }

  [[nodiscard]] Decimal required(std::string_view text, std::string_view what, int shift) const {
    const std::optional<Decimal> number = parse(text, shift);
    if (!number && NumberStyle(mark_ == '.' ? ',' : '.').parse(text)) {
      fail(text, what,
           fmt::format("is ambiguous, since other numbers here have a decimal {}. Use the file as "
                       "the profiler wrote it.",
                       mark_ == '.' ? "point" : "comma"));
    }
    if (!number) fail(text, what, "is not a number");
    if (number->value < 0) fail(text, what, "is negative");
    if (!fits<std::uint64_t>(number->value)) fail(text, what, "is too large");
    if (number->coarse) {
      fail(text, what,
           "is ambiguous: scientific notation has dropped its last digits. Format the column as a "
           "number before saving, or use the file as the profiler wrote it.");
    }
    return *number;
  }

  [[noreturn]] static void fail(std::string_view text, std::string_view what,
                                std::string_view cause) {
    throw BadInput(fmt::format("{} under {} {}", excerpt(text), excerpt(what), cause));
  }

  char mark_;
};

inline bool looks_numeric(std::string_view text) {
  return NumberStyle('.').parse(text) || NumberStyle(',').parse(text);
}

}  // namespace command::import
