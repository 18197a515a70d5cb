// The files that `run -o` names: which may be replaced, and what becomes of an older run's.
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
  /// Throws a Failure if `pattern` cannot be written, or names a file of the user's or one of
  /// `program`'s words. Changes no file.
  OutputFiles(std::string pattern, const std::vector<std::string>& program);

  /// Renames older profiles to NAME.old, so that none can pass for this run's however it ends.
  void move_older_profiles();

  [[nodiscard]] std::string path_for(pid_t pid, std::optional<std::uint32_t> rank) const;

  /// Returns where it went, which is beside `path` if another's data has appeared there. On
  /// failure it prints why and returns nothing.
  std::optional<std::string> save(const autokernel::Profile& profile, const std::string& path);

  /// For a process that left no profile, whose rank could not be known at the start.
  void move_older_profile(const std::string& path);

  /// Gives the older profiles that were not replaced their names back, if `restores`. Either way
  /// it says where they are.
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
  std::map<std::string, std::string> moved_;  ///< the present name, by the original path
  std::map<std::string, std::string> saved_;  ///< where it went, by the path asked for
};

}  // namespace command
