// half, bfloat16 and their pairs. Arithmetic is done in double and rounded once, to nearest even.
#pragma once

#include <autokernel/detail/emulator/math.hpp>
#include <autokernel/detail/emulator/vectors.hpp>

#include <cstdint>
#include <type_traits>

struct __half;
struct __nv_bfloat16;

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

template <class Other, class Own>
inline constexpr bool is_other_half =
    !std::is_same_v<Other, Own> &&
    (std::is_same_v<Other, __half> || std::is_same_v<Other, __nv_bfloat16>);

/// The 16-bit format that stores `Fraction` bits of the significand.
template <int Fraction>
struct ShortFloat {
  static constexpr int bias = (1 << (14 - Fraction)) - 1;
  static constexpr u64 infinity = 0x7fffU >> Fraction << Fraction;

  static unsigned short encode(double value) {
    if (isnan(value)) return 0x7fff;
    const u64 bits = to_word(value);
    const int exponent = static_cast<int>(bits >> 52U & 0x7ffU) - 1023 + bias;
    const int dropped = 52 - Fraction + (exponent < 1 ? 1 - exponent : 0);
    u64 magnitude = 0;
    if (dropped < 54) {
      const u64 significand = (bits & ((u64{1} << 52U) - 1)) | u64{1} << 52U;
      // Its leading bit adds one to the exponent, as does a carry out of the rounding.
      magnitude =
          (significand + (u64{1} << (dropped - 1)) - 1 + (significand >> dropped & 1U)) >> dropped;
      if (exponent > 1) magnitude += static_cast<u64>(exponent - 1) << Fraction;
    }
    return static_cast<unsigned short>(bits >> 63U << 15U |
                                       (magnitude < infinity ? magnitude : infinity));
  }

  static float decode(unsigned short bits) {
    const unsigned magnitude = bits & 0x7fffU;
    const unsigned widened = magnitude << (23 - Fraction);
    const float value = magnitude >= infinity
                            ? bits_as<float>(widened | 0x7f800000U)
                            : bits_as<float>(widened) * bits_as<float>((254 - bias) << 23);
    return bits != magnitude ? -value : value;
  }
};

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

#define AK_DETAIL_HALF_OPERATOR(T, T2, op, name)                         \
  inline T operator op(T a, T b) { return double{a} op double{b}; }      \
  inline T2 operator op(T2 a, T2 b) { return {a.x op b.x, a.y op b.y}; } \
  inline T& operator op## = (T & a, T b) { return a = a op b; }          \
  inline T2& operator op## = (T2 & a, T2 b) { return a = a op b; }       \
  inline T __h##name(T a, T b) { return a op b; }                        \
  inline T __h##name##_rn(T a, T b) { return a op b; }

#define AK_DETAIL_HALF_COMPARISON(T, op) \
  inline bool operator op(T a, T b) { return float{a} op float{b}; }

#define AK_DETAIL_HALF_TEST(T, name, ...) \
  inline bool __h##name(T a, T b) { return __VA_ARGS__; }

#define AK_DETAIL_HALF_UNARY(T, T2, one, two, function) \
  inline T one(T a) { return function(double{a}); }     \
  inline T2 two(T2 a) { return {one(a.x), one(a.y)}; }

#define AK_DETAIL_HALF_BINARY(T2, one, two) \
  inline T2 two(T2 a, T2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }

/// `name` is the type's name in conversion functions, such as the `half` in `__float2half`.
#define AK_DETAIL_HALF(T, T2, name, fraction)                                                     \
  struct __attribute__((may_alias)) T {                                                           \
    T() = default;                                                                                \
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>               \
    T(Number value) : bits(Format::encode(static_cast<double>(value))) {}                         \
    operator float() const { return Format::decode(bits); }                                       \
    template <class Other, class = std::enable_if_t<AK_DETAIL_EMULATOR::is_other_half<Other, T>>, \
              class = void>                                                                       \
    explicit T(Other value) : T(float{value}) {}                                                  \
                                                                                                  \
   private:                                                                                       \
    using Format = AK_DETAIL_EMULATOR::ShortFloat<fraction>;                                      \
    unsigned short bits;                                                                          \
  };                                                                                              \
  struct __attribute__((may_alias, aligned(4))) T2 {                                              \
    T2() = default;                                                                               \
    T2(T low, T high) : x(low), y(high) {}                                                        \
    T x, y;                                                                                       \
  };                                                                                              \
  AK_DETAIL_HALF_OPERATOR(T, T2, +, add)                                                          \
  AK_DETAIL_HALF_OPERATOR(T, T2, -, sub)                                                          \
  AK_DETAIL_HALF_OPERATOR(T, T2, *, mul)                                                          \
  AK_DETAIL_HALF_OPERATOR(T, T2, /, div)                                                          \
  AK_DETAIL_HALF_COMPARISON(T, ==)                                                                \
  AK_DETAIL_HALF_COMPARISON(T, !=)                                                                \
  AK_DETAIL_HALF_COMPARISON(T, <)                                                                 \
  AK_DETAIL_HALF_COMPARISON(T, <=)                                                                \
  AK_DETAIL_HALF_COMPARISON(T, >)                                                                 \
  AK_DETAIL_HALF_COMPARISON(T, >=)                                                                \
  AK_DETAIL_HALF_TEST(T, eq, a == b)                                                              \
  AK_DETAIL_HALF_TEST(T, ne, a<b || a> b)                                                         \
  AK_DETAIL_HALF_TEST(T, lt, a < b)                                                               \
  AK_DETAIL_HALF_TEST(T, le, a <= b)                                                              \
  AK_DETAIL_HALF_TEST(T, gt, a > b)                                                               \
  AK_DETAIL_HALF_TEST(T, ge, a >= b)                                                              \
  AK_DETAIL_HALF_UNARY(T, T2, __hneg, __hneg2, -)                                                 \
  AK_DETAIL_HALF_UNARY(T, T2, __habs, __habs2, fabs)                                              \
  AK_DETAIL_HALF_UNARY(T, T2, hexp, h2exp, exp)                                                   \
  AK_DETAIL_HALF_UNARY(T, T2, hexp2, h2exp2, exp2)                                                \
  AK_DETAIL_HALF_UNARY(T, T2, hlog, h2log, log)                                                   \
  AK_DETAIL_HALF_UNARY(T, T2, hsqrt, h2sqrt, sqrt)                                                \
  AK_DETAIL_HALF_UNARY(T, T2, hrsqrt, h2rsqrt, rsqrt)                                             \
  AK_DETAIL_HALF_UNARY(T, T2, hrcp, h2rcp, 1 /)                                                   \
  AK_DETAIL_HALF_UNARY(T, T2, hsin, h2sin, sin)                                                   \
  AK_DETAIL_HALF_UNARY(T, T2, hcos, h2cos, cos)                                                   \
  AK_DETAIL_HALF_UNARY(T, T2, htanh, h2tanh, tanh)                                                \
  AK_DETAIL_HALF_UNARY(T, T2, hrint, h2rint, rint)                                                \
  AK_DETAIL_HALF_UNARY(T, T2, hfloor, h2floor, floor)                                             \
  AK_DETAIL_HALF_UNARY(T, T2, hceil, h2ceil, ceil)                                                \
  inline bool operator==(T2 a, T2 b) { return a.x == b.x && a.y == b.y; }                         \
  inline T operator-(T a) { return __hneg(a); }                                                   \
  inline T2 operator-(T2 a) { return __hneg2(a); }                                                \
  inline T __hmax(T a, T b) { return fmaxf(a, b); }                                               \
  inline T __hmin(T a, T b) { return fminf(a, b); }                                               \
  inline T __hfma(T a, T b, T c) { return fma(double{a}, double{b}, double{c}); }                 \
  inline T2 __hfma2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }  \
  AK_DETAIL_HALF_BINARY(T2, __hadd, __hadd2)                                                      \
  AK_DETAIL_HALF_BINARY(T2, __hsub, __hsub2)                                                      \
  AK_DETAIL_HALF_BINARY(T2, __hmul, __hmul2)                                                      \
  AK_DETAIL_HALF_BINARY(T2, __hdiv, __h2div)                                                      \
  AK_DETAIL_HALF_BINARY(T2, __hmax, __hmax2)                                                      \
  AK_DETAIL_HALF_BINARY(T2, __hmin, __hmin2)                                                      \
  inline bool __hisnan(T a) { return isnan(float{a}); }                                           \
  inline int __hisinf(T a) { return isinf(float{a}) ? (float{a} < 0 ? -1 : 1) : 0; }              \
  inline T __float2##name(float a) { return a; }                                                  \
  inline T __float2##name##_rn(float a) { return a; }                                             \
  inline T __double2##name(double a) { return a; }                                                \
  inline T __int2##name##_rn(int a) { return a; }                                                 \
  inline T __uint2##name##_rn(unsigned a) { return a; }                                           \
  inline float __##name##2float(T a) { return a; }                                                \
  inline int __##name##2int_rn(T a) { return __float2int_rn(a); }                                 \
  inline int __##name##2int_rz(T a) { return __float2int_rz(a); }                                 \
  inline T __ushort_as_##name(unsigned short a) { return AK_DETAIL_EMULATOR::bits_as<T>(a); }     \
  inline T __short_as_##name(short a) { return AK_DETAIL_EMULATOR::bits_as<T>(a); }               \
  inline unsigned short __##name##_as_ushort(T a) {                                               \
    return AK_DETAIL_EMULATOR::bits_as<unsigned short>(a);                                        \
  }                                                                                               \
  inline short __##name##_as_short(T a) { return AK_DETAIL_EMULATOR::bits_as<short>(a); }         \
  inline T2 make_##name##2(T low, T high) { return {low, high}; }                                 \
  inline T2 __halves2##name##2(T low, T high) { return {low, high}; }                             \
  inline T2 __##name##2##name##2(T a) { return {a, a}; }                                          \
  inline T2 __float2##name##2_rn(float a) { return {a, a}; }                                      \
  inline T2 __floats2##name##2_rn(float low, float high) { return {low, high}; }                  \
  inline T2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                                \
  inline float2 __##name##22float2(T2 a) { return {a.x, a.y}; }                                   \
  inline T __low2##name(T2 a) { return a.x; }                                                     \
  inline T __high2##name(T2 a) { return a.y; }                                                    \
  inline T2 __low2##name##2(T2 a) { return {a.x, a.x}; }                                          \
  inline T2 __high2##name##2(T2 a) { return {a.y, a.y}; }                                         \
  inline T2 __lows2##name##2(T2 a, T2 b) { return {a.x, b.x}; }                                   \
  inline T2 __highs2##name##2(T2 a, T2 b) { return {a.y, b.y}; }                                  \
  inline T2 __lowhigh2highlow(T2 a) { return {a.y, a.x}; }                                        \
  inline float __low2float(T2 a) { return a.x; }                                                  \
  inline float __high2float(T2 a) { return a.y; }

AK_DETAIL_HALF(__half, __half2, half, 10)
AK_DETAIL_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16, 7)

using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
