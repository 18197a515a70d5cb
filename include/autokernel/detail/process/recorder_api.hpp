// The C interface of the process's one recorder, whose code may live in another shared object.
#pragma once

#include <autokernel/detail/process/process_state.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct EmulatedLaunch;  // process/count_events.hpp
struct Observer;

/// What a window wants recorded.
struct RecordOptions {
  bool times;
  bool masks;
  bool loops;
  /// Opened from a static initialiser, so it must neither start CUDA nor wait for another thread.
  bool passive;
  std::size_t max_rows;
  std::size_t launches_apart;  ///< so many launch calls are each followed by a reading
  std::size_t timeline;        ///< so many ranges and kernels are kept with their times
  bool in_cuda_init;           ///< passive, and inside cuInit: it may not call CUDA at all
};

struct RecorderApi {
  /// Opens a range on the calling thread. See ranges/range_key.hpp for `key`, which is copied.
  void (*push)(const std::uint64_t* key, std::size_t size);
  /// Closes the innermost of the calling thread's pushes. Once for each push, even if recording has
  /// ended.
  void (*pop)();
  /// Starts telling `observer`, which must stay until it is closed.
  void (*open)(const Observer* observer, const RecordOptions* record_options);
  /// Waits for the GPU, and ends with `caught_up`. Does nothing in a forked child. `is_last`
  /// if the window is about to close.
  void (*catch_up)(const Observer* observer, bool is_last);
  void (*close)(const Observer* observer);
  /// Tells every window of a launch that the calling thread has emulated, and fills in its range.
  void (*emulated)(EmulatedLaunch* launch);
  /// `catch_up` with what has finished so far: it neither waits for the GPU nor disturbs it.
  void (*peek)(const Observer* observer);
  /// Adds to the work of the calling thread's innermost range. `dtype` is by `pack_name`.
  void (*declare)(double flops, double bytes, std::uint64_t dtype);
  /// `push` for a range that knows its own end. Returns the token for `close_range`.
  std::uint64_t (*open_range)(const std::uint64_t* key, std::size_t size);
  /// Once for each token, in any order and on any thread, even if recording has ended.
  void (*close_range)(std::uint64_t token);
};

/// How many of this thread's open ranges began while nothing was recording.
AK_DETAIL_PER_OBJECT inline thread_local int unrecorded_ranges = 0;

/// Whether the process has emulated kernels and no real annotated ones. Then it is left off the
/// GPU.
inline bool only_emulates() {
  return load_shared(process_state().emulator) != 0 &&
         load_shared(process_state().unit_changes) == 0;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
