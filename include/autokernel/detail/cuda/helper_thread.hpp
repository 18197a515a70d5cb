// Runs our CUDA calls on a thread of their own.
//
// That leaves the application's current context, capture mode and last error as they were, makes
// the calls legal while its thread is inside a CUPTI callback, and lets us give up on one that
// does not return.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Starts a thread that takes none of the application's signals. False if it cannot.
inline bool start_thread(pthread_t& thread, void* (*work)(void*), void* argument) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // which the new thread inherits
  const bool started = pthread_create(&thread, nullptr, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

/// Whether the calling thread is one of ours.
inline bool& is_helper_thread() {
  static thread_local bool is = false;
  return is;
}

/// Runs `task` and waits for it. False if it could not start, or is still running after `patience`:
/// so it must own, or outlive, all that it uses, as `driver` must.
inline bool run_on_helper_thread(const Driver& driver, std::chrono::milliseconds timeout,
                                 std::function<void()> task) {
  struct Job {
    const Driver* driver;
    std::function<void()> task;
    std::mutex mutex;
    std::condition_variable changed;
    bool done = false;
  };
  const auto job = std::make_shared<Job>();
  job->driver = &driver;
  job->task = std::move(task);

  const auto work = [](void* argument) -> void* {
    const std::unique_ptr<std::shared_ptr<Job>> owner(static_cast<std::shared_ptr<Job>*>(argument));
    Job& mine = **owner;
    is_helper_thread() = true;
    int mode = cu::relaxed_capture;  // so that another thread's capture is not disturbed
    mine.driver->exchange_capture_mode(&mode);
    mine.task();
    const std::lock_guard<std::mutex> lock(mine.mutex);
    mine.done = true;
    mine.changed.notify_one();
    return nullptr;
  };

  pthread_t thread{};
  auto* shared = new std::shared_ptr<Job>(job);
  if (!start_thread(thread, work, shared)) {
    delete shared;
    return false;
  }

  std::unique_lock<std::mutex> lock(job->mutex);
  const bool done = job->changed.wait_for(lock, timeout, [&] { return job->done; });
  lock.unlock();
  // Joined where possible, so that the runtime's per-thread clean-up cannot run into the exit.
  static_cast<void>(done ? pthread_join(thread, nullptr) : pthread_detach(thread));
  return done;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
