// Prints the library's warnings.
#pragma once

#include <autokernel/detail/base/utf8.hpp>

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Prints "autokernel: `message`" as one line on stderr, in one write so that threads and ranks do
/// not interleave. Control characters, including newlines, are escaped. Leaves `errno` as it was.
inline void warn(std::string_view message) {
  const int callers_errno = errno;
  const std::string line = "autokernel: " + printable(message) + '\n';
  // If stderr fails, there is nowhere left to say so.
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
  static_cast<void>(std::fflush(stderr));
  errno = callers_errno;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
