// How far a time would move if the same program ran again. docs/diff.md states the rules.
#pragma once

#include <autokernel/model/profile.hpp>

#include <cstdint>

namespace command::compare {

/// Clocks and temperature move all the calls of a run together, which no histogram shows.
inline constexpr double usual_drift = 0.02;
/// The same for a host, whose cores and caches are shared. Equal launch-bound runs differ so much
/// on a cloud machine, traced or not.
inline constexpr double usual_host_drift = 0.3;

inline double real(std::uint64_t count) { return static_cast<double>(count); }

/// The calls of a kernel or a copy, or the steps, of one run.
struct Sample {
  const autokernel::Timing& timing;
  double iterations = 1;
  double ranks = 1;  ///< ranks wait for each other, so their calls are not independent
};

/// What is known about the growth of a time per iteration. Those of a sum's parts add up.
struct Evidence {
  double variance = 0;
  /// Further variance where calls are so few that a stall cannot be told from a slowdown.
  double stall_variance = 0;
  /// The part of `variance` from calls whose mix of shapes differs between the runs.
  double mix_variance = 0;
  /// The growth that nearly all calls share, whatever their shapes and outliers. 0 if they differ.
  double shared_ns = 0;
  double launches_ns = 0;   ///< the growth that is due to more launches, at the old speed
  double irregular_ns = 0;  ///< the growth from launches that not every iteration makes
  double added_ns = 0;      ///< of what only the new run has
  double removed_ns = 0;    ///< of what only the old run has
};

void add(Evidence& sum, const Evidence& more);

/// Fewer than `calls` if some have no time.
std::uint64_t timed_calls(const autokernel::Timing& timing);

/// Per iteration. A call without a time is taken to last as long as the mean of the others.
double time_of(const Sample& sample);

/// Of `time_of`, where there is nothing to compare with.
double variance_of(const Sample& sample);

Evidence evidence_of(const Sample& before, const Sample& after, double drift);

/// How much longer the median call takes, quantile by quantile: 0.5 is by half. One very long call
/// in both runs can hide that from the mean.
struct UsualGrowth {
  double share = 0;
  bool is_sure = false;  ///< nearly all calls moved alike
};
UsualGrowth usual_growth(const Sample& before, const Sample& after, double drift);

/// The largest difference that is not a change.
double noise_ns(double before_ns, double variance, double drift);

/// The mean call without the slowest one of each rank, if that took over 1.5 times as long.
/// Otherwise the plain mean.
double mean_without_stall(const Sample& sample);

}  // namespace command::compare
