// Remembers where each forward op ran, so that its backward work can be credited to it.
#pragma once

#include <autokernel/detail/process/events.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace pytorch {

/// A finished range: an op, or one of the modules around it.
struct ForwardRange {
  std::shared_ptr<const ForwardRange> outer;
  std::vector<std::uint64_t> key;
  const autokernel::detail::RangeSite* site;  ///< an op's Python line, or a module's own
};

/// Autograd numbers the nodes of each thread. Thread-safe.
class ForwardOps {
 public:
  /// Ops that create no node share the next one's number, so the last op with a number wins.
  void add(std::uint64_t thread, std::int64_t number, std::shared_ptr<const ForwardRange> op) {
    const std::lock_guard<std::mutex> lock(mutex_);
    // Thread numbers only rise, and DataParallel starts new threads for each step.
    if (threads_.size() >= max_threads && threads_.count(thread) == 0) erase_least_recent();
    Thread& recent = threads_[thread];
    recent.last_use = ++uses_;
    recent.latest = number;
    std::vector<Slot>& slots = recent.slots;
    if (recent.added++ == slots.size() && slots.size() < usual_slots) grow(recent);
    slot_of(slots, number) = {number, std::move(op)};
  }

  /// Null if the op is unknown.
  std::shared_ptr<const ForwardRange> find(std::uint64_t thread, std::int64_t number) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = threads_.find(thread);
    if (found == threads_.end()) return nullptr;
    const Slot& slot = slot_of(found->second.slots, number);
    if (slot.number == number) return slot.op;
    // If the graph is larger than what we keep, make room for the next step's.
    const std::size_t size = found->second.slots.size();
    if (found->second.latest - number >= static_cast<std::int64_t>(size) && size < max_slots)
      grow(found->second);
    return nullptr;
  }

 private:
  static constexpr std::size_t max_threads = 64;
  static constexpr std::size_t usual_slots = std::size_t{1} << 15U;
  static constexpr std::size_t max_slots = std::size_t{1} << 20U;

  struct Slot {
    std::int64_t number = -1;
    std::shared_ptr<const ForwardRange> op;
  };

  struct Thread {
    std::vector<Slot> slots = std::vector<Slot>(256);  ///< a ring, by sequence number
    std::size_t added = 0;
    std::int64_t latest = 0;
    std::uint64_t last_use = 0;
  };

  static Slot& slot_of(std::vector<Slot>& slots, std::int64_t number) {
    return slots[static_cast<std::size_t>(number) & (slots.size() - 1)];
  }

  static void grow(Thread& thread) {
    for (Slot& slot : std::exchange(thread.slots, std::vector<Slot>(2 * thread.slots.size()))) {
      if (slot.op) slot_of(thread.slots, slot.number) = std::move(slot);
    }
  }

  void erase_least_recent() {
    threads_.erase(std::min_element(
        threads_.begin(), threads_.end(),
        [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; }));
  }

  std::mutex mutex_;
  std::map<std::uint64_t, Thread> threads_;
  std::uint64_t uses_ = 0;
};

}  // namespace pytorch
