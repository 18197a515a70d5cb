// Measures the union of time intervals that arrive in any order, in bounded memory.
#pragma once

#include <autokernel/detail/base/config.hpp>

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
      // The intervals before the horizon are gone. Assume no overlap, as far as idle time is left.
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

  /// Whether an interval arrived too late to be checked for overlap.
  [[nodiscard]] bool estimated() const { return estimated_; }

 private:
  struct Interval {
    std::uint64_t start;
    std::uint64_t end;
  };

  /// Sorts and joins the intervals. Skips those that are merged already and precede all new ones.
  void merge() {
    const auto earlier = [](const Interval& a, const Interval& b) { return a.start < b.start; };
    const auto fresh = intervals_.begin() + static_cast<std::ptrdiff_t>(merged_);
    if (fresh == intervals_.end()) return;
    const auto first = std::upper_bound(
        intervals_.begin(), fresh, *std::min_element(fresh, intervals_.end(), earlier), earlier);
    if (!std::is_sorted(first, intervals_.end(), earlier))
      std::sort(first, intervals_.end(), earlier);
    auto kept = static_cast<std::size_t>(first - intervals_.begin());
    for (auto at = first; at != intervals_.end(); ++at) {
      const Interval next = *at;
      if (kept != 0 && next.start <= intervals_[kept - 1].end) {
        intervals_[kept - 1].end = std::max(intervals_[kept - 1].end, next.end);
      } else {
        intervals_[kept++] = next;
      }
    }
    intervals_.resize(kept);
    merged_ = kept;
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
    merged_ = intervals_.size();
  }

  std::size_t limit_;
  std::vector<Interval> intervals_;
  std::size_t merged_ = 0;    ///< this many at the front are sorted and disjoint
  std::uint64_t folded_ = 0;  ///< busy time between `origin_` and `horizon_`
  std::uint64_t origin_ = 0;
  std::uint64_t horizon_ = 0;  ///< the end of the last interval that was folded into `folded_`
  bool estimated_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
