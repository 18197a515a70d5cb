// Barriers, shuffles, votes and warp reductions. Threads that have ended take no part in them.
#pragma once

#include <autokernel/detail/emulator/block.hpp>

#include <unwind.h>

#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// Outside a kernel, this and the functions below treat the caller as a block of one thread.
inline std::pair<unsigned, unsigned> barrier(bool vote, const CallSite& where) {
  if (running_block != nullptr) return running_block->barrier(vote, where);
  return {vote ? 1 : 0, vote ? 0 : 1};
}

inline unsigned own_lane() { return running_block != nullptr ? running_block->lane() : 0; }

template <class T>
u64 to_word(const T& value) {
  static_assert(sizeof(T) <= sizeof(u64) && std::is_trivially_copyable_v<T>,
                "warp calls take values of at most 64 bits");
  u64 word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

template <class T>
T from_word(u64 word) {
  T value;
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

inline u64 warp_call(void (*combine)(LaneCall*, unsigned), unsigned mask, u64 value,
                     const CallSite& where, unsigned source = 0) {
  LaneCall call{combine, mask | 1U << own_lane(), source, value, 1};
  if (running_block != nullptr) return running_block->warp_call(call, where);
  if (combine != nullptr) combine(&call, 1);
  return call.result;
}

/// A lane whose source is inactive keeps its own value. On a GPU the result is undefined.
inline void combine_shuffle(LaneCall* calls, unsigned lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned source = calls[lane].source;
    calls[lane].result = calls[((lanes >> source) & 1U) != 0 ? source : lane].value;
  });
}

/// `pick(lane, first, last)` is the source for a lane in that segment of the warp.
template <class T, class Pick>
auto shuffle(unsigned mask, T value, int width, const CallSite& where, const Pick& pick) {
  using Passed =
      std::conditional_t<std::is_integral_v<T>,
                         std::common_type_t<T, std::conditional_t<std::is_integral_v<T>, int, T>>,
                         T>;
  const unsigned inner = static_cast<unsigned>(width - 1) % 32;
  const unsigned lane = own_lane();
  return from_word<Passed>(warp_call(combine_shuffle, mask, to_word<Passed>(value), where,
                                     pick(lane, lane & ~inner, lane | inner)));
}

inline void combine_matches(LaneCall* calls, unsigned lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    calls[lane].result = 0;
    for_each_lane(lanes, [&](unsigned other) {
      if (calls[other].value == calls[lane].value) calls[lane].result |= u64{1} << other;
    });
  });
}

enum class Fold { add, min, max, all, any, odd };

template <Fold How, class T>
void combine_fold(LaneCall* calls, unsigned lanes) {
  u64 all = calls[first_lane(lanes)].value;
  for_each_lane(lanes & (lanes - 1), [&](unsigned lane) {
    const u64 next = calls[lane].value;
    if (How == Fold::add) all += next;
    if (How == Fold::min && from_word<T>(next) < from_word<T>(all)) all = next;
    if (How == Fold::max && from_word<T>(next) > from_word<T>(all)) all = next;
    if (How == Fold::all) all &= next;
    if (How == Fold::any) all |= next;
    if (How == Fold::odd) all ^= next;
  });
  for_each_lane(lanes, [&](unsigned lane) { calls[lane].result = all; });
}

template <Fold How, class T>
T fold(unsigned mask, T value, const CallSite& where) {
  return from_word<T>(warp_call(combine_fold<How, T>, mask, to_word(value), where));
}

inline void poll(bool only_waits) {
  if (running_block != nullptr) running_block->poll(only_waits);
}

/// A hash of the return addresses on the stack, which distinguishes the callers of a helper.
__attribute__((noinline)) inline u64 call_path() {
  u64 path = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* hash) {
        *static_cast<u64*>(hash) = scramble(*static_cast<u64*>(hash)) + _Unwind_GetIP(frame);
        return _URC_NO_REASON;
      },
      &path);
  return path;
}

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

#define AK_DETAIL_EMULATOR ::autokernel::detail::emulator
#define AK_DETAIL_WHERE \
  const AK_DETAIL_EMULATOR::CallSite& where = AK_DETAIL_EMULATOR::CallSite::caller()

inline void __syncthreads(AK_DETAIL_WHERE) { AK_DETAIL_EMULATOR::barrier(true, where); }

inline int __syncthreads_count(int vote, AK_DETAIL_WHERE) {
  return static_cast<int>(AK_DETAIL_EMULATOR::barrier(vote != 0, where).first);
}

inline int __syncthreads_and(int vote, AK_DETAIL_WHERE) {
  return AK_DETAIL_EMULATOR::barrier(vote != 0, where).second == 0;
}
inline int __syncthreads_or(int vote, AK_DETAIL_WHERE) {
  return __syncthreads_count(vote, where) != 0;
}

inline void __syncwarp(unsigned mask = ~0U, AK_DETAIL_WHERE) {
  AK_DETAIL_EMULATOR::warp_call([](AK_DETAIL_EMULATOR::LaneCall*, unsigned) {}, mask, 0, where);
}

/// The lanes that arrive here by the same call path without waiting first, as if warps always
/// reconverged.
inline unsigned __activemask(AK_DETAIL_WHERE) {
  return static_cast<unsigned>(
      AK_DETAIL_EMULATOR::warp_call(nullptr, 0, AK_DETAIL_EMULATOR::call_path(), where));
}

#define AK_DETAIL_SHUFFLE(name, Argument, ...)                                            \
  template <class T>                                                                      \
  auto name(unsigned mask, T value, Argument argument, int width = 32, AK_DETAIL_WHERE) { \
    const unsigned by = static_cast<unsigned>(argument) % 32;                             \
    return AK_DETAIL_EMULATOR::shuffle(                                                   \
        mask, value, width, where,                                                        \
        [by]([[maybe_unused]] unsigned lane, [[maybe_unused]] unsigned first,             \
             [[maybe_unused]] unsigned last) { return __VA_ARGS__; });                    \
  }
AK_DETAIL_SHUFFLE(__shfl_sync, int, first + (by & (last - first)))
AK_DETAIL_SHUFFLE(__shfl_up_sync, unsigned, lane >= first + by ? lane - by : lane)
AK_DETAIL_SHUFFLE(__shfl_down_sync, unsigned, lane + by <= last ? lane + by : lane)
AK_DETAIL_SHUFFLE(__shfl_xor_sync, int, (lane ^ by) <= last ? lane ^ by : lane)

#define AK_DETAIL_REDUCE(how, name, T)                                                  \
  inline T __reduce_##name##_sync(unsigned mask, T value, AK_DETAIL_WHERE) {            \
    return AK_DETAIL_EMULATOR::fold<AK_DETAIL_EMULATOR::Fold::how>(mask, value, where); \
  }
AK_DETAIL_REDUCE(add, add, int)
AK_DETAIL_REDUCE(add, add, unsigned)
AK_DETAIL_REDUCE(min, min, int)
AK_DETAIL_REDUCE(min, min, unsigned)
AK_DETAIL_REDUCE(max, max, int)
AK_DETAIL_REDUCE(max, max, unsigned)
AK_DETAIL_REDUCE(all, and, unsigned)
AK_DETAIL_REDUCE(any, or, unsigned)
AK_DETAIL_REDUCE(odd, xor, unsigned)

inline unsigned __ballot_sync(unsigned mask, int vote, AK_DETAIL_WHERE) {
  return __reduce_or_sync(mask, (vote != 0 ? 1U : 0U) << AK_DETAIL_EMULATOR::own_lane(), where);
}

inline int __any_sync(unsigned mask, int vote, AK_DETAIL_WHERE) {
  return __ballot_sync(mask, vote, where) != 0;
}
inline int __all_sync(unsigned mask, int vote, AK_DETAIL_WHERE) {
  return __ballot_sync(mask, vote == 0, where) == 0;
}

inline int __uni_sync(unsigned mask, int vote, AK_DETAIL_WHERE) {
  return __reduce_or_sync(mask, vote != 0 ? 1U : 2U, where) != 3;
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value, AK_DETAIL_WHERE) {
  using namespace AK_DETAIL_EMULATOR;
  return static_cast<unsigned>(warp_call(combine_matches, mask, to_word(value), where));
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_match, AK_DETAIL_WHERE) {
  const unsigned alike = __match_any_sync(mask, value, where);
  *all_match = alike == __ballot_sync(mask, 1, where);
  return *all_match != 0 ? alike : 0;
}

// A spin loop contains one of these or an atomic, so these let other threads run.
inline void __threadfence_block() { AK_DETAIL_EMULATOR::poll(false); }

inline void __threadfence() {
  static std::atomic<unsigned> order;  // ThreadSanitizer does not understand a plain fence
  order.fetch_add(0);
  __threadfence_block();
}

inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { AK_DETAIL_EMULATOR::poll(true); }

inline void __trap() {
  if (AK_DETAIL_EMULATOR::running_block == nullptr) __builtin_trap();
  AK_DETAIL_EMULATOR::running_block->fail("called __trap()");
}
