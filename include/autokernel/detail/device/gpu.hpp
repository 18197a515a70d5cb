// The GPU intrinsics that the counters use, except for atomics. Tests substitute a CPU version.
#pragma once

#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/units.hpp>

#include <cuda_runtime.h>

#define AK_DETAIL_DEVICE __device__ __forceinline__
/// For slow paths, which would multiply a small kernel's code and registers if inlined. Static,
/// since under -rdc the linker would keep one copy, which sees only its own unit's binding.
#define AK_DETAIL_OUT_OF_LINE static __device__ __attribute__((noinline, unused)) inline

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// Internal linkage on purpose: without -rdc each translation unit is a module of its own, and each
// shared object may carry its own CUDA runtime.
static __constant__ Binding unit_binding;
static const UnitRegistration unit_registration{[](void** device_address) {
  return static_cast<int>(cudaGetSymbolAddress(device_address, unit_binding));
}};

AK_DETAIL_DEVICE Binding binding() { return unit_binding; }

/// Reloads `binding().table`, so that no address derived from it stays in registers.
AK_DETAIL_DEVICE CounterTable* load_table() {
  CounterTable* table = nullptr;
  asm volatile("ld.const.u64 %0, [%1];"
               : "=l"(table)
               : "l"(__cvta_generic_to_constant(&unit_binding)));
  __builtin_assume(__isGlobal(table));
  return table;
}

/// Returns `value`, and makes the compiler compute it here rather than where it is used.
AK_DETAIL_DEVICE u64 computed_here(u64 value) {
  asm volatile("" : "+l"(value));
  return value;
}

/// A pointer to the stack. A generic one would be computed at the top of the kernel, and take two
/// registers from there on.
using StackPointer = unsigned;
constexpr StackPointer null_on_stack = ~0U;

AK_DETAIL_DEVICE StackPointer stack_pointer_to(const void* object) {
  return static_cast<unsigned>(__cvta_generic_to_local(object));
}

AK_DETAIL_DEVICE const void* object_at(StackPointer pointer) {
  return __cvta_local_to_generic(pointer);
}

AK_DETAIL_DEVICE unsigned sm_id() {
  unsigned id = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

/// Equals CUPTI's `gridId`.
AK_DETAIL_DEVICE u64 launch_id() {
  u64 id = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(id));
  return id;
}

/// Differs between the inlined copies of a call, and so between the kernels that share a helper. It
/// also differs between calls with another `scope`, which the compiler therefore cannot merge.
AK_DETAIL_DEVICE unsigned inlined_copy_id(u64 scope) {
  u64 address = 0;
  asm("{ .global .b8 ak_copy; mov.u64 %0, ak_copy; } // %1" : "=l"(address) : "l"(scope));
  return static_cast<unsigned>(address);
}

/// An atomic add that returns nothing, so the thread does not wait for it.
AK_DETAIL_DEVICE void add_to(u64* word, u64 amount) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(word), "l"(amount));
}

struct U64Pair {
  u64 first;
  u64 second;
};

/// Reads 16 aligned bytes through L1, so they may be stale by up to the length of this launch.
AK_DETAIL_DEVICE U64Pair load_cached(const void* address) {
  const ulonglong2 words = __ldca(static_cast<const ulonglong2*>(address));
  return {words.x, words.y};
}

AK_DETAIL_DEVICE u64 load_cached_word(const u64* word) { return __ldca(word); }

// The index of a set bit, of which there must be one.
AK_DETAIL_DEVICE unsigned lowest_bit(u64 bits) {
  return static_cast<unsigned>(__ffsll(static_cast<long long>(bits)) - 1);
}

AK_DETAIL_DEVICE unsigned highest_bit(u64 bits) {
  return static_cast<unsigned>(63 - __clzll(static_cast<long long>(bits)));
}

// A set of lanes is a bit mask. All lanes in `lanes` must make the same call.
constexpr unsigned whole_warp = ~0U;

AK_DETAIL_DEVICE unsigned active_lanes() { return __activemask(); }

/// active_lanes(), in a form that the compiler cannot merge with a call that has another `value`.
AK_DETAIL_DEVICE unsigned active_lanes_for(unsigned value) {
  unsigned lanes = 0;
  asm volatile("activemask.b32 %0; // %1" : "=r"(lanes) : "r"(value));
  return lanes;
}

/// Those of `lanes` that pass the same value.
template <class Integer>
AK_DETAIL_DEVICE unsigned match_any(unsigned lanes, Integer value) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
  return __match_any_sync(lanes, value);
#else  // CUDA 12's default target is sm_52
  unsigned mine = 0;
  for (unsigned rest = lanes; rest != 0;) {
    const bool same = value == __shfl_sync(lanes, value, __ffs(static_cast<int>(rest)) - 1);
    const unsigned group = __ballot_sync(lanes, same);
    if (same) mine = group;
    rest &= ~group;
  }
  return mine;
#endif
}

/// __syncwarp. It is the only function here that may be given a mask that active_lanes() returned
/// before a table lookup. During a lookup, two diverged groups of a warp can merge, but ptxas
/// assumes that such a mask is the same in all lanes that run together. Some lanes then skip the
/// wait, and the rest hang or synchronize with a later call. Adding the lane's own bit changes no
/// mask, but forces ptxas to compare the masks.
AK_DETAIL_DEVICE void wait_for_lanes(unsigned lanes) {
  unsigned own = 0;
  asm volatile("mov.u32 %0, %%lanemask_eq;" : "=r"(own));
  __syncwarp(lanes | own);
}

AK_DETAIL_DEVICE unsigned lane_count(unsigned lanes) {
  return static_cast<unsigned>(__popc(lanes));
}

AK_DETAIL_DEVICE int leader_of(unsigned lanes) { return __ffs(static_cast<int>(lanes)) - 1; }

/// Whether the calling lane is the lowest of `lanes`, which must include it.
AK_DETAIL_DEVICE bool is_leader(unsigned lanes) {
  unsigned lower = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
  return (lanes & lower) == 0;
}

AK_DETAIL_DEVICE unsigned shuffle_from_leader(unsigned lanes, unsigned value) {
  return __shfl_sync(lanes, value, leader_of(lanes));
}

AK_DETAIL_DEVICE unsigned reduce_add(unsigned lanes, unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(lanes, value);
#else
  if (lanes == whole_warp) {
    for (int distance = 16; distance > 0; distance /= 2) {
      value += __shfl_xor_sync(whole_warp, value, distance);
    }
    return value;
  }
  unsigned sum = 0;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
    sum += __shfl_sync(lanes, value, leader_of(rest));
  }
  return sum;
#endif
}

// The rest is for AUTOKERNEL_DEEP.

/// active_lanes(), in a form that the compiler cannot merge with a call that has another `Place`.
template <int Place>
AK_DETAIL_DEVICE unsigned active_lanes_at() {
  unsigned lanes = 0;
  asm volatile("activemask.b32 %0; // %1" : "=r"(lanes) : "n"(Place));
  return lanes;
}

AK_DETAIL_DEVICE unsigned lane_id() {
  unsigned id = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  __builtin_assume(id < 32);
  return id;
}

AK_DETAIL_DEVICE unsigned lower_lanes() {
  unsigned lower = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
  return lower;
}

AK_DETAIL_DEVICE unsigned last_lane(unsigned lanes) {
  return static_cast<unsigned>(31 - __clz(static_cast<int>(lanes)));
}

AK_DETAIL_DEVICE unsigned ballot(unsigned lanes, bool predicate) {
  return __ballot_sync(lanes, predicate ? 1 : 0);
}

template <class Integer>
AK_DETAIL_DEVICE Integer shuffle_from(unsigned lanes, Integer value, unsigned lane) {
  return __shfl_sync(lanes, value, static_cast<int>(lane));
}

/// Whether `lanes` are a whole warp, and pass the same value.
template <class Integer>
AK_DETAIL_DEVICE bool whole_warp_matches(unsigned lanes, Integer value) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
  int agrees = 0;
  return __match_all_sync(lanes, value, &agrees) == whole_warp;
#else
  return ballot(lanes, value == __shfl_sync(lanes, value, leader_of(lanes))) == whole_warp;
#endif
}

AK_DETAIL_DEVICE unsigned reduce_or(unsigned lanes, unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_or_sync(lanes, value);
#else
  unsigned bits = 0;
  for (unsigned rest = ballot(lanes, value != 0); rest != 0;
       rest = ballot(lanes, (value & ~bits) != 0)) {
    bits |= __shfl_sync(lanes, value, leader_of(rest));
  }
  return bits;
#endif
}

/// Byte `index` of eight, of which the one at `index_of_zero` must be 0.
AK_DETAIL_DEVICE unsigned byte_of(u64 bytes, unsigned index, unsigned index_of_zero) {
  unsigned byte = 0;
  asm("prmt.b32 %0, %1, %2, %3;"
      : "=r"(byte)
      : "r"(static_cast<unsigned>(bytes)), "r"(static_cast<unsigned>(bytes >> 32U)),
        "r"(index + index_of_zero * 0x1110));
  return byte;
}

/// Does nothing at run time, since `lanes` includes the calling lane. But it gives the enclosing
/// loop a second exit, so nvcc emits no remainder loop, in which lanes would run the same trip at
/// different times.
AK_DETAIL_DEVICE void prevent_remainder_loop(unsigned lanes) {
  if (lanes != 0) return;
  asm volatile("trap;");
  __builtin_unreachable();
}

AK_DETAIL_DEVICE Space space_of(const void* address) {
  if (__isShared(address) != 0) return Space::shared;
  return __isGlobal(address) != 0 && __isConstant(address) == 0 ? Space::global : Space::other;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
