// Keeps the first ranges, kernels and copies with their times, for `SessionOptions::timeline`.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class TimelineAggregator {
 public:
  explicit TimelineAggregator(std::size_t max_events) : max_events_(max_events) {}

  /// `thread` has opened `range`, or closed its innermost range if that is `no_range`.
  void add_range_boundary(std::uint32_t thread, RangeId range, std::uint64_t time_ns) {
    if (max_events_ == 0) return;
    const auto open = std::find_if(open_.rbegin(), open_.rend(), [&](std::size_t at) {
      return kept_.ranges[at].thread == thread;
    });
    if (range == no_range) {
      if (open == open_.rend()) return;
      if (dropped_inside_[*open] != 0) return static_cast<void>(--dropped_inside_[*open]);
      kept_.ranges[*open].duration_ns = time_ns - kept_.ranges[*open].start_ns;
      open_.erase(open.base() - 1);
    } else if (kept_.ranges.size() < max_events_) {
      open_.push_back(kept_.ranges.size());
      dropped_inside_.push_back(0);
      kept_.ranges.push_back({{range, time_ns, 0}, thread});
    } else {
      dropped_ranges_ = true;
      if (open != open_.rend()) ++dropped_inside_[*open];
    }
  }

  void add(const KernelEvent& event, const KernelRow& row) {
    GpuSpan* span = add_span(event, row.kernel);
    if (span == nullptr || event.called_ns == 0) return;
    span->called_ns = event.called_ns;
    span->thread = event.thread;
  }

  void add(const TransferEvent& event) {
    GpuSpan* span = add_span(event, 0);
    if (span == nullptr) return;
    span->name = number_in(kept_, kinds_, event.kind);
    span->is_kernel = false;
  }

  /// Ranges that are still open end now.
  void fill(Profile& profile, const KernelAggregator& kernels,
            const RangeAggregator& ranges) const {
    if (max_events_ == 0) return;
    Timeline& timeline = profile.timeline.emplace(kept_);
    NumberByName numbers = kinds_;
    for (const std::size_t at : open_)
      timeline.ranges[at].duration_ns = steady_ns() - timeline.ranges[at].start_ns;
    std::uint64_t first_ns = UINT64_MAX;
    for (const RangeSpan& span : timeline.ranges) first_ns = std::min(first_ns, span.start_ns);
    for (const GpuSpan& span : timeline.gpu)
      first_ns = std::min({first_ns, span.start_ns, span.called_ns.value_or(first_ns)});
    for (RangeSpan& span : timeline.ranges) {
      span.name = number_in(timeline, numbers, ranges.name(span.name));
      span.start_ns -= first_ns;
    }
    for (GpuSpan& span : timeline.gpu) {
      if (span.is_kernel) span.name = number_in(timeline, numbers, kernels.name(span.name));
      span.start_ns -= first_ns;
      if (span.called_ns) *span.called_ns -= first_ns;
    }
    // The recorder stops reporting ranges once every timeline is full, so use their calls.
    const std::uint64_t ranges_left_out =
        dropped_ranges_ ? std::max<std::uint64_t>(ranges.calls(), max_events_ + 1) - max_events_
                        : 0;
    const std::uint64_t left_out = ranges_left_out + gpu_left_out_;
    if (left_out == 0) return;
    profile.warnings.push_back(
        fmt::format("The timeline is full, and lacks the last {} ranges, kernels and copies; the "
                    "totals have them. Raise max_events, or record less.",
                    left_out));
  }

 private:
  static std::uint32_t number_in(Timeline& timeline, NumberByName& numbers,
                                 const std::string& name) {
    const std::size_t number = number_of(numbers, name);
    if (number == timeline.names.size()) timeline.names.push_back(name);
    return static_cast<std::uint32_t>(number);
  }

  template <class Event>
  GpuSpan* add_span(const Event& event, std::uint32_t name) {
    if (max_events_ == 0 || !duration_of(event)) return nullptr;
    if (kept_.gpu.size() == max_events_) {
      ++gpu_left_out_;
      return nullptr;
    }
    const std::uint64_t time_ns = event.end_ns - event.start_ns;
    const GpuSpan span{{name, event.start_ns, time_ns}, event.device, event.stream, true, {}, 0};
    return &kept_.gpu.emplace_back(span);
  }

  std::size_t max_events_;
  /// Until `fill`, the `name` of a range is its RangeId, and that of a kernel is its number in
  /// the KernelAggregator.
  Timeline kept_;
  NumberByName kinds_;
  std::vector<std::size_t> open_;  ///< indices in `kept_.ranges`, of all threads
  /// For each kept range: the number of dropped ranges that are now open inside it.
  std::vector<std::uint32_t> dropped_inside_;
  bool dropped_ranges_ = false;
  std::uint64_t gpu_left_out_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
