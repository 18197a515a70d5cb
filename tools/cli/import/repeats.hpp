// Finds input files that would count the same launches twice: a merged file given with its parts,
// or several reports of one nsys run.
#pragma once

#include <cli/import/loaded_file.hpp>
#include <cli/import/totals.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace command::import {

/// What is kept of a file after it has been merged.
struct FileSummary {
  FileSummary(std::string its_path, const LoadedFile& file);

  std::string path;
  std::vector<Part> parts;     ///< the file itself, unless it lists others
  bool is_sum = false;         ///< it holds several files or ranks, and is not one run of nsys
  std::uint64_t checksum = 0;  ///< of its kernels; merging files adds their checksums
  Totals kernels;
  Totals transfers;
  std::vector<std::uint32_t> ranks;
  bool is_nsys = false;
  std::optional<NsysReport> kernels_from;
  std::optional<NsysReport> transfers_from;
  LaunchCalls calls;
};

/// Which parts of a file to merge.
struct Use {
  bool is_repeat = false;  ///< other files hold the same launches, so skip this one
  bool kernels = true;
  bool transfers = true;
  std::optional<LaunchCalls> calls;  ///< from another report of its run
  std::string warning;
};

struct Repeats {
  std::vector<Use> uses;           ///< by file
  std::vector<std::string> notes;  ///< for stderr: what was left out
  std::string conflict;            ///< why the files cannot be added up, if they cannot
};

Repeats find_repeats(const std::vector<FileSummary>& files);

/// Returns the name of a file in the folder of `merged` that was merged into it and has changed
/// since, or "" if `files` has none.
std::string changed_part(const FileSummary& merged, const std::vector<FileSummary>& files);

}  // namespace command::import
