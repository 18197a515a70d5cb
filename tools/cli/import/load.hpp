// Loading any supported file as a Profile. readers.hpp explains how to add a format.
#pragma once

#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace command {

/// `path` is "-" for stdin. Missing data adds warnings to the profile; an unreadable file throws
/// Failure. Threads may load different files concurrently if `shows_progress` is false.
autokernel::Profile load_profile(const std::string& path, bool shows_progress = true);

namespace import {

/// The two steps of `load_profile`, separate because the second may depend on the other input
/// files.
LoadedFile load_file(const std::string& path, bool shows_progress);
autokernel::Profile profile_of(LoadedFile file, std::optional<std::uint32_t> named_rank);

/// Finds the rank in names such as "rank3.json", "trace_rank-3.json" and "RANK_03.csv", but not
/// "frank3.json".
std::optional<std::uint32_t> rank_in_name(std::string_view path);

}  // namespace import
}  // namespace command
