// The child process of `autokernel run`: starting it, forwarding signals to it, and its exit
// status.
#pragma once

#include "cli/failure.hpp"
#include "cli/import/text.hpp"
#include "cli/run/group_signal_detector.hpp"

#include <autokernel/detail/base/message.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace command {

[[noreturn]] inline void fail_to_start() {
  throw Failure(fmt::format("cannot start a process: {}. Check the limits (ulimit -a).",
                            std::strerror(errno)));
}

inline std::map<int, std::string> toggle_signals() {
  std::map<int, std::string> names = {{SIGUSR1, "USR1"},  {SIGUSR2, "USR2"},   {SIGHUP, "HUP"},
                                      {SIGURG, "URG"},    {SIGWINCH, "WINCH"}, {SIGPWR, "PWR"},
                                      {SIGRTMIN, "RTMIN"}};
  for (int step = 1; step <= 15; ++step) names[SIGRTMIN + step] = fmt::format("RTMIN+{}", step);
  return names;
}

/// Parses "USR1", "SIGUSR1", "10" or "RTMIN+2". Throws Failure for a signal that programs need.
inline int parse_toggle_signal(const std::string& text) {
  const std::string lowered = import::lower(text);
  std::string_view name = lowered;
  import::consume(name, "sig");
  for (const auto& [signal, known] : toggle_signals()) {
    if (name == import::lower(known) || name == fmt::to_string(signal)) return signal;
  }
  throw Failure(
      fmt::format("--toggle-on cannot use \"{}\". Give one of USR1, USR2, HUP, URG, WINCH, PWR and "
                  "RTMIN to RTMIN+15.",
                  text));
}

/// The name of a toggle signal, as `kill -s` takes it.
inline std::string signal_name(int signal) { return toggle_signals()[signal]; }

/// Construction blocks the signals that are forwarded, so they no longer affect this process.
class Child {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// The program starts with `toggle_signal` ignored, unless that is 0.
  Child(const std::vector<std::string>& program, int toggle_signal)
      : toggle_signal_(toggle_signal) {
    std::vector<char*> arguments;
    arguments.reserve(program.size() + 1);
    for (const std::string& word : program) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    sigemptyset(&received_);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                             SIGWINCH, SIGURG, SIGPWR})
      sigaddset(&received_, signal);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&received_, signal);
    sigprocmask(SIG_BLOCK, &received_, &callers_mask_);
    // If SIGCHLD were ignored, the kernel would discard the program's exit status.
    const auto callers_handler = std::signal(SIGCHLD, SIG_DFL);

    group_signals_.restart();
    int errors[2];
    pid_ = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid_ < 0) fail_to_start();
    if (pid_ == 0) {
      static_cast<void>(std::signal(SIGCHLD, callers_handler));
      if (toggle_signal != 0) static_cast<void>(std::signal(toggle_signal, SIG_IGN));
      sigprocmask(SIG_SETMASK, &callers_mask_, nullptr);
      execvp(arguments[0], arguments.data());
      const int error = errno;
      [[maybe_unused]] const ssize_t written = write(errors[1], &error, sizeof error);
      _exit(error == ENOENT ? 127 : 126);  // as a shell does
    }
    close(errors[1]);
    int error = 0;
    could_start_ = read(errors[0], &error, sizeof error) <= 0;
    close(errors[0]);
    if (could_start_) return;
    autokernel::detail::warn(fmt::format(
        "cannot run \"{}\": {}. Give a program on the PATH, or a path such as ./app; put "
        "a script's interpreter first.",
        program[0], std::strerror(error)));
  }

  /// Waits for the next signal, including SIGCHLD. Returns nothing if `until` passes first.
  [[nodiscard]] std::optional<siginfo_t> next_signal(std::optional<Time> until) const {
    for (siginfo_t signal{};;) {
      const std::chrono::nanoseconds left =
          until ? *until - Time::clock::now() : std::chrono::hours(1);
      const long left_ns = std::max<long>(left.count(), 0);
      const timespec limit{left_ns / 1'000'000'000, left_ns % 1'000'000'000};
      if (sigtimedwait(&received_, &signal, &limit) > 0) return signal;
      if (until && errno == EAGAIN) return std::nullopt;
    }
  }

  /// Skips a signal that the program sent, or has already received, as it does from Ctrl-C.
  void forward(const siginfo_t& signal) {
    const int number = signal.si_signo;
    if (number == SIGCHLD || status_) return;
    if (group_signals_.take(number)) {
      sigset_t same{};
      sigemptyset(&same);
      sigaddset(&same, number);
      const timespec no_wait{};
      sigtimedwait(&same, nullptr, &no_wait);  // it may also have been sent to us directly
      if (getpgid(pid_) == getpgrp()) return;
    }
    if (signal.si_code == SI_KERNEL || signal.si_pid != pid_) kill(pid_, number);
  }

  /// Forwards all pending signals except the toggle signal.
  void forward_pending() {
    sigset_t others = received_;
    sigdelset(&others, SIGCHLD);
    if (toggle_signal_ != 0) sigdelset(&others, toggle_signal_);
    const timespec no_wait{};
    for (siginfo_t signal{}; sigtimedwait(&others, &signal, &no_wait) > 0;) forward(signal);
  }

  [[nodiscard]] bool could_start() const { return could_start_; }
  bool has_ended() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return status_.has_value();
  }

  [[nodiscard]] bool has_succeeded() const { return status_ == 0; }

  /// Unblocks the signals. Call it after the program has ended.
  void release_signals() const {
    // Discard pending signals, which were meant for the program.
    while (next_signal(Time{})) {
    }
    if (toggle_signal_ != 0) static_cast<void>(std::signal(toggle_signal_, SIG_IGN));
    sigprocmask(SIG_SETMASK, &callers_mask_, nullptr);
  }

  /// Returns the program's exit status. If a signal killed it, this raises the same signal instead.
  [[nodiscard]] int propagate_exit() const {
    const int status = status_.value_or(0);
    if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
    const rlimit no_core{};  // our core dump would overwrite the program's
    setrlimit(RLIMIT_CORE, &no_core);
    static_cast<void>(std::signal(WTERMSIG(status), SIG_DFL));
    static_cast<void>(std::raise(WTERMSIG(status)));
    return 128 + WTERMSIG(status);
  }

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
