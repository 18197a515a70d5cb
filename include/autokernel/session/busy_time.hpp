// The length of a union of intervals that arrive in any order, in bounded memory.
#pragma once

#include <autokernel/model/version.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class BusyTime {
 public:
  explicit BusyTime(std::size_t max_intervals = std::size_t{1} << 18U) : limit_(max_intervals) {}

  void add(std::uint64_t start, std::uint64_t end) {
    if (start < horizon_) {
      // What it overlaps is forgotten. Assume nothing, as far as the idle time allows.
      const std::uint64_t late = std::min(end, horizon_) - start;
      origin_ = std::min(origin_, start);
      folded_ = std::min(folded_ + late, horizon_ - origin_);
      estimated_ = true;
      start = horizon_;
    }
    if (start >= end) return;
    intervals_.push_back({start, end});
    if (intervals_.size() >= limit_) fold_oldest();
  }

  std::uint64_t total() {
    merge();
    std::uint64_t sum = folded_;
    for (const Interval& interval : intervals_) sum += interval.end - interval.start;
    return sum;
  }

  /// Whether an interval came too late to be compared with its neighbours.
  [[nodiscard]] bool estimated() const { return estimated_; }

 private:
  struct Interval {
    std::uint64_t start;
    std::uint64_t end;
  };

  void merge() {
    std::sort(intervals_.begin(), intervals_.end(),
              [](const Interval& a, const Interval& b) { return a.start < b.start; });
    std::size_t kept = 0;
    for (const Interval& next : intervals_) {
      if (kept != 0 && next.start <= intervals_[kept - 1].end) {
        intervals_[kept - 1].end = std::max(intervals_[kept - 1].end, next.end);
      } else {
        intervals_[kept++] = next;
      }
    }
    intervals_.resize(kept);
  }

  void fold_oldest() {
    merge();
    if (intervals_.size() <= limit_ / 2) return;
    if (horizon_ == 0) origin_ = intervals_.front().start;
    const auto keep = intervals_.end() - static_cast<std::ptrdiff_t>(limit_ / 2);
    for (auto old = intervals_.begin(); old != keep; ++old) {
      folded_ += old->end - old->start;
      horizon_ = old->end;
    }
    intervals_.erase(intervals_.begin(), keep);
  }

  std::size_t limit_;
  std::vector<Interval> intervals_;
  std::uint64_t folded_ = 0;  ///< busy time between `origin_` and `horizon_`
  std::uint64_t origin_ = 0;
  std::uint64_t horizon_ = 0;
  bool estimated_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
