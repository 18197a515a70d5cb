// Reads source files, each at most once, without trusting what their paths now lead to.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/source/tokens.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::source {

constexpr off_t max_file_bytes = off_t{8} << 20U;

/// Without a byte order mark, and with '\n' for each kind of line end that compilers count.
inline std::string with_plain_lines(std::string_view bytes) {
  if (bytes.substr(0, 3) == "\xEF\xBB\xBF") bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  char previous = 0;
  for (const char c : bytes) {
    if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : c;
    previous = c;
  }
  return text;
}

/// The first `size` bytes, or none if they cannot all be read.
inline std::string read_bytes(const std::string& path, std::size_t size) {
  // O_NONBLOCK, in case the file has become a pipe since it was looked at.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (descriptor < 0) return {};
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t count = ::read(descriptor, &bytes[filled], size - filled);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    filled += static_cast<std::size_t>(count);
  }
  ::close(descriptor);
  if (filled < size) bytes.clear();
  return bytes;
}

/// "a/b/" of "a/b/c", and "" of "c".
inline std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

struct File {
  std::string path;
  std::string text;
  Lexed lexed;  ///< views of `text`
};

/// Owns the files that it has read.
class Files {
 public:
  /// Null unless `path` leads to a regular file of a sensible size.
  const File* at(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > max_file_bytes) {
      return nullptr;
    }
    const auto [entry, is_new] = files_.try_emplace({status.st_dev, status.st_ino});
    File& file = entry->second;
    if (is_new) {
      file.path = path;
      file.text = with_plain_lines(read_bytes(path, static_cast<std::size_t>(status.st_size)));
      file.lexed = Lexer::split(file.text);
    }
    return &file;
  }

 private:
  std::map<std::pair<dev_t, ino_t>, File> files_;
};

/// Empty if unknown.
inline std::string executable_path() {
  std::string path(4096, '\0');
  const ssize_t size = ::readlink("/proc/self/exe", path.data(), path.size());
  path.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  return path;
}

}  // namespace detail::source
AK_DETAIL_NAMESPACE_END
