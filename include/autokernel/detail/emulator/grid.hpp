// Distributes a grid's blocks over the CPU cores, and waits for them.
#pragma once

#include <autokernel/detail/emulator/block.hpp>
#include <autokernel/detail/emulator/counts.hpp>
#include <autokernel/detail/emulator/vectors.hpp>

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

AK_DETAIL_PER_WORKER void* dynamic_shared = nullptr;
AK_DETAIL_PER_WORKER std::size_t dynamic_shared_bytes = 0;

/// Each launch starts new worker threads, and so has new `__shared__` variables.
class Grid {
 public:
  struct Worker {
    Progress progress;
    Grid* grid = nullptr;
    pthread_t thread{};
    WorkerCounts counted;
    Problem problem;  ///< its first, unless a later one is fatal
    std::uint64_t problem_block = 0;
  };

  Grid(dim3 grid, dim3 block, std::size_t shared_bytes, void (*body)(const void*),
       const void* context)
      : grid_(grid),
        block_(block),
        shared_bytes_(shared_bytes),
        body_(body),
        context_(context),
        blocks_(std::uint64_t{grid.x} * grid.y * grid.z) {}

  /// Calls `on_stall(text)`, once, if no thread makes progress for longer than the timeout.
  template <class OnStall>
  Problem run(const OnStall& on_stall) {
    std::unique_lock<std::mutex> lock(mutex_);
    start_workers();
    if (working_ == 0) return {"the emulator could not start a thread. Raise `ulimit -u`", true};
    std::uint64_t events = 0;
    for (unsigned quiet_seconds = 0, warnings = 0;
         !ended_.wait_for(lock, std::chrono::seconds(1), [&] { return working_ == 0; });) {
      const std::uint64_t before = std::exchange(events, 0);
      for (const Worker& worker : workers_) events += worker.progress.events;
      quiet_seconds = events == before ? quiet_seconds + 1 : 0;
      for (Worker& worker : workers_) worker.progress.stalled = quiet_seconds >= timeout_seconds;
      if (quiet_seconds == timeout_seconds + 1 && warnings++ == 0) on_stall(stall_text());
    }
    lock.unlock();
    for (const Worker& worker : workers_) pthread_join(worker.thread, nullptr);
    return first_problem();
  }

  [[nodiscard]] const std::deque<Worker>& workers() const { return workers_; }

 private:
  static constexpr unsigned timeout_seconds = 5;
  static constexpr std::uint64_t no_block = UINT64_MAX;

  static std::uint64_t cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return CPU_SETSIZE / 16;
    return static_cast<std::uint64_t>(CPU_COUNT(&allowed));
  }

  void start_workers() {
    const std::uint64_t wanted = std::min(cores(), blocks_);
    while (working_ < wanted) {
      Worker& worker = workers_.emplace_back();
      worker.grid = this;
      worker.progress.block = no_block;
      const auto entry = [](void* self) -> void* {
        static_cast<Worker*>(self)->grid->work(*static_cast<Worker*>(self));
        return nullptr;
      };
      if (pthread_create(&worker.thread, nullptr, entry, &worker) != 0) return workers_.pop_back();
      ++working_;
    }
  }

  void work(Worker& worker) {
    gridDim = grid_;
    blockDim = block_;
    dynamic_shared_bytes = shared_bytes_;
    if (posix_memalign(&dynamic_shared, 1024, shared_bytes_) == 0) {
      Block block(body_, context_, worker.progress);
      running_block = &block;
      running_counts = &worker.counted;
      run_blocks(worker, block);
      running_counts = nullptr;
      running_block = nullptr;
      std::free(dynamic_shared);
    } else {
      worker.problem = {"the emulator could not allocate its dynamic shared memory", true};
    }
    worker.progress.block = no_block;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (--working_ == 0) ended_.notify_one();
  }

  /// Starts blocks in order, as a GPU does: a block may wait for an earlier one.
  void run_blocks(Worker& worker, Block& block) {
    for (std::uint64_t number = 0; !failed_ && (number = next_block_++) < blocks_;) {
      blockIdx = index_in(grid_, number);
      worker.progress.block.store(number, std::memory_order_relaxed);
      // Fill with NaNs, so that uninitialised reads show and do not depend on the previous block.
      if (shared_bytes_ != 0) std::memset(dynamic_shared, 0xff, shared_bytes_);
      const Problem problem = block.run();
      if (problem.is_fatal) failed_ = true;
      if (problem.is_fatal || (worker.problem.text.empty() && !problem.text.empty())) {
        worker.problem = {"in block " + text_of(blockIdx) + ", " + problem.text, problem.is_fatal};
        worker.problem_block = number;
      }
    }
  }

  /// The result does not depend on which worker ran which block.
  [[nodiscard]] Problem first_problem() const {
    const auto rank = [](const Worker& worker) {
      return std::pair(worker.problem.is_fatal ? 0 : 1,
                       worker.problem.text.empty() ? no_block : worker.problem_block);
    };
    const auto is_earlier = [&](const Worker& a, const Worker& b) { return rank(a) < rank(b); };
    return std::min_element(workers_.begin(), workers_.end(), is_earlier)->problem;
  }

  [[nodiscard]] std::string stall_text() const {
    const Progress& progress =
        std::min_element(workers_.begin(), workers_.end(), [](const Worker& a, const Worker& b) {
          return a.progress.block < b.progress.block;
        })->progress;
    return "in block " + text_of(index_in(grid_, progress.block)) + ", thread " +
           text_of(index_in(block_, progress.thread)) + " has run for over " +
           std::to_string(timeout_seconds) +
           " s. If it spins until another thread writes, call __nanosleep in that loop, or no "
           "other thread of its block can run. There is no grid-wide sync";
  }

  const dim3 grid_;
  const dim3 block_;
  const std::size_t shared_bytes_;
  void (*const body_)(const void*);
  const void* const context_;
  const std::uint64_t blocks_;
  std::deque<Worker> workers_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::uint64_t working_ = 0;  ///< guarded by `mutex_`
  alignas(64) std::atomic<std::uint64_t> next_block_{0};
  std::atomic<bool> failed_{false};
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
