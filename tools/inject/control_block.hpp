// The shared memory through which `autokernel run` (the launcher) and the profiled processes (its
// clients) communicate. It is a mapped file: unlike a socket, that leaves no descriptor open that
// the program could close or leak.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>
#include <string>

namespace inject {

/// The environment variable that names the folder with the control block and the clients' profiles.
inline constexpr const char* folder_variable = "AUTOKERNEL_RUN";

/// Set under --no-python.
inline constexpr const char* no_python_variable = "AUTOKERNEL_NO_PYTHON";

using AtomicU32 = std::atomic<std::uint32_t>;

/// Returns when `word` differs from `seen`, after `timeout`, or spuriously. Async-signal-safe.
inline void wait_for_change(const AtomicU32& word, std::uint32_t seen,
                            std::chrono::milliseconds timeout) {
  const timespec limit{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &limit, nullptr, 0);
}

inline void wake_all(const AtomicU32& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

/// The state of one client: a process that has initialised CUDA.
struct ClientSlot {
  std::atomic<pid_t> pid;
  std::atomic<std::int32_t> rank;  ///< or -1
  AtomicU32 last_request;          ///< the last `ControlBlock::request` that it has handled
  AtomicU32 is_finished;           ///< it will not write its profile again
  AtomicU32 is_complete;           ///< its profile file has everything that it has recorded
  AtomicU32 write_error;           ///< the errno of the last attempt to write its profile, or 0
};

struct ControlBlock {
  static constexpr std::uint32_t capacity = 16384;

  static constexpr const char* file_name = "/control_block";

  /// Returns null on failure. The block is never unmapped.
  static ControlBlock* open(const std::string& folder, int flags = 0) {
    const int file = ::open((folder + file_name).c_str(), O_RDWR | O_CLOEXEC | flags, 0600);
    if (file < 0) return nullptr;
    // Allocate the disk blocks now, or a full disk would raise SIGBUS in the user's program.
    const bool is_sized = posix_fallocate(file, 0, sizeof(ControlBlock)) == 0;
    void* memory =
        is_sized ? mmap(nullptr, sizeof(ControlBlock), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                 : MAP_FAILED;
    ::close(file);
    return memory != MAP_FAILED ? static_cast<ControlBlock*>(memory) : nullptr;
  }

  static std::string profile_path(const std::string& folder, std::uint32_t slot) {
    return fmt::format("{}/{}.json", folder, slot);
  }

  /// Incremented to make each client reread the flags and write its profile.
  AtomicU32 request;
  AtomicU32 is_recording;  ///< the recording window is open
  AtomicU32 is_over;       ///< the launcher will read no more profiles
  AtomicU32 clients;       ///< how many have asked for a slot; may exceed `capacity`
  AtomicU32 forked;  ///< GPU processes that cannot be recorded, as they forked after CUDA started
  pid_t launcher;
  int toggle_signal;  ///< or 0
  bool keeps_timeline;
  bool keeps_warmup;
  bool counts_lines;
  bool samples_stalls;
  ClientSlot slots[capacity];
};

}  // namespace inject
