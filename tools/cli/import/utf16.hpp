// UTF-16, as PowerShell's `>` and Excel's "Unicode Text" write it, turned into UTF-8.
#pragma once

#include <cli/import/input.hpp>
#include <cli/import/text.hpp>
#include <inject/utf8.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace command::import {

enum class ByteOrder : std::uint8_t { little, big };

/// With no byte order mark, it shows in text that is mostly ASCII: every other byte is zero.
inline std::optional<ByteOrder> utf16_order(std::string_view start) {
  if (starts_with(start, std::string_view("\xFF\xFE\0\0", 4))) return std::nullopt;  // UTF-32
  if (starts_with(start, "\xFF\xFE")) return ByteOrder::little;
  if (starts_with(start, "\xFE\xFF")) return ByteOrder::big;
  const std::size_t units = std::min<std::size_t>(start.size() / 2, 256);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < 2 * units; ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (zeros[1] > units / 2 && zeros[0] <= units / 16) return ByteOrder::little;
  if (zeros[0] > units / 2 && zeros[1] <= units / 16) return ByteOrder::big;
  return std::nullopt;
}

/// Removes a character from at least two `bytes`. Empty for half of a surrogate pair.
inline std::optional<std::uint32_t> take_utf16(std::string_view& bytes, ByteOrder order) {
  const auto unit = [&] {
    const std::uint32_t first = static_cast<unsigned char>(bytes[0]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[1]);
    return order == ByteOrder::big ? first << 8U | second : second << 8U | first;
  };
  const std::uint32_t high = unit();
  bytes.remove_prefix(2);
  if (high < 0xD800 || high > 0xDFFF) return high;
  const std::uint32_t low = bytes.size() >= 2 ? unit() : 0;
  if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return std::nullopt;
  bytes.remove_prefix(2);
  return 0x10000 + ((high - 0xD800) << 10U) + (low - 0xDC00);
}

class Utf16 : public Source {
 public:
  Utf16(Input wide, ByteOrder order) : wide_(std::move(wide)), order_(order) {}

  std::size_t read(char* out, std::size_t capacity) override {
    std::size_t size = 0;
    while (capacity - size >= 4) {
      if (wide_.window().size() < 4) wide_.extend();
      std::string_view rest = wide_.window();
      if (rest.size() < 2) break;
      size += inject::encode_utf8(take_utf16(rest, order_).value_or(0xFFFD), out + size);
      wide_.consume(wide_.window().size() - rest.size());
    }
    return size;
  }

  [[nodiscard]] bool was_cut() const override {
    return wide_.was_cut() || wide_.window().size() == 1;
  }

 private:
  Input wide_;
  ByteOrder order_;
};

}  // namespace command::import
