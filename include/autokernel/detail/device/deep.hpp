// The macros under AUTOKERNEL_DEEP: each also counts what its warp did as a whole.
//
// No name here has another meaning without the switch, so such files link with any others.
#pragma once

#include <autokernel/detail/device/addresses.hpp>
#include <autokernel/detail/device/counting.hpp>
#include <autokernel/detail/device/deep_scope.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/requests.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <int Counter, class Handle>
struct DeepProbe {
  Probe<Counter, Handle> plain;

  AK_DETAIL_ANYWHERE bool element(bool on, ElementSize size) const {
#ifdef __CUDA_ARCH__
    const unsigned lanes = lanes_at<Counter>();
    if (__builtin_expect(lanes == whole_warp, 1)) {
      hold(counts_masks, packed(mask_word(whole_warp, lanes_where(whole_warp, on)), 1));
    } else {
      lead_request(lanes, {0, 0, Space::other, on, false});
    }
#endif
    return plain.element(on, size);
  }

  AK_DETAIL_ANYWHERE void request(Access access, ElementSize size) const {
#ifdef __CUDA_ARCH__
    const LaneRequest mine{reinterpret_cast<u64>(access.address),
                           element_bytes(size.fixed + size.given), access.space, access.on != 0,
                           plain.text[0] == 'l'};
    const unsigned lanes = lanes_at<Counter>();
    if (__builtin_expect(warp_agrees(lanes, simple_key(mine, size)), 1)) {
      hold(counts_masks, simple_words(mine));
    } else {
      lead_request(lanes, mine);
    }
#endif
    plain.element(access.on != 0, size);
  }

  /// As for add_exit().
  AK_DETAIL_DEVICE void leave_loop(u64 trips, u64 count, bool is_trips) const {
    const unsigned lanes = lanes_at<Counter>();
    const bool is_simple =
        is_trips ? warp_agrees(lanes, count) : lanes_where(lanes, count == 0) == whole_warp;
    if (__builtin_expect(is_simple, 1)) {
      hold(counts_loops, 0);
    } else {
      lead(counts_loops, lanes, [&](LedWords* rows, unsigned used, unsigned index) {
        return add_exit(rows, used, index, lanes, count, is_trips);
      });
    }
    plain.loop(trips);
    wait_for_lanes(lanes);  // some may have written to the table
  }

 private:
  static constexpr unsigned slot = Probe<Counter, Handle>::slot;

  /// A simple request is of a whole warp that is wholly off, or in which each lane's element
  /// follows that of the one before. Only then is this the same in all lanes.
  AK_DETAIL_DEVICE static u64 simple_key(const LaneRequest& mine, ElementSize size) {
    const u64 base = mine.address - u64{lane_id() * mine.bytes};
    const bool is_one_piece = mine.bytes == piece_bytes(static_cast<unsigned>(base) | mine.bytes);
    const bool may_be = mine.space == Space::shared ? is_one_piece : mine.bytes < 0xFF;
    const u64 key = may_be ? base ^ size.given << 56U : lane_id();
    return mine.on ? key : ~u64{0};
  }

  AK_DETAIL_DEVICE static u64 simple_words(const LaneRequest& mine) {
    const unsigned base = static_cast<unsigned>(mine.address) - lane_id() * mine.bytes;
    u64 on = packed(warps_on_word, 1);
    if (mine.space == Space::shared) on += packed(shared_requests_word, 1);
    if (mine.space == Space::global && mine.bytes != 0) {
      on += packed(ideal_sectors_word, mine.bytes) +
            packed(sectors_word, mine.bytes + (base % sector_bytes != 0 ? 1 : 0));
    }
    return mine.on ? on : packed(warps_off_word, 1);
  }

  /// `flag` is that of `Binding::mode` under which the macro counts.
  AK_DETAIL_DEVICE void hold([[maybe_unused]] u64 flag, u64 words) const {
    if constexpr (slot < slots_per_scope) {
      plain.handle.scope->template hold<slot>(packed(covered_word, 32) + words);
    } else if ((binding().mode & flag) != 0) {
      hold_unscoped(plain.text, plain.function, packed(covered_word, 32) + words);
    }
  }

  template <class Add>
  AK_DETAIL_DEVICE void lead(u64 flag, unsigned lanes, const Add& add) const {
    keep_in_step(lanes);
    if ((binding().mode & flag) == 0) return;
    if constexpr (slot < slots_per_scope) {
      plain.handle.scope->template lead<slot>(add);
    } else {
      lead_unscoped(plain.text, plain.function, add);
    }
  }

  AK_DETAIL_DEVICE void lead_request(unsigned lanes, const LaneRequest& mine) const {
    lead(counts_masks, lanes, [&](LedWords* rows, unsigned used, unsigned index) {
      return add_request(rows, used, index, lanes, mine);
    });
  }
};

/// Nothing waits for a lane that has left the loop, or is still in it: it may hold a lock. So at
/// each trip one lane counts those that are missing. That would cost a static loop many times its
/// body, so there the lanes that come out together compare their trips.
template <int Counter, class Handle>
class LoopGuard<DeepProbe<Counter, Handle>> {
 public:
  AK_DETAIL_ANYWHERE explicit LoopGuard(const DeepProbe<Counter, Handle>& probe) : probe_(probe) {
#ifdef __CUDA_ARCH__
    if (!is_static()) entered_ = lanes_at<Counter>();
#endif
  }

  AK_DETAIL_ANYWHERE ~LoopGuard() {
#ifdef __CUDA_ARCH__
    probe_.leave_loop(trips_, is_static() ? trips_ : idle_, is_static());
#endif
  }

  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;

  AK_DETAIL_ANYWHERE void trip() {
    ++trips_;
#ifdef __CUDA_ARCH__
    if (is_static()) return;
    const unsigned lanes = lanes_at<Counter>() & entered_;
    if (__builtin_expect(lanes == entered_, 1)) return;
    keep_in_step(lanes);
    idle_ += leads(lanes) ? lane_count(entered_ ^ lanes) : 0;
#endif
  }

 private:
  [[nodiscard]] AK_DETAIL_ANYWHERE bool is_static() const { return probe_.plain.text[0] == 'u'; }

  DeepProbe<Counter, Handle> probe_;
  u64 trips_ = 0;
  u64 idle_ = 0;
  unsigned entered_ = 0;
};

template <int Counter, class Handle>
AK_DETAIL_ANYWHERE DeepProbe<Counter, Handle> deep_probe_at(Handle handle, const char* text,
                                                            const char* function) {
  return {{handle, text, function}};
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#undef AK_DETAIL_PROBE
#define AK_DETAIL_PROBE(counter, text) \
  ::autokernel::detail::deep_probe_at<counter>(ak_detail_scope, text, __PRETTY_FUNCTION__)

#undef AK_DETAIL_COUNTS
#define AK_DETAIL_COUNTS(is_kernel, ...)                                              \
  ::autokernel::detail::LedRows<::autokernel::detail::slots_per_scope> ak_detail_led; \
  ::autokernel::detail::DeepScope<is_kernel> ak_detail_counts(ak_detail_led, __VA_ARGS__)
