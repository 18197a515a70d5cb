// A CPU version of the library's device/gpu.hpp, for kernels that fake::launch runs.
#pragma once

#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/units.hpp>

#include "fake/driver.hpp"
#include "fake/warp.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

#define AK_DETAIL_DEVICE inline
#define AK_DETAIL_OUT_OF_LINE __attribute__((section("ak_out_of_line"), noinline, used)) static

// The linker defines these at the section's ends.
extern "C" AK_DETAIL_PER_OBJECT const char __start_ak_out_of_line[];
extern "C" AK_DETAIL_PER_OBJECT const char __stop_ak_out_of_line[];

#define gridDim (::fake::lane().grid)
#define blockDim (::fake::lane().block)
#define blockIdx (::fake::lane().block_index)
#define threadIdx (::fake::lane().thread_index)

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// Each program or shared object is one unit, since its linker keeps one copy of each inline
// function.
AK_DETAIL_PER_OBJECT inline char unit_binding;
AK_DETAIL_PER_OBJECT inline const UnitRegistration unit_registration{[](void** device_address) {
  *device_address = fake::symbol_address(&unit_binding);
  return fake::called("cudaGetSymbolAddress");
}};

AK_DETAIL_PER_OBJECT inline Binding binding() {
  static thread_local std::uint64_t run = 0;
  static thread_local Binding bound{};
  if (run != fake::lane().run) {
    run = fake::lane().run;
    __builtin_memcpy(&bound, fake::symbol_address(&unit_binding), sizeof bound);
  }
  return bound;
}

AK_DETAIL_PER_OBJECT inline CounterTable* load_table() { return binding().table; }

inline u64 computed_here(u64 value) { return value; }

using StackPointer = const void*;
constexpr StackPointer null_on_stack = nullptr;
inline StackPointer stack_pointer_to(const void* object) { return object; }
inline const void* object_at(StackPointer pointer) { return pointer; }

inline unsigned sm_id() { return fake::lane().sm_id; }
inline unsigned lane_id() { return fake::lane().lane_id; }
inline u64 launch_id() { return fake::lane().launch_id; }
/// By default, each kernel behaves as if it had inlined its own copy of every function.
inline bool helpers_are_inlined = true;
inline unsigned inlined_copy_id(u64 scope) {
  return static_cast<unsigned>(
      scramble(scramble(scope) + (helpers_are_inlined ? fake::lane().kernel_id : 0)));
}

template <class T>
T atomicAdd(T* word, T amount) {
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

inline u64 atomicOr(u64* word, u64 bits) { return __atomic_fetch_or(word, bits, __ATOMIC_RELAXED); }

inline u64 atomicCAS(u64* word, u64 expected, u64 value) {
  __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

inline void atomicMax(u64* word, u64 value) {
  for (u64 held = 0; held < value;) {
    const u64 before = atomicCAS(word, held, value);
    held = before == held ? value : before;
  }
}

inline void add_to(u64* word, u64 amount) { atomicAdd(word, amount); }

struct U64Pair {
  u64 first;
  u64 second;
};

inline U64Pair load_cached(const void* address) {
  const auto words = fake::read_through_cache(address);
  return {words[0], words[1]};
}

inline u64 load_cached_word(const u64* word) {
  const std::size_t half = reinterpret_cast<std::uintptr_t>(word) / sizeof(u64) % 2;
  return fake::read_through_cache(word - half)[half];
}

inline unsigned lowest_bit(u64 bits) { return static_cast<unsigned>(__builtin_ctzll(bits)); }
inline unsigned highest_bit(u64 bits) { return static_cast<unsigned>(63 - __builtin_clzll(bits)); }

constexpr unsigned whole_warp = ~0U;

inline unsigned active_lanes() {
  return fake::converge(__start_ak_out_of_line, __stop_ak_out_of_line);
}

inline unsigned active_lanes_for(unsigned /*value*/) { return active_lanes(); }

/// Those of `lanes` whose `value` equals `wanted`.
inline unsigned lanes_with_value(unsigned lanes, u64 value, u64 wanted) {
  const fake::LaneValues values = fake::exchange(lanes, value);
  unsigned found = 0;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
    if (values[static_cast<unsigned>(__builtin_ctz(rest))] == wanted) found |= rest & -rest;
  }
  return found;
}

inline unsigned match_any(unsigned lanes, u64 value) {
  return lanes_with_value(lanes, value, value);
}
inline void wait_for_lanes(unsigned lanes) { fake::exchange(lanes, 0); }
inline unsigned lane_count(unsigned lanes) {
  return static_cast<unsigned>(__builtin_popcount(lanes));
}
inline unsigned leader_of(unsigned lanes) { return static_cast<unsigned>(__builtin_ctz(lanes)); }
inline bool is_leader(unsigned lanes) { return lane_id() == leader_of(lanes); }

inline unsigned shuffle_from_leader(unsigned lanes, unsigned value) {
  return static_cast<unsigned>(fake::exchange(lanes, value)[leader_of(lanes)]);
}

/// Wraps at 32 bits, as the GPU's does.
inline unsigned reduce_add(unsigned lanes, unsigned value) {
  const fake::LaneValues values = fake::exchange(lanes, value);
  u64 sum = 0;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) sum += values[leader_of(rest)];
  return static_cast<unsigned>(sum);
}

template <int Place>
unsigned active_lanes_at() {
  return active_lanes();
}

inline unsigned lower_lanes() { return (1U << lane_id()) - 1; }
inline unsigned last_lane(unsigned lanes) {
  return static_cast<unsigned>(31 - __builtin_clz(lanes));
}
inline unsigned ballot(unsigned lanes, bool predicate) {
  return lanes_with_value(lanes, predicate ? 1 : 0, 1);
}

template <class Integer>
Integer shuffle_from(unsigned lanes, Integer value, unsigned lane) {
  return static_cast<Integer>(fake::exchange(lanes, value)[lane]);
}

inline bool whole_warp_matches(unsigned lanes, u64 value) {
  return match_any(lanes, value) == whole_warp;
}

inline unsigned reduce_or(unsigned lanes, unsigned value) {
  const fake::LaneValues values = fake::exchange(lanes, value);
  u64 bits = 0;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) bits |= values[leader_of(rest)];
  return static_cast<unsigned>(bits);
}

inline unsigned byte_of(u64 bytes, unsigned index, unsigned index_of_zero) {
  const auto at = [&](unsigned byte) { return static_cast<unsigned>(bytes >> (8 * byte)) & 0xFFU; };
  return at(index) + at(index_of_zero) * 0x01010100U;
}

inline void prevent_remainder_loop(unsigned /*lanes*/) {}

/// The address range that counts as shared memory. Everything else is global.
inline std::pair<const void*, const void*> shared_window;

inline Space space_of(const void* address) {
  return shared_window.first <= address && address < shared_window.second ? Space::shared
                                                                          : Space::global;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
