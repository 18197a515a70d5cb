// Manages the files that `run -o` names: protects the user's files, and sets older profiles aside.
#pragma once

#include <autokernel/model/profile.hpp>

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace command {

class OutputFiles {
 public:
  /// Throws a Failure if `pattern` cannot be written, or names an existing file that is not a
  /// profile, or a file on `program`'s command line. Changes no file.
  OutputFiles(std::string pattern, const std::vector<std::string>& program);

  /// Renames older profiles to NAME.old, so that none is mistaken for this run's result, even after
  /// a crash.
  void move_older_profiles();

  [[nodiscard]] std::string path_for(pid_t pid, std::optional<std::uint32_t> rank) const;

  /// Returns the path written: `path`, or an unused name if another process has written `path`. On
  /// failure it prints the cause and returns nothing.
  std::optional<std::string> save(const autokernel::Profile& profile, const std::string& path);

  /// Does the same for a process that saved no profile, and whose rank was unknown at the start.
  void move_older_profile(const std::string& path);

  /// If `restores`, renames the older profiles that were not replaced back. Prints where they are.
  void finish(bool restores);

 private:
  [[nodiscard]] std::vector<std::string> existing_files() const;
  void check_arguments(const std::vector<std::string>& program) const;
  [[nodiscard]] bool is_older_profile(const std::string& path) const;
  void move(const std::string& path);
  bool restore(const std::string& path);

  std::string pattern_;
  std::string own_path_;  ///< for a process that has the command's own rank
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::map<std::string, std::string> moved_;  ///< from the original path to the current one
  std::map<std::string, std::string> saved_;  ///< from the requested path to the one written
};

}  // namespace command
