// The C interface of the process's one recorder, whose code may live in another shared object.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct EmulatedLaunch;  // process/count_events.hpp
struct Observer;

/// What one session needs recorded.
struct RecordOptions {
  std::size_t struct_size = sizeof(RecordOptions);
  bool times;
  bool masks;
  bool loops;
  /// The session was opened from a static initialiser, so the recorder must neither start CUDA nor
  /// wait for another thread.
  bool in_static_init;
  std::size_t max_rows;
  std::size_t per_launch_limit;  ///< the counters are read after each of this many launches
  std::size_t timeline;          ///< this many ranges and kernels are kept with their times
  bool in_cuda_init;             ///< as `in_static_init`, but CUDA must not be called at all
};

/// Identifies a stack of ranges. It expires when the last session closes.
struct RangeHandle {
  std::uint64_t generation;
  void* node;  ///< null for none
};

struct RecorderApi {
  std::size_t struct_size = sizeof(RecorderApi);
  /// Opens a range on the calling thread. See ranges/range_key.hpp for `key`, which is copied.
  void (*push)(const std::uint64_t* key, std::size_t size);
  /// Closes the innermost of the calling thread's pushes. Call it once for each push, even if
  /// recording has ended.
  void (*pop)();
  /// Starts sending events to `observer`, which must stay alive until it is closed.
  void (*open)(const Observer* observer, const RecordOptions* record_options);
  /// Waits for the GPU, sends the pending events and then calls `Observer::flushed`. Does nothing
  /// in a forked child. `is_last` is true if the session will take no later profile.
  void (*flush)(const Observer* observer, bool is_last);
  void (*close)(const Observer* observer);
  /// Fills in the range of a launch that the calling thread has emulated, and sends it to every
  /// observer.
  void (*emulated)(EmulatedLaunch* launch);
  /// Like `flush`, but sends only what has finished, and does not wait for the GPU.
  void (*poll)(const Observer* observer);
  /// Adds to the work of the calling thread's innermost range. `dtype` is by `pack_name`.
  void (*declare)(double flops, double bytes, std::uint64_t dtype);
  /// Like `push`, for a range that may close out of order. Returns the token for `close_range`.
  std::uint64_t (*open_range)(const std::uint64_t* key, std::size_t size);
  /// Call it once for each token, in any order and on any thread, even if recording has ended.
  void (*close_range)(std::uint64_t token);
  /// The calling thread's open ranges.
  RangeHandle (*current_range)();
  /// How many different stacks of ranges there have been.
  std::size_t (*range_count)();
  /// The range with this key inside `outer`. Returns none if `outer` has expired, or if the range
  /// is new and is not added: without `adds`, or past `max_rows`.
  RangeHandle (*find_range)(RangeHandle outer, const std::uint64_t* key, std::size_t size,
                            bool adds);
  /// Like `open_range`, but continues in a range from any thread, and counts no call of it.
  std::uint64_t (*resume_range)(RangeHandle range);
  /// The session needs no more kernels or copies. While that holds for all sessions, CUPTI's
  /// records are off, and only graph captures are followed.
  void (*pause)(const Observer* observer);
  /// Waits for the GPU, and returns true if it is still busy after this long.
  bool (*stays_busy)(std::uint32_t timeout_ms);
  /// Copies up to `size` bytes of the calling thread's innermost op, and returns its full size.
  std::size_t (*current_op)(char* name, std::size_t size);
  /// Leaves the copies and memsets on a stream out of all profiles. Call it only while tracing.
  void (*ignore_stream)(void* context, void* stream);
  /// The RangeId that an event of the calling thread would have now.
  std::uint32_t (*current_range_id)();
};

/// How many of this thread's open ranges began while nothing was recording.
AK_DETAIL_PER_OBJECT inline thread_local int unrecorded_ranges = 0;

/// Whether the process has emulated kernels and no real annotated ones. The recorder then does not
/// touch the GPU.
inline bool only_emulates() {
  return load_shared(process_state().emulator) != 0 &&
         load_shared(process_state().units_registered) == 0;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
