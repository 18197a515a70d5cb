// The first launches of a window, each with its own time and counts.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/aggregate/request_sums.hpp>
#include <autokernel/detail/aggregate/site_aggregator.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// What one macro has added: the first words of a CountEvent for a site; for a loop, trips and
/// entries.
struct Gain {
  std::string text;
  std::uint32_t unit;
  std::uint64_t words[3];
  RequestSums requests = {};  ///< in place of the words
};

template <class Words>
Gain gain_of(const std::string& text, std::uint32_t unit, std::uint32_t share, const Words& words) {
  if (share == request_share) return {text, unit, {}, RequestSums::of(words)};
  if (!is_loop_text(text.c_str())) return {text, unit, {words[0], words[1], words[2]}};
  return {text, unit, {words[0], trips_from(words, 0, 0, 0).entries, 0}};
}

class LaunchAggregator {
 public:
  explicit LaunchAggregator(std::size_t most) : most_(most) {}

  [[nodiscard]] bool awaits_counts() const { return read_ < launches_.size(); }

  void add(const KernelEvent& event, const KernelRow& row) {
    if (most_ == 0) return;
    // Records come in any order, and the kernels of one replay share a call.
    const auto order = [](const KernelEvent& of) { return std::pair(of.sequence, of.start_ns); };
    auto at = launches_.end();
    while (at != unread() && order(std::prev(at)->event) > order(event)) --at;
    launches_.insert(at, {event, row, {}, false});
    if (launches_.size() <= most_) return;
    launches_.pop_back();
    ++left_out_;
  }

  /// Gives what a key has gained since the last reading, in `launches` launches (0 if unknown), to
  /// the one launch since then that it can have come from.
  void credit(const KeyEvent& key, std::uint64_t launches, const std::vector<Gain>& gains) {
    const auto fits = [&](const KernelEvent& event) {
      const auto* const end = std::end(key.launch_ids);
      return event.context == key.context &&
             (!key.knows_geometry || shape_of(event.geometry) == shape_of(key.geometry)) &&
             (launches != 1 || std::find(key.launch_ids, end, event.launch_id + 1) != end);
    };
    std::vector<Launch*> found;
    for (auto at = unread(); at != launches_.end(); ++at) {
      if (fits(at->event)) found.push_back(&*at);
    }
    if (found.size() == 1 && launches <= 1) {
      found[0]->gains.insert(found[0]->gains.end(), gains.begin(), gains.end());
      return;
    }
    for (auto at = unread(); at != launches_.end(); ++at)
      at->is_mixed |= found.empty() || fits(at->event);
  }

  /// The same where there can be no doubt.
  void credit_last(const Gain& gain) { launches_.back().gains.push_back(gain); }

  /// The counts of a launch that was left out come with those of any that had not been read.
  void end_reading() {
    for (; read_ < launches_.size(); ++read_) launches_[read_].is_mixed |= left_out_ != 0;
  }

  /// After the profile's sites and loops, which `sites` has filled.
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
      launch.kernel = kernels.name(from.row.kernel);
      launch.op = ranges.name(event.range);
      launch.device = event.device;
      std::copy_n(event.geometry.grid, 3, launch.grid.begin());
      std::copy_n(event.geometry.block, 3, launch.block.begin());
      if (event.start_ns != 0 && event.end_ns >= event.start_ns) {
        launch.start_ns = event.start_ns - first_ns;
        launch.duration_ns = event.end_ns - event.start_ns;
      }
      launch.counted = !has_counts || (was_read && !from.is_mixed);
      if (!launch.counted) continue;
      std::map<std::size_t, RequestSums> requests;  // by site
      for (const Gain& gain : from.gains) add_gain(launch, requests, gain, profile, sites);
      for (LaunchSite& site : launch.sites) requests[site.index].give_to(site);
    }
    if (left_out_ != 0) {
      profile.warnings.push_back("Only the first " + std::to_string(most_) +
                                 " launches are kept apart; the totals also have the other " +
                                 std::to_string(left_out_) + ". Raise max_launches.");
    }
  }

 private:
  struct Launch {
    KernelEvent event;  ///< its name is dead
    KernelRow row;
    std::vector<Gain> gains;
    bool is_mixed;  ///< its counts cannot be told from another launch's
  };

  std::vector<Launch>::iterator unread() {
    return launches_.begin() + static_cast<std::ptrdiff_t>(read_);
  }

  /// The share for the line at `place`, kept in the order of the lines. Null if that was dropped.
  template <class Line, class Share>
  static Share* share_of(const Place& place, const std::vector<Line>& lines,
                         std::vector<Share>& shares) {
    std::size_t index = 0;
    while (index < lines.size() && !SiteAggregator::is_same(lines[index], place)) ++index;
    if (index == lines.size()) return nullptr;
    auto at = shares.begin();
    while (at != shares.end() && at->index < index) ++at;
    if (at == shares.end() || at->index != index) (at = shares.emplace(at))->index = index;
    return &*at;
  }

  static void add_gain(KernelLaunch& launch, std::map<std::size_t, RequestSums>& requests,
                       const Gain& gain, const Profile& profile, const SiteAggregator& sites) {
    const std::optional<SiteText> text = parse_site_text(gain.text);
    const std::optional<Place> place = text ? sites.place_of(*text, gain.unit) : std::nullopt;
    if (!text || !place) return;
    if (!text->loop_kind) {
      if (LaunchSite* site = share_of(*place, profile.sites, launch.sites)) {
        detail::add(*site, {gain.words[0], gain.words[1], gain.words[2]});
        requests[site->index].add(gain.requests);
      }
    } else if (LaunchLoop* loop = share_of(*place, profile.loops, launch.loops)) {
      loop->trips += gain.words[0];
      loop->entries += gain.words[1];
    }
  }

  std::size_t most_;
  std::vector<Launch> launches_;
  std::size_t read_ = 0;  ///< the launches before this one have had their reading
  std::uint64_t left_out_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
