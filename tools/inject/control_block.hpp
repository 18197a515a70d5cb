// What `autokernel run` and the processes under it tell each other: a file that they all map.
// Unlike a socket, it leaves the program no descriptor to close or to leak.
#pragma once

#include <fcntl.h>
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

/// Names the folder that holds the board and the processes' profiles.
inline constexpr const char* folder_variable = "AUTOKERNEL_RUN";

using AtomicU32 = std::atomic<std::uint32_t>;

/// Returns when `word` is no longer `seen`, after `most`, or for no reason. Safe in a signal
/// handler.
inline void wait_for_change(const AtomicU32& word, std::uint32_t seen,
                            std::chrono::milliseconds most) {
  const timespec limit{most.count() / 1000, most.count() % 1000 * 1'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &limit, nullptr, 0);
}

inline void wake_all(const AtomicU32& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

/// A process that has started CUDA.
struct ClientSlot {
  std::atomic<pid_t> pid;
  std::atomic<std::int32_t> rank;  ///< or -1
  AtomicU32 answered;              ///< the last `Board::call` that its file is up to date with
  AtomicU32 is_finished;           ///< its file is final
  AtomicU32
      is_whole;  ///< its file has all that it has recorded: it is finished, or the window shut
  AtomicU32 write_error;  ///< of the last try to write its file
};

struct ControlBlock {
  static constexpr std::uint32_t capacity = 16384;

  /// Null if it cannot be had. It is never unmapped.
  static ControlBlock* open(const std::string& folder, int flags = 0) {
    const int file = ::open((folder + "/board").c_str(), O_RDWR | O_CLOEXEC | flags, 0600);
    if (file < 0) return nullptr;
    // With all its blocks, or a full disk would show as SIGBUS in the user's program.
    const bool is_sized = posix_fallocate(file, 0, sizeof(ControlBlock)) == 0;
    void* memory =
        is_sized ? mmap(nullptr, sizeof(ControlBlock), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                 : MAP_FAILED;
    ::close(file);
    return memory != MAP_FAILED ? static_cast<ControlBlock*>(memory) : nullptr;
  }

  static std::string profile_path(const std::string& folder, std::uint32_t slot) {
    return folder + '/' + std::to_string(slot) + ".json";
  }

  AtomicU32 call;     ///< rises to have each process heed the words below, and write its file
  AtomicU32 is_open;  ///< the window
  AtomicU32 is_over;  ///< nobody reads the files any more
  AtomicU32 taken;    ///< seats; may pass `capacity`
  AtomicU32 forked;   ///< processes that use the GPU, but were forked too late to be recorded
  pid_t launcher;
  int toggle_signal;  ///< or 0
  bool keeps_timeline;
  ClientSlot slots[capacity];
};

}  // namespace inject
