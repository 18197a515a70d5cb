// Listing the files that match a shell pattern.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <glob.h>

#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Escapes `text` so that it matches only itself, in glob and in fnmatch with FNM_EXTMATCH.
inline std::string glob_escaped(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (std::string_view("\\*?[(").find(byte) != std::string_view::npos) escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

inline std::vector<std::string> paths_matching(const std::string& pattern) {
  std::vector<std::string> paths;
  glob_t found{};
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
