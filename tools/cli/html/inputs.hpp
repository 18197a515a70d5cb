// The files of a report: runs to compare, or the ranks of one run.
#pragma once

#include <cli/commands/inputs.hpp>
#include <cli/failure.hpp>
#include <cli/formats/stacks.hpp>
#include <cli/html/page.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace command::page {

struct Shown {
  std::string file;
  Profile profile;
};

struct Inputs {
  std::vector<Amounts> bars;
  std::vector<Shown> runs;  ///< one for each bar, or none if they are too many
  std::vector<std::string> warnings;
};

/// The paths without the folders that they all share, which a reader elsewhere has no use for.
inline std::vector<std::string> titles_of(std::vector<std::string> files) {
  std::size_t shared = files[0].rfind('/') + 1;
  for (const std::string& file : files) {
    while (file.compare(0, shared, files[0], 0, shared) != 0)
      shared = shared < 2 ? 0 : files[0].rfind('/', shared - 2) + 1;
  }
  for (std::string& file : files) file = file == "-" ? "stdin" : file.substr(shared);
  return files;
}

class RankCheck {
 public:
  /// A file with no GPU work, such as the trace of a server's front end, is no run to compare.
  void add(const Profile& profile) {
    if (profile.kernels.empty() && profile.sites.empty() && profile.loops.empty()) return;
    const autokernel::Run& run = profile.run;
    if (ranks_.empty()) model_ = run.model;
    is_one_run_ = is_one_run_ && !run.ranks.empty() && run.model == model_;
    for (const std::uint32_t rank : run.ranks) is_one_run_ &= ranks_.insert(rank).second;
  }

  /// A rank may come from a file's name, where numbers such as LoRA's 8 and 16 name experiments.
  /// The ranks of a run begin at 0 or, on a later node, follow one another.
  [[nodiscard]] bool is_one_run() const {
    if (!is_one_run_ || ranks_.empty()) return false;
    return *ranks_.begin() == 0 || *ranks_.rbegin() - *ranks_.begin() == ranks_.size() - 1;
  }

 private:
  std::set<std::uint32_t> ranks_;
  std::string model_;
  bool is_one_run_ = true;
};

inline Inputs load_inputs(const PageRequest& request) {
  constexpr std::size_t most_runs = 8;
  const std::vector<std::string>& files = request.files;
  const std::vector<std::string> titles = titles_of(files);
  const bool borrows_times = !request.asked.times_file.empty();
  Inputs apart;
  RankCheck ranks;
  std::vector<std::string> misses;
  Profile sum = load_all(files, [&](Profile profile) {
    ranks.add(profile);
    if (borrows_times) return;
    const std::size_t at = apart.bars.size();
    try {
      request.prepare(profile);
    } catch (const Failure& failure) {
      misses.push_back(titles[at] + ": " + failure.what());
      Profile nothing;
      nothing.source = profile.source;
      nothing.run = profile.run;
      nothing.warnings = {failure.what()};
      profile = std::move(nothing);
    }
    apart.bars.push_back(amounts_of(titles[at], profile));
    for (const std::string& warning : warnings_of(profile))
      apart.warnings.push_back(titles[at] + ": " + warning);
    if (files.size() <= most_runs) apart.runs.push_back({files[at], std::move(profile)});
  });

  if (files.size() == 1 || ranks.is_one_run()) {
    request.prepare(sum);
    const std::string title =
        files.size() == 1 ? titles[0] : detail::counted(files.size(), "merged file");
    Inputs one{{amounts_of(title, sum)}, {}, warnings_of(sum)};
    one.runs.push_back({files[0], std::move(sum)});
    return one;
  }
  if (borrows_times) {
    throw Failure(
        "--times-from serves one run, and these files are compared. Apply it to each with -o "
        "FILE.json first.");
  }
  if (misses.size() == files.size()) throw Failure(misses[0]);
  return apart;
}

}  // namespace command::page
