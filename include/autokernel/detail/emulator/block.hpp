// Runs the threads of a block on one core, in order, each until it ends or has to wait.
//
// A thread borrows the running fiber, and keeps it only if it waits. So a kernel with no barrier
// makes no switch, and one with only warp calls needs 32 stacks.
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

/// Shared with the launching thread, which looks out for a launch that has stopped moving.
struct alignas(64) Pulse {
  std::atomic<std::uint64_t> beats{0};
  std::atomic<std::uint64_t> block{0};
  std::atomic<unsigned> thread{0};
  std::atomic<bool> stalled{false};
};

/// What a block did wrong.
struct Problem {
  std::string text;
  bool is_fatal = false;
};

class Block;
AK_DETAIL_PER_WORKER Block* running_block = nullptr;

class Block {
 public:
  /// For blocks of `blockDim` threads, each of which calls `body(context)`.
  Block(void (*body)(const void*), const void* context, Pulse& pulse)
      : body_(body),
        context_(context),
        pulse_(pulse),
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
    stray_ = nobody;
    go_on();
    return std::exchange(problem_, {});
  }

  // The rest is for the running thread.

  [[nodiscard]] unsigned lane() const { return current_ % 32; }
  [[nodiscard]] unsigned warp_number() const { return current_ / 32; }
  [[nodiscard]] std::uint64_t meetings_of(unsigned warp) const { return warps_[warp].meetings; }
  [[nodiscard]] bool is_local(const void* address) const { return fiber_->holds(address); }

  /// Says whether its end, if that comes next, is meant to skip later barriers.
  void mean_to_leave(bool leaving) { threads_[current_].is_leaving = leaving; }

  /// Waits for all threads that have not ended. Returns for how many `vote` is true, and not.
  std::pair<unsigned, unsigned> barrier(bool vote, const Where& where) {
    if (at_barrier_ == 0) first_at_barrier_ = current_;
    where_of(current_) = where;
    if (!(where == where_of(first_at_barrier_))) note_other_barrier();
    warp().at_barrier |= 1U << lane();
    votes_ += vote ? 1 : 0;
    if (++at_barrier_ == alive_) open_barrier();
    go_on();
    return outcome_;
  }

  /// Waits for the lanes of `call.mask` that have not ended, and returns this lane's result.
  u64 meet(const LaneCall& call, const Where& where) {
    Warp& mine = warp();
    LaneCall& posted = mine.calls[lane()] = call;
    where_of(current_) = where;
    (call.combine != nullptr ? mine.calling : mine.asking) |= 1U << lane();
    if (call.combine != nullptr) mine.try_to_combine(lane());
    go_on();
    return posted.result;
  }

  /// After a thread's end, or a write that another may be waiting for.
  void beat() {
    waits_ = 0;
    pulse_.beats.store(pulse_.beats.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  /// After what may be one turn of a spin loop: now and then, lets the other threads run.
  /// `only_waits` if the call has no other use, as a long kernel's atomicMax or fence has.
  void poll(bool only_waits) {
    if (only_waits && pulse_.stalled.load(std::memory_order_relaxed) && ++waits_ == 10'000) {
      fail(
          "keeps waiting for a value in memory while no thread makes progress. The emulator runs "
          "only as many blocks at once as there are cores, so it has no grid-wide sync: split the "
          "kernel there");
    }
    if (++polls_ % 32 != 0) return;
    warp().polling |= 1U << lane();
    go_on();
  }

  /// Ends the launch. `what` follows the running thread's name.
  void fail(const char* what) {
    problem_ = {name_of(current_) + ' ' + what, true};
    switch_to(home_);  // for good, so no object on this stack may own memory
  }

 private:
  struct Thread {
    uint3 index{};
    bool is_leaving = false;
    Fiber* fiber = nullptr;  ///< null unless it has begun and not ended
  };

  Warp& warp() { return warps_[current_ / 32]; }
  Where& where_of(unsigned thread) { return warps_[thread / 32].places[thread % 32]; }

  [[nodiscard]] std::string name_of(unsigned thread) const {
    return "thread " + text_of(threads_[thread].index);
  }

  /// Runs the kernel again and again, for whichever thread has the fiber.
  __attribute__((no_sanitize("thread"))) static void fiber_main() {
    Block& block = *running_block;
    for (block.fiber_->arrive();; block.end_thread()) block.body_(block.context_);
  }

  void end_thread() {
    Thread& thread = threads_[current_];
    Warp& mine = warp();
    if (!std::exchange(thread.is_leaving, false) && stray_ == nobody) stray_ = current_;
    thread.fiber = nullptr;
    mine.alive &= ~(1U << lane());
    if (mine.alive == 0) ++mine.meetings;
    --alive_;
    beat();
    for_each_lane(mine.calling, [&](unsigned waiting) { mine.try_to_combine(waiting); });
    if (at_barrier_ != 0 && at_barrier_ == alive_) open_barrier();
    go_on(/*fiber_is_free=*/true);
  }

  void open_barrier() {
    if (stray_ != nobody && problem_.text.empty()) {
      problem_.text =
          name_of(stray_) + " returned and never reached the barrier at " +
          where_of(first_at_barrier_).text() +
          ". The others went on without it, as on a GPU. If that is meant, leave by AK_EXIT_IF";
    }
    outcome_ = {votes_, at_barrier_ - votes_};
    votes_ = at_barrier_ = 0;
    for (Warp& warp : warps_) {
      warp.ready = std::exchange(warp.at_barrier, 0);
      ++warp.meetings;
    }
    restarts_ = true;
  }

  void note_other_barrier() {
    if (!problem_.text.empty()) return;
    problem_.text =
        missed(first_at_barrier_, current_) +
        ". Both went on, but on a GPU that is undefined: lead all threads to one barrier";
  }

  [[nodiscard]] std::string missed(unsigned waiter, unsigned absent) {
    return name_of(absent) + " never reached the barrier at " + where_of(waiter).text() +
           ", where " + name_of(waiter) + " waits for it, since it waits at " +
           where_of(absent).text();
  }

  /// Some warp call is stuck, since the block's barrier opens if all threads are at it.
  void report_deadlock() {
    unsigned number = 0;
    while (warps_[number].calling == 0) ++number;
    const unsigned lane = first_lane(warps_[number].calling);
    problem_ = {missed(number * 32 + lane, number * 32 + warps_[number].absentee(lane)) +
                    ". Every lane in a mask must make the same call, with the same mask",
                true};
    switch_to(home_);
  }

  /// Finishes a warp before the next, and takes lanes in order.
  unsigned next_thread() {
    unsigned number = std::exchange(restarts_, false) ? 0 : current_ / 32;
    // After a round with none ready, one in which those that poll are.
    for (std::size_t tries = 0; tries < 2 * warps_.size(); ++tries) {
      Warp& warp = warps_[number];
      if (warp.ready == 0 && warp.asking != 0) warp.answer_active_lanes();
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
    return nobody;
  }

  /// Runs other threads until this fiber has one again.
  void go_on(bool fiber_is_free = false) {
    const unsigned next = next_thread();
    if (next == nobody && alive_ != 0) return report_deadlock();
    Fiber* fiber = next != nobody ? threads_[next].fiber : &home_;
    if (fiber == nullptr) {
      fiber = threads_[next].fiber = fiber_is_free ? fiber_ : spare_fiber();
    } else if (fiber_is_free) {
      spare_.push_back(fiber_);
    }
    if (fiber == nullptr)
      return fail(
          "was the last for which there was a stack. Raise `ulimit -v` or vm.max_map_count");
    if (next != nobody) {
      current_ = next;
      threadIdx = threads_[next].index;
      pulse_.thread.store(next, std::memory_order_relaxed);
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
  Pulse& pulse_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  Fiber home_;
  Fiber* fiber_ = &home_;  ///< the one that runs
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> spare_;

  unsigned current_ = 0;
  unsigned alive_ = 0;
  unsigned stray_ = nobody;  ///< the first thread that ended other than by AK_EXIT_IF
  unsigned at_barrier_ = 0;
  unsigned first_at_barrier_ = 0;
  unsigned votes_ = 0;
  std::pair<unsigned, unsigned> outcome_;
  bool restarts_ = false;  ///< the next thread to run is the first
  unsigned polls_ = 0;
  unsigned waits_ = 0;  ///< since the last beat, while the launch was stalled
  Problem problem_;
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END
