// Wraps the page's data, script and styles in one HTML file.
#pragma once

#include <cli/html/assets.hpp>
#include <cli/html/data.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace command::html {

inline std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

inline std::string base64(const std::string& bytes) {
  const char* digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string encoded;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t size = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < size ? static_cast<unsigned char>(bytes[at + i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      encoded += i <= size ? digits[bits >> (18 - (6 * i)) & 63U] : '=';
  }
  return encoded;
}

/// Truncates the names only as much as is needed to keep the page under 3 MB.
inline std::string packed_data(const Names& names, const std::string& content) {
  constexpr std::size_t max_bytes = 2'100'000;  // base64 adds a third.
  constexpr std::size_t min_columns = 100;
  const std::size_t longest = names.longest();
  for (std::size_t columns = longest;;) {
    JsonWriter json(page_style);
    json.object([&] {
      names.write(json, columns);
      json.member("names_cut_at", columns < longest ? std::optional(columns) : std::nullopt);
      json.member("version", AUTOKERNEL_VERSION);
      json.key("content").raw(content);
    });
    const std::string packed = deflated(json.text());
    if (packed.size() <= max_bytes || columns <= min_columns) return base64(packed);
    columns = std::clamp<std::size_t>(columns / 2, min_columns, 4000);
  }
}

/// The data is in base64, so that no text in it, such as "</script>", can be parsed as markup.
inline std::string document(std::string_view title, const Names& names,
                            const std::string& content) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
                     R"(script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; )"
                     R"(base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{} - autokernel</title>
<style>{}</style>
</head>
<body>
<p class="waiting">This report needs JavaScript. If this line stays, save the file and open it in a
browser from 2024 or later.</p>
<script id="data" type="application/octet-stream">{}</script>
<script type="module">{}</script>
</body>
</html>
)",
                     script.sha256, style.sha256, xml_escaped(detail::clipped(title, 100)),
                     style.text, packed_data(names, content), script.text);
}

}  // namespace command::html
