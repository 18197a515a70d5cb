// Keeps the time and the counts of each of the first launches, for `SessionOptions::per_launch`.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/line_counts.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/aggregate/site_aggregator.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Launches are added first. Their counts follow with the next reading of the counters.
class LaunchAggregator {
 public:
  explicit LaunchAggregator(std::size_t max_launches) : max_launches_(max_launches) {}

  [[nodiscard]] bool has_unread_launches() const { return read_ < launches_.size(); }

  void add(const KernelEvent& event, const KernelRow& row) {
    if (max_launches_ == 0) return;
    // Records arrive in any order, and the kernels of one graph replay share a sequence number.
    const auto order = [](const KernelEvent& of) { return std::pair(of.sequence, of.start_ns); };
    launches_.push_back({event, row.kernel, {}, false});
    for (std::size_t at = launches_.size() - 1;
         at > read_ && order(launches_[at - 1].event) > order(event); --at)
      std::swap(launches_[at - 1], launches_[at]);
    if (launches_.size() <= max_launches_) return;
    launches_.pop_back();
    ++left_out_;
  }

  /// Assigns what a counter key has counted since the last reading, in `launches` launches (0 if
  /// unknown), to the only unread launch that matches the key. Without a unique match, the
  /// candidates are marked as ambiguous.
  void add_counts(const KeyEvent& key, std::uint64_t launches, std::vector<LineCounts> counts) {
    const auto matches = [&](const KernelEvent& event) {
      const auto* const end = std::end(key.launch_ids);
      return event.context == key.context &&
             (!key.knows_geometry || shape_of(event.geometry) == shape_of(key.geometry)) &&
             (launches != 1 || std::find(key.launch_ids, end, event.launch_id + 1) != end);
    };
    std::size_t candidates = 0;
    for (std::size_t at = read_; at < launches_.size(); ++at)
      candidates += matches(launches_[at].event) ? 1U : 0U;
    for (std::size_t at = read_; at < launches_.size(); ++at) {
      Launch& launch = launches_[at];
      if (candidates != 0 && !matches(launch.event)) continue;
      if (candidates == 1 && launches <= 1) {
        for (LineCounts& line : counts) launch.counts.push_back(std::move(line));
      } else {
        launch.is_ambiguous = true;
      }
    }
  }

  /// For a source that knows that the counts belong to the launch that it has just added.
  void add_counts_to_last(LineCounts counts) {
    launches_.back().counts.push_back(std::move(counts));
  }

  /// Once a launch has been left out, its counts may be mixed with those of any unread launch.
  void end_reading() {
    for (; read_ < launches_.size(); ++read_) launches_[read_].is_ambiguous |= left_out_ != 0;
  }

  /// `sites` must have been built for the same profile.
  void fill(Profile& profile, const SiteAggregator& sites, const KernelAggregator& kernels,
            const RangeAggregator& ranges) const {
    std::uint64_t first_ns = UINT64_MAX;
    for (const Launch& launch : launches_) {
      if (launch.event.start_ns != 0) first_ns = std::min(first_ns, launch.event.start_ns);
    }
    const bool has_counts = !profile.sites.empty() || !profile.loops.empty();
    for (const Launch& from : launches_) {
      const KernelEvent& event = from.event;
      const bool was_read = profile.launches.size() < read_;
      KernelLaunch& launch = profile.launches.emplace_back();
      launch.kernel = kernels.name(from.kernel);
      launch.op = ranges.name(event.range);
      launch.device = event.device;
      std::copy_n(event.geometry.grid, 3, launch.grid.begin());
      std::copy_n(event.geometry.block, 3, launch.block.begin());
      launch.duration_ns = duration_of(event);
      if (launch.duration_ns) launch.start_ns = event.start_ns - first_ns;
      launch.counted = !has_counts || (was_read && !from.is_ambiguous);
      if (launch.counted) fill_lines(launch, from.counts, sites);
    }
    if (left_out_ == 0) return;
    profile.warnings.push_back(
        fmt::format("Only the first {} launches are listed; the totals also include the other {}. "
                    "Raise max_launches.",
                    max_launches_, left_out_));
  }

 private:
  struct Launch {
    KernelEvent event;  ///< its `name` dangles
    std::uint32_t kernel;
    std::vector<LineCounts> counts;
    bool is_ambiguous;  ///< its counts cannot be separated from those of another launch
  };

  /// Lists the launch's sites and loops in the order of the profile's.
  static void fill_lines(KernelLaunch& launch, const std::vector<LineCounts>& lines,
                         const SiteAggregator& sites) {
    Positions indices(lines.size());
    for (std::size_t i = 0; i < lines.size(); ++i) indices[i] = sites.index_of(lines[i]);
    RequestSums requests;  // of the last site
    for (const std::size_t at : positions_by(lines.size(), [&](auto i) { return indices[i]; })) {
      const LineCounts& line = lines[at];
      const std::size_t index = indices[at];
      if (index == SiteAggregator::not_listed) break;
      if (line.text.loop_kind) {
        if (launch.loops.empty() || launch.loops.back().index != index)
          launch.loops.emplace_back().index = index;
        launch.loops.back().entries += line.trips.entries;
        launch.loops.back().trips += line.trips.trips;
        continue;
      }
      if (launch.sites.empty() || launch.sites.back().index != index) {
        launch.sites.emplace_back().index = index;
        requests = {};
      }
      LaunchSite& site = launch.sites.back();
      detail::add(site, line.elements);
      requests.add(line.requests);
      if (!requests.attach_to(site)) site.requests.reset();
    }
  }

  std::size_t max_launches_;
  std::vector<Launch> launches_;
  std::size_t read_ = 0;  ///< the counters have been read for the launches before this one
  std::uint64_t left_out_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
