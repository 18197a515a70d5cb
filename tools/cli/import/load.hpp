// Any file that the command reads, as a Profile.
#pragma once

#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace command {

/// `path` is "-" for stdin. What the file lacks goes into the profile's warnings, and what makes it
/// unreadable into a Failure. Threads may load different files at once, without `shows_progress`.
autokernel::Profile load_profile(const std::string& path, bool shows_progress = true);

namespace import {

/// The two steps of `load_profile`. What the second adds may depend on the files beside this one.
LoadedFile load_file(const std::string& path, bool shows_progress);
autokernel::Profile profile_of(LoadedFile file, std::optional<std::uint32_t> named_rank);

/// As in "rank3.json", "trace_rank-3.json" and "RANK_03.csv", but not "frank3.json".
std::optional<std::uint32_t> rank_in_name(std::string_view path);

}  // namespace import
}  // namespace command
