// Checks the file name under which a subcommand is to save a profile.
#pragma once

#include <cli/failure.hpp>

#include <autokernel/detail/names/text.hpp>

#include <string>
#include <string_view>

namespace command {

/// Throws if the name's extension suggests another format than a profile's JSON.
inline void check_profile_name(const std::string& command, std::string_view path) {
  for (const char* ending : {".csv", ".md", ".txt", ".gz", ".html", ".svg", ".trace.json"}) {
    if (!autokernel::detail::names::ends_with(path, ending)) continue;
    throw Failure(
        "{} saves JSON, so name the file run.json. Convert it later: autokernel report run.json -o "
        "FILE",
        command);
  }
}

}  // namespace command
