// A thread-safe WallTime: the program's threads end steps while CUPTI's thread adds records.
#pragma once

#include <autokernel/detail/aggregate/wall_time.hpp>
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <mutex>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class LiveWallTime {
 public:
  void end_step() {
    const std::lock_guard<std::mutex> lock(mutex_);
    wall_time_.add_boundary(steady_ns());
  }

  /// `event` is a KernelEvent or a TransferEvent.
  template <class Event>
  void add(const Event& event, bool is_kernel) {
    if (event.start_ns == 0 || event.end_ns < event.start_ns) return;
    const std::uint64_t launched_ns = event.called_ns != 0 ? event.called_ns : event.start_ns;
    const std::lock_guard<std::mutex> lock(mutex_);
    shares_clock_ |= event.called_ns != 0;
    // Without the type, nvcc drops the braces.
    wall_time_.add(WallTime::Activity{launched_ns, event.called_ns, event.start_ns, event.end_ns,
                                      event.device, is_kernel});
  }

  void fill(Run& run) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (shares_clock_) wall_time_.fill(run);
  }

 private:
  std::mutex mutex_;
  WallTime wall_time_;
  bool shares_clock_ = false;  ///< launch calls have times only if records use the host's clock
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
