// A thread that periodically replaces a file with the profile so far.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/message.hpp>
#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/json/save_profile.hpp>
#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/session/profile_file.hpp>
#include <autokernel/model/profile.hpp>

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class SnapshotWriter {
 public:
  using Take = Profile (*)(void* source);

  SnapshotWriter() = default;
  ~SnapshotWriter() { stop(); }
  SnapshotWriter(const SnapshotWriter&) = delete;
  SnapshotWriter& operator=(const SnapshotWriter&) = delete;

  /// Prints a warning if it cannot start. `setting` names `seconds` in messages. No other thread
  /// may use `file` until `stop()`.
  void start(ProfileFile& file, double seconds, const std::string& setting, Take take,
             void* source) {
    const auto refuse = [](const std::string& cause, const char* remedy) {
      warn(fmt::format("{}, so no snapshots are written. {}.", cause, remedy));
    };
    const bool is_valid = seconds >= 0.001 && seconds <= 1e9;  // false for NaN
    if (!is_valid) return refuse(setting + " is not a number of seconds from 0.001 up", "Try 60");
    if (is_stream(file.path())) {
      return refuse(fmt::format("\"{}\" cannot be replaced", file.path()),
                    "Give the name of a regular file");
    }
    file_ = &file;
    period_ = std::chrono::nanoseconds(static_cast<std::int64_t>(seconds * 1e9));
    take_ = take;
    source_ = source;
    // Otherwise dlclose would unmap the thread's code, or join the thread with the loader locked.
    keep_code_loaded(run);
    keep_code_loaded(take);
    if (!start_thread(thread_, run, this)) {
      return refuse("A thread could not be started", "Raise the limit (ulimit -u)");
    }
    owner_ = getpid();
  }

  /// Returns when the last write is done. Thread-safe, but must not be called in a forked child.
  void stop() {
    const std::lock_guard<std::mutex> joining(join_mutex_);
    if (owner_ == 0) return;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    pthread_join(thread_, nullptr);
    owner_ = 0;
  }

  /// Whether this process was forked while the thread ran.
  [[nodiscard]] bool is_forked_child() const {
    const pid_t owner = owner_;
    return owner != 0 && owner != getpid();
  }

 private:
  static void* run(void* self) {
    auto& writer = *static_cast<SnapshotWriter*>(self);
    for (bool has_warned = false; writer.sleep();) {
      const int error = writer.file_->write(writer.take_(writer.source_));
      if (error != 0 && !std::exchange(has_warned, true)) {
        warn_of_write(writer.file_->path(), error, "Snapshots are skipped until it can be written");
      }
    }
    return nullptr;
  }

  /// Sleeps for a whole period, however long the last snapshot took. Returns false after `stop()`.
  bool sleep() {
    std::unique_lock<std::mutex> lock(mutex_);
    return !changed_.wait_for(lock, period_, [this] { return stopping_; });
  }

  ProfileFile* file_ = nullptr;
  std::chrono::nanoseconds period_{};
  Take take_ = nullptr;
  void* source_ = nullptr;
  pthread_t thread_{};
  std::atomic<pid_t> owner_{0};  ///< the process in which the thread runs, if it does
  std::mutex join_mutex_;
  std::mutex mutex_;  ///< guards `stopping_`
  std::condition_variable changed_;
  bool stopping_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
