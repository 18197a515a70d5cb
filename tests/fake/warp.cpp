#include "fake/warp.hpp"

#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

namespace fake {
namespace {

enum class Status { ready, converging, exchanging, finished };

struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(std::size_t{1} << 17U);
  const void* first_frame = nullptr;
  Status status = Status::finished;
  std::uint64_t meeting = 0;  ///< where it converges, or with which lanes it exchanges
  std::uint64_t offered = 0;
  unsigned company = 0;
  LaneValues received{};
};

struct Warp {
  ucontext_t scheduler{};
  std::array<Fiber, 32> fibers;
  const std::function<void()>* body = nullptr;
  unsigned turn = 0;
  std::uint64_t cached_run = 0;
  std::map<std::pair<unsigned, const void*>, std::array<std::uint64_t, 2>> cache;
};

thread_local const Lane* running = nullptr;
/// Null unless lanes run together.
thread_local Warp* warp = nullptr;

[[noreturn]] void fault(const char* message) {
  static_cast<void>(std::fprintf(stderr, "The fake GPU faulted: %s\n", message));
  std::abort();
}

Fiber& own_fiber() { return warp->fibers[running->lane_id]; }

void wait_as(Status status, std::uint64_t meeting) {
  own_fiber().status = status;
  own_fiber().meeting = meeting;
  swapcontext(&own_fiber().context, &warp->scheduler);
}

void fiber_main() {
  own_fiber().first_frame = __builtin_frame_address(0);
  (*warp->body)();
  own_fiber().status = Status::finished;
}

void start(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &warp->scheduler;
  makecontext(&fiber.context, fiber_main, 0);
  fiber.status = Status::ready;
}

unsigned waiting_with(const Fiber& one) {
  unsigned lanes = 0;
  for (unsigned i = 0; i < 32; ++i) {
    const Fiber& other = warp->fibers[i];
    if (other.status == one.status && other.meeting == one.meeting) lanes |= 1U << i;
  }
  return lanes;
}

void release(unsigned lanes) {
  LaneValues values{};
  for (unsigned i = 0; i < 32; ++i) values[i] = warp->fibers[i].offered;
  for (unsigned i = 0; i < 32; ++i) {
    if (((lanes >> i) & 1U) == 0) continue;
    warp->fibers[i].status = Status::ready;
    warp->fibers[i].company = lanes;
    warp->fibers[i].received = values;
  }
}

/// Lets one group go on. Diverged groups take turns, so that their steps interleave.
bool release_some() {
  warp->turn += 7;
  for (unsigned i = 0; i < 32; ++i) {
    const Fiber& fiber = warp->fibers[(warp->turn + i) % 32];
    if (fiber.status == Status::finished) continue;
    const unsigned lanes = waiting_with(fiber);
    if (fiber.status == Status::converging || lanes == fiber.meeting) {
      release(lanes);
      return true;
    }
  }
  return false;
}

void run_together(const std::vector<Lane>& lanes, const std::function<void()>& body) {
  static thread_local Warp reused;
  warp = &reused;
  warp->body = &body;
  if (std::exchange(warp->cached_run, lanes[0].run) != lanes[0].run) warp->cache.clear();
  for (const Lane& each : lanes) start(warp->fibers[each.lane_id]);
  do {
    for (const Lane& each : lanes) {
      running = &each;
      if (own_fiber().status == Status::ready) swapcontext(&warp->scheduler, &own_fiber().context);
    }
  } while (release_some());
  for (const Fiber& fiber : warp->fibers) {
    if (fiber.status != Status::finished) fault("a lane waits for one that never comes");
  }
  warp = nullptr;
}

}  // namespace

const Lane& lane() { return *running; }

void run_warp(const std::vector<Lane>& lanes, Schedule schedule,
              const std::function<void()>& body) {
  if (schedule == Schedule::together) return run_together(lanes, body);
  for (const Lane& each : lanes) {
    running = &each;
    body();
  }
}

unsigned converge(const void* begin, const void* end) {
  if (warp == nullptr) return 1U << running->lane_id;
  // Other device code is inlined, so a place is a chain of calls. On x86-64 and on AArch64 a
  // frame begins with its caller's frame and the return address.
  std::uint64_t place = 0;
  for (const void* frame = __builtin_frame_address(0); frame != own_fiber().first_frame;) {
    const auto* words = static_cast<const void* const*>(frame);
    place = (place + reinterpret_cast<std::uintptr_t>(words[1])) * 0x9E3779B97F4A7C15U;
    if (begin <= words[1] && words[1] < end) break;
    frame = words[0];
  }
  wait_as(Status::converging, place);
  return own_fiber().company;
}

LaneValues exchange(unsigned lanes, std::uint64_t value) {
  if (lanes == 1U << running->lane_id) {
    LaneValues values{};
    values[running->lane_id] = value;
    return values;
  }
  if (warp == nullptr || ((lanes >> running->lane_id) & 1U) == 0) fault("a wrong set of lanes");
  own_fiber().offered = value;
  wait_as(Status::exchanging, lanes);
  return own_fiber().received;
}

std::array<std::uint64_t, 2> read_through_cache(const void* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % 16 != 0) fault("a misaligned load");
  const auto* words = static_cast<const unsigned long long*>(address);
  const std::array<std::uint64_t, 2> fresh{__atomic_load_n(words, __ATOMIC_RELAXED),
                                           __atomic_load_n(words + 1, __ATOMIC_RELAXED)};
  if (warp == nullptr) return fresh;
  return warp->cache.try_emplace({running->sm_id, address}, fresh).first->second;
}

}  // namespace fake
