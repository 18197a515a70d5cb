// The body behind wasted().
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string without_spaces(std::string_view text) {
  std::string rest;
  for (const char byte : text) {
    if (byte != ' ' && byte != '\t' && byte != '\r' && byte != '\n') rest += byte;
  }
  return rest;
}

/// `wanted` has no spaces.
inline bool is_place(const Place& place, const std::string& wanted) {
  const std::string path = fmt::format("/{}:{}", without_spaces(place.file), place.line);
  const std::string ending = names::starts_with(wanted, "/") ? wanted : '/' + wanted;
  return names::ends_with(path, ending) ||
         without_spaces(place.macro).find(wanted) != std::string::npos;
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY double wasted_share(const Profile& profile, std::string_view where) {
  const std::string wanted = without_spaces(where);
  double worst = -1;
  bool exact = true;
  const auto consider = [&](const auto& line, const Waste& waste) {
    if (!is_place(line, wanted)) return;
    worst = std::max(worst, share(waste.idle, waste.total));
    exact = exact && line.exact;
  };
  for (const Site& site : profile.sites) consider(site, waste_of(site));
  for (const Loop& loop : profile.loops) consider(loop, idle_lanes(loop));
  if (worst >= 0 && exact) return worst;

  warn(fmt::format("wasted(profile, \"{}\") has no answer: {}", where,
                   exact ? "no such macro ran in the session. Give part of its text, or file:line."
                         : "its counts are not exact. The profile's warnings say why."));
  return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
