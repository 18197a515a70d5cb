// A file, a pipe or stdin as a Source of bytes.
#pragma once

#include <cli/import/input.hpp>
#include <cli/import/progress.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

namespace command::import {

class FileSource : public Source {
 public:
  /// `path` is "-" for stdin. Throws std::system_error, as `read` does.
  explicit FileSource(const std::string& path, bool shows_progress = false)
      : descriptor_(open_path(path)), progress_(shows_progress, file_bytes()) {}
  ~FileSource() override { close(descriptor_); }

  /// Consumes nothing. Always false for a pipe.
  [[nodiscard]] bool starts_with(std::string_view magic) const {
    std::string start(magic.size(), '\0');
    return pread(descriptor_, start.data(), start.size(), 0) > 0 && start == magic;
  }

  /// Returns as soon as any bytes are available.
  std::size_t read(char* out, std::size_t capacity) override {
    while (true) {
      const ssize_t got = ::read(descriptor_, out, capacity);
      if (got >= 0) {
        progress_.advance(static_cast<std::uint64_t>(got));
        return static_cast<std::size_t>(got);
      }
      if (errno == EAGAIN) {  // another process that shares stdin has made it non-blocking
        pollfd readable{descriptor_, POLLIN, 0};
        poll(&readable, 1, -1);
      } else if (errno != EINTR) {
        throw std::system_error(errno, std::generic_category(), "cannot read it");
      }
    }
  }

 private:
  static int open_path(const std::string& path) {
    const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "cannot open it");
    return descriptor;
  }

  [[nodiscard]] std::uint64_t file_bytes() const {
    struct stat status{};
    const bool is_regular = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
    return is_regular ? static_cast<std::uint64_t>(status.st_size) : 0;
  }

  int descriptor_;
  Progress progress_;
};

}  // namespace command::import
