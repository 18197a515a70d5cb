// wasted: one number from a Profile, to assert on in a test.
#pragma once

#include <autokernel/model/profile.hpp>

#ifdef AK_DETAIL_WITH_QUERY_BODIES
#include <autokernel/detail/report/wasted_share.hpp>
#endif

#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
double wasted_share(const Profile& profile, std::string_view where);
}  // namespace AK_DETAIL_BODIES
}  // namespace detail

/// The share of lanes, from 0 to 1, that a site masks off or that a loop may leave idle. `where` is
/// part of the macro's text, such as "AK_LOAD(x + i", or "file.cu:12". If several match, the result
/// is the largest share.
///
/// If none matches, or a match has inexact counts, it prints a message and returns NaN, so that any
/// comparison with a limit fails.
[[nodiscard]] inline double wasted(const Profile& profile, std::string_view where) {
  return detail::wasted_share(profile, where);
}

AK_DETAIL_NAMESPACE_END
