// CUDA's vector types, with its sizes and alignments, and the built-in variables.
#pragma once

#include <autokernel/detail/base/config.hpp>

// Kernels read any memory through these, which g++ and clang allow only with may_alias.
#define AK_DETAIL_VECTORS(name, T)                                                         \
  struct __attribute__((may_alias)) name##1 { T x; };                                      \
  struct __attribute__((may_alias, aligned(2 * sizeof(T)))) name##2 { T x, y; };           \
  struct __attribute__((may_alias)) name##3 { T x, y, z; };                                \
  struct __attribute__((may_alias, aligned(sizeof(T) < 4 ? 4 * sizeof(T) : 16))) name##4 { \
    T x, y, z, w;                                                                          \
  };                                                                                       \
  inline name##1 make_##name##1(T x) { return {x}; }                                       \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                               \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                       \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

AK_DETAIL_VECTORS(char, signed char)
AK_DETAIL_VECTORS(uchar, unsigned char)
AK_DETAIL_VECTORS(short, short)
AK_DETAIL_VECTORS(ushort, unsigned short)
AK_DETAIL_VECTORS(int, int)
AK_DETAIL_VECTORS(uint, unsigned)
AK_DETAIL_VECTORS(long, long)
AK_DETAIL_VECTORS(ulong, unsigned long)
AK_DETAIL_VECTORS(longlong, long long)
AK_DETAIL_VECTORS(ulonglong, unsigned long long)
AK_DETAIL_VECTORS(float, float)
AK_DETAIL_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

/// Shared by all the objects that are linked together, so that one may launch another's kernels.
#define AK_DETAIL_PER_WORKER __attribute__((visibility("default"))) inline thread_local

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

AK_DETAIL_PER_WORKER uint3 threadIdx{};
AK_DETAIL_PER_WORKER uint3 blockIdx{};
AK_DETAIL_PER_WORKER dim3 blockDim;
AK_DETAIL_PER_WORKER dim3 gridDim;
inline constexpr int warpSize = 32;

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

using autokernel::detail::emulator::blockDim;
using autokernel::detail::emulator::blockIdx;
using autokernel::detail::emulator::gridDim;
using autokernel::detail::emulator::threadIdx;
using autokernel::detail::emulator::warpSize;
