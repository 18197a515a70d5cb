// The emulator's atomics, and its loads and stores with cache hints.
#pragma once

#include <autokernel/detail/emulator/block.hpp>
#include <autokernel/detail/emulator/sync.hpp>

#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// `T` in a non-deduced context, so that the argument converts to it.
template <class T>
using NonDeduced = std::enable_if_t<true, T>;

/// Atomically replaces `*address` with `change(*address)`, and returns the old value. `may_wait`
/// means that this operation is commonly used in spin loops.
template <class T, class Change>
T update(T* address, bool may_wait, const Change& change) {
  T before;
  __atomic_load(address, &before, __ATOMIC_SEQ_CST);
  for (;;) {
    T after = change(before);
    if (to_word(after) == to_word(before)) {
      poll(may_wait);
      return before;
    }
    if (__atomic_compare_exchange(address, &before, &after, true, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST))
      break;
  }
  if (running_block != nullptr) running_block->report_progress();
  return before;
}

/// Integers wrap, as on a GPU.
template <class T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<u64>(a) + static_cast<u64>(b));
  } else {
    return a + b;
  }
}

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

#define AK_DETAIL_ATOMIC_AS(name, parameters, may_wait, ...)                                     \
  template <class T>                                                                             \
  T name parameters {                                                                            \
    return AK_DETAIL_EMULATOR::update(address, may_wait,                                         \
                                      [&]([[maybe_unused]] T old) -> T { return __VA_ARGS__; }); \
  }
#define AK_DETAIL_ATOMIC_SCOPES(name, ...)       \
  AK_DETAIL_ATOMIC_AS(name, __VA_ARGS__)         \
  AK_DETAIL_ATOMIC_AS(name##_block, __VA_ARGS__) \
  AK_DETAIL_ATOMIC_AS(name##_system, __VA_ARGS__)
#define AK_DETAIL_ATOMIC(name, ...) \
  AK_DETAIL_ATOMIC_SCOPES(name, (T * address, AK_DETAIL_EMULATOR::NonDeduced<T> value), __VA_ARGS__)

AK_DETAIL_ATOMIC(atomicAdd, AK_DETAIL_EMULATOR::to_word(value) == 0,
                 AK_DETAIL_EMULATOR::wrapping_sum(old, value))
AK_DETAIL_ATOMIC(atomicSub, false,
                 static_cast<T>(static_cast<std::make_unsigned_t<T>>(old) -
                                static_cast<std::make_unsigned_t<T>>(value)))
AK_DETAIL_ATOMIC(atomicExch, true, value)
AK_DETAIL_ATOMIC(atomicMin, false, value < old ? value : old)
AK_DETAIL_ATOMIC(atomicMax, false, value > old ? value : old)
AK_DETAIL_ATOMIC(atomicInc, false, old >= value ? 0 : old + 1)
AK_DETAIL_ATOMIC(atomicDec, false, old == 0 || old > value ? value : old - 1)
AK_DETAIL_ATOMIC(atomicAnd, false, old& value)
AK_DETAIL_ATOMIC(atomicOr, value == 0, old | value)
AK_DETAIL_ATOMIC(atomicXor, false, old ^ value)
AK_DETAIL_ATOMIC_SCOPES(atomicCAS,
                        (T * address, AK_DETAIL_EMULATOR::NonDeduced<T> expected,
                         AK_DETAIL_EMULATOR::NonDeduced<T> value),
                        true, old == expected ? value : old)

inline float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}

#define AK_DETAIL_HINTED_LOAD(name) \
  template <class T>                \
  T name(const T* address) {        \
    return *address;                \
  }
AK_DETAIL_HINTED_LOAD(__ldg)
AK_DETAIL_HINTED_LOAD(__ldca)
AK_DETAIL_HINTED_LOAD(__ldcg)
AK_DETAIL_HINTED_LOAD(__ldcs)
AK_DETAIL_HINTED_LOAD(__ldlu)

template <class T>
T __ldcv(const T* address) {
  __threadfence();
  return *address;
}

#define AK_DETAIL_HINTED_STORE(name)                               \
  template <class T>                                               \
  void name(T* address, AK_DETAIL_EMULATOR::NonDeduced<T> value) { \
    *address = value;                                              \
  }
AK_DETAIL_HINTED_STORE(__stwb)
AK_DETAIL_HINTED_STORE(__stcg)
AK_DETAIL_HINTED_STORE(__stcs)
AK_DETAIL_HINTED_STORE(__stwt)
