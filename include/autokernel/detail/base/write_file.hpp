// Writing a file so that a reader sees the old contents or the new, never a part.
// Each function that returns an `int` returns 0 or an errno value.
#pragma once

#include <autokernel/detail/base/digits.hpp>
#include <autokernel/detail/base/fmt.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <ctime>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// While it lives, this thread's writes to a closed pipe, or past the limit on a file's size, fail
/// instead of ending the program.
class SignalShield {
 public:
  SignalShield() {
    sigset_t pending{};
    sigpending(&pending);
    sigemptyset(&ours_);
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      // A signal that is already pending belongs to the caller, who has blocked it.
      if (sigismember(&pending, signal) != 1) sigaddset(&ours_, signal);
    }
    pthread_sigmask(SIG_BLOCK, &ours_, &callers_mask_);
  }
  ~SignalShield() {
    const timespec no_wait{};
    while (sigtimedwait(&ours_, nullptr, &no_wait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr);
  }
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;

 private:
  sigset_t ours_{};
  sigset_t callers_mask_{};
};

inline int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (written == 0) {
      return EIO;
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

/// The folder with its final slash, or empty for a bare file name.
inline std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// N, if `path` is /dev/fd/N or /proc/self/fd/N, as /dev/stdout's target is; else -1.
inline int own_descriptor(const std::string& path) {
  const std::string folder = folder_of(path);
  if (folder != "/dev/fd/" && folder != "/proc/self/fd/") return -1;
  return parse_digits<int>(std::string_view(path).substr(folder.size())).value_or(-1);
}

/// Replaces `path` by what it links to, which need not exist. Stops at one of our own descriptors.
inline int follow_links(std::string& path) {
  constexpr int max_links = 40;  // as in Linux
  for (int links = 0; links < max_links; ++links) {
    if (own_descriptor(path) >= 0) return 0;
    std::string target(PATH_MAX, '\0');
    const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) return 0;
    target.resize(static_cast<std::size_t>(length));
    path = target.front() == '/' ? target : folder_of(path).append(target);
  }
  return ELOOP;
}

/// For a FIFO or a device. A FIFO with no reader is given `timeout_ms`, rather than for ever.
inline int write_in_place(const std::string& path, std::string_view bytes, int timeout_ms) {
  constexpr int pause_ms = 10;
  for (int waited_ms = 0;; waited_ms += pause_ms) {
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0) {
      const int error = write_all(descriptor, bytes);
      ::close(descriptor);
      return error;
    }
    if (errno != ENXIO || waited_ms >= timeout_ms) return errno;
    ::poll(nullptr, 0, pause_ms);
  }
}

/// Writes beside `path`, then renames. `old` describes the file being replaced, if there is one.
inline int replace_file(const std::string& path, std::string_view bytes, const struct stat* old) {
  // A rename would replace even a file that we may not write to.
  if (old != nullptr && ::access(path.c_str(), W_OK) != 0) return errno;

  const mode_t mode = old != nullptr ? old->st_mode & 0777U : 0666U;
  std::string temporary;
  int descriptor = -1;
  for (int attempt = 0; descriptor < 0; ++attempt) {
    temporary = fmt::format("{}.autokernel-{}-{}", folder_of(path), ::getpid(), attempt);
    descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0 && (errno != EEXIST || attempt == 1000)) return errno;
  }
  if (old != nullptr) ::fchmod(descriptor, mode);  // undoes the umask; not every file system can

  int error = write_all(descriptor, bytes);
  if (error == 0 && ::fsync(descriptor) != 0 && errno != EINVAL && errno != ENOSYS) error = errno;
  if (::close(descriptor) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

/// A regular file is replaced in one step, and a link to it stays a link. Anything else, such as
/// /dev/stdout or a FIFO, is written to as it is.
inline int write_file(const std::string& path, std::string_view bytes, int timeout_ms = 5000) {
  if (path.empty() || path.find('\0') != std::string::npos) return EINVAL;
  std::string target = path;
  if (const int error = follow_links(target); error != 0) return error;

  const SignalShield shield;
  if (const int descriptor = own_descriptor(target); descriptor >= 0) {
    // What the program has printed so far comes first.
    if (descriptor == STDOUT_FILENO) static_cast<void>(std::fflush(stdout));
    return write_all(descriptor, bytes);
  }
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) return replace_file(target, bytes, nullptr);
  if (S_ISREG(old.st_mode)) return replace_file(target, bytes, &old);
  return write_in_place(path, bytes, timeout_ms);
}

/// Whether a second `write_file` would add to the first instead of replacing it.
inline bool is_stream(std::string path) {
  struct stat found{};
  if (follow_links(path) == 0 && own_descriptor(path) >= 0) return true;
  return ::stat(path.c_str(), &found) == 0 && !S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode);
}

/// What the user can do about an error from `write_file`.
constexpr std::string_view write_remedy(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return "create its folder first";
    case EACCES:
    case EPERM:
    case EROFS:
      return "choose a file and a folder that this user may write to";
    case ENOSPC:
    case EDQUOT:
      return "free some space or choose another disk";
    case EFBIG:
      return "raise the limit on file sizes (ulimit -f)";
    case EISDIR:
    case EINVAL:
      return "give the name of a file, such as run.json";
    case ENXIO:
    case EPIPE:
      return "start the pipe's reader first, and let it read to the end";
    default:
      return "choose another path";
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
