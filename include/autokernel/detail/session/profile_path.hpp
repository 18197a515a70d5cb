// Turns the path that the user gave into the name of the file that this process writes.
#pragma once

#include <autokernel/detail/base/digits.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/write_file.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// This process's rank, as set by torchrun, Open MPI, MPICH, PMIx or Slurm.
inline std::optional<std::string> launcher_rank() {
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    const char* rank = std::getenv(name);
    if (rank != nullptr && parse_digits<std::uint32_t>(rank)) return rank;
  }
  return std::nullopt;
}

/// Inserts `tag` before the extension. The path of a device is left unchanged.
inline std::string tagged_path(std::string path, const std::string& tag) {
  if (path.rfind("/dev/", 0) == 0 && is_stream(path)) return path;
  const std::size_t name = path.rfind('/') + 1;
  const std::size_t dot = path.rfind('.');
  return path.insert(dot != std::string::npos && dot > name ? dot : path.size(), tag);
}

/// A dangling symbolic link counts too.
inline bool is_name_taken(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0;
}

/// Returns an unused name next to `path`, such as run.pid123.json.
inline std::string unused_path(std::string path, const std::string& pid) {
  if (path.size() < 5 || path.compare(path.size() - 5, 5, ".json") != 0) path += ".json";
  std::string unused = tagged_path(path, ".pid" + pid);
  for (int number = 2; is_name_taken(unused); ++number)
    unused = tagged_path(path, fmt::format(".pid{}-{}", pid, number));
  return unused;
}

/// Expands %p, %r and %%. Ranks never share a file: if the pattern has neither %p nor %r, all ranks
/// except 0 add their number before the extension.
inline std::string profile_path(std::string_view pattern, const std::string& pid,
                                const std::optional<std::string>& rank) {
  std::string path;
  bool is_unique = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    if (code == 'p' || code == 'r') {
      path += code == 'p' ? pid : rank.value_or("0");
      is_unique = true;
    } else {
      path += pattern[i];
    }
    if (code == 'p' || code == 'r' || code == '%') ++i;
  }
  return is_unique || !rank || parse_digits<std::uint32_t>(*rank) == 0U
             ? path
             : tagged_path(path, ".rank" + *rank);
}

/// `profile_path` for this process. The result is absolute, since the application may call chdir.
inline std::string own_profile_path(std::string_view pattern) {
  const std::string path = profile_path(pattern, std::to_string(getpid()), launcher_rank());
  char folder[4096];
  return path[0] == '/' || getcwd(folder, sizeof folder) == nullptr ? path : folder + ('/' + path);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
