// The device macros, which docs/macros.md describes. They expand to plain code here, and
// device/probes.hpp redefines their internals to count.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/device/expressions.hpp>

/// `cond`. Counts how often it is false.
#define AK_MASK(...)                                                                               \
  AK_DETAIL_TEST(AK_DETAIL_SITE("m", "AK_MASK(" #__VA_ARGS__ ")"), static_cast<bool>(__VA_ARGS__), \
                 0)

/// `cond`, for `if (AK_EXIT_IF(i >= n)) return;`. Counts the threads that leave as false.
#define AK_EXIT_IF(...)                                                 \
  (!AK_DETAIL_TEST(AK_DETAIL_SITE("x", "AK_EXIT_IF(" #__VA_ARGS__ ")"), \
                   !static_cast<bool>(__VA_ARGS__), 0))

/// `AK_LOAD(ptr, mask, other)` is `mask ? *ptr : other`, and `AK_LOAD(ptr)` is `*ptr`. `other`
/// defaults to zero.
#define AK_LOAD(...)                                                      \
  AK_DETAIL_IF_SECOND(AK_DETAIL_LOAD, AK_DETAIL_PLAIN_LOAD, __VA_ARGS__)( \
      AK_DETAIL_SITE("l", "AK_LOAD(" #__VA_ARGS__ ")"), __VA_ARGS__, )

/// `AK_STORE(ptr, value, mask)` is `if (mask) *ptr = value`. `mask` is optional.
#define AK_STORE(...)                                                                       \
  AK_DETAIL_IF_SECOND(AK_DETAIL_STORE, AK_DETAIL_PLAIN_STORE, AK_DETAIL_REST(__VA_ARGS__))( \
      AK_DETAIL_SITE("s", "AK_STORE(" #__VA_ARGS__ ")"), __VA_ARGS__)

/// `AK_READ(ptr, bytes, mask)` is `ptr`, counted as a load. `bytes` and `mask` are optional.
#define AK_READ(...) AK_DETAIL_ACCESS(AK_DETAIL_SITE("l", "AK_READ(" #__VA_ARGS__ ")"), __VA_ARGS__)

/// `AK_WRITE(ptr, bytes, mask)` is `ptr`, counted as a store. `bytes` and `mask` are optional.
#define AK_WRITE(...) \
  AK_DETAIL_ACCESS(AK_DETAIL_SITE("s", "AK_WRITE(" #__VA_ARGS__ ")"), __VA_ARGS__)

/// `for (init; cond; step)`. Counts entries and trips.
#define AK_FOR(...) AK_DETAIL_LOOP("d", "AK_FOR(" #__VA_ARGS__ ")", for (__VA_ARGS__))

/// `while (cond)`. Counts entries and trips.
#define AK_WHILE(...) AK_DETAIL_LOOP("d", "AK_WHILE(" #__VA_ARGS__ ")", while (__VA_ARGS__))

/// AK_FOR under `#pragma unroll n`.
#define AK_FOR_UNROLL(n, ...)                                                              \
  AK_DETAIL_PRAGMA_LOOP("h" AK_DETAIL_QUOTE(n), "AK_FOR_UNROLL(" #n ", " #__VA_ARGS__ ")", \
                        unroll(n), for (__VA_ARGS__))

/// AK_FOR under `#pragma unroll`.
#define AK_FOR_STATIC(...) \
  AK_DETAIL_PRAGMA_LOOP("u", "AK_FOR_STATIC(" #__VA_ARGS__ ")", unroll, for (__VA_ARGS__))

/// `extern __shared__ T name[]`.
#define AK_DYNAMIC_SHARED(T, name) extern __shared__ T name[]

/// Put this before a kernel's other macros. It keeps their counts in registers, and splits the
/// counts by up to three integers that are the same across the grid.
#define AK_KERNEL(...) AK_DETAIL_KERNEL("(" #__VA_ARGS__ ")", __VA_ARGS__)

/// The same for a device function or a lambda.
#define AK_SCOPE() AK_DETAIL_SCOPE()

// Internals from here on.

// A conditional expression, not a function: a masked-off address must not be evaluated.
#define AK_DETAIL_LOAD(probe, ptr, mask, ...)                                                     \
  (AK_DETAIL_TEST(probe, static_cast<bool>(mask), sizeof(*(ptr)))                                 \
       ? static_cast<::autokernel::detail::Loaded<decltype(*(ptr))>>(*(ptr))                      \
       : ::autokernel::detail::Other<::autokernel::detail::Loaded<decltype(*(ptr))>>{__VA_ARGS__} \
             .value)

#define AK_DETAIL_STORE(probe, ptr, value, ...)                          \
  (AK_DETAIL_TEST(probe, static_cast<bool>(__VA_ARGS__), sizeof(*(ptr))) \
       ? static_cast<void>(*(ptr) = (value))                             \
       : static_cast<void>(0))

#define AK_DETAIL_PLAIN_LOAD(probe, ptr, nothing)                  \
  (static_cast<void>(AK_DETAIL_TEST(probe, true, sizeof(*(ptr)))), \
   static_cast<::autokernel::detail::Loaded<decltype(*(ptr))>>(*(ptr)))

#define AK_DETAIL_PLAIN_STORE(probe, ptr, value) AK_DETAIL_STORE(probe, ptr, value, true)

#define AK_DETAIL_CALL_ACCESS(...) ::autokernel::detail::access(__VA_ARGS__)
#define AK_DETAIL_SECOND(first, second) (second)
#define AK_DETAIL_REST(first, ...) __VA_ARGS__

// `yes` if `...` has a second argument. If not, AK_DETAIL_COMMA takes its place, and the comma that
// it becomes shifts `no` into third place.
#define AK_DETAIL_IF_SECOND(yes, no, ...) \
  AK_DETAIL_EXPANDED_3RD(AK_DETAIL_2ND(__VA_ARGS__, AK_DETAIL_COMMA, )(), no, yes, )
#define AK_DETAIL_COMMA() ,
#define AK_DETAIL_2ND(a, chosen, ...) chosen
#define AK_DETAIL_3RD(a, b, chosen, ...) chosen
#define AK_DETAIL_EXPANDED_3RD(...) AK_DETAIL_3RD(__VA_ARGS__)

#ifdef __CUDA_ARCH__
#define AK_DETAIL_UNROLL(pragma) _Pragma(#pragma)
#else
#define AK_DETAIL_UNROLL(pragma)
#endif

#define AK_DETAIL_KERNEL(names, ...) \
  static_cast<void>(sizeof(::autokernel::detail::use_unevaluated(__VA_ARGS__)))
#define AK_DETAIL_SCOPE() static_cast<void>(0)
#define AK_DETAIL_SITE(kind, macro) (::autokernel::detail::NoProbe{})
#define AK_DETAIL_TEST(probe, on, bytes) (on)
// With one argument this is the pointer as written: even an empty function call can reorder code.
#define AK_DETAIL_ACCESS(probe, ...) \
  AK_DETAIL_IF_SECOND(AK_DETAIL_CALL_ACCESS, AK_DETAIL_SECOND, __VA_ARGS__)(probe, __VA_ARGS__)
#define AK_DETAIL_LOOP(kind, macro, ...) __VA_ARGS__
#define AK_DETAIL_PRAGMA_LOOP(kind, macro, pragma, ...) AK_DETAIL_UNROLL(pragma) __VA_ARGS__
