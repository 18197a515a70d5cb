// Estimates how much a time varies between runs of one program. docs/diff.md states the rules.
#pragma once

#include <cli/library.hpp>

#include <cstdint>

namespace command::compare {

/// GPU clocks and temperature shift all the calls of a run together, which no histogram shows.
inline constexpr double default_drift = 0.02;
/// The same for the host, whose cores and caches are shared. Identical launch-bound runs differ
/// this much on a cloud machine, with or without tracing.
inline constexpr double default_host_drift = 0.3;

using detail::real;

/// The calls of a kernel or a copy, or the steps, of one run.
struct Sample {
  const Timing& timing;
  double iterations = 1;
  double ranks = 1;  ///< ranks wait for each other, so their calls are not independent
};

/// Statistics on the growth of a time per iteration. Each field adds up over the parts of a total.
struct Evidence {
  double variance = 0;
  /// Extra variance if there are too few calls to distinguish a stall from a slowdown.
  double stall_variance = 0;
  /// The part of `variance` from calls whose mix of shapes differs between the runs.
  double mix_variance = 0;
  /// The growth that nearly all calls share, whatever their shapes and outliers. 0 if they differ.
  double shared_ns = 0;
  double launches_ns = 0;   ///< the growth that is due to more launches, at the old speed
  double irregular_ns = 0;  ///< the growth from launches that not every iteration makes
  double added_ns = 0;      ///< the time of work that only the new run has
  double removed_ns = 0;    ///< the time of work that only the old run has
};

void add(Evidence& sum, const Evidence& more);

/// Fewer than `calls` if some have no time.
std::uint64_t timed_calls(const Timing& timing);

/// The time per iteration. An untimed call is assumed to take the mean time of the others.
double time_of(const Sample& sample);

/// The variance of `time_of`, for a sample that has no counterpart in the other run.
double variance_of(const Sample& sample);

Evidence evidence_of(const Sample& before, const Sample& after, double drift);

/// The median of the growth of each quantile: 0.5 means 50% slower. One very long call in both
/// runs can hide this growth from the mean.
struct MedianGrowth {
  double share = 0;
  bool is_sure = false;  ///< nearly all calls changed by the same ratio
};
MedianGrowth median_growth(const Sample& before, const Sample& after, double drift);

/// The largest difference that still counts as noise.
double noise_ns(double before_ns, double variance, double drift);

/// The mean time of a call, leaving out each rank's slowest if it took over 1.5 times the mean.
double mean_without_stall(const Sample& sample);

}  // namespace command::compare
