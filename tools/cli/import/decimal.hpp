// Parsing decimal numbers into scaled integers, without the rounding errors of a double.
#pragma once

#include <cli/import/text.hpp>

#include <autokernel/detail/base/digits.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace command::import {

using autokernel::detail::parse_digits;

__extension__ using Int128 = __int128;

struct Decimal {
  Int128 value = 0;     ///< rounded to the nearest
  bool whole = true;    ///< nothing was rounded away
  bool coarse = false;  ///< scientific notation dropped the last digits, as in 4.5E+09
};

/// Returns `text` times 10^`shift`, or nothing if it is not a number or the result has over 30
/// digits.
inline std::optional<Decimal> parse_decimal(std::string_view text, int shift = 0) {
  const auto take_sign = [&] {
    if (consume(text, "-")) return -1;
    consume(text, "+");
    return 1;
  };
  const int sign = take_sign();
  const std::string_view before = take_while(text, is_digit);
  const std::string_view after = consume(text, ".") ? take_while(text, is_digit) : "";
  if (before.empty() && after.empty()) return std::nullopt;

  Decimal number;
  std::ptrdiff_t exponent = 0;
  if (!text.empty()) {
    if (!consume(text, "e") && !consume(text, "E")) return std::nullopt;
    const int exponent_sign = take_sign();
    const std::optional<std::uint64_t> size = parse_digits(text);
    if (!size || *size > 400) return std::nullopt;
    exponent = exponent_sign * static_cast<std::ptrdiff_t>(*size);
    number.coarse = exponent > static_cast<std::ptrdiff_t>(after.size());
  }

  constexpr Int128 limit = Int128{1'000'000'000'000'000} * 1'000'000'000'000'000;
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
constexpr bool fits(Int128 value) {
  return value >= std::numeric_limits<Integer>::min() &&
         value <= std::numeric_limits<Integer>::max();
}

/// Saturates. Use it only for values that do not go into totals.
constexpr std::uint32_t at_most_32_bits(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, 0xFFFFFFFF));
}

}  // namespace command::import
