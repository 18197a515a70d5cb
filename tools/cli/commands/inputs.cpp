#include <cli/commands/inputs.hpp>

#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/load.hpp>
#include <cli/import/text.hpp>
#include <cli/transform/checked_merger.hpp>

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <set>
#include <thread>

namespace command {
namespace {

using import::LoadedFile;
using import::Use;

/// Keeps in memory only the sum and the few files that are being read ahead. Whether files repeat
/// each other is known only after all have been read; if some do, the others are read again.
class FileMerger {
 public:
  explicit FileMerger(const std::vector<std::string>& files)
      : files_(files), names_give_ranks_(import::names_give_ranks(files)) {
    for (const std::string& file : files)
      is_spare_.push_back(import::is_spare_nsys_report(file, files));
  }

  MergedFiles merged(const EachProfile& each) {
    MergedFiles sum;
    sum.uses.resize(files_.size());
    sum.profile = add_up(sum.uses, [&](std::size_t at, const LoadedFile& file) {
      const std::string& path = files_[at];
      sum.files.emplace_back(path, file);
      std::error_code absent;
      if (path == "-" || !std::filesystem::is_regular_file(path, absent)) piped_.emplace(at, file);
      if (each) each(import::profile_of(file, named_rank(at)));
    });
    const import::Repeats repeats = import::find_repeats(sum.files);
    // Overlap is no error if the files are to be compared.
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
    const std::size_t max_ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
    std::deque<std::future<LoadedFile>> ahead;
    CheckedMerger merger;
    try {
      for (std::size_t at = 0, next = 0; at < uses.size(); ++at) {
        for (; next < uses.size() && ahead.size() <= max_ahead; ++next)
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
      throw Failure("these files cannot be merged: {}.", bad.what());
    }
  }

  const std::vector<std::string>& files_;
  bool names_give_ranks_;
  std::vector<bool> is_spare_;               ///< by file: an nsys report that is not needed
  std::map<std::size_t, LoadedFile> piped_;  ///< the files that cannot be read again
};

bool is_one_nsys_run(const std::vector<std::string>& files) {
  std::set<std::string> runs;
  for (const std::string& file : files) {
    if (!import::is_spare_nsys_report(file, files)) runs.insert(import::nsys_run_of(file));
  }
  return runs.size() == 1 && !runs.begin()->empty();
}

/// JAX writes each trace to FOLDER/plugins/profile/DATE. Returns "" if there is none.
std::string jax_run_in(const std::string& folder) {
  namespace fs = std::filesystem;
  std::set<std::string> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(fs::path(folder) / "plugins/profile", absent)) {
    if (entry.is_directory(absent)) runs.insert(entry.path());
  }
  if (runs.size() > 1) {
    throw Failure("{}: this folder has {} runs of JAX's profiler. Name one, such as the latest: {}",
                  folder, runs.size(), *runs.rbegin());
  }
  return runs.empty() ? "" : *runs.begin();
}

std::vector<std::string> files_in_folder(const std::string& folder, const std::string& output) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::vector<std::string> nsys_runs;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    std::error_code absent;
    if (path.filename().native()[0] == '.' || entry.is_directory(absent)) continue;
    const bool is_exported = fs::exists(fs::path(path).replace_extension(".sqlite"), absent);
    if (path.extension() == (is_exported ? ".sqlite" : ".nsys-rep")) nsys_runs.push_back(path);
    if (has_input_extension(path) &&
        !(fs::equivalent(path, output, absent) && is_merged_profile(output))) {
      files.push_back(path);
    }
  }
  if (error) throw Failure("{}: {}.", folder, error.message());
  // The other files may have been exported from these, under any name.
  if (files.empty()) {
    files = std::move(nsys_runs);
  } else if (!nsys_runs.empty()) {
    detail::warn(
        fmt::format("{}: its .sqlite and .nsys-rep files are left out, as it has other files too. "
                    "To read them, name them.",
                    folder));
  }
  if (files.empty()) {
    if (const std::string run = jax_run_in(folder); !run.empty())
      return files_in_folder(run, output);
    throw Failure(
        "{}: this folder has no .json, .gz, .csv, .hatchet, .chrome_trace, .sqlite or .nsys-rep "
        "files.",
        folder);
  }
  std::sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

}  // namespace

bool has_input_extension(const std::string& path) {
  const std::string extension = import::lower(std::filesystem::path(path).extension().native());
  return extension == ".json" || extension == ".gz" || extension == ".csv" ||
         extension == ".hatchet" || extension == ".chrome_trace";
}

bool is_merged_profile(const std::string& path) {
  return has_near_start(path, R"("source": "merged")");
}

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

MergedFiles merge_files(const std::vector<std::string>& files, const EachProfile& each) {
  return FileMerger(files).merged(each);
}

Profile load_all(const std::vector<std::string>& files, const EachProfile& each) {
  if (files.size() == 1) return load_profile(files[0]);
  return merge_files(files, is_one_nsys_run(files) ? EachProfile() : each).profile;
}

}  // namespace command
