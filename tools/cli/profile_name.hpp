// The names under which a command may save a profile.
#pragma once

#include <cli/failure.hpp>

#include <autokernel/detail/names/text.hpp>

#include <string>
#include <string_view>

namespace command {

/// A profile is JSON, so its name must not promise another format.
inline void check_profile_name(const std::string& command, std::string_view path) {
  for (const char* ending : {".csv", ".md", ".txt", ".gz", ".html", ".svg", ".trace.json"}) {
    if (!autokernel::detail::names::ends_with(path, ending)) continue;
    throw Failure(command +
                  " saves JSON, so name the file run.json. Convert it later: autokernel report "
                  "run.json -o FILE");
  }
}

}  // namespace command
