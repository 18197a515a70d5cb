// From the path that the user gave to the file that this process writes.
#pragma once

#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/counters/site_text.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// As torchrun, Open MPI, MPICH, PMIx or Slurm gives it.
inline std::optional<std::string> launcher_rank() {
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    const char* rank = std::getenv(name);
    if (rank != nullptr && parse_decimal(rank)) return rank;
  }
  return std::nullopt;
}

/// Puts `tag` before the extension. A device keeps its name.
inline std::string tagged_path(std::string path, const std::string& tag) {
  if (path.rfind("/dev/", 0) == 0 && is_stream(path)) return path;
  const std::size_t name = path.rfind('/') + 1;
  const std::size_t dot = path.rfind('.');
  return path.insert(dot != std::string::npos && dot > name ? dot : path.size(), tag);
}

/// Also by a link to nothing.
inline bool is_name_taken(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0;
}

/// For a profile that cannot have `path`: a name beside it, such as run.pid123.json.
inline std::string unused_path(std::string path, const std::string& pid) {
  if (path.size() < 5 || path.compare(path.size() - 5, 5, ".json") != 0) path += ".json";
  std::string unused = tagged_path(path, ".pid" + pid);
  for (int number = 2; is_name_taken(unused); ++number)
    unused = tagged_path(path, ".pid" + pid + '-' + std::to_string(number));
  return unused;
}

/// Fills in %p, %r and %%. Ranks never share a file: where the pattern would let them, all but
/// rank 0 add their number before the extension.
inline std::string profile_path(std::string_view pattern, const std::string& pid,
                                const std::optional<std::string>& rank) {
  std::string path;
  bool is_own = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    if (code == 'p' || code == 'r') {
      path += code == 'p' ? pid : rank.value_or("0");
      is_own = true;
    } else {
      path += pattern[i];
    }
    if (code == 'p' || code == 'r' || code == '%') ++i;
  }
  return is_own || !rank || parse_decimal(*rank) == 0U ? path : tagged_path(path, ".rank" + *rank);
}

/// The same for this process, and absolute, since the program may change its directory.
inline std::string own_profile_path(std::string_view pattern) {
  const std::string path = profile_path(pattern, std::to_string(getpid()), launcher_rank());
  char folder[4096];
  return path[0] == '/' || getcwd(folder, sizeof folder) == nullptr ? path : folder + ('/' + path);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
