// Manages the files that `run -o` names: protects the user's files, and sets older profiles aside.
#pragma once

#include "cli/failure.hpp"
#include "cli/profile_name.hpp"

#include <autokernel/detail/base/glob.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/detail/session/file_header.hpp>
#include <autokernel/detail/session/profile_path.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace command {

namespace ak = autokernel::detail;

inline std::string link_target(std::string path) {
  ak::follow_links(path);
  return path;
}

/// The paths that an argument may contain: FILE, --flag=FILE, -fFILE or @FILE.
inline std::vector<std::string> paths_in(const std::string& word) {
  std::vector<std::string> paths = {word, word.substr(word.find('=') + 1)};
  if (word.size() > 2 && word[0] == '-' && word[1] != '-') paths.push_back(word.substr(2));
  if (word.size() > 1 && word[0] == '@') paths.push_back(word.substr(1));
  return paths;
}

/// Fails before the run, which may take hours.
inline void check_writable(const std::string& path) {
  const std::string folder = ak::folder_of(link_target(path));
  struct stat file{};
  int error = 0;
  if (stat(path.c_str(), &file) == 0)
    error = S_ISDIR(file.st_mode) ? EISDIR : access(path.c_str(), W_OK) != 0 ? errno : 0;
  if (error == 0 && !ak::is_stream(path) && access((folder + '.').c_str(), W_OK) != 0)
    error = errno;
  if (error == 0) return;
  throw Failure(fmt::format("cannot write \"{}\": {}; {}.", path, std::strerror(error),
                            ak::write_remedy(error)));
}

[[noreturn]] inline void refuse(const std::string& path, const std::string& reason) {
  throw Failure(fmt::format(
      "-o would replace \"{}\", which {}. Give -o another name, such as run.json.", path, reason));
}

class OutputFiles {
 public:
  /// Throws a Failure if `pattern` cannot be written, or names an existing file that is not a
  /// profile, or a file on `program`'s command line. Changes no file.
  OutputFiles(std::string pattern, const std::vector<std::string>& program)
      : pattern_(std::move(pattern)),
        own_path_(ak::profile_path(pattern_, std::to_string(getpid()), ak::launcher_rank())) {
    check_profile_name("run", own_path_);
    check_writable(own_path_);
    if (ak::is_stream(own_path_)) return;
    check_arguments(program);
    if (ak::read_file_header(own_path_).is_other_data) refuse(own_path_, "is not a profile");
    struct stat file{};
    if (stat(own_path_.c_str(), &file) != 0) return;
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      struct stat stream{};
      if (fstat(descriptor, &stream) == 0 && ak::is_same_file(file, stream))
        refuse(own_path_, "is also the program's input or output");
    }
  }

  /// Renames older profiles to NAME.old, so that none is mistaken for this run's result, even after
  /// a crash.
  void move_older_profiles() {
    if (path_for(1, 0) != path_for(2, 0)) return;  // with %p, each run has names of its own
    std::vector<std::string> paths;
    // Under mpirun or srun, each rank's own `autokernel run` handles that rank's file.
    if (!ak::launcher_rank()) paths = existing_files();
    paths.push_back(own_path_);
    for (const std::string& path : paths) {
      // Ignore the modification time, which may come from a file server's clock.
      if (!ak::is_stream(path) && ak::read_file_header(path).is_profile) move(path);
    }
  }

  [[nodiscard]] std::string path_for(pid_t pid, std::optional<std::uint32_t> rank) const {
    return ak::profile_path(pattern_, std::to_string(pid),
                            rank ? std::optional(std::to_string(*rank)) : std::nullopt);
  }

  /// Returns the path written: `path`, or an unused name if another process has written `path`. On
  /// failure it prints the cause and returns nothing.
  std::optional<std::string> save(const autokernel::Profile& profile, const std::string& path) {
    const bool has_saved = saved_.count(path) != 0;
    std::string destination = has_saved ? saved_[path] : path;
    const ak::FileHeader found =
        ak::is_stream(path) ? ak::FileHeader{} : ak::read_file_header(destination);
    if (found.is_other_data || (found.is_profile && !has_saved && !is_older_profile(path))) {
      ak::warn(fmt::format(
          "\"{}\" is left alone, since {}. Give -o a name of its own.", destination,
          found.is_profile ? "another process saved it during the run" : "it is not a profile"));
      destination = ak::unused_path(path, std::to_string(getpid()));
    }
    // Restore the older file first, so that the new one inherits its permissions.
    const bool was_restored = destination == path && restore(path);
    if (ak::write_profile(profile, destination)) return saved_[path] = destination;
    if (was_restored) move(path);
    return std::nullopt;
  }

  /// Sets aside the older profile of a process that saved none, and whose rank was unknown at the
  /// start.
  void move_older_profile(const std::string& path) {
    if (saved_.count(path) == 0 && is_older_profile(path)) move(path);
  }

  /// If `restores`, renames the older profiles that were not replaced back. Prints where they are.
  void finish(bool restores) {
    std::vector<std::string> restored;
    std::vector<std::string> kept;
    for (const auto& [path, old] : std::map(moved_)) {
      if (saved_.count(path) == 0 && ak::read_file_header(path).is_profile) {
        unlink(old.c_str());  // the command on that rank's machine has replaced it
      } else if (restores && restore(path)) {
        restored.push_back(path);
      } else {
        kept.push_back(old);
      }
    }
    const auto listed = [](const std::vector<std::string>& paths) {
      return paths.size() > 1 ? fmt::format("{} and {} more", paths[0], paths.size() - 1)
                              : paths[0];
    };
    if (!kept.empty()) ak::warn("Kept from an earlier run: " + listed(kept));
    if (!restored.empty() && !saved_.empty())
      ak::warn("From an earlier run, and not replaced: " + listed(restored));
  }

 private:
  /// The existing files that match the pattern for any pid and rank.
  [[nodiscard]] std::vector<std::string> existing_files() const {
    const std::string escaped = ak::glob_escaped(pattern_);
    // glob cannot match "one or more digits", so fnmatch filters its results.
    const std::string loose = ak::profile_path(escaped, "[0-9]*", "[0-9]*");
    const std::string strict = ak::profile_path(escaped, "+([0-9])", "+([0-9])");
    std::vector<std::string> paths;
    for (const std::string& path : ak::paths_matching(loose)) {
      if (fnmatch(strict.c_str(), path.c_str(), FNM_EXTMATCH | FNM_PATHNAME) == 0)
        paths.push_back(path);
    }
    return paths;
  }

  void check_arguments(const std::vector<std::string>& program) const {
    const std::vector<std::string> others = existing_files();
    for (const std::string& word : program) {
      const std::string reason = &word == program.data() ? "is the program to be profiled"
                                                         : "is an argument of the program";
      for (const std::string& named : paths_in(word)) {
        if (named.empty()) continue;
        if (ak::is_same_path(link_target(named), link_target(own_path_))) refuse(own_path_, reason);
        if (access(named.c_str(), F_OK) != 0) continue;
        for (const std::string& other : others) {
          if (ak::is_same_file(named, other)) refuse(other, reason);
        }
      }
    }
  }

  [[nodiscard]] bool is_older_profile(const std::string& path) const {
    struct stat file{};
    if (ak::is_stream(path) || stat(path.c_str(), &file) != 0) return false;
    const auto written =
        std::chrono::seconds(file.st_mtim.tv_sec) + std::chrono::nanoseconds(file.st_mtim.tv_nsec);
    return written < start_.time_since_epoch() && ak::read_file_header(path).is_profile;
  }

  void move(const std::string& path) {
    const std::string target = link_target(path);
    std::string old = target + ".old";
    for (int number = 2; ak::is_name_taken(old); ++number)
      old = fmt::format("{}.old{}", target, number);
    if (access(target.c_str(), W_OK) == 0 && std::rename(target.c_str(), old.c_str()) == 0)
      moved_[path] = old;
  }

  bool restore(const std::string& path) {
    const auto moved = moved_.find(path);
    const std::string target = link_target(path);
    if (moved == moved_.end() || ak::is_name_taken(target) ||
        std::rename(moved->second.c_str(), target.c_str()) != 0) {
      return false;
    }
    moved_.erase(moved);
    return true;
  }

  std::string pattern_;
  std::string own_path_;  ///< for a process that has the command's own rank
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::map<std::string, std::string> moved_;  ///< from the original path to the current one
  std::map<std::string, std::string> saved_;  ///< from the requested path to the one written
};

}  // namespace command
