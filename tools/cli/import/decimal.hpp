// Decimal numbers as integers, with no trip through a double.
#pragma once

#include <cli/import/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace command::import {

__extension__ using Wide = __int128;

struct Decimal {
  Wide value = 0;       ///< rounded to the nearest
  bool whole = true;    ///< nothing was rounded away
  bool coarse = false;  ///< an exponent stands in for its last digits, as in 4.5E+09
};

/// Digits alone, which must fit.
inline std::optional<std::uint64_t> parse_digits(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::uint64_t value = 0;
  for (const char byte : text) {
    if (!is_digit(byte) || __builtin_mul_overflow(value, 10U, &value) ||
        __builtin_add_overflow(value, static_cast<unsigned>(byte - '0'), &value)) {
      return std::nullopt;
    }
  }
  return value;
}

/// `text` times ten to the `shift`. Empty if it is no number, or has over 30 digits by then.
inline std::optional<Decimal> parse_decimal(std::string_view text, int shift = 0) {
  const auto take_sign = [](std::string_view& from) {
    const bool minus = starts_with(from, "-");
    if (minus || starts_with(from, "+")) from.remove_prefix(1);
    return minus ? -1 : 1;
  };
  const auto take_digits = [&] {
    std::size_t count = 0;
    while (count < text.size() && is_digit(text[count])) ++count;
    const std::string_view digits = text.substr(0, count);
    text.remove_prefix(count);
    return digits;
  };
  const int sign = take_sign(text);
  const std::string_view before = take_digits();
  std::string_view after;
  if (starts_with(text, ".")) {
    text.remove_prefix(1);
    after = take_digits();
  }
  if (before.empty() && after.empty()) return std::nullopt;

  Decimal number;
  std::ptrdiff_t exponent = 0;
  if (!text.empty()) {
    if (to_lower(text.front()) != 'e') return std::nullopt;
    text.remove_prefix(1);
    const int exponent_sign = take_sign(text);
    const std::optional<std::uint64_t> size = parse_digits(text);
    if (!size || *size > 400) return std::nullopt;
    exponent = exponent_sign * static_cast<std::ptrdiff_t>(*size);
    number.coarse = exponent > static_cast<std::ptrdiff_t>(after.size());
  }

  constexpr Wide limit = Wide{1'000'000'000'000'000} * 1'000'000'000'000'000;
  std::ptrdiff_t wanted = static_cast<std::ptrdiff_t>(before.size()) + exponent + shift;
  for (const std::string_view digits : {before, after}) {
    for (const char digit : digits) {
      if (wanted > 0) {
        number.value = (number.value * 10) + (digit - '0');
        if (number.value >= limit) return std::nullopt;
      } else {
        number.value += wanted == 0 && digit >= '5' ? 1 : 0;
        number.whole &= digit == '0';
      }
      --wanted;
    }
  }
  for (; wanted > 0; --wanted) {
    number.value *= 10;
    if (number.value >= limit) return std::nullopt;
  }
  number.value *= sign;
  return number;
}

template <class Integer>
constexpr bool fits(Wide value) {
  return value >= std::numeric_limits<Integer>::min() &&
         value <= std::numeric_limits<Integer>::max();
}

/// For a figure that is only informative.
constexpr std::uint32_t at_most_32_bits(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, 0xFFFFFFFF));
}

}  // namespace command::import
