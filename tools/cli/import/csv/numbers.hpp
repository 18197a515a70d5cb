// Numbers as a locale or a spreadsheet writes them, and their units.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>
#include <cli/import/text.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace command::import {

/// The power of ten from a unit of time to nanoseconds.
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

/// Of units such as "MB", "KiB" and "Kbyte/block". Any other is 1.
inline std::uint64_t bytes_in(std::string_view unit) {
  const std::string name = lower(unit);
  const std::size_t power = name.empty() ? 0 : std::string_view("kmg").find(name[0]) + 1;
  std::uint64_t bytes = 1;
  for (std::size_t i = 0; i < power; ++i) bytes *= contains(name, "ib") ? 1024U : 1000U;
  return bytes;
}

/// Reads numbers with one decimal mark. The other mark, a space or an apostrophe may part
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

  /// The next three are for what goes into the totals. `what` names the column.
  [[nodiscard]] std::uint64_t count(std::string_view text, std::string_view what) const {
    const Decimal number = required(text, what, 0);
    if (!number.whole) fail(text, what, "is not a whole number");
    return static_cast<std::uint64_t>(number.value);
  }

  [[nodiscard]] std::uint64_t time_ns(std::string_view text, std::string_view what,
                                      int shift) const {
    return static_cast<std::uint64_t>(required(text, what, shift).value);
  }

  /// Of `calls` whose mean is `text`, which keeps its fraction of a nanosecond until the end.
  [[nodiscard]] std::uint64_t total_ns(std::string_view text, std::string_view what, int shift,
                                       std::uint64_t calls) const {
    Wide total_ps = 0;
    if (__builtin_mul_overflow(required(text, what, shift + 3).value, calls, &total_ps) ||
        !fits<std::uint64_t>((total_ps / 1000) + 1)) {
      fail(text, what, "is too large for " + std::to_string(calls) + " calls");
    }
    return static_cast<std::uint64_t>((total_ps + 500) / 1000);
  }

  /// For the rest: empty if it is absent, damaged or has lost digits.
  [[nodiscard]] std::optional<std::uint64_t> if_sound(std::string_view text, int shift = 0) const {
    const std::optional<Decimal> number = parse(text, shift);
    if (!number || number->coarse || !fits<std::uint64_t>(number->value)) return std::nullopt;
    return static_cast<std::uint64_t>(number->value);
  }

  /// 0 if unknown.
  [[nodiscard]] std::uint64_t bytes(std::string_view text, std::string_view unit) const {
    const Wide bytes = Wide{if_sound(text, 6).value_or(0)} * bytes_in(unit) / 1'000'000;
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
           std::string("is ambiguous, since other numbers here have a decimal ") +
               (mark_ == '.' ? "point" : "comma") + ". Use the file as the profiler wrote it.");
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
                                const std::string& cause) {
    throw BadInput(excerpt(text) + " under " + excerpt(what) + ' ' + cause);
  }

  char mark_;
};

inline bool looks_numeric(std::string_view text) {
  return NumberStyle('.').parse(text) || NumberStyle(',').parse(text);
}

}  // namespace command::import
