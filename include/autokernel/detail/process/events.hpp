// The events that the recorder sends to each session's collector. The two may be in different
// shared objects and releases, so these are C structures that can grow (process/struct_size.hpp).
// Pointers in them are valid only during the call.
#pragma once

#include <autokernel/model/hardware.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Identifies a whole stack of ranges, for as long as any session stays open.
using RangeId = std::uint32_t;
constexpr RangeId no_range = 0;
/// Shared by all the ranges beyond `max_rows`.
constexpr RangeId other_range = 1;

constexpr std::uint64_t mixed_dtypes = UINT64_MAX;
constexpr std::uint32_t no_carveout = UINT32_MAX;

/// What a range adds to the CallSite of the ranges around it. A null text adds nothing.
struct RangeSite {
  const char* module_path = nullptr;
  const char* module_type = nullptr;
  const char* phase = nullptr;
  const char* file = nullptr;
  const char* code = nullptr;
  std::uint32_t line = 0;
  const char* module_model = nullptr;
};

/// Ranges arrive in the order of their ids, so each after its parent. Counts are running totals.
struct RangeEvent {
  std::size_t struct_size = sizeof(RangeEvent);
  RangeId id;
  RangeId parent;
  const char* name;
  std::size_t name_size;
  std::uint64_t calls;
  std::uint64_t replays;
  std::uint64_t captures;  ///< the calls whose launches went into a graph, and so did not run
  double flops;            ///< that its calls declared
  double bytes;
  std::uint64_t dtype;  ///< of those FLOPs, by `pack_name`; or `mixed_dtypes`
  RangeSite site = {};
};

struct Geometry {
  std::uint32_t grid[3];
  std::uint32_t block[3];
};

/// One run of a kernel.
struct KernelEvent {
  std::size_t struct_size = sizeof(KernelEvent);
  const char* name;        ///< mangled
  std::uint64_t sequence;  ///< of the call that launched it
  std::uint64_t start_ns;  ///< with `end_ns`, zero if it was not timed
  std::uint64_t end_ns;
  std::uint64_t called_ns;  ///< when the launch call began, on the same clock; 0 if unknown
  std::uint64_t launch_id;  ///< `%gridid`, which is unique within a context
  std::uint32_t context;
  std::uint32_t device;
  std::uint32_t stream;
  std::uint32_t thread;  ///< that made the call
  Geometry geometry;
  RangeId range;
  std::uint32_t registers;     ///< of a thread; 0 if unknown
  std::uint32_t shared_bytes;  ///< of a block
  std::uint32_t carveout;      ///< as in `LaunchSetup`, or `no_carveout`
  bool was_counted;            ///< whether `Observer::launched` has counted it
  /// The time after `end_ns` for which `autokernel run --lines` held the program up. It is left out
  /// of the wall time.
  std::uint64_t paused_ns;
};

/// A copy or a memset. Also a CUDA call on the host, for `Observer::api_call`.
struct TransferEvent {
  std::size_t struct_size = sizeof(TransferEvent);
  const char* kind;  ///< as in `Transfer::kind`
  std::uint64_t bytes;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::uint32_t device;
  std::uint32_t stream;
  std::uint64_t called_ns;  ///< as for a kernel
  std::uint64_t count;      ///< more than 1 for a batch of copies, which is timed as a whole
  RangeId range = no_range;
  bool is_pageable = false;
};

struct DeviceEvent {
  std::size_t struct_size = sizeof(DeviceEvent);
  Gpu gpu;  ///< last, so that it can grow
};

struct KeyEvent;  // process/count_events.hpp
struct CountEvent;
struct EmulatedLaunch;

/// Marks the start or the end of the keys and counts from one read of the GPU.
enum class Reading : std::uint32_t {
  complete,
  provisional,  ///< kernels may have been running, so the next reading replaces it
  end,
};

/// A collector's callbacks. They are called from any thread, but one at a time.
struct Observer {
  std::size_t struct_size = sizeof(Observer);
  void* self;
  /// A launch call will run this many kernels. It is negative to undo a call that ran none.
  void (*launched)(void* self, std::uint64_t sequence, std::int64_t kernels);
  void (*kernel)(void* self, const KernelEvent* event);
  void (*transfer)(void* self, const TransferEvent* event);
  void (*dropped)(void* self, std::uint64_t records);
  void (*range)(void* self, const RangeEvent* event);
  void (*key)(void* self, const KeyEvent* event);
  void (*count)(void* self, const CountEvent* event);
  void (*emulated)(void* self, const EmulatedLaunch* launch);
  void (*gpu)(void* self, const char* name);
  /// Some data is missing. `affects_counts` is true if mask and loop counts may be wrong as a
  /// result.
  void (*problem)(void* self, const char* message, bool affects_counts);
  /// The session begins. It excludes the running totals so far, and the launches before `sequence`.
  /// `sync_failure` is null, or the reason why the GPU could not be synchronized.
  void (*begin)(void* self, std::uint64_t sequence, bool traced, const char* sync_failure);
  /// All events have been sent, except for kernels that other threads launched after the request.
  void (*flushed)(void* self, std::uint64_t in_flight, const char* sync_failure);
  void (*reading)(void* self, Reading reading);
  /// For `RecordOptions::timeline`: a thread has opened a range, or with `no_range` closed its
  /// innermost.
  void (*range_boundary)(void* self, std::uint32_t thread, RangeId range, std::uint64_t time_ns);
  void (*device)(void* self, const DeviceEvent* event);
  /// The bytes of local memory for each thread of a kernel. `name` is mangled.
  void (*local_memory)(void* self, const char* name, std::uint32_t bytes);
  /// The SMs of a green context, or 0 for one that has them all. Either no context is reported or
  /// all are, except for green contexts created before tracing began.
  void (*context)(void* self, std::uint32_t context, std::uint32_t sms);
  /// Some kernels ran in a range that was opened before recording began, so its name is unknown.
  void (*unrecorded_range)(void* self);
  void (*api_call)(void* self, const TransferEvent* event);
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
