// Parsing an unsigned decimal integer.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Returns nothing unless `text` consists only of digits and its value fits.
template <class Unsigned = std::uint64_t>
std::optional<Unsigned> parse_digits(std::string_view text) {
  Unsigned value = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result =
      std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
