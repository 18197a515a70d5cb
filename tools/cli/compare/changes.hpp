// Computes what changed between two profiles, per iteration. The result points into both.
#pragma once

#include <cli/compare/noise.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace command::compare {

/// `changed`: only calls or counts differ. `worse`, `better`: the share of idle lanes differs, or
/// else the `extra_passes`.
enum class Verdict : std::uint8_t { same, slower, faster, worse, better, changed, added, removed };

constexpr std::string_view verdict_name(Verdict verdict) {
  constexpr std::string_view words[] = {"same",   "slower",  "faster", "worse",
                                        "better", "changed", "added",  "removed"};
  return words[static_cast<std::size_t>(verdict)];
}

/// A kernel, an op or a total, in one profile.
struct Timed {
  std::string_view name;
  double calls = 0;
  double time_ns = 0;
  bool has_time = false;
  std::size_t position = 0;  ///< in the profile's kernels or ops
};

/// A site or a loop, in one profile.
struct Counted {
  const Place* place = nullptr;
  detail::Waste waste;  ///< over the whole profile
  double count = 0;     ///< elements or trips
  bool exact = true;
  const Site* site = nullptr;  ///< this or `loop` is set
  const Loop* loop = nullptr;
};

template <class Side>
struct Change {
  std::optional<Side> before;
  std::optional<Side> after;
  Verdict verdict = Verdict::same;
  double noise_ns = 0;  ///< if both have times
  Evidence evidence = {};
  double host_drift = 0;       ///< for the wall time, in addition to `Diff::drift`
  MedianGrowth of_steps = {};  ///< for a total, if both runs have steps

  /// NEW's side, or OLD's if the item was removed.
  [[nodiscard]] const Side& latest() const { return after ? *after : *before; }
};

using TimeChange = Change<Timed>;
using LineChange = Change<Counted>;

/// How the totals of two profiles are made comparable.
enum class Basis : std::uint8_t {
  steps,       ///< the mean step, which leaves start-up out
  iterations,  ///< the whole run, divided by the number of steps
  runs,        ///< as `iterations`, but a run has no steps, so the two may differ in length
};

/// Each list has the largest changes first, and unchanged items last.
struct Diff {
  Basis basis = Basis::runs;
  double drift = default_drift;
  /// The work that NEW launched divided by OLD's, both at OLD's times. 1 unless `basis` is `runs`.
  double length_ratio = 1;
  /// If `basis` is `runs`: NEW lacks a tenth of OLD's kernel time, and nothing replaces it.
  bool lacks_work = false;
  TimeChange wall;
  TimeChange total;   ///< of kernels
  TimeChange copies;  ///< and memsets
  std::vector<TimeChange> kernels;
  /// Pairs of a removed and an added kernel that are the only two with their number of calls.
  std::vector<TimeChange> replaced;
  std::vector<TimeChange> ops;
  std::vector<LineChange> sites;
  std::vector<LineChange> loops;
};

/// `drift`, if given, replaces both `default_drift` and `default_host_drift`.
Diff diff_of(const Profile& before, const Profile& after, std::optional<double> drift);

std::size_t ranks_of(const Run& run);

/// Whether the profile's `iterations` counts steps, and not merged files.
bool marks_steps(const Profile& profile);

/// Whether some kernel or copy was launched but has no time, or no record.
bool has_lost_times(const Profile& profile);

inline std::optional<double> known_time(const std::optional<Timed>& side) {
  return side && side->has_time ? std::optional(side->time_ns) : std::nullopt;
}

inline bool has_times(const TimeChange& change) {
  return known_time(change.before) && known_time(change.after);
}

inline double old_ns(const TimeChange& change) {
  return change.before ? change.before->time_ns : 0;
}
inline double new_ns(const TimeChange& change) { return change.after ? change.after->time_ns : 0; }
inline double growth_ns(const TimeChange& change) { return new_ns(change) - old_ns(change); }

/// Whether a kernel takes at least 1% of the total time in either profile.
inline bool is_major(const TimeChange& kernel, const TimeChange& total) {
  return has_times(kernel) &&
         (100 * old_ns(kernel) >= old_ns(total) || 100 * new_ns(kernel) >= new_ns(total));
}

inline double idle_share(const Counted& line) {
  return detail::share(line.waste.idle, line.waste.total);
}

/// The sectors and the passes through shared memory beyond the fewest possible, as a multiple of
/// those. Empty if they were not counted.
inline std::optional<double> extra_passes(const Counted& line) {
  if (line.site == nullptr || !line.site->requests) return std::nullopt;
  const Requests& requests = *line.site->requests;
  if (requests.ideal_sectors == 0 && requests.shared_requests == 0) return std::nullopt;
  return detail::share(detail::extra_sectors(requests).idle + requests.bank_conflicts,
                       requests.ideal_sectors + requests.shared_requests);
}

/// Whether its counts were scaled from a few launches.
inline bool is_sampled(const Counted& line) {
  const auto any_in = [](const auto& splits) {
    return std::any_of(splits.begin(), splits.end(),
                       [](const Origin& split) { return split.sampled != 0; });
  };
  return line.site != nullptr ? any_in(line.site->splits) : any_in(line.loop->splits);
}

}  // namespace command::compare
