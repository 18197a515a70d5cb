// The child process of `autokernel run`: starting it, forwarding signals to it, and its exit
// status.
#pragma once

#include "cli/run/group_signal_detector.hpp"

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// Parses "USR1", "SIGUSR1", "10" or "RTMIN+2". Throws Failure for a signal that programs need.
int parse_toggle_signal(const std::string& text);

/// The name of a toggle signal, as `kill -s` takes it.
std::string signal_name(int signal);

/// Construction blocks the signals that are forwarded, so they no longer affect this process.
class Child {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// The program starts with `toggle_signal` ignored, unless that is 0.
  Child(const std::vector<std::string>& program, int toggle_signal);

  /// Waits for the next signal, including SIGCHLD. Returns nothing if `until` passes first.
  [[nodiscard]] std::optional<siginfo_t> next_signal(std::optional<Time> until) const;

  /// Skips a signal that the program sent, or has already received, as it does from Ctrl-C.
  void forward(const siginfo_t& signal);
  /// Forwards all pending signals except the toggle signal.
  void forward_pending();

  [[nodiscard]] bool could_start() const { return could_start_; }
  bool has_ended();
  [[nodiscard]] bool has_succeeded() const { return status_ == 0; }

  /// Unblocks the signals. Call it after the program has ended.
  void release_signals() const;

  /// Returns the program's exit status. If a signal killed it, this raises the same signal instead.
  [[nodiscard]] int propagate_exit() const;

 private:
  pid_t pid_ = 0;
  int toggle_signal_;
  bool could_start_ = true;
  std::optional<int> status_;
  GroupSignalDetector group_signals_;
  sigset_t received_{};
  sigset_t callers_mask_{};
};

}  // namespace command
