// Detects whether a signal was sent to our whole process group, and so has reached the program too,
// or only to us. The signal's own siginfo_t does not say.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>

namespace command {

/// Runs a `cat` in our group. It inherits our blocked signals, so those sent to the group stay
/// pending there. A plain fork would not do, since `pkill autokernel` would signal it too. The
/// `cat` exits when we do, because we hold its input pipe.
class GroupSignalDetector {
 public:
  GroupSignalDetector() = default;
  ~GroupSignalDetector() { stop(); }
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  GroupSignalDetector& operator=(const GroupSignalDetector&) = delete;

  /// Starts a new `cat`, which has no pending signals.
  void restart() {
    stop();
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    pid_ = fork();
    if (pid_ == 0) {
      dup2(ends[0], STDIN_FILENO);
      execlp("cat", "cat", nullptr);
      _exit(0);
    }
    close(ends[0]);
    pipe_ = ends[1];
  }

  /// Returns whether the group received `signal` (false if unknown), and clears only that signal.
  bool take(int signal) {
    usleep(10'000);  // `timeout` signals its child first, and then the group
    if (const unsigned long long pending = pending_signals(); pending != 0) {
      seen_ |= pending;
      restart();  // the only way to clear them
    }
    const unsigned long long bit = 1ULL << (signal - 1);
    return (std::exchange(seen_, seen_ & ~bit) & bit) != 0;
  }

 private:
  /// Returns a bit mask, or 0 if unknown.
  [[nodiscard]] unsigned long long pending_signals() const {
    std::ifstream status(fmt::format("/proc/{}/status", pid_));
    for (std::string line; std::getline(status, line);) {
      if (line.rfind("ShdPnd:", 0) == 0) return std::strtoull(&line[7], nullptr, 16);
    }
    return 0;
  }

  void stop() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
    if (pipe_ >= 0) close(pipe_);
    pid_ = pipe_ = -1;
  }

  pid_t pid_ = -1;
  int pipe_ = -1;
  unsigned long long seen_ = 0;  ///< signals sent to the group that `take` has not yet returned
};

}  // namespace command
