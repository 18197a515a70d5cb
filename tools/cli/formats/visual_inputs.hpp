// Loads the files for a page or an SVG, as runs to compare or as the ranks of one run.
#pragma once

#include <cli/commands/inputs.hpp>
#include <cli/failure.hpp>
#include <cli/formats/stacks.hpp>
#include <cli/formats/visual.hpp>
#include <cli/import/file_names.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace command {

struct InputRun {
  std::string file;
  Profile profile;
};

struct VisualInputs {
  std::vector<LabelTotals> bars;
  std::vector<InputRun> runs;  ///< One for each bar, or none if there are too many.
  std::vector<std::string> warnings;
};

/// Returns the paths without their common leading folders, which mean nothing on another machine.
inline std::vector<std::string> titles_of(std::vector<std::string> files) {
  std::size_t shared = files[0].rfind('/') + 1;
  for (const std::string& file : files) {
    while (file.compare(0, shared, files[0], 0, shared) != 0)
      shared = shared < 2 ? 0 : files[0].rfind('/', shared - 2) + 1;
  }
  for (std::string& file : files) file = file == "-" ? "stdin" : file.substr(shared);
  return files;
}

/// Decides whether the files are the ranks of one run.
class RankCheck {
 public:
  /// Ignores a file with no GPU work, such as the trace of a server's front end.
  void add(const Profile& profile) {
    if (profile.kernels.empty() && profile.sites.empty() && profile.loops.empty()) return;
    const Run& run = profile.run;
    if (ranks_.empty()) model_ = run.model;
    is_one_run_ = is_one_run_ && !run.ranks.empty() && run.model == model_;
    for (const std::uint32_t rank : run.ranks) is_one_run_ &= ranks_.insert(rank).second;
  }

  /// A rank taken from a file's name may really name an experiment, such as LoRA ranks 8 and 16.
  [[nodiscard]] bool is_one_run() const { return is_one_run_ && import::could_be_ranks(ranks_); }

 private:
  std::set<std::uint32_t> ranks_;
  std::string model_;
  bool is_one_run_ = true;
};

inline VisualInputs load_visual_inputs(const VisualRequest& request) {
  constexpr std::size_t max_runs = 8;
  const std::vector<std::string>& files = request.files;
  const std::vector<std::string> titles = titles_of(files);
  const bool has_times_file = !request.options.times_file.empty();
  VisualInputs separate;
  RankCheck ranks;
  std::size_t visited = 0;
  std::vector<std::string> filter_errors;
  Profile sum = load_all(files, [&](Profile profile) {
    ++visited;
    ranks.add(profile);
    if (has_times_file) return;
    const std::size_t at = separate.bars.size();
    try {
      request.prepare(profile);
    } catch (const Failure& failure) {
      filter_errors.push_back(fmt::format("{}: {}", titles[at], failure.what()));
      Profile empty;
      empty.source = profile.source;
      empty.run = profile.run;
      empty.warnings = {failure.what()};
      profile = std::move(empty);
    }
    separate.bars.push_back(label_totals(titles[at], profile));
    for (const std::string& warning : warnings_of(profile))
      separate.warnings.push_back(fmt::format("{}: {}", titles[at], warning));
    if (files.size() <= max_runs) separate.runs.push_back({files[at], std::move(profile)});
  });

  // A single file, and the tables of one nsys run, are not visited one by one.
  if (visited == 0 || ranks.is_one_run()) {
    request.prepare(sum);
    const std::string title =
        files.size() == 1 ? titles[0] : detail::counted(files.size(), "merged file");
    VisualInputs one{{label_totals(title, sum)}, {}, warnings_of(sum)};
    one.runs.push_back({files[0], std::move(sum)});
    return one;
  }
  if (has_times_file) {
    throw Failure(
        "--times-from applies to one run, but these files are separate runs. Apply it to each file "
        "with -o FILE.json first.");
  }
  if (filter_errors.size() == files.size()) throw Failure(filter_errors[0]);
  return separate;
}

}  // namespace command
