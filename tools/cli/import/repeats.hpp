// Finds the files that hold the same launches as others: a merged file beside its parts, and the
// reports of one run of nsys.
#pragma once

#include <cli/import/loaded_file.hpp>
#include <cli/import/totals.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace command::import {

/// What is remembered of a file once it has been added to a sum.
struct FileSummary {
  FileSummary(std::string its_path, const LoadedFile& file);

  std::string path;
  std::vector<Part> parts;     ///< the file itself, unless it lists others
  bool is_sum = false;         ///< of several files or ranks
  std::uint64_t checksum = 0;  ///< of its kernels; that of a sum is the sum of its parts'
  Totals kernels;
  Totals transfers;
  std::vector<std::uint32_t> ranks;
  bool is_nsys = false;
  std::optional<NsysReport> kernels_from;
  std::optional<NsysReport> transfers_from;
  LaunchCalls calls;
};

/// How much of a file goes into the sum.
struct Use {
  bool is_repeat = false;  ///< of a merged file or of its parts, and left out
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

/// The name of a part of `merged` that is beside it among `files`, and has changed since. Else
/// empty.
std::string changed_part(const FileSummary& merged, const std::vector<FileSummary>& files);

}  // namespace command::import
