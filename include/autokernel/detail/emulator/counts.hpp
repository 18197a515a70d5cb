// The emulator's probes. Each worker thread has its own counts, so it needs no atomics.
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
struct WorkerCounts {
  std::map<const char*, CountEvent> macros;    ///< by text
  std::map<const char*, CountEvent> requests;  ///< the same, under AUTOKERNEL_DEEP
  /// These come from the first thread to reach AK_KERNEL. They are null or zero if none has.
  const char* function = nullptr;
  const char* value_names = nullptr;
  unsigned value_count = 0;
  long long values[3] = {};
  bool values_differ = false;
};

/// Null outside a kernel, where the macros are plain code.
AK_DETAIL_PER_WORKER WorkerCounts* running_counts = nullptr;
/// A lookup cache for `running_counts->macros`, indexed by `__COUNTER__`.
AK_DETAIL_PER_WORKER CountEvent* macro_cache[256] = {};

__attribute__((noinline)) inline CountEvent* look_up(const char* text) {
  if (running_counts == nullptr) return nullptr;
  CountEvent fresh{};
  fresh.text = text;
  fresh.min_trips = UINT64_MAX;
  return &running_counts->macros.try_emplace(text, fresh).first->second;
}

/// Records that a thread that returns through AK_EXIT_IF may skip later barriers.
inline bool mark_exit(bool exits) {
  if (running_block != nullptr) running_block->set_exit_intended(exits);
  return exits;
}

/// The temporary through which one thread counts one execution of a macro.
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
      if (text[0] == 'x') mark_exit(!on);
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
    CountEvent*& cached = macro_cache[counter % 256];
    if (__builtin_expect(cached == nullptr || cached->text != text, 0)) cached = look_up(text);
    return cached;
  }
};

template <class Values>
void pass_kernel_macro(const char* function, const Values& given) {
  WorkerCounts* counted = running_counts;
  if (counted == nullptr) return;
  if (counted->function == nullptr) {
    counted->function = function;
    counted->value_names = given.names;
    counted->value_count = given.count;
    std::copy_n(given.values, 3, counted->values);
  }
  for (unsigned i = 0; i < given.count; ++i)
    counted->values_differ |= given.values[i] != counted->values[i];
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
#define AK_EXIT_IF(...) ::autokernel::detail::emulator::mark_exit(static_cast<bool>(__VA_ARGS__))
#endif
