// AUTOKERNEL_PROFILE=FILE: a session from before main() until exit.
#pragma once

#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/session/process_identity.hpp>
#include <autokernel/detail/session/profile_file.hpp>
#include <autokernel/detail/session/profile_path.hpp>
#include <autokernel/detail/session/session_state.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class AK_DETAIL_PER_OBJECT WholeProcess {
 public:
  /// Starts the session if the variable is set, and no other object in the process has started it.
  static bool start() noexcept {
    const char* pattern = std::getenv("AUTOKERNEL_PROFILE");
    if (pattern == nullptr || *pattern == '\0' ||
        __atomic_exchange_n(&process_state().whole_process, 1, __ATOMIC_ACQ_REL) != 0) {
      return false;
    }
    keep_code_loaded(finish);
    running = new (std::nothrow) WholeProcess(pattern);
    return running != nullptr && std::atexit(finish) == 0;
  }

 private:
  explicit WholeProcess(const char* pattern)
      : path_(own_profile_path(pattern)),
        job_(join_job(std::string("AUTOKERNEL_PROFILE=") + pattern)),
        file_(own_path(), job_, arguments()),
        session_({program_invocation_short_name}, true) {
    const char* period = std::getenv("AUTOKERNEL_SNAPSHOT_SECONDS");
    if (period == nullptr || *period == '\0') return;
    char* end = nullptr;
    const double seconds = std::strtod(period, &end);
    session_.write_snapshots(file_, *end == '\0' ? seconds : 0,
                             std::string("AUTOKERNEL_SNAPSHOT_SECONDS=") + period);
  }

  static void finish() {
    WholeProcess& self = *running;
    if (getpid() != self.pid_) return;
    const Profile profile = self.session_.stop();
    // An object with an older interface version may have been loaded since the start.
    if (const std::string path = self.own_path(); path != self.file_.wanted_path())
      self.file_ = ProfileFile(path, self.job_);
    self.file_.finish(profile);
  }

  /// The command line's arguments, with `--flag=FILE` reduced to `FILE`.
  static std::vector<std::string> arguments() {
    std::vector<std::string> words = split_at(read_proc_file("self", "cmdline"), '\0');
    for (std::string& word : words) {
      if (word.rfind('-', 0) == 0) word.erase(0, word.find('=') + 1);
    }
    return words;
  }

  /// Each interface version in the process writes a profile. Only the oldest gets the plain name.
  [[nodiscard]] std::string own_path() const {
    bool is_taken = false;
    for_each_process_state([&](std::uint32_t version, const ProcessState* other) {
      is_taken |= version < AK_DETAIL_INTERFACE_VERSION && other != nullptr &&
                  load_shared(other->whole_process) != 0;
    });
    return is_taken ? tagged_path(path_, ".v" AUTOKERNEL_VERSION) : path_;
  }

  static inline WholeProcess* running = nullptr;

  pid_t pid_ = getpid();
  std::string path_;
  std::string job_;
  ProfileFile file_;
  SessionState session_;
};

inline namespace AK_DETAIL_BODIES {
AK_DETAIL_PER_OBJECT AK_DETAIL_BODY bool start_whole_process() noexcept {
  return WholeProcess::start();
}
}  // namespace AK_DETAIL_BODIES

}  // namespace detail
AK_DETAIL_NAMESPACE_END
