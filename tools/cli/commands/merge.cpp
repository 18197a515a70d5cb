#include <cli/commands/commands.hpp>
#include <cli/commands/inputs.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/load.hpp>
#include <cli/import/repeats.hpp>
#include <cli/import/text.hpp>
#include <cli/library.hpp>
#include <cli/profile_name.hpp>
#include <cli/transform/checked_merger.hpp>

#include <autokernel/detail/json/writer.hpp>
#include <autokernel/detail/report/ranks_section.hpp>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <set>
#include <thread>

namespace command {
namespace {

using autokernel::Profile;
using import::FileSummary;
using import::LoadedFile;
using import::Part;
using import::Use;

struct Sum {
  Profile profile;
  std::vector<FileSummary> files;
  std::vector<Use> uses;
};

/// Holds only the sum and the few files that are being read ahead. Whether files repeat each other
/// is known once all have been read, and then those that count are read again.
class FileMerger {
 public:
  explicit FileMerger(const std::vector<std::string>& files)
      : files_(files), names_give_ranks_(import::names_give_ranks(files)) {
    for (const std::string& file : files)
      is_spare_.push_back(import::is_spare_nsys_report(file, files));
  }

  Sum merged(const EachProfile& each) {
    Sum sum;
    sum.uses.resize(files_.size());
    sum.profile = add_up(sum.uses, [&](std::size_t at, const LoadedFile& file) {
      const std::string& path = files_[at];
      sum.files.emplace_back(path, file);
      std::error_code absent;
      if (path == "-" || !std::filesystem::is_regular_file(path, absent)) piped_.emplace(at, file);
      if (each) each(import::profile_of(file, named_rank(at)));
    });
    const import::Repeats repeats = import::find_repeats(sum.files);
    // Files that are compared may well overlap.
    if (!each) {
      if (!repeats.conflict.empty()) throw Failure(repeats.conflict);
      for (const std::string& note : repeats.notes) detail::warn(note);
    }
    const auto is_changed = [](const Use& use) {
      return use.is_repeat || !use.kernels || !use.transfers || use.calls;
    };
    if (std::none_of(repeats.uses.begin(), repeats.uses.end(), is_changed)) return sum;
    sum.uses = repeats.uses;
    sum.profile = {};
    sum.profile = add_up(sum.uses, {});
    return sum;
  }

 private:
  using EachFile = std::function<void(std::size_t, const LoadedFile&)>;

  [[nodiscard]] std::optional<std::uint32_t> named_rank(std::size_t at) const {
    return names_give_ranks_ ? import::rank_in_name(files_[at]) : std::nullopt;
  }

  [[nodiscard]] bool is_used(std::size_t at, const Use& use) const {
    return !is_spare_[at] && !use.is_repeat && (use.kernels || use.transfers);
  }

  std::future<LoadedFile> start_loading(std::size_t at, bool is_needed) {
    if (!is_needed) return std::async(std::launch::deferred, [] { return LoadedFile{}; });
    if (const auto kept = piped_.find(at); kept != piped_.end())
      return std::async(std::launch::deferred, [kept] { return std::move(kept->second); });
    // The default policy reads on this thread if no other can be started.
    return std::async(import::load_file, files_[at], files_.size() == 1);
  }

  [[nodiscard]] Profile used_part(std::size_t at, LoadedFile file, const Use& use) const {
    Profile& profile = file.profile;
    if (!use.transfers) profile.transfers.clear();
    if (!use.kernels) {
      Profile transfers;
      transfers.source = profile.source;
      transfers.transfers = std::move(profile.transfers);
      return transfers;
    }
    if (use.calls) file.calls = *use.calls;
    if (!use.warning.empty()) profile.warnings.push_back(use.warning);
    return import::profile_of(std::move(file), named_rank(at));
  }

  Profile add_up(const std::vector<Use>& uses, const EachFile& each) {
    const std::size_t most_ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
    std::deque<std::future<LoadedFile>> ahead;
    CheckedMerger merger;
    try {
      for (std::size_t at = 0, next = 0; at < uses.size(); ++at) {
        for (; next < uses.size() && ahead.size() <= most_ahead; ++next)
          ahead.push_back(start_loading(next, is_used(next, uses[next])));
        LoadedFile file = ahead.front().get();
        ahead.pop_front();
        if (each) each(at, file);
        const bool adds = uses[at].kernels || !file.profile.transfers.empty();
        if (adds && is_used(at, uses[at]))
          merger.add(used_part(at, std::move(file), uses[at]), files_[at]);
      }
      return std::move(merger).result();
    } catch (const import::BadInput& bad) {
      throw Failure(std::string("these files cannot be merged: ") + bad.what() + '.');
    }
  }

  const std::vector<std::string>& files_;
  bool names_give_ranks_;
  std::vector<bool> is_spare_;               ///< by file; these are not read
  std::map<std::size_t, LoadedFile> piped_;  ///< what cannot be read again
};

bool is_one_nsys_run(const std::vector<std::string>& files) {
  std::set<std::string> runs;
  for (const std::string& file : files) {
    if (!import::is_spare_nsys_report(file, files)) runs.insert(import::nsys_run_of(file));
  }
  return runs.size() == 1 && !runs.begin()->empty();
}

std::vector<std::string> files_in_folder(const std::string& folder, const std::string& output) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    const std::string ending = import::lower(path.extension().native());
    std::error_code absent;
    if ((ending == ".json" || ending == ".gz" || ending == ".csv") &&
        path.filename().native()[0] != '.' && !entry.is_directory(absent) &&
        !(fs::equivalent(path, output, absent) && head_holds(output, R"("source": "merged")"))) {
      files.push_back(path);
    }
  }
  if (error) throw Failure(folder + ": " + error.message() + '.');
  if (files.empty()) throw Failure(folder + ": this folder has no .json, .gz or .csv files.");
  std::sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

std::size_t counted_files(const Sum& sum) {
  return static_cast<std::size_t>(std::count_if(sum.uses.begin(), sum.uses.end(),
                                                [](const Use& use) { return !use.is_repeat; }));
}

std::vector<Part> parts_of(const Sum& sum) {
  std::vector<Part> parts;
  for (std::size_t at = 0; at < sum.files.size(); ++at) {
    if (sum.uses[at].is_repeat) continue;
    parts.insert(parts.end(), sum.files[at].parts.begin(), sum.files[at].parts.end());
  }
  std::sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) {
    return std::tie(a.name, a.id) < std::tie(b.name, b.id);
  });
  return parts;
}

/// The profile file, with "parts" as its last key.
std::string json_with_parts(const Sum& sum) {
  detail::JsonWriter json;
  json.begin_object();
  json.key("parts").begin_array();
  for (const Part& part : parts_of(sum)) {
    json.begin_object();
    json.key("id").string(part.id);
    json.key("name").string(part.name);
    json.end_object();
  }
  json.end_array();
  json.end_object();
  std::string text = profile_json(sum.profile);
  text.resize(text.rfind("\n}"));
  return std::move(text) + ',' + std::move(json).finish().substr(1);
}

/// What `output` holds, if anything. Only an earlier merge may be replaced: after `merge -o
/// rank*.json` it is rank 0, and a merged file lacks the timeline or the events of its inputs.
std::optional<FileSummary> earlier_result(const std::string& output) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (is_stdout(output) || !fs::is_regular_file(output, absent) ||
      fs::file_size(output, absent) == 0)
    return std::nullopt;
  if (head_holds(output, R"("source": "merged")")) {
    const LoadedFile file = import::load_file(output, false);
    if (!file.profile.timeline) return FileSummary(output, file);
  }
  throw Failure(in_quotes(output) +
                " is not the result of an earlier merge, and what it holds would be lost. Give -o "
                "another name, or delete the file.");
}

std::string without_digits(std::string text) {
  text.erase(std::remove_if(text.begin(), text.end(), import::is_digit), text.end());
  return text;
}

/// After `merge -o node*.json` the output is the first of several merged files. An earlier result
/// of the same command has another name than they do, and no parts that they lack.
bool is_meant_as_input(const FileSummary& earlier, const Sum& sum) {
  const FileSummary& first = sum.files[0];
  if (!first.is_sum || earlier.path > first.path || !import::share_folder(earlier.path, first.path))
    return false;
  if (without_digits(earlier.path) == without_digits(first.path)) return true;
  std::set<std::string> names;
  for (const Part& part : parts_of(sum)) names.insert(part.name);
  return std::any_of(earlier.parts.begin(), earlier.parts.end(),
                     [&](const Part& part) { return names.count(part.name) == 0; });
}

void check_replacement(const FileSummary& earlier, const Sum& sum) {
  const std::string name = in_quotes(earlier.path);
  const auto input = std::find_if(sum.files.begin(), sum.files.end(), [&](const FileSummary& file) {
    std::error_code absent;
    return std::filesystem::equivalent(file.path, earlier.path, absent);
  });
  if (input == sum.files.end()) {
    if (!is_meant_as_input(earlier, sum)) return;
    throw Failure(name +
                  " holds other files than these, and they would be lost. Give -o another name, or "
                  "delete the file.");
  }
  // Adding the new runs to the old ones may be meant, or replacing them.
  if (const std::string changed = import::changed_part(earlier, sum.files); !changed.empty()) {
    throw Failure(name + " is also an input, and holds an earlier " + changed +
                  ". Delete it or leave it out; or, to add the two, rename " + changed + '.');
  }
  const bool is_added = !sum.uses[static_cast<std::size_t>(input - sum.files.begin())].is_repeat;
  if (is_added && counted_files(sum) > 1 && !earlier.ranks.empty() &&
      earlier.ranks == sum.profile.run.ranks) {
    throw Failure(
        name + " is also an input, and has all these ranks already. Delete it, or leave it out.");
  }
}

std::string brief(const Profile& sum, std::size_t files, const std::string& output) {
  const std::vector<std::uint32_t>& ranks = sum.run.ranks;
  const detail::Ranking ranking = ranking_of(sum, {});
  std::string text = "Merged " + detail::counted(files, "file") + " into " + output + ": " +
                     detail::counted(ranks.size(), "rank");
  if (!ranks.empty()) text += " (" + span(ranks.front(), ranks.back()) + ')';
  text += ", " + detail::counted(sum.kernels.size(), "kernel");
  if (ranking.timed) text += ", " + detail::duration(ranking.total_ns) + " of GPU time";
  detail::Page page;
  page.line(0, text + '.');
  if (ranks.size() > 1 && ranking.timed) {
    page.paragraph(0,
                   "Straggler: ", detail::straggler_verdict(sum, detail::balance_of(sum, ranking)));
  }
  return page.text();
}

}  // namespace

std::vector<std::string> files_in(const std::vector<std::string>& paths,
                                  const std::string& output) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code absent;
    if (path != "-" && std::filesystem::is_directory(path, absent)) {
      for (std::string& file : files_in_folder(path, output)) files.push_back(std::move(file));
    } else {
      files.push_back(path);
    }
  }
  return files;
}

void refuse_stdin_twice(const std::vector<std::string>& files) {
  if (std::count(files.begin(), files.end(), "-") > 1)
    throw Failure("stdin (-) is given twice, but can be read only once.");
}

Profile load_all(const std::vector<std::string>& files, const EachProfile& each) {
  if (files.size() == 1) return load_profile(files[0]);
  return FileMerger(files).merged(is_one_nsys_run(files) ? EachProfile() : each).profile;
}

void merge(const std::vector<std::string>& paths, const std::string& output) {
  const std::vector<std::string> files = files_in(paths, output);
  refuse_stdin_twice(files);
  check_profile_name("merge", output);
  const std::optional<FileSummary> earlier = earlier_result(output);
  const Sum merged = FileMerger(files).merged({});
  if (earlier) check_replacement(*earlier, merged);
  deliver(output, json_with_parts(merged));

  const Profile& sum = merged.profile;
  const std::vector<std::string> warnings = warnings_of(sum);
  constexpr std::size_t most_warnings = 20;
  for (std::size_t i = 0; i < std::min(warnings.size(), most_warnings); ++i)
    detail::warn(warnings[i]);
  if (warnings.size() > most_warnings)
    detail::warn(detail::counted(warnings.size() - most_warnings, "more warning") +
                 " in the file.");
  const std::string summary = brief(sum, counted_files(merged), output);
  if (is_stdout(output)) {
    std::fputs(summary.c_str(), stderr);
  } else {
    print(summary);
  }
}

}  // namespace command
