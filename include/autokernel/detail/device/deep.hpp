// The GPU's probes under AUTOKERNEL_DEEP, which also count per request: one warp at one macro.
//
// A simple request, whose counts are the same in all 32 lanes, is counted in registers. Any other
// takes the general path of requests.hpp.
//
// No name here is defined differently without the switch, so such files link with any others.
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

  AK_DETAIL_HOST_DEVICE bool element(bool on, ElementSize size) const {
#ifdef __CUDA_ARCH__
    const unsigned lanes = active_lanes_at<Counter>();
    if (__builtin_expect(lanes == whole_warp, 1)) {
      count_simple(counts_masks, packed(mask_word(whole_warp, ballot(whole_warp, on)), 1));
    } else {
      count_general_request(lanes, {0, 0, Space::other, on, false});
    }
#endif
    return plain.element(on, size);
  }

  AK_DETAIL_HOST_DEVICE void request(Access access, ElementSize size) const {
#ifdef __CUDA_ARCH__
    const LaneRequest mine{reinterpret_cast<u64>(access.address),
                           element_bytes(size.fixed + size.given), access.space, access.on != 0,
                           plain.text[0] == 'l'};
    const unsigned lanes = active_lanes_at<Counter>();
    if (__builtin_expect(whole_warp_matches(lanes, simple_key(mine, size)), 1)) {
      count_simple(counts_masks, simple_words(mine));
    } else {
      count_general_request(lanes, mine);
    }
#endif
    plain.element(access.on != 0, size);
  }

  /// Counts one entry of a loop. `count` and `is_trips` are as for add_exit().
  AK_DETAIL_DEVICE void leave_loop(u64 trips, u64 count, bool is_trips) const {
    const unsigned lanes = active_lanes_at<Counter>();
    const bool is_simple =
        is_trips ? whole_warp_matches(lanes, count) : ballot(lanes, count == 0) == whole_warp;
    if (__builtin_expect(is_simple, 1)) {
      count_simple(counts_loops, 0);
    } else {
      count_general(counts_loops, lanes, [&](RequestRow* rows, unsigned used, unsigned index) {
        return add_exit(rows, used, index, lanes, count, is_trips);
      });
    }
    plain.loop(trips);
    wait_for_lanes(lanes);  // some may have diverged to write to the table
  }

 private:
  static constexpr unsigned slot = Probe<Counter, Handle>::slot;

  /// The same in all lanes only if the access is simple: the warp is wholly masked off, or each
  /// lane's element directly follows the previous lane's.
  AK_DETAIL_DEVICE static u64 simple_key(const LaneRequest& mine, ElementSize size) {
    const u64 base = mine.address - u64{lane_id() * mine.bytes};
    const bool is_one_piece = mine.bytes == piece_bytes(static_cast<unsigned>(base) | mine.bytes);
    const bool may_be_simple = mine.space == Space::shared ? is_one_piece : mine.bytes < 0xFF;
    const u64 key = may_be_simple ? base ^ size.given << 56U : lane_id();
    return mine.on ? key : ~u64{0};
  }

  /// The counts of a simple access, in the form of packed().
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

  /// Counts a simple request. `flag` is the bit of `Binding::mode` that enables the macro.
  AK_DETAIL_DEVICE void count_simple([[maybe_unused]] u64 flag, u64 words) const {
    if constexpr (slot < slots_per_scope) {
      plain.handle.scope->template count_simple<slot>(packed(total_word, 32) + words);
    } else if ((binding().mode & flag) != 0) {
      count_simple_unscoped(plain.text, plain.function, packed(total_word, 32) + words);
    }
  }

  /// Counts any other request. `add` is as for DeepScope::count_general().
  template <class Add>
  AK_DETAIL_DEVICE void count_general(u64 flag, unsigned lanes, const Add& add) const {
    prevent_remainder_loop(lanes);
    if ((binding().mode & flag) == 0) return;
    if constexpr (slot < slots_per_scope) {
      plain.handle.scope->template count_general<slot>(add);
    } else {
      count_general_unscoped(plain.text, plain.function, add);
    }
  }

  AK_DETAIL_DEVICE void count_general_request(unsigned lanes, const LaneRequest& mine) const {
    count_general(counts_masks, lanes, [&](RequestRow* rows, unsigned used, unsigned index) {
      return add_request(rows, used, index, lanes, mine);
    });
  }
};

/// Counts idle trips without waiting for lanes inside or outside the loop, since they may hold a
/// lock. At each trip, one lane counts the lanes that have left. That would cost a static loop many
/// times its body, so there the lanes that exit together compare their trip counts instead.
template <int Counter, class Handle>
class LoopGuard<DeepProbe<Counter, Handle>> {
 public:
  AK_DETAIL_HOST_DEVICE explicit LoopGuard(const DeepProbe<Counter, Handle>& probe)
      : probe_(probe) {
#ifdef __CUDA_ARCH__
    if (!is_static()) entered_ = active_lanes_at<Counter>();
#endif
  }

  AK_DETAIL_HOST_DEVICE ~LoopGuard() {
#ifdef __CUDA_ARCH__
    probe_.leave_loop(trips_, is_static() ? trips_ : idle_, is_static());
#endif
  }

  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;

  AK_DETAIL_HOST_DEVICE void trip() {
    ++trips_;
#ifdef __CUDA_ARCH__
    if (is_static()) return;
    const unsigned lanes = active_lanes_at<Counter>() & entered_;
    if (__builtin_expect(lanes == entered_, 1)) return;
    prevent_remainder_loop(lanes);
    idle_ += is_leader(lanes) ? lane_count(entered_ ^ lanes) : 0;
#endif
  }

 private:
  [[nodiscard]] AK_DETAIL_HOST_DEVICE bool is_static() const { return probe_.plain.text[0] == 'u'; }

  DeepProbe<Counter, Handle> probe_;
  u64 trips_ = 0;
  u64 idle_ = 0;
  unsigned entered_ = 0;
};

template <int Counter, class Handle>
AK_DETAIL_HOST_DEVICE DeepProbe<Counter, Handle> deep_probe_at(Handle handle, const char* text,
                                                               const char* function) {
  return {{handle, text, function}};
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#undef AK_DETAIL_PROBE
#define AK_DETAIL_PROBE(counter, text) \
  ::autokernel::detail::deep_probe_at<counter>(ak_detail_scope, text, __PRETTY_FUNCTION__)

#undef AK_DETAIL_COUNTS
#define AK_DETAIL_COUNTS(is_kernel, ...)                                                       \
  ::autokernel::detail::StackRows<::autokernel::detail::slots_per_scope> ak_detail_stack_rows; \
  ::autokernel::detail::DeepScope<is_kernel> ak_detail_counts(ak_detail_stack_rows,            \
                                                              ak_detail_histograms, __VA_ARGS__)
