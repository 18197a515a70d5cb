// CUDA's common math and integer intrinsics. The fast, approximate ones are as exact as libm's.
#pragma once

#include <autokernel/detail/emulator/sync.hpp>

#include <math.h>  // not <cmath>: kernels use its overloads with no std::
#include <stdlib.h>

#include <limits>
#include <type_traits>

// Macros, because glibc declares these names and defines none of them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __powf powf

/// Defines a template, so that a function of the same name in a newer libm or in user code wins.
#define AK_DETAIL_MATH(Result, name, parameters, ...) \
  template <class = void>                             \
  Result name parameters {                            \
    return __VA_ARGS__;                               \
  }

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// Converts as a GPU does: out-of-range values saturate, and NaN becomes zero.
template <class Integer>
Integer saturated(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (whole >= static_cast<double>(Limits::max())) return Limits::max();
  if (whole <= static_cast<double>(Limits::min())) return Limits::min();
  return isnan(whole) ? 0 : static_cast<Integer>(whole);
}

template <class To, class From>
To bits_as(From from) {
  return from_word<To>(to_word(from));
}

/// Keeps a product from being fused into a sum.
template <class T>
T rounded(T value) {
  const volatile T stored = value;
  return stored;
}

inline u64 reversed(u64 bits) {
  u64 result = 0;
  for (int i = 0; i < 64; ++i) result |= ((bits >> i) & 1U) << (63 - i);
  return result;
}

inline unsigned permuted(u64 bytes, unsigned selectors) {
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i)
    result |= static_cast<unsigned>((bytes >> ((selectors >> 4 * i) % 8 * 8)) & 0xffU) << 8 * i;
  return result;
}

template <class Byte, class T>
T byte_dot(T a, T b, T sum) {
  auto total = static_cast<unsigned>(sum);
  for (int shift = 0; shift < 32; shift += 8)
    total += static_cast<unsigned>(static_cast<Byte>(a >> shift) * static_cast<Byte>(b >> shift));
  return static_cast<T>(total);
}

template <class A, class B>
using Common =
    std::enable_if_t<std::is_convertible_v<A, double> && std::is_convertible_v<B, double> &&
                         std::is_scalar_v<A> && std::is_scalar_v<B>,
                     decltype(A{} + B{})>;

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

template <class A, class B, class T = AK_DETAIL_EMULATOR::Common<A, B>>
T min(A a, B b) {
  if constexpr (std::is_floating_point_v<T>)
    return fmin(static_cast<T>(a), static_cast<T>(b));
  else
    return static_cast<T>(b) < static_cast<T>(a) ? static_cast<T>(b) : static_cast<T>(a);
}

template <class A, class B, class T = AK_DETAIL_EMULATOR::Common<A, B>>
T max(A a, B b) {
  if constexpr (std::is_floating_point_v<T>)
    return fmax(static_cast<T>(a), static_cast<T>(b));
  else
    return static_cast<T>(b) > static_cast<T>(a) ? static_cast<T>(b) : static_cast<T>(a);
}

// Not templates, so that these are preferred to std::min and std::max, which differ on NaN.
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }

AK_DETAIL_MATH(unsigned, umin, (unsigned x, unsigned y), min(x, y))
AK_DETAIL_MATH(unsigned, umax, (unsigned x, unsigned y), max(x, y))
AK_DETAIL_MATH(float, rsqrtf, (float x), static_cast<float>(1 / sqrt(double{x})))
AK_DETAIL_MATH(double, rsqrt, (double x), 1 / sqrt(x))
AK_DETAIL_MATH(float, rsqrt, (float x), rsqrtf(x))
AK_DETAIL_MATH(float, __double2float_rn, (double x), static_cast<float>(x))
AK_DETAIL_MATH(float, rcbrtf, (float x), 1 / cbrtf(x))
AK_DETAIL_MATH(float, sinpif, (float x), static_cast<float>(sin(M_PI* remainder(double{x}, 2.0))))
AK_DETAIL_MATH(float, cospif, (float x), static_cast<float>(cos(M_PI* remainder(double{x}, 2.0))))
AK_DETAIL_MATH(void, sincospif, (float x, float* sine, float* cosine),
               static_cast<void>(*sine = sinpif(x), *cosine = cospif(x)))
AK_DETAIL_MATH(float, normcdff, (float x), static_cast<float>(erfc(-double{x} * M_SQRT1_2) / 2))
AK_DETAIL_MATH(float, fdividef, (float x, float y), x / y)
AK_DETAIL_MATH(float, __fdividef, (float x, float y), x / y)
AK_DETAIL_MATH(float, __saturatef, (float x), fminf(fmaxf(x, 0), 1))
AK_DETAIL_MATH(float, __frsqrt_rn, (float x), rsqrtf(x))
AK_DETAIL_MATH(float, __fmaf_rn, (float x, float y, float z), fmaf(x, y, z))
AK_DETAIL_MATH(double, __fma_rn, (double x, double y, double z), fma(x, y, z))

#define AK_DETAIL_ROUNDED(T, prefix)                                               \
  AK_DETAIL_MATH(T, prefix##add_rn, (T x, T y), x + y)                             \
  AK_DETAIL_MATH(T, prefix##sub_rn, (T x, T y), x - y)                             \
  AK_DETAIL_MATH(T, prefix##mul_rn, (T x, T y), AK_DETAIL_EMULATOR::rounded(x* y)) \
  AK_DETAIL_MATH(T, prefix##div_rn, (T x, T y), x / y)                             \
  AK_DETAIL_MATH(T, prefix##rcp_rn, (T x), 1 / x)                                  \
  AK_DETAIL_MATH(T, prefix##sqrt_rn, (T x), sqrt(x))
AK_DETAIL_ROUNDED(float, __f)
AK_DETAIL_ROUNDED(double, __d)

#define AK_DETAIL_CONVERSIONS(name, Integer)                            \
  AK_DETAIL_MATH(Integer, __float2##name##_rn, (float x),               \
                 AK_DETAIL_EMULATOR::saturated<Integer>(nearbyintf(x))) \
  AK_DETAIL_MATH(Integer, __float2##name##_rz, (float x),               \
                 AK_DETAIL_EMULATOR::saturated<Integer>(truncf(x)))     \
  AK_DETAIL_MATH(Integer, __float2##name##_rd, (float x),               \
                 AK_DETAIL_EMULATOR::saturated<Integer>(floorf(x)))     \
  AK_DETAIL_MATH(Integer, __float2##name##_ru, (float x),               \
                 AK_DETAIL_EMULATOR::saturated<Integer>(ceilf(x)))      \
  AK_DETAIL_MATH(float, __##name##2float_rn, (Integer x), static_cast<float>(x))
AK_DETAIL_CONVERSIONS(int, int)
AK_DETAIL_CONVERSIONS(uint, unsigned)

#define AK_DETAIL_BIT_CASTS(a, A, b, B)                                       \
  AK_DETAIL_MATH(B, __##a##_as_##b, (A x), AK_DETAIL_EMULATOR::bits_as<B>(x)) \
  AK_DETAIL_MATH(A, __##b##_as_##a, (B x), AK_DETAIL_EMULATOR::bits_as<A>(x))
AK_DETAIL_BIT_CASTS(float, float, int, int)
AK_DETAIL_BIT_CASTS(float, float, uint, unsigned)
AK_DETAIL_BIT_CASTS(double, double, longlong, long long)

AK_DETAIL_MATH(int, __popc, (unsigned x), __builtin_popcount(x))
AK_DETAIL_MATH(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
AK_DETAIL_MATH(int, __clz, (int x), x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)))
AK_DETAIL_MATH(int, __clzll, (long long x),
               x == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(x)))
AK_DETAIL_MATH(int, __ffs, (int x), __builtin_ffs(x))
AK_DETAIL_MATH(int, __ffsll, (long long x), __builtin_ffsll(x))
AK_DETAIL_MATH(unsigned, __brev, (unsigned x),
               static_cast<unsigned>(AK_DETAIL_EMULATOR::reversed(x) >> 32U))
AK_DETAIL_MATH(unsigned long long, __brevll, (unsigned long long x),
               AK_DETAIL_EMULATOR::reversed(x))
AK_DETAIL_MATH(unsigned, __umul24, (unsigned x, unsigned y), (x & 0xffffffU) * (y & 0xffffffU))
AK_DETAIL_MATH(int, __mul24, (int x, int y),
               static_cast<int>(1LL * (((x & 0xffffff) ^ 0x800000) - 0x800000) *
                                (((y & 0xffffff) ^ 0x800000) - 0x800000)))
AK_DETAIL_MATH(int, __mulhi, (int x, int y), static_cast<int>((1LL * x * y) >> 32))
AK_DETAIL_MATH(unsigned, __umulhi, (unsigned x, unsigned y),
               static_cast<unsigned>((1ULL * x * y) >> 32U))
AK_DETAIL_MATH(unsigned long long, __umul64hi, (unsigned long long x, unsigned long long y),
               static_cast<unsigned long long>((__uint128_t{x} * y) >> 64U))
AK_DETAIL_MATH(unsigned, __byte_perm, (unsigned x, unsigned y, unsigned selectors),
               AK_DETAIL_EMULATOR::permuted(1ULL * y << 32U | x, selectors))
AK_DETAIL_MATH(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned by),
               static_cast<unsigned>((1ULL * high << 32U | low) << by % 32 >> 32U))
AK_DETAIL_MATH(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned by),
               static_cast<unsigned>((1ULL * high << 32U | low) >> by % 32))
AK_DETAIL_MATH(int, __dp4a, (int x, int y, int sum),
               AK_DETAIL_EMULATOR::byte_dot<signed char>(x, y, sum))
AK_DETAIL_MATH(unsigned, __dp4a, (unsigned x, unsigned y, unsigned sum),
               AK_DETAIL_EMULATOR::byte_dot<unsigned char>(x, y, sum))
