// Where the macros count when emulated: each worker has its own counts, so it needs no atomics.
#pragma once

#include <autokernel/detail/device/macros.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/emulator/block.hpp>
#include <autokernel/detail/emulator/vectors.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>

#ifndef AUTOKERNEL_DISABLE
#include <autokernel/detail/device/probes.hpp>
#endif

#include <algorithm>
#include <cstdint>
#include <map>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// What one worker has counted in one launch.
struct Tally {
  std::map<const char*, CountEvent> macros;    ///< by text
  std::map<const char*, CountEvent> requests;  ///< the same, under AUTOKERNEL_DEEP
  /// Of the first thread to pass AK_KERNEL; the rest is null and zero if none has.
  const char* function = nullptr;
  const char* value_names = nullptr;
  unsigned value_count = 0;
  long long values[3] = {};
  bool values_differ = false;
};

/// Null outside a kernel, where the macros are plain code.
AK_DETAIL_PER_WORKER Tally* running_tally = nullptr;
/// Entries of its `macros`, by `__COUNTER__`.
AK_DETAIL_PER_WORKER CountEvent* recent_macros[256] = {};

__attribute__((noinline)) inline CountEvent* look_up(const char* text) {
  if (running_tally == nullptr) return nullptr;
  const CountEvent fresh{0, 0, text, {}, UINT64_MAX, 0, 0};
  return &running_tally->macros.try_emplace(text, fresh).first->second;
}

/// AK_EXIT_IF's other job: its threads may skip later barriers.
inline bool leaves(bool leaving) {
  if (running_block != nullptr) running_block->mean_to_leave(leaving);
  return leaving;
}

/// One macro in the source, about to be passed by one thread.
struct Probe {
  unsigned counter;
  const char* text;

  __attribute__((always_inline)) bool element(bool on, ElementSize size) const {
    if (CountEvent* count = counts()) {
      ++count->words[0];
      if (on) {
        count->words[2] += size.fixed + size.given;
      } else {
        ++count->words[1];
      }
      if (text[0] == 'x') leaves(!on);
    }
    return on;
  }

  void loop(u64 trips) const {
    if (CountEvent* count = counts()) {
      count->words[0] += trips;
      ++count->words[1 + trip_bucket_index(trips)];
      count->min_trips = std::min<std::uint64_t>(count->min_trips, trips);
      count->max_trips = std::max<std::uint64_t>(count->max_trips, trips);
      count->trip_bits |= trips;
    }
  }

  [[nodiscard]] __attribute__((always_inline)) CountEvent* counts() const {
    CountEvent*& recent = recent_macros[counter % 256];
    if (__builtin_expect(recent == nullptr || recent->text != text, 0)) recent = look_up(text);
    return recent;
  }
};

template <class Values>
void pass_kernel_macro(const char* function, const Values& given) {
  Tally* tally = running_tally;
  if (tally == nullptr) return;
  if (tally->function == nullptr) {
    tally->function = function;
    tally->value_names = given.names;
    tally->value_count = given.count;
    std::copy_n(given.values, 3, tally->values);
  }
  for (unsigned i = 0; i < given.count; ++i)
    tally->values_differ |= given.values[i] != tally->values[i];
}

}  // namespace detail::emulator
AK_DETAIL_NAMESPACE_END

#ifndef AUTOKERNEL_DISABLE
#define AK_DETAIL_PROBE(counter, text) \
  ::autokernel::detail::emulator::Probe { counter, text "\0" __BASE_FILE__ }

#undef AK_DETAIL_KERNEL
#define AK_DETAIL_KERNEL(names, ...)                 \
  ::autokernel::detail::emulator::pass_kernel_macro( \
      __PRETTY_FUNCTION__, ::autokernel::detail::KernelValuesOf{names}(__VA_ARGS__))
#else
#undef AK_EXIT_IF
#define AK_EXIT_IF(...) ::autokernel::detail::emulator::leaves(static_cast<bool>(__VA_ARGS__))
#endif
