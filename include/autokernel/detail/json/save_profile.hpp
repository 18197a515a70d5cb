// Saves the profile file, and prints a warning if that fails.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/model/profile.hpp>

#include <string>
#include <system_error>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void warn_of_write(const std::string& path, int error, const char* consequence) {
  const SignalShield shield;  // stderr may also be a closed pipe or a full file.
  warn(fmt::format("cannot write \"{}\": {}. {}; {}.", path, std::generic_category().message(error),
                   consequence, write_remedy(error)));
}

inline namespace AK_DETAIL_BODIES {

AK_DETAIL_BODY bool write_profile(const Profile& profile, const std::string& path) {
  const int error = write_file(path, to_json(profile));
  if (error != 0) warn_of_write(path, error, "The profile was not saved");
  return error == 0;
}

}  // namespace AK_DETAIL_BODIES
}  // namespace detail
AK_DETAIL_NAMESPACE_END
