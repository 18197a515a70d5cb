// Parses the texts that the macros store in the counter table.
#pragma once

#include <autokernel/detail/base/digits.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro, as AK_DETAIL_TEXT describes it.
struct SiteText {
  Place place;                ///< without `ordinal` and `code`
  std::uint32_t counter = 0;  ///< increases through a translation unit
  std::optional<SiteKind> site_kind;
  std::optional<LoopKind> loop_kind;
  std::optional<std::uint32_t> unroll;
};

inline bool is_loop_text(const char* text) { return *text == 'd' || *text == 'u' || *text == 'h'; }

/// Empty unless `text` describes a site or a loop.
inline std::optional<SiteText> parse_site_text(std::string_view text) {
  std::string_view fields[4];  // kind, line, counter, file
  for (std::string_view& field : fields) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    field = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  const auto line = parse_digits<std::uint32_t>(fields[1]);
  const auto counter = parse_digits<std::uint32_t>(fields[2]);
  if (fields[0].empty() || !line || !counter) return std::nullopt;

  SiteText site;
  site.place.file = fields[3];
  site.place.line = *line;
  site.place.macro = text;
  site.counter = *counter;
  const char kind = fields[0][0];
  if (kind == 'm' || kind == 'x') site.site_kind = SiteKind::mask;  // 'x' is AK_EXIT_IF
  if (kind == 'l') site.site_kind = SiteKind::load;
  if (kind == 's') site.site_kind = SiteKind::store;
  if (kind == 'd') site.loop_kind = LoopKind::dynamic;
  if (kind == 'u') site.loop_kind = LoopKind::static_;
  if (kind == 'h') site.loop_kind = LoopKind::hinted;
  if (kind == 'h') site.unroll = parse_digits<std::uint32_t>(fields[0].substr(1));
  if (!site.site_kind && !site.loop_kind) return std::nullopt;
  return site;
}

/// The parts of `list` between the commas that no bracket encloses.
inline std::vector<std::string> split_arguments(std::string_view list, bool angles_are_brackets) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : list) {
    if (c == '(' || c == '[' || c == '{' || (angles_are_brackets && c == '<')) ++depth;
    if (c == ')' || c == ']' || c == '}' || (angles_are_brackets && c == '>')) {
      depth -= depth > 0 ? 1 : 0;  // `->` and `>>` close nothing
    }
    if (c == ',' && depth <= 0) {
      parts.emplace_back();
    } else if (c != ' ' || !parts.back().empty()) {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part.erase(part.find_last_not_of(' ') + 1);
  return parts;
}

/// AK_KERNEL's arguments, from "(a, b)". Their `count` decides whether a `<` opens a bracket.
inline std::vector<std::string> parse_value_names(std::string_view text, std::size_t count) {
  if (count == 0 || text.size() < 2) return {};
  const std::string_view list = text.substr(1, text.size() - 2);
  std::vector<std::string> names = split_arguments(list, false);
  if (names.size() != count) names = split_arguments(list, true);
  if (names.size() != count) {
    names.clear();
    for (std::size_t i = 1; i <= count; ++i) names.push_back(fmt::format("value {}", i));
  }
  return names;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
