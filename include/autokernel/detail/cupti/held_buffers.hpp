// Counts the buffers that CUPTI holds, to tell when those that it had at some moment are all back.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <atomic>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Thread-safe without a lock, which a forked child could inherit locked.
class HeldBuffers {
 public:
  using Epoch = std::uint32_t;

  /// Returns what to pass to `remove` for this buffer.
  Epoch add() {
    return update([](Counts& counts) { ++counts.newer; });
  }

  void remove(Epoch added_in) {
    update([added_in](Counts& counts) {
      std::uint16_t& count = added_in == counts.epoch ? counts.newer : counts.older;
      if (count != 0) --count;
    });
  }

  /// Makes all the buffers that are held now the older ones.
  void begin_epoch() {
    update([](Counts& counts) {
      counts = {counts.epoch + 1, static_cast<std::uint16_t>(counts.older + counts.newer), 0};
    });
  }

  [[nodiscard]] int count() const {
    const Counts counts = counts_;
    return counts.older + counts.newer;
  }

  [[nodiscard]] bool has_older() const { return counts_.load().older != 0; }

  /// For buffers that will never come back.
  void clear() {
    update([](Counts& counts) { counts = {counts.epoch + 1, 0, 0}; });
  }

 private:
  struct alignas(std::uint64_t) Counts {
    Epoch epoch;
    std::uint16_t older;
    std::uint16_t newer;
  };

  template <class Change>
  Epoch update(const Change& change) {
    Counts before = counts_.load();
    while (true) {
      Counts after = before;
      change(after);
      if (counts_.compare_exchange_weak(before, after)) return after.epoch;
    }
  }

  std::atomic<Counts> counts_{Counts{}};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
