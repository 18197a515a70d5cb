// What changed between two profiles, per iteration. The result points into both.
#pragma once

#include <cli/compare/noise.hpp>

#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace command::compare {

namespace detail = autokernel::detail;
using autokernel::Profile;

/// `changed` is in calls or counts alone; `worse` and `better` are in the share of idle lanes.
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
  const autokernel::Place* place = nullptr;
  detail::Waste waste;  ///< of the whole profile
  double count = 0;     ///< elements or trips
  bool exact = true;
  const autokernel::Site* site = nullptr;  ///< this or `loop` is set
  const autokernel::Loop* loop = nullptr;
};

template <class Side>
struct Change {
  std::optional<Side> before;
  std::optional<Side> after;
  Verdict verdict = Verdict::same;
  double noise_ns = 0;  ///< if both have times
  Evidence evidence = {};
  double host_drift = 0;      ///< for the wall time, on top of `Diff::drift`
  UsualGrowth of_steps = {};  ///< for a total, if both runs have steps
};

using TimeChange = Change<Timed>;
using LineChange = Change<Counted>;

/// What the totals of two profiles are of.
enum class Basis : std::uint8_t {
  steps,       ///< the mean step, which leaves the start-up out
  iterations,  ///< everything, divided by the number of steps
  runs,        ///< the same, but one marks no steps, so the two may differ in length
};

/// Each list has the largest changes first, and what stayed the same last.
struct Diff {
  Basis basis = Basis::runs;
  double drift = usual_drift;
  /// How much work NEW launched for each unit that OLD did, by OLD's times. 1 unless by `runs`.
  double length_ratio = 1;
  /// By `runs`: NEW lacks a tenth of OLD's kernel time, and has nothing in its place.
  bool lacks_work = false;
  TimeChange wall;
  TimeChange total;   ///< of kernels
  TimeChange copies;  ///< and memsets
  std::vector<TimeChange> kernels;
  std::vector<TimeChange> replaced;  ///< a removed and an added kernel that alone have their calls
  std::vector<TimeChange> ops;
  std::vector<LineChange> sites;
  std::vector<LineChange> loops;
};

/// A given `drift` replaces the usual ones of both the GPU and the host.
Diff diff_of(const Profile& before, const Profile& after, std::optional<double> drift);

std::size_t ranks_of(const autokernel::Run& run);

/// Whether `iterations` counts steps, and not merged files.
bool marks_steps(const Profile& profile);

/// Whether some kernel or copy was launched but has no time, or no record.
bool has_lost_times(const Profile& profile);

inline bool has_times(const TimeChange& change) {
  return change.before && change.after && change.before->has_time && change.after->has_time;
}

inline double old_ns(const TimeChange& change) {
  return change.before ? change.before->time_ns : 0;
}
inline double new_ns(const TimeChange& change) { return change.after ? change.after->time_ns : 0; }
inline double growth_ns(const TimeChange& change) { return new_ns(change) - old_ns(change); }

/// Whether a kernel has 1% of the time in either profile.
inline bool matters(const TimeChange& kernel, const TimeChange& total) {
  return has_times(kernel) &&
         (100 * old_ns(kernel) >= old_ns(total) || 100 * new_ns(kernel) >= new_ns(total));
}

inline double idle_share(const Counted& line) {
  return detail::share(line.waste.idle, line.waste.total);
}

}  // namespace command::compare
