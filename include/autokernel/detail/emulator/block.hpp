// Runs the threads of a block on one core, in order, each until it ends or has to wait.
//
// A thread starts on the running fiber, and needs a fiber of its own only if it waits. So a kernel
// with no barrier makes no context switch, and one with only warp calls needs 32 stacks.
#pragma once

#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/emulator/fiber.hpp>
#include <autokernel/detail/emulator/vectors.hpp>
#include <autokernel/detail/emulator/warp.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

inline std::string text_of(uint3 index) {
  return '(' + std::to_string(index.x) + ',' + std::to_string(index.y) + ',' +
         std::to_string(index.z) + ')';
}

inline uint3 index_in(dim3 size, std::uint64_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

/// A worker's progress, which the launching thread watches to detect a stalled launch.
struct alignas(64) Progress {
  std::atomic<std::uint64_t> events{0};
  std::atomic<std::uint64_t> block{0};
  std::atomic<unsigned> thread{0};
  std::atomic<bool> stalled{false};
};

/// An error or a warning about a kernel. A fatal one stops the launch.
struct Problem {
  std::string text;
  bool is_fatal = false;
};

class Block;
AK_DETAIL_PER_WORKER Block* running_block = nullptr;

class Block {
 public:
  /// For blocks of `blockDim` threads, each of which calls `body(context)`.
  Block(void (*body)(const void*), const void* context, Progress& progress)
      : body_(body),
        context_(context),
        progress_(progress),
        threads_(blockDim.x * blockDim.y * blockDim.z),
        warps_((threads_.size() + 31) / 32) {
    for (std::size_t i = 0; i < threads_.size(); ++i) threads_[i].index = index_in(blockDim, i);
  }

  /// Runs block `blockIdx`. After a fatal problem, do not call it again.
  Problem run() {
    alive_ = static_cast<unsigned>(threads_.size());
    for (unsigned first = 0; first < alive_; first += 32) {
      Warp& warp = warps_[first / 32];
      warp.alive = warp.ready = alive_ - first < 32 ? (1U << (alive_ - first)) - 1 : ~0U;
    }
    current_ = 0;
    first_returned_ = no_thread;
    run_next();
    return std::exchange(problem_, {});
  }

  // The remaining public functions are called by the running GPU thread.

  [[nodiscard]] unsigned lane() const { return current_ % 32; }
  [[nodiscard]] unsigned warp_number() const { return current_ / 32; }
  [[nodiscard]] std::uint64_t sync_count_of(unsigned warp) const { return warps_[warp].sync_count; }
  [[nodiscard]] bool is_local(const void* address) const { return fiber_->contains(address); }

  /// Set by AK_EXIT_IF: if the thread returns next, it skips later barriers on purpose.
  void set_exit_intended(bool exits) { threads_[current_].is_exit_intended = exits; }

  /// Waits for all threads that have not exited. Returns the numbers of true and false votes.
  std::pair<unsigned, unsigned> barrier(bool vote, const CallSite& where) {
    if (at_barrier_ == 0) first_at_barrier_ = current_;
    where_of(current_) = where;
    if (!(where == where_of(first_at_barrier_))) warn_of_other_barrier();
    warp().at_barrier |= 1U << lane();
    votes_ += vote ? 1 : 0;
    if (++at_barrier_ == alive_) open_barrier();
    run_next();
    return barrier_votes_;
  }

  /// Waits for the lanes of `call.mask` that have not ended, and returns this lane's result.
  u64 warp_call(const LaneCall& call, const CallSite& where) {
    Warp& mine = warp();
    LaneCall& posted = mine.calls[lane()] = call;
    where_of(current_) = where;
    (call.combine != nullptr ? mine.in_call : mine.in_activemask) |= 1U << lane();
    if (call.combine != nullptr) mine.try_to_combine(lane());
    run_next();
    return posted.result;
  }

  /// Call this after a thread exits, or after a write that another thread may be waiting for.
  void report_progress() {
    waits_ = 0;
    progress_.events.store(progress_.events.load(std::memory_order_relaxed) + 1,
                           std::memory_order_relaxed);
  }

  /// Call this in a possible spin loop: it periodically lets other threads run. `only_waits` means
  /// that the operation has no use except waiting, unlike an atomicMax or a fence.
  void poll(bool only_waits) {
    if (only_waits && progress_.stalled.load(std::memory_order_relaxed) && ++waits_ == 10'000) {
      fail(
          "keeps waiting for a value in memory while no thread makes progress. The emulator runs "
          "only as many blocks at once as there are cores, so it has no grid-wide sync: split the "
          "kernel there");
    }
    if (++polls_ % 32 != 0) return;
    warp().polling |= 1U << lane();
    run_next();
  }

  /// Stops the launch. In the message, `what` follows the running thread's name.
  void fail(const char* what) {
    problem_ = {name_of(current_) + ' ' + what, true};
    switch_to(worker_fiber_);  // never returns, so no object on this stack may own memory
  }

 private:
  struct Thread {
    uint3 index{};
    bool is_exit_intended = false;
    Fiber* fiber = nullptr;  ///< null unless it has begun and not ended
  };

  Warp& warp() { return warps_[current_ / 32]; }
  CallSite& where_of(unsigned thread) { return warps_[thread / 32].call_sites[thread % 32]; }

  [[nodiscard]] std::string name_of(unsigned thread) const {
    return "thread " + text_of(threads_[thread].index);
  }

  /// Runs the kernel repeatedly, each time as the thread that the fiber is assigned to.
  __attribute__((no_sanitize("thread"))) static void fiber_main() {
    Block& block = *running_block;
    for (block.fiber_->finish_switch();; block.end_thread()) block.body_(block.context_);
  }

  void end_thread() {
    Thread& thread = threads_[current_];
    Warp& mine = warp();
    if (!std::exchange(thread.is_exit_intended, false) && first_returned_ == no_thread)
      first_returned_ = current_;
    thread.fiber = nullptr;
    mine.alive &= ~(1U << lane());
    if (mine.alive == 0) ++mine.sync_count;
    --alive_;
    report_progress();
    for_each_lane(mine.in_call, [&](unsigned waiting) { mine.try_to_combine(waiting); });
    if (at_barrier_ != 0 && at_barrier_ == alive_) open_barrier();
    run_next(/*fiber_is_free=*/true);
  }

  void open_barrier() {
    if (first_returned_ != no_thread && problem_.text.empty()) {
      problem_.text =
          name_of(first_returned_) + " returned and never reached the barrier at " +
          where_of(first_at_barrier_).text() +
          ". The others continued, as on a GPU. If that is intended, return with AK_EXIT_IF";
    }
    barrier_votes_ = {votes_, at_barrier_ - votes_};
    votes_ = at_barrier_ = 0;
    for (Warp& warp : warps_) {
      warp.ready = std::exchange(warp.at_barrier, 0);
      ++warp.sync_count;
    }
    restarts_ = true;
  }

  void warn_of_other_barrier() {
    if (!problem_.text.empty()) return;
    problem_.text =
        missed_barrier_text(first_at_barrier_, current_) +
        ". Both continued, but on a GPU that is undefined: make all threads reach the same barrier";
  }

  [[nodiscard]] std::string missed_barrier_text(unsigned waiter, unsigned absent) {
    return name_of(absent) + " never reached the barrier at " + where_of(waiter).text() +
           ", where " + name_of(waiter) + " waits for it, since it waits at " +
           where_of(absent).text();
  }

  /// A deadlock always involves a warp call, since the barrier opens once all threads are at it.
  void report_deadlock() {
    unsigned number = 0;
    while (warps_[number].in_call == 0) ++number;
    const unsigned lane = first_lane(warps_[number].in_call);
    problem_ = {
        missed_barrier_text(number * 32 + lane, number * 32 + warps_[number].missing_lane(lane)) +
            ". Every lane in a mask must make the same call, with the same mask",
        true};
    switch_to(worker_fiber_);
  }

  /// Finishes a warp before the next, and takes lanes in order.
  unsigned next_thread() {
    unsigned number = std::exchange(restarts_, false) ? 0 : current_ / 32;
    // If the first round finds no ready lane, the polling lanes become ready for the second.
    for (std::size_t tries = 0; tries < 2 * warps_.size(); ++tries) {
      Warp& warp = warps_[number];
      if (warp.ready == 0 && warp.in_activemask != 0) warp.complete_activemask();
      if (warp.ready != 0) {
        const unsigned lane = first_lane(warp.ready);
        warp.ready &= warp.ready - 1;
        return number * 32 + lane;
      }
      if (tries + 1 == warps_.size()) {
        for (Warp& each : warps_) each.ready = std::exchange(each.polling, 0);
      }
      number = number + 1 < warps_.size() ? number + 1 : 0;
    }
    return no_thread;
  }

  /// Runs other threads until one is scheduled on this fiber again.
  void run_next(bool fiber_is_free = false) {
    const unsigned next = next_thread();
    if (next == no_thread && alive_ != 0) return report_deadlock();
    Fiber* fiber = next != no_thread ? threads_[next].fiber : &worker_fiber_;
    if (fiber == nullptr) {
      fiber = threads_[next].fiber = fiber_is_free ? fiber_ : spare_fiber();
    } else if (fiber_is_free) {
      spare_.push_back(fiber_);
    }
    if (fiber == nullptr)
      return fail(
          "was the last that could be given a stack. Raise `ulimit -v` or vm.max_map_count");
    if (next != no_thread) {
      current_ = next;
      threadIdx = threads_[next].index;
      progress_.thread.store(next, std::memory_order_relaxed);
    }
    switch_to(*fiber);
  }

  Fiber* spare_fiber() {
    if (spare_.empty()) {
      Fiber& fresh = fibers_.emplace_back(fiber_main, fibers_.size());
      return fresh.has_stack() ? &fresh : nullptr;
    }
    Fiber* fiber = spare_.back();
    spare_.pop_back();
    return fiber;
  }

  void switch_to(Fiber& fiber) {
    if (&fiber != fiber_) std::exchange(fiber_, &fiber)->switch_to(fiber);
  }

  void (*body_)(const void*);
  const void* context_;
  Progress& progress_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  Fiber worker_fiber_;
  Fiber* fiber_ = &worker_fiber_;  ///< the running fiber
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> spare_;

  unsigned current_ = 0;
  unsigned alive_ = 0;
  unsigned first_returned_ = no_thread;  ///< the first to exit without AK_EXIT_IF
  unsigned at_barrier_ = 0;
  unsigned first_at_barrier_ = 0;
  unsigned votes_ = 0;
  std::pair<unsigned, unsigned> barrier_votes_;
  bool restarts_ = false;  ///< the next thread to run is the first
  unsigned polls_ = 0;
  unsigned waits_ = 0;  ///< since the last progress, while the launch was stalled
  Problem problem_;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
