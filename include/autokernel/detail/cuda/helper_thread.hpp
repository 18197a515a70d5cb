// Runs our CUDA calls on a helper thread.
//
// That leaves the application's current context, capture mode and last error unchanged, makes the
// calls legal while the application's thread is inside a CUPTI callback, and lets us abandon a call
// that does not return.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Starts a thread with all signals blocked, so that it receives none meant for the application.
/// Returns false on failure.
inline bool start_thread(pthread_t& thread, void* (*work)(void*), void* argument) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // the new thread inherits this mask
  const bool started = pthread_create(&thread, nullptr, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

/// Whether `run_on_helper_thread` started the calling thread.
inline bool& is_helper_thread() {
  static thread_local bool is = false;
  return is;
}

/// A task that the caller and the helper thread both own, since the caller may stop waiting.
class HelperJob {
 public:
  explicit HelperJob(const Driver& driver) : driver_(driver) {}
  HelperJob(const HelperJob&) = delete;
  HelperJob& operator=(const HelperJob&) = delete;
  virtual ~HelperJob() = default;

  /// Returns whether the task finished in time. Call `release` afterwards in either case.
  bool start_and_wait(std::chrono::milliseconds timeout) {
    pthread_t thread{};
    if (!start_thread(thread, thread_main, this)) {
      owners_ = 1;
      return false;
    }
    std::unique_lock<std::mutex> lock(mutex_);
    const bool done = changed_.wait_for(lock, timeout, [&] { return done_; });
    lock.unlock();
    // Join if possible, so that CUDA's per-thread clean-up cannot race with process exit.
    static_cast<void>(done ? pthread_join(thread, nullptr) : pthread_detach(thread));
    return done;
  }

  void release() {
    if (--owners_ == 0) delete this;
  }

 private:
  virtual void run() = 0;

  static void* thread_main(void* self) {
    auto& job = *static_cast<HelperJob*>(self);
    is_helper_thread() = true;
    int mode = cu::relaxed_capture;  // so that our calls do not invalidate another thread's capture
    job.driver_.exchange_capture_mode(&mode);
    job.run();
    {
      const std::lock_guard<std::mutex> lock(job.mutex_);
      job.done_ = true;
      job.changed_.notify_one();
    }
    job.release();
    return nullptr;
  }

  const Driver& driver_;
  std::atomic<int> owners_{2};
  std::mutex mutex_;  ///< guards `done_`
  std::condition_variable changed_;
  bool done_ = false;
};

/// Runs `task` on a new thread, waits for it, and stores what it returns in `result`. Returns
/// false, with `result` unchanged, if the thread cannot start or is still running after `timeout`.
/// The task then runs on, so it must own all that it uses, apart from objects that are never
/// destroyed. `driver` must be one of those.
template <class Task, class Result>
bool run_on_helper_thread(const Driver& driver, std::chrono::milliseconds timeout, const Task& task,
                          Result& result) {
  struct Job final : HelperJob {
    Job(const Driver& to_use, const Task& to_run) : HelperJob(to_use), call(to_run) {}
    void run() override { returned = call(); }
    Task call;
    Result returned{};
  };
  auto* job = new Job(driver, task);
  const bool done = job->start_and_wait(timeout);
  if (done) result = std::move(job->returned);
  job->release();
  return done;
}

/// The same for a task that has no result.
template <class Task>
bool run_on_helper_thread(const Driver& driver, std::chrono::milliseconds timeout,
                          const Task& task) {
  const auto with_result = [task] {
    task();
    return true;
  };
  bool unused = false;
  return run_on_helper_thread(driver, timeout, with_result, unused);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
