#include "cli/run/child.hpp"

#include "cli/failure.hpp"

#include <autokernel/detail/base/message.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <map>

namespace command {
namespace {

[[noreturn]] void fail_to_start() {
  throw Failure(std::string("cannot start a process: ") + std::strerror(errno) +
                ". Check the limits (ulimit -a).");
}

std::map<int, std::string> spare_signals() {
  std::map<int, std::string> names = {{SIGUSR1, "USR1"},  {SIGUSR2, "USR2"},   {SIGHUP, "HUP"},
                                      {SIGURG, "URG"},    {SIGWINCH, "WINCH"}, {SIGPWR, "PWR"},
                                      {SIGRTMIN, "RTMIN"}};
  for (int step = 1; step <= 15; ++step) names[SIGRTMIN + step] = "RTMIN+" + std::to_string(step);
  return names;
}

}  // namespace

int parse_toggle_signal(const std::string& text) {
  std::string name = text;
  for (char& letter : name)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (name.rfind("SIG", 0) == 0) name.erase(0, 3);
  for (const auto& [signal, known] : spare_signals()) {
    if (name == known || name == std::to_string(signal)) return signal;
  }
  throw Failure("--toggle-on cannot use \"" + text +
                "\". Give one of USR1, USR2, HUP, URG, WINCH, PWR and RTMIN to RTMIN+15.");
}

std::string signal_name(int signal) { return spare_signals()[signal]; }

Child::Child(const std::vector<std::string>& program, int toggle_signal)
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
  // If our caller left it ignored, the program's status would be thrown away.
  const auto callers_handler = std::signal(SIGCHLD, SIG_DFL);

  witness_.summon();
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
  autokernel::detail::warn(
      "cannot run \"" + program[0] + "\": " + std::strerror(error) +
      ". Give a program on the PATH, or a path such as ./app; put a script's interpreter first.");
}

std::optional<siginfo_t> Child::next_signal(std::optional<Time> until) const {
  for (siginfo_t signal{};;) {
    const std::chrono::nanoseconds left =
        until ? *until - Time::clock::now() : std::chrono::hours(1);
    const long left_ns = std::max<long>(left.count(), 0);
    const timespec limit{left_ns / 1'000'000'000, left_ns % 1'000'000'000};
    if (sigtimedwait(&received_, &signal, &limit) > 0) return signal;
    if (until && errno == EAGAIN) return std::nullopt;
  }
}

void Child::pass_on(const siginfo_t& signal) {
  const int number = signal.si_signo;
  if (number == SIGCHLD || status_) return;
  if (witness_.has_seen(number)) {
    sigset_t same{};
    sigemptyset(&same);
    sigaddset(&same, number);
    const timespec no_wait{};
    sigtimedwait(&same, nullptr, &no_wait);  // we may have had it both ways
    if (getpgid(pid_) == getpgrp()) return;
  }
  if (signal.si_code == SI_KERNEL || signal.si_pid != pid_) kill(pid_, number);
}

void Child::pass_on_pending() {
  sigset_t others = received_;
  sigdelset(&others, SIGCHLD);
  if (toggle_signal_ != 0) sigdelset(&others, toggle_signal_);
  const timespec no_wait{};
  for (siginfo_t signal{}; sigtimedwait(&others, &signal, &no_wait) > 0;) pass_on(signal);
}

bool Child::has_ended() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_.has_value();
}

void Child::release_signals() const {
  // Those that are pending were meant for the program.
  while (next_signal(Time{})) {
  }
  if (toggle_signal_ != 0) static_cast<void>(std::signal(toggle_signal_, SIG_IGN));
  sigprocmask(SIG_SETMASK, &callers_mask_, nullptr);
}

int Child::end_alike() const {
  const int status = status_.value_or(0);
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{};  // it would replace the program's
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(std::signal(WTERMSIG(status), SIG_DFL));
  static_cast<void>(std::raise(WTERMSIG(status)));
  return 128 + WTERMSIG(status);
}

}  // namespace command
