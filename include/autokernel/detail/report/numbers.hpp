// Formats numbers for reports. Unlike fmt and printf, it rounds halves up and ignores the locale.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/fmt.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "67,108,864".
AK_DETAIL_NOT_INLINED std::string grouped(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

/// "1 call", "1,024 calls".
AK_DETAIL_NOT_INLINED std::string counted(std::uint64_t count, std::string_view one,
                                          std::string_view many = {}) {
  std::string text = grouped(count) + ' ';
  if (count == 1) return text.append(one);
  return many.empty() ? text.append(one) + 's' : text.append(many);
}

constexpr std::uint64_t power_of_ten(std::size_t exponent) {
  std::uint64_t power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

/// Formats `units` / 10^`decimals`: (123456, 2) is "1,234.56".
inline std::string fixed_point(std::uint64_t units, std::size_t decimals) {
  if (decimals == 0) return grouped(units);
  const std::uint64_t one = power_of_ten(decimals);
  return fmt::format("{}.{:0{}}", grouped(units / one), units % one, decimals);
}

constexpr std::uint64_t rounded_quotient(std::uint64_t dividend, std::uint64_t divisor) {
  const std::uint64_t remainder = dividend % divisor;
  return (dividend / divisor) + (remainder >= divisor - remainder ? 1 : 0);
}

/// `value` must not be negative.
AK_DETAIL_NOT_INLINED std::string decimal(double value, std::size_t decimals) {
  const double units = (value * static_cast<double>(power_of_ten(decimals))) + 0.5;
  if (units < 0x1p64) return fixed_point(static_cast<std::uint64_t>(units), decimals);
  return grouped(value < 0x1p64 ? static_cast<std::uint64_t>(value) : UINT64_MAX);
}

/// "43.8%". A share that would only round to "0.0%" or "100.0%" is "<0.1%" or ">99.9%".
AK_DETAIL_NOT_INLINED std::string percent(std::uint64_t part, std::uint64_t whole,
                                          std::size_t decimals = 1) {
  if (whole == 0) return "-";
  const std::uint64_t all = 100 * power_of_ten(decimals);
  if (part >= whole) return fixed_point(all, decimals) + '%';
  const bool is_positive = part > 0;
  // Halving both keeps the product in range, and moves the share by less than 2^-50.
  for (; whole > UINT64_MAX / all; whole /= 2) part /= 2;
  const std::uint64_t units = rounded_quotient(part * all, whole);
  if (units == 0 && is_positive) return fmt::format("<{}%", fixed_point(1, decimals));
  if (units == all) return fmt::format(">{}%", fixed_point(all - 1, decimals));
  return fixed_point(units, decimals) + '%';
}

/// As `percent`, or "-" if the time is unknown.
inline std::string time_share(std::optional<std::uint64_t> time_ns, std::uint64_t total_ns) {
  return time_ns ? percent(*time_ns, total_ns) : "-";
}

/// An upper bound on a share, in whole percent: "up to 31%", "under 1%".
inline std::string percent_at_most(std::uint64_t part, std::uint64_t whole) {
  const std::string text = percent(part, whole, /*decimals=*/0);
  if (text.front() == '<') return "under 1%";
  return "up to " + (text.front() == '>' ? "100%" : text);
}

/// "12.345", with no unit.
AK_DETAIL_NOT_INLINED std::string milliseconds(std::optional<std::uint64_t> time_ns) {
  if (!time_ns) return "-";
  const std::uint64_t time_us = rounded_quotient(*time_ns, 1000);
  return time_us == 0 && *time_ns > 0 ? "<0.001" : fixed_point(time_us, 3);
}

/// Three significant digits in the smallest unit that fits. Each unit is 1,000 times the previous.
inline std::string scaled(std::uint64_t value, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  if (value < 1000) return grouped(value).append(*unit);
  for (std::uint64_t last_digit = 10;; last_digit *= 1000) {
    const bool largest = ++unit + 1 == units.end();
    for (std::size_t dropped = 0; dropped < 3; ++dropped) {
      const std::uint64_t digits = rounded_quotient(value, last_digit * power_of_ten(dropped));
      if (digits < 1000 || (largest && dropped == 2)) {
        return fixed_point(digits, 2 - dropped).append(*unit);
      }
    }
  }
}

/// "75.0 us".
AK_DETAIL_NOT_INLINED std::string duration(std::optional<std::uint64_t> time_ns) {
  return time_ns ? scaled(*time_ns, {" ns", " us", " ms", " s"}) : "-";
}

/// "151 MB", in powers of ten, as bandwidths are quoted.
AK_DETAIL_NOT_INLINED std::string byte_size(std::uint64_t bytes) {
  return scaled(bytes, {" B", " kB", " MB", " GB", " TB", " PB"});
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
