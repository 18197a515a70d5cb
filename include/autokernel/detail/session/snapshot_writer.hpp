// A thread that replaces a file with the profile so far, every so many seconds.
#pragma once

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

  /// Says on stderr why it cannot, if so. `setting` is what the user knows `seconds` as. Until
  /// `stop()`, no other thread may use `file`.
  void start(ProfileFile& file, double seconds, const std::string& setting, Take take,
             void* source) {
    const std::string none = ", so no snapshots are written. ";
    const bool is_sensible = seconds >= 0.001 && seconds <= 1e9;  // NaN is not
    if (!is_sensible) {
      return warn(setting + " is not a number of seconds from 0.001 up" + none + "Try 60.");
    }
    if (is_stream(file.path())) {
      return warn('"' + file.path() + "\" cannot be replaced" + none +
                  "Give the name of a regular file.");
    }
    file_ = &file;
    period_ = std::chrono::nanoseconds(static_cast<std::int64_t>(seconds * 1e9));
    take_ = take;
    source_ = source;
    // Else dlclose would pull the code from under the thread, or join it with the loader locked.
    keep_code_loaded(run);
    keep_code_loaded(take);
    if (!start_thread(thread_, run, this)) {
      return warn("A thread could not be started" + none + "Raise the limit (ulimit -u).");
    }
    owner_ = getpid();
  }

  /// Returns once no more will be written. Any thread may call it, but no forked child.
  void stop() {
    const std::lock_guard<std::mutex> one_at_a_time(joining_);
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
  [[nodiscard]] bool is_left_in_parent() const {
    const pid_t owner = owner_;
    return owner != 0 && owner != getpid();
  }

 private:
  static void* run(void* self) {
    auto& writer = *static_cast<SnapshotWriter*>(self);
    for (bool has_warned = false; writer.sleep();) {
      const int error = writer.file_->write(writer.take_(writer.source_));
      if (error != 0 && !std::exchange(has_warned, true)) {
        warn_of_write(writer.file_->path(), error,
                      "Snapshots are skipped for as long as that lasts");
      }
    }
    return nullptr;
  }

  /// A whole period, however long the last snapshot took. False if it is time to stop.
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
  std::mutex joining_;
  std::mutex mutex_;  ///< guards `stopping_`
  std::condition_variable changed_;
  bool stopping_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
