// Reads files safely: a path may name a pipe, a device or a huge file.
#pragma once

#include <autokernel/detail/source/tokens.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <forward_list>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Returns the file's first `limit` bytes, or as many as can be read. Never waits for a pipe.
inline std::string read_prefix(const std::string& path, std::size_t limit, int open_flags = 0) {
  std::string bytes;
  const int file = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | open_flags);
  if (file < 0) return bytes;
  for (char block[4096]; bytes.size() < limit;) {
    const ssize_t size = ::read(file, block, sizeof block);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    bytes.append(block, static_cast<std::size_t>(size));
  }
  ::close(file);
  return bytes.substr(0, limit);
}

namespace source {

constexpr off_t max_file_bytes = off_t{8} << 20U;

/// Drops a UTF-8 byte order mark and converts CRLF and CR to '\n', as compilers do.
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

/// Returns "" unless `path` is a regular file of at most `max_bytes` that can be read in full.
inline std::string read_text(const std::string& path, off_t max_bytes, int open_flags = 0) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > max_bytes)
    return {};
  const auto size = static_cast<std::size_t>(status.st_size);
  const std::string bytes = read_prefix(path, size, open_flags);
  return bytes.size() == size ? with_plain_lines(bytes) : std::string();
}

struct File {
  dev_t device = 0;
  ino_t inode = 0;
  std::string path;
  std::string text;
  Lexed lexed;  ///< views of `text`
};

/// A cache that reads each file once, however many paths lead to it.
class Files {
 public:
  /// Returns null if there is no such file. The text is empty if `read_text` rejects the file.
  const File* at(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return nullptr;
    for (const File& file : files_) {
      if (file.device == status.st_dev && file.inode == status.st_ino) return &file;
    }
    File& file = files_.emplace_front(
        File{status.st_dev, status.st_ino, path, read_text(path, max_file_bytes), {}});
    file.lexed = Lexer::split(file.text);
    return &file;
  }

 private:
  std::forward_list<File> files_;
};

/// Empty if unknown.
inline std::string executable_path() {
  std::string path(4096, '\0');
  const ssize_t size = ::readlink("/proc/self/exe", path.data(), path.size());
  path.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  return path;
}

}  // namespace source
}  // namespace detail
AK_DETAIL_NAMESPACE_END
