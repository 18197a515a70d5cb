// The HTML file around a page's data.
#pragma once

#include <cli/html/assets.hpp>
#include <cli/html/data.hpp>

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>

namespace command::page {

/// For the text of an element or a quoted attribute, in HTML or XML.
inline std::string escaped(std::string_view raw) {
  std::string safe;
  for (const char byte : detail::printable(raw)) {
    const bool is_markup = std::string_view("<>&\"'").find(byte) != std::string_view::npos;
    safe += is_markup ? "&#" + std::to_string(int{byte}) + ';' : std::string(1, byte);
  }
  for (const char* not_xml : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = safe.find(not_xml, at)) != std::string::npos;)
      safe.replace(at, 3, "\xef\xbf\xbd");
  }
  return safe;
}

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
  std::string coded;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t size = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < size ? static_cast<unsigned char>(bytes[at + i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      coded += i <= size ? digits[bits >> (18 - (6 * i)) & 63U] : '=';
  }
  return coded;
}

/// Names are cut only as far as it takes to keep the page under 3 MB.
inline std::string packed_data(const Names& names, const std::string& content) {
  constexpr std::size_t most_bytes = 2'100'000;  // base64 adds a third
  constexpr std::size_t fewest_columns = 100;
  const std::size_t longest = names.longest();
  for (std::size_t columns = longest;;) {
    const std::string packed =
        deflated(object({{"names", names.json(columns)},
                         {"names_cut_at", columns < longest ? count(columns) : "null"},
                         {"version", text(AUTOKERNEL_VERSION)},
                         {"content", content}}));
    if (packed.size() <= most_bytes || columns <= fewest_columns) return base64(packed);
    columns = std::clamp<std::size_t>(columns / 2, fewest_columns, 4000);
  }
}

/// The data is in base64, so nothing in it can be taken for markup.
inline std::string document(std::string_view title, const Names& names,
                            const std::string& content) {
  return std::string(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-)") +
         script.sha256 + "'; style-src 'sha256-" + style.sha256 +
         R"('; img-src data:; base-uri 'none'; form-action 'none'; )"
         R"(require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>)" +
         escaped(detail::clipped(title, 100)) + " - autokernel</title>\n<style>" + style.text +
         R"(</style>
</head>
<body>
<p class="waiting">This report needs JavaScript. If this line stays, save the file and open it in a
browser from 2024 or later.</p>
<script id="data" type="application/octet-stream">)" +
         packed_data(names, content) + "</script>\n<script type=\"module\">" + script.text +
         "</script>\n</body>\n</html>\n";
}

}  // namespace command::page
