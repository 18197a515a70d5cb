// Concatenates the timelines of one process's recording windows.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/session/options.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace inject {

/// Each timeline's times start at 0, so `more` is shifted to follow the existing one. The result
/// keeps to one session's `max_events`.
inline void append_timeline(autokernel::Profile& profile, const autokernel::Timeline& more) {
  constexpr std::uint64_t gap_ns = 1'000'000;
  const std::size_t max_events = autokernel::SessionOptions{}.max_events;
  autokernel::Timeline& all = profile.timeline ? *profile.timeline : profile.timeline.emplace();
  std::uint64_t offset_ns = 0;
  const auto move_offset_past = [&offset_ns](const autokernel::TimeSpan& span) {
    offset_ns = std::max(offset_ns, span.start_ns + span.duration_ns + gap_ns);
  };
  std::for_each(all.ranges.begin(), all.ranges.end(), move_offset_past);
  std::for_each(all.gpu.begin(), all.gpu.end(), move_offset_past);

  autokernel::detail::NumberByName numbers;
  for (const std::string& name : all.names) autokernel::detail::number_of(numbers, name);
  bool is_full = false;
  const auto append = [&](auto& spans, auto span) {
    if (spans.size() >= max_events) return static_cast<void>(is_full = true);
    const std::string& name = more.names[span.name];
    span.name = static_cast<std::uint32_t>(autokernel::detail::number_of(numbers, name));
    if (span.name == all.names.size()) all.names.push_back(name);
    span.start_ns += offset_ns;
    spans.push_back(span);
  };
  for (const autokernel::RangeSpan& span : more.ranges) append(all.ranges, span);
  for (autokernel::GpuSpan span : more.gpu) {
    if (span.called_ns) *span.called_ns += offset_ns;
    append(all.gpu, span);
  }

  const std::string warning =
      "The timeline is full, and lacks the end of its last windows; the totals have them. Record "
      "less.";
  std::vector<std::string>& warnings = profile.warnings;
  if (is_full && std::count(warnings.begin(), warnings.end(), warning) == 0)
    warnings.push_back(warning);
}

}  // namespace inject
