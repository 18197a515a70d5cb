// The emulator as a source of counts. Unlike a GPU, it reports each launch with its kernel and op.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_aggregator.hpp>
#include <autokernel/detail/aggregate/line_counts.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/struct_size.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class EmulatedAggregator {
 public:
  EmulatedAggregator(std::size_t max_rows, std::size_t max_launches)
      : max_rows_(max_rows), kernels_(max_rows), launches_(max_launches) {}

  void add(const EmulatedLaunch& launch) {
    KernelEvent event{};
    event.name = launch.name;
    event.range = launch.range;
    event.geometry = launch.geometry;
    const KernelRow row = kernels_.add(event);
    launches_.add(event, row);
    const std::size_t group = group_of(launch, row);
    Origin& origin = groups_[group].origin;
    origin.launches = origin.launches.value_or(0) + 1;
    groups_[group].exact &= launch.finished;
    const auto* bytes = reinterpret_cast<const char*>(launch.counts);
    for (std::size_t i = 0; i < launch.count_size; ++i) {
      const char* entry = bytes + (i * launch.counts->struct_size);
      add(group, copy_known_members(reinterpret_cast<const CountEvent*>(entry)));
    }
    launches_.end_reading();
    if (launch.problem != nullptr && problems_.size() < max_problems)
      insert_unique<std::string>(problems_, launch.problem);
  }

  [[nodiscard]] bool empty() const { return groups_.empty(); }
  [[nodiscard]] const KernelAggregator& kernels() const { return kernels_; }
  [[nodiscard]] const LaunchAggregator& launches() const { return launches_; }
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  [[nodiscard]] std::vector<CountGroup> groups(const RangeAggregator& ranges) const {
    std::vector<CountGroup> groups = groups_;
    for (std::size_t i = 0; i < groups.size(); ++i)
      groups[i].origin.op = ranges.name(group_ranges_[i]);
    return groups;
  }

 private:
  static constexpr std::size_t max_problems = 100;

  /// There is a group for each kernel, range and set of AK_KERNEL values. Beyond `max_rows`,
  /// launches with new values share one group for each kernel and range.
  std::size_t group_of(const EmulatedLaunch& launch, const KernelRow& row) {
    std::string key = fmt::format("{} {}", row.kernel, row.range);
    for (std::size_t i = 0; i < launch.value_count; ++i)
      key += fmt::format(" {}", launch.values[i]);
    const bool merged =
        groups_.size() >= max_rows_ && launch.value_count != 0 && group_numbers_.count(key) == 0;
    if (merged) key = fmt::format("{} {} merged", row.kernel, row.range);
    const std::size_t number = number_of(group_numbers_, std::move(key));
    if (number < groups_.size()) return number;

    group_ranges_.push_back(row.range);
    Origin& origin = groups_.emplace_back().origin;
    origin.kernel = kernels_.name(row.kernel);
    origin.merged = merged;
    if (!merged && launch.value_names != nullptr)
      origin.values = named_values(launch.value_names, launch.values, launch.value_count);
    return number;
  }

  void add(std::size_t group, const CountEvent& event) {
    const char* unit_name = event.text + std::strlen(event.text) + 1;
    const auto unit = static_cast<std::uint32_t>(number_of(unit_numbers_, unit_name));
    std::vector<LineCounts>& lines = groups_[group].lines;
    std::string key = fmt::format("{} {} {}", group, unit, event.text);
    auto known = line_numbers_.find(key);
    if (known == line_numbers_.end()) {
      const std::optional<SiteText> text = parse_site_text(event.text);
      if (!text) return;
      known = line_numbers_.try_emplace(std::move(key), lines.size()).first;
      lines.push_back({*text, unit});
    }
    LineCounts& sum = lines[known->second];
    sum.add(event);
    if (!launches_.has_unread_launches()) return;
    LineCounts own{sum.text, unit};
    own.add(event);
    launches_.add_counts_to_last(std::move(own));
  }

  std::size_t max_rows_;
  KernelAggregator kernels_;
  LaunchAggregator launches_;
  std::vector<CountGroup> groups_;  ///< without their ops, whose names may not have arrived yet
  std::vector<RangeId> group_ranges_;
  NumberByName group_numbers_;
  NumberByName line_numbers_;  ///< positions in a group's `lines`
  NumberByName unit_numbers_;
  std::vector<std::string> problems_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
