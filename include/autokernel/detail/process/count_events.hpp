// The events that carry masks and loops. The rules of process/events.hpp apply to them too.
#pragma once

#include <autokernel/detail/process/events.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A key: the launches that share a scope, a geometry and AK_KERNEL values. Counts are running
/// totals.
struct KeyEvent {
  std::size_t struct_size = sizeof(KeyEvent);
  std::uint64_t id;
  std::uint64_t scope;
  const char* function;
  const char* value_names;  ///< "(a, b)"; null unless the scope is an AK_KERNEL
  std::int64_t values[3];
  std::uint64_t value_count;  ///< 0 if the values are unknown
  /// The launches whose first thread passed AK_KERNEL, the sum of launch_hash() over them, and the
  /// threads in their grids. All are 0 for other scopes.
  std::uint64_t launches;
  std::uint64_t checksum;
  std::uint64_t grid_threads;
  /// How often a thread passed the scope, or the macro if it is outside any.
  std::uint64_t passes;
  std::uint64_t pass_checksum;  ///< the sum of launch_hash() over those; 0 under AK_KERNEL
  /// Some of the key's launch ids, each plus one; 0 is none.
  std::uint64_t launch_ids[8];
  std::uint32_t context;
  std::uint32_t unit;
  Geometry geometry;
  bool knows_geometry;
  bool knows_values;
  bool scoped;  ///< false for a macro outside any scope
};

/// One macro's counts under the most recent KeyEvent. Counts are running totals.
struct CountEvent {
  std::size_t struct_size = sizeof(CountEvent);
  std::uint32_t slot;
  std::uint32_t share;  ///< a slot has an event for each of its patterns, and one for the rest
  const char* text;     ///< see AK_DETAIL_TEXT
  /// For a site: total, false, bytes. For a loop: trips, then the entries in each trip bucket.
  std::uint64_t words[16];
  /// For a loop, of the trip counts since the newest session opened: the least, the greatest, and
  /// all of them or-ed.
  std::uint64_t min_trips;
  std::uint64_t max_trips;
  std::uint64_t trip_bits;
};

/// The `share` of an event that has a macro's words as in device/request_row.hpp instead.
inline constexpr std::uint32_t request_share = UINT32_MAX;

/// One launch in the emulator, with all its counts.
struct EmulatedLaunch {
  std::size_t struct_size = sizeof(EmulatedLaunch);
  const char* name;         ///< mangled, if it is known
  const char* value_names;  ///< as in KeyEvent
  std::int64_t values[3];
  std::uint64_t value_count;
  /// One for each macro that was reached. The name of its translation unit follows the zero byte of
  /// its `text`. Entries are `struct_size` bytes apart.
  const CountEvent* counts;
  std::size_t count_size;
  const char* problem;  ///< null, or what went wrong
  Geometry geometry;
  RangeId range;
  bool finished;  ///< false if some threads did not run to their end
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
