// Finds the input files of a subcommand, and reads several of them as one profile.
#pragma once

#include <cli/import/repeats.hpp>
#include <cli/library.hpp>

#include <functional>
#include <string>
#include <vector>

namespace command {

/// Whether the name ends in .json, .gz or .csv, in any case.
bool has_input_extension(const std::string& path);

/// Whether the file starts as a merged profile does.
bool is_merged_profile(const std::string& path);

/// Replaces each folder in `paths` by its input files, leaving out the result of an earlier merge
/// into `output`.
std::vector<std::string> files_in(const std::vector<std::string>& paths, const std::string& output);

/// Throws if "-" is given twice, since stdin can be read only once.
void refuse_stdin_twice(const std::vector<std::string>& files);

using EachProfile = std::function<void(const Profile&)>;

struct MergedFiles {
  Profile profile;
  std::vector<import::FileSummary> files;
  std::vector<import::Use> uses;  ///< what was taken from each file
};

/// Launches that several files contain are counted once. `each`, if given, is called for every
/// file in order; files that overlap are then no error.
MergedFiles merge_files(const std::vector<std::string>& files, const EachProfile& each = {});

/// One file as it is, or else the profile of `merge_files`. `each` is not called if there is only
/// one file, or if all are reports of one nsys run.
Profile load_all(const std::vector<std::string>& files, const EachProfile& each = {});

}  // namespace command
