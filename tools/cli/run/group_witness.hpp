// Tells a signal that was sent to our whole process group, and so has reached the program too, from
// one that was sent to us alone. Nothing in the signal itself does.
#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace command {

/// A `cat` in our group, which inherits our blocked signals and so keeps them pending. Under our
/// own name it would also catch a `pkill autokernel`. It ends when we do, since we hold its pipe.
class GroupWitness {
 public:
  GroupWitness() = default;
  ~GroupWitness() { dismiss(); }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;

  /// Starts one that has seen nothing.
  void summon() {
    dismiss();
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

  /// False if that cannot be told. A true answer forgets that signal, and no other.
  bool has_seen(int signal) {
    usleep(10'000);  // `timeout` signals its child first, and then the group
    if (const unsigned long long pending = pending_signals(); pending != 0) {
      seen_ |= pending;
      summon();  // the only way to clear them
    }
    const unsigned long long bit = 1ULL << (signal - 1);
    return (std::exchange(seen_, seen_ & ~bit) & bit) != 0;
  }

 private:
  /// A bit for each; 0 if unknown.
  [[nodiscard]] unsigned long long pending_signals() const {
    std::FILE* status = std::fopen(("/proc/" + std::to_string(pid_) + "/status").c_str(), "re");
    if (status == nullptr) return 0;
    unsigned long long pending = 0;
    for (char line[256]; std::fgets(line, sizeof line, status) != nullptr;) {
      if (std::strncmp(line, "ShdPnd:", 7) == 0) pending = std::strtoull(line + 7, nullptr, 16);
    }
    static_cast<void>(std::fclose(status));
    return pending;
  }

  void dismiss() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
    if (pipe_ >= 0) close(pipe_);
    pid_ = pipe_ = -1;
  }

  pid_t pid_ = -1;
  int pipe_ = -1;
  unsigned long long seen_ = 0;  ///< by earlier witnesses, and not yet asked about
};

}  // namespace command
