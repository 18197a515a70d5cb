// What one GPU's records show together, and not one by one.
#pragma once

#include <autokernel/detail/aggregate/busy_time.hpp>
#include <autokernel/detail/aggregate/idle_time.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class DeviceTime {
 public:
  /// Memory is bounded unless `keeps_all`, which a file needs if it lists one stream after another.
  explicit DeviceTime(bool keeps_all = false)
      : idle(keeps_all ? IdleTime(SIZE_MAX) : IdleTime()),
        busy_(keeps_all ? BusyTime(SIZE_MAX) : BusyTime()) {}

  /// Returns whether the kernel counts among `KernelSplit::chained_calls`.
  bool add_kernel(const Period& span, OpType type, std::uint32_t stream) {
    if (type == OpType::communication && !communicates_) {
      communicates_ = true;
      computing_ = busy_;
    }
    busy_.add(span.start_ns, span.end_ns);
    if (communicates_ && type != OpType::communication) computing_.add(span.start_ns, span.end_ns);
    idle.add(span);

    constexpr std::size_t max_streams = 4096;
    if (previous_.size() > max_streams) previous_.clear();
    std::uint64_t& previous = previous_[stream];
    const bool is_chained = previous != 0 && previous != span.range;
    previous = is_memory_bound(type) || type == OpType::index ? span.range : 0;
    return is_chained;
  }

  /// Adds to `gpu_busy_ns` and `exposed_communication_ns`.
  void add_to(Run& run) {
    const std::uint64_t busy_ns = busy_.total();
    add_known(run.gpu_busy_ns, busy_ns);
    if (communicates_)
      run.exposed_communication_ns += busy_ns - std::min(busy_ns, computing_.total());
  }

  [[nodiscard]] bool is_estimated() const { return busy_.estimated(); }

  IdleTime idle;

 private:
  BusyTime busy_;
  BusyTime computing_;  ///< unused until the first communication kernel
  bool communicates_ = false;
  IntegerMap previous_;  ///< by stream: the range of its latest kernel if that was memory-bound
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
