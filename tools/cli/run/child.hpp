// The program under `autokernel run`, as a process: its start, its signals and its end.
#pragma once

#include "cli/run/group_witness.hpp"

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace command {

/// "USR1", "SIGUSR1", "10" or "RTMIN+2". Refuses those that a program cannot spare.
int parse_toggle_signal(const std::string& text);

/// Of one of those, as `kill -s` takes it.
std::string signal_name(int signal);

/// From its construction on, the signals that it passes on no longer act on this process.
class Child {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// The program starts with `toggle_signal` ignored, unless that is 0.
  Child(const std::vector<std::string>& program, int toggle_signal);

  /// The next signal, SIGCHLD included; none if `until` comes first.
  [[nodiscard]] std::optional<siginfo_t> next_signal(std::optional<Time> until) const;

  /// Unless the program has had it too, as from Ctrl-C, or has sent it itself.
  void pass_on(const siginfo_t& signal);
  /// The same for all that are pending, other than the toggle.
  void pass_on_pending();

  [[nodiscard]] bool could_start() const { return could_start_; }
  bool has_ended();
  [[nodiscard]] bool has_succeeded() const { return status_ == 0; }

  /// Once it has ended: lets signals act on this process again.
  void release_signals() const;

  /// Its exit status. If a signal ended it, this process ends by the same.
  [[nodiscard]] int end_alike() const;

 private:
  pid_t pid_ = 0;
  int toggle_signal_;
  bool could_start_ = true;
  std::optional<int> status_;
  GroupWitness witness_;
  sigset_t received_{};
  sigset_t callers_mask_{};
};

}  // namespace command
