// save: a Profile to a JSON file.
#pragma once

#include <autokernel/model/profile.hpp>

#ifdef AK_DETAIL_WITH_BODIES
#include <autokernel/detail/json/save_profile.hpp>
#endif

#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
bool write_profile(const Profile& profile, const std::string& path);
}  // namespace AK_DETAIL_BODIES
}  // namespace detail

inline namespace AK_DETAIL_MODE {

/// Writes the profile file (docs/file-format.md) to `path`, replacing any file there in one step.
/// On failure it prints one message on stderr, leaves an older file as it was and returns false.
/// Under AUTOKERNEL_DISABLE it writes nothing, which is no failure.
inline bool save([[maybe_unused]] const Profile& profile,
                 [[maybe_unused]] const std::string& path) {
#if defined(AUTOKERNEL_DISABLE)
  return true;
#else
  return detail::write_profile(profile, path);
#endif
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
