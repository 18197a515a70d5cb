// wasted: one number from a Profile, to assert on in a test.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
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
  const std::string path = '/' + without_spaces(place.file) + ':' + std::to_string(place.line);
  const std::string ending = names::starts_with(wanted, "/") ? wanted : '/' + wanted;
  return names::ends_with(path, ending) ||
         without_spaces(place.macro).find(wanted) != std::string::npos;
}

}  // namespace detail

/// The share of lanes, from 0 to 1, that a site masks off or that a loop may leave idle. `where` is
/// part of the macro's text, such as "AK_LOAD(x + i", or "file.cu:12". Of several, gives the worst.
///
/// If none matches or one is not exact, a message says so, and the result is NaN: which is neither
/// below nor above any limit.
[[nodiscard]] inline double wasted(const Profile& profile, std::string_view where) {
  const std::string wanted = detail::without_spaces(where);
  double worst = -1;
  bool exact = true;
  const auto consider = [&](const auto& line, const detail::Waste& waste) {
    if (!detail::is_place(line, wanted)) return;
    worst = std::max(worst, detail::share(waste.idle, waste.total));
    exact = exact && line.exact;
  };
  for (const Site& site : profile.sites) consider(site, detail::waste_of(site));
  for (const Loop& loop : profile.loops) consider(loop, detail::idle_lanes(loop));
  if (worst >= 0 && exact) return worst;

  detail::warn("wasted(profile, \"" + std::string(where) + "\") has no answer: " +
               (exact ? "no such macro ran in the session. Give part of its text, or file:line."
                      : "its counts are not exact. The profile's warnings say why."));
  return std::numeric_limits<double>::quiet_NaN();
}

AK_DETAIL_NAMESPACE_END
