// Finds the range of a timeline that launched each kernel, and filters the timeline.
#pragma once

#include <cli/transform/filter.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace command {

inline std::uint64_t end_ns(const TimeSpan& span) {
  return detail::saturating_sum(span.start_ns, span.duration_ns);
}

class RangeNesting {
 public:
  static constexpr std::size_t none = SIZE_MAX;

  /// Sorts `ranges` by thread and time, so that each comes after its parent.
  explicit RangeNesting(std::vector<RangeSpan>& ranges) : ranges_(ranges) {
    std::stable_sort(ranges.begin(), ranges.end(), [](const RangeSpan& a, const RangeSpan& b) {
      return std::tie(a.thread, a.start_ns, b.duration_ns) <
             std::tie(b.thread, b.start_ns, a.duration_ns);
    });
    for (std::size_t at = 0; at < ranges.size(); ++at)
      parents_.push_back(open_at(at - 1, ranges[at].thread, ranges[at].start_ns));
  }

  [[nodiscard]] std::size_t parent(std::size_t range) const { return parents_[range]; }

  /// The innermost range that was open at the span's launch call.
  [[nodiscard]] std::size_t launcher(const GpuSpan& span) const {
    if (!span.called_ns) return none;
    const auto later = std::partition_point(ranges_.begin(), ranges_.end(), [&](const auto& range) {
      return std::tie(range.thread, range.start_ns) <= std::tie(span.thread, *span.called_ns);
    });
    return open_at(static_cast<std::size_t>(later - ranges_.begin()) - 1, span.thread,
                   *span.called_ns);
  }

 private:
  /// The innermost of `latest` and its parents that is still open. Callers rely on 0 - 1 == `none`.
  [[nodiscard]] std::size_t open_at(std::size_t latest, std::uint32_t thread,
                                    std::uint64_t time_ns) const {
    if (latest == none || ranges_[latest].thread != thread) return none;
    while (latest != none && end_ns(ranges_[latest]) <= time_ns) latest = parents_[latest];
    return latest;
  }

  const std::vector<RangeSpan>& ranges_;
  std::vector<std::size_t> parents_;
};

/// Which of a kernel's launches pass a filter.
enum class KeptLaunches : std::uint8_t { none, inside_ops, all };

/// Keeps the selected launches and the ranges around them. `kept` is indexed like `timeline.names`.
inline void keep_launches(Timeline& timeline, const std::vector<KeptLaunches>& kept,
                          const std::vector<std::string>& ops) {
  std::vector<bool> is_op;
  is_op.reserve(timeline.names.size());
  for (const std::string& name : timeline.names) is_op.push_back(holds_any(name, ops));
  const RangeNesting nesting(timeline.ranges);
  std::vector<bool> is_inside(timeline.ranges.size());
  for (std::size_t at = 0; at < is_inside.size(); ++at) {
    const std::size_t parent = nesting.parent(at);
    is_inside[at] =
        is_op[timeline.ranges[at].name] || (parent != RangeNesting::none && is_inside[parent]);
  }

  // If kernels were not traced, the filter selects the ranges directly.
  std::vector<bool> is_needed =
      timeline.gpu.empty() ? is_inside : std::vector<bool>(is_inside.size());
  for (const GpuSpan& span : std::exchange(timeline.gpu, {})) {
    std::size_t range = nesting.launcher(span);
    const KeptLaunches rule = span.is_kernel ? kept[span.name] : KeptLaunches::none;
    const bool is_in_ops = range != RangeNesting::none && is_inside[range];
    if (rule == KeptLaunches::none || (rule == KeptLaunches::inside_ops && !is_in_ops)) continue;
    timeline.gpu.push_back(span);
    for (; range != RangeNesting::none && !is_needed[range]; range = nesting.parent(range))
      is_needed[range] = true;
  }
  std::size_t at = 0;
  for (const RangeSpan& range : std::exchange(timeline.ranges, {})) {
    if (is_needed[at++]) timeline.ranges.push_back(range);
  }
}

}  // namespace command
