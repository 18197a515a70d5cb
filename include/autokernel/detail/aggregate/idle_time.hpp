// Finds the gaps in which a GPU waited for the host. Takes records in any order, in bounded memory.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/model/hardware.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// For one device.
class IdleTime {
 public:
  /// Kernels that are queued follow each other more closely than this.
  static constexpr std::uint64_t min_gap_ns = 2'000;
  /// No launch takes longer, in a framework or by hand, so in a longer gap the host did other work.
  static constexpr std::uint64_t max_gap_ns = 100'000;
  /// A kernel that began this soon after its launch call was not queued.
  static constexpr std::uint64_t launch_latency_ns = 30'000;

  explicit IdleTime(std::size_t max_spans = std::size_t{1} << 16U) : limit_(max_spans) {}

  /// The gap before this record is charged to `row`. `called_ns` is the time of the launch call; it
  /// is 0 for a copy, or if unknown.
  void add(std::uint64_t start_ns, std::uint64_t end_ns, std::uint64_t called_ns, std::size_t row) {
    if (called_ns != 0 && row >= folded_.rows.size()) folded_.rows.resize(row + 1);
    if (start_ns < folded_.horizon_ns) {
      folded_.busy_until_ns = std::max(folded_.busy_until_ns, end_ns);
      missed_ns_ += end_ns - start_ns;
      return;
    }
    Span span{start_ns, end_ns, called_ns, row};
    // Join records with no gap between them: the GPU can have waited only for the first.
    if (!spans_.empty() && start_ns < spans_.back().end_ns + min_gap_ns &&
        spans_.back().start_ns < end_ns + min_gap_ns) {
      if (spans_.back().start_ns <= start_ns) span = spans_.back();
      span.end_ns = std::max(end_ns, spans_.back().end_ns);
      spans_.pop_back();
    }
    is_in_order_ &= spans_.empty() || spans_.back().start_ns <= span.start_ns;
    spans_.push_back(span);
    if (spans_.size() < limit_) return;
    fold(folded_, limit_ / 2);
    spans_.erase(spans_.begin(), spans_.begin() + static_cast<std::ptrdiff_t>(limit_ / 2));
  }

  /// Indexed by row, up to the last row with a launch call. Empty if records that arrived too late
  /// may have filled much of the gaps.
  std::vector<Waits> waits() {
    Sweep all = folded_;
    fold(all, spans_.size());
    std::uint64_t gaps_ns = 0;
    for (const Waits& row : all.rows) gaps_ns += row.launch_gap_ns + row.host_gap_ns;
    if (missed_ns_ > gaps_ns / 10) all.rows.clear();
    return all.rows;
  }

 private:
  struct Span {
    std::uint64_t start_ns;
    std::uint64_t end_ns;
    std::uint64_t called_ns;
    std::size_t row;
  };

  /// The totals of the spans that start no later than `horizon_ns`.
  struct Sweep {
    std::uint64_t horizon_ns = 0;
    std::uint64_t busy_until_ns = 0;
    std::vector<Waits> rows;
  };

  void fold(Sweep& sweep, std::size_t count) {
    if (!is_in_order_) {
      const std::uint64_t origin_ns = spans_[0].start_ns;
      spans_ = in_order(spans_, [&](const Span& span) {
        return Weight{static_cast<double>(static_cast<std::int64_t>(origin_ns - span.start_ns))};
      });
      is_in_order_ = true;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (spans_[i].called_ns != 0) add_gap_before(sweep, spans_[i]);
      sweep.horizon_ns = spans_[i].start_ns;
      sweep.busy_until_ns = std::max(sweep.busy_until_ns, spans_[i].end_ns);
    }
  }

  static void add_gap_before(Sweep& sweep, const Span& span) {
    const std::uint64_t idle_from_ns = sweep.busy_until_ns;
    if (idle_from_ns == 0 || span.start_ns < idle_from_ns + min_gap_ns) return;
    // The kernel was launched in time and then queued, so the host did not delay it.
    if (span.called_ns < idle_from_ns && span.called_ns + launch_latency_ns < span.start_ns) return;
    Waits& waits = sweep.rows[span.row];
    const std::uint64_t gap_ns = span.start_ns - idle_from_ns;
    (gap_ns <= max_gap_ns ? waits.launch_gap_ns : waits.host_gap_ns) += gap_ns;
    if (gap_ns <= max_gap_ns) ++waits.late_launches;
  }

  std::size_t limit_;
  std::vector<Span> spans_;
  bool is_in_order_ = true;
  Sweep folded_;
  std::uint64_t missed_ns_ = 0;  ///< the length of the spans that arrived too late to be folded
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
