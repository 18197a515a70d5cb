// save: a Profile to a JSON file.
#pragma once

#include <autokernel/model/profile.hpp>

#include <string>

#if !defined(AUTOKERNEL_DISABLE)
#include <autokernel/report/json.hpp>
#include <autokernel/report/message.hpp>
#include <autokernel/report/write_file.hpp>

#include <system_error>
#endif

AK_DETAIL_NAMESPACE_BEGIN
inline namespace AK_DETAIL_MODE {

/// Writes the profile file (docs/file-format.md) to `path`, replacing any file there in one step.
/// On failure it prints one message on stderr, leaves an older file as it was and returns false.
/// Under AUTOKERNEL_DISABLE it writes nothing, which is no failure.
inline bool save([[maybe_unused]] const Profile& profile,
                 [[maybe_unused]] const std::string& path) {
#if !defined(AUTOKERNEL_DISABLE)
  if (const int error = detail::write_file(path, detail::to_json(profile)); error != 0) {
    detail::warn("cannot write \"" + path + "\": " + std::generic_category().message(error) +
                 ". The profile was not saved; " + std::string(detail::write_remedy(error)) + '.');
    return false;
  }
#endif
  return true;
}

}  // namespace AK_DETAIL_MODE
AK_DETAIL_NAMESPACE_END
