// The noise model: variances and quantile ratios, from histograms or summaries of call times.
#include <cli/compare/noise.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace command::compare {
namespace {

/// Fewer calls than this may all be stalls, so they prove neither a shape nor a slowdown.
constexpr double fewest_calls = 3;
constexpr double fewest_calls_for_ratios = 5;

double squared(double value) { return value * value; }

/// `count` calls took about `time_ns` each.
struct Point {
  double time_ns;
  double count;
};

/// The timed calls of a sample.
struct Calls {
  explicit Calls(const Sample& of)
      : sample(of),
        count(std::max(real(timed_calls(of.timing)), 1.0)),
        mean_ns(real(of.timing.total_ns.value_or(0)) / count),
        per_iteration(std::max(real(of.timing.calls), 1.0) / of.iterations) {
    double sum_ns = 0;
    for (const Bucket& bucket : of.timing.histogram) {
      if (bucket.count == 0) continue;
      const double middle_ns = (real(bucket.low) + real(bucket.high)) / 2;
      points.push_back({middle_ns, real(bucket.count)});
      sum_ns += middle_ns * real(bucket.count);
    }
    // Buckets are 3% wide, but the total is exact.
    for (Point& point : points) point.time_ns *= sum_ns > 0 ? mean_ns * count / sum_ns : 1;
  }

  [[nodiscard]] double independent() const { return std::max(count / sample.ranks, 1.0); }

  Sample sample;
  double count;
  double mean_ns;
  double per_iteration;
  std::vector<Point> points;  ///< in rising order; empty if the file has only a summary
};

/// The variance of one call if the data gives none: 5% of its time, or the timer's jitter.
double assumed_variance(double mean_ns) { return squared(std::max(0.05 * mean_ns, 250.0)); }

/// A gap in a histogram, which may separate the calls of two input shapes.
struct Gap {
  double share;      ///< of the calls that lie below it
  std::size_t next;  ///< the first point above it
};

/// The gaps with at least `min_share` of the calls on each side.
std::vector<Gap> gaps_in(const Calls& calls, double min_share) {
  std::vector<Gap> gaps;
  double below = 0;
  for (std::size_t i = 0; i + 1 < calls.points.size(); ++i) {
    below += calls.points[i].count;
    const double share = below / calls.count;
    if (calls.points[i + 1].time_ns > 1.25 * calls.points[i].time_ns &&
        std::min(share, 1 - share) >= min_share) {
      gaps.push_back({share, i + 1});
    }
  }
  return gaps;
}

using Ends = std::vector<std::size_t>;

/// The end of each shape's points, in each run. Runs of the same shapes have their gaps after the
/// same shares of their calls; one extra gap is allowed for an outlier. Otherwise there is one
/// shape.
std::pair<Ends, Ends> shapes_of(const Calls& before, const Calls& after) {
  const double min_share =
      (fewest_calls - 0.5) / std::min(before.independent(), after.independent());
  const std::vector<Gap> ours = gaps_in(before, min_share);
  const std::vector<Gap> theirs = gaps_in(after, min_share);
  auto their = theirs.begin();
  std::pair<Ends, Ends> ends;
  std::size_t common = 0;
  double last_share = 0;
  for (const Gap& gap : ours) {
    while (their != theirs.end() && their->share < gap.share) ++their;
    if (their == theirs.end() || their->share != gap.share) continue;
    ++common;
    if (gap.share - last_share < min_share) continue;
    last_share = gap.share;
    ends.first.push_back(gap.next);
    ends.second.push_back(their->next);
  }
  if (ours.size() + theirs.size() > (2 * common) + 1) ends = {};
  ends.first.push_back(before.points.size());
  ends.second.push_back(after.points.size());
  return ends;
}

/// The variance of one call among the points from `begin` to `end`, times their number of calls.
double variance_in_shape(const Calls& calls, std::size_t begin, std::size_t end) {
  double count = 0;
  double sum_ns = 0;
  for (std::size_t i = begin; i < end; ++i) {
    count += calls.points[i].count;
    sum_ns += calls.points[i].count * calls.points[i].time_ns;
  }
  const double mean_ns = sum_ns / count;
  double squares = 0;
  for (std::size_t i = begin; i < end; ++i)
    squares += calls.points[i].count * squared(calls.points[i].time_ns - mean_ns);
  const double independent = count / calls.sample.ranks;
  if (independent < 2) return count * assumed_variance(mean_ns);
  // A few calls may agree by chance. The factor approximates Student's t.
  const double measured = squares / (count - 1) * (1 + (6 / (independent - 1)));
  return count * std::max(measured, assumed_variance(mean_ns) / independent);
}

double variance_in_summary(const Calls& calls) {
  const Timing& timing = calls.sample.timing;
  if (!timing.min_ns || !timing.max_ns) return assumed_variance(calls.mean_ns);
  const double below = calls.mean_ns - real(*timing.min_ns);
  const double above = real(*timing.max_ns) - calls.mean_ns;
  // No values with this mean and these extremes have a variance over `below * above`.
  return std::max(std::min(squared((below + above) / 4), below * above),
                  assumed_variance(calls.mean_ns));
}

double variance_of_call(const Calls& calls, const Ends& ends) {
  if (calls.points.empty()) return variance_in_summary(calls);
  double sum = 0;
  std::size_t begin = 0;
  for (const std::size_t end : ends)
    sum += variance_in_shape(calls, std::exchange(begin, end), end);
  return sum / calls.count;
}

double variance_of_growth(const Calls& before, const Calls& after) {
  const auto [old_ends, new_ends] = shapes_of(before, after);
  double of_old = variance_of_call(before, old_ends);
  double of_new = variance_of_call(after, new_ends);
  // The shorter run may have missed the rare slow calls that the longer one shows.
  if (before.count < after.count) of_old = std::max(of_old, of_new);
  if (after.count < before.count) of_new = std::max(of_old, of_new);
  // OLD's mean is also the baseline for any extra calls that NEW makes.
  const double old_weight = std::max(before.per_iteration, after.per_iteration);
  return (squared(old_weight) * of_old / before.independent()) +
         (squared(after.per_iteration) * of_new / after.independent());
}

/// A range of quantiles, and its time in each run.
struct Slice {
  double share;  ///< of the calls
  double before_ns;
  double after_ns;
  double log_ratio = std::log((after_ns + 1) / (before_ns + 1));
};

std::vector<Slice> slices_of(const Calls& before, const Calls& after) {
  std::vector<Slice> slices;
  auto ours = before.points.begin();
  auto theirs = after.points.begin();
  double our_calls = 0;
  double their_calls = 0;
  double done = 0;
  while (ours != before.points.end() && theirs != after.points.end()) {
    const double our_end = (our_calls + ours->count) / before.count;
    const double their_end = (their_calls + theirs->count) / after.count;
    const double end = std::min(our_end, their_end);
    slices.push_back({end - std::exchange(done, end), ours->time_ns, theirs->time_ns});
    if (our_end == end) our_calls += (ours++)->count;
    if (their_end == end) their_calls += (theirs++)->count;
  }
  return slices;
}

/// A summary has only a minimum, mean and maximum. Their ratios may agree by chance, so they are
/// used only if the calls differ widely, as those of several shapes do.
std::vector<Slice> slices_of_summaries(const Calls& before, const Calls& after) {
  const Timing& ours = before.sample.timing;
  const Timing& theirs = after.sample.timing;
  if (!ours.min_ns || !ours.max_ns || !theirs.min_ns || !theirs.max_ns) return {};
  if (*ours.max_ns / 2 < *ours.min_ns) return {};
  // Each extreme is weighted as much as the mean, so that the total growth is the mean's.
  const auto slice = [&before](double before_ns, double after_ns) {
    return Slice{1.0 / 3, before.mean_ns, before.mean_ns * (after_ns + 1) / (before_ns + 1)};
  };
  return {slice(real(*ours.min_ns), real(*theirs.min_ns)), slice(before.mean_ns, after.mean_ns),
          slice(real(*ours.max_ns), real(*theirs.max_ns))};
}

/// The ratios of two runs' quantiles. Shapes and outliers spread the times, but not these.
class Ratios {
 public:
  Ratios(const Calls& before, const Calls& after)
      : is_summary_(before.points.empty() || after.points.empty()),
        slices_(is_summary_ ? slices_of_summaries(before, after) : slices_of(before, after)) {
    std::sort(slices_.begin(), slices_.end(),
              [](const Slice& a, const Slice& b) { return a.log_ratio < b.log_ratio; });
  }

  /// Whether the runs differ in their mix of shapes, or in many outliers.
  [[nodiscard]] bool disagree() const { return !is_summary_ && spread() > std::log(1.25); }

  [[nodiscard]] double median_growth() const { return std::expm1(quantile(0.5)); }

  [[nodiscard]] bool agree_on_change(double drift) const {
    return std::abs(quantile(0.5)) > drift + (3 * spread());
  }

  /// The mean growth of a call, as far as the ratios agree on it.
  [[nodiscard]] double shared_growth_ns(double drift) const {
    if (!agree_on_change(drift)) return 0;
    double growth_ns = 0;
    for (const Slice& slice : slices_) {
      const double median_ns = median_growth() * slice.before_ns;
      growth_ns += slice.share * std::clamp(slice.after_ns - slice.before_ns,
                                            std::min(median_ns, 0.0), std::max(median_ns, 0.0));
    }
    return growth_ns;
  }

 private:
  [[nodiscard]] double spread() const { return quantile(0.85) - quantile(0.15); }

  [[nodiscard]] double quantile(double share) const {
    for (const Slice& slice : slices_) {
      share -= slice.share;
      if (share <= 0) return slice.log_ratio;
    }
    return 0;
  }

  bool is_summary_;
  std::vector<Slice> slices_;
};

}  // namespace

void add(Evidence& sum, const Evidence& more) {
  for (const auto figure : {&Evidence::variance, &Evidence::stall_variance, &Evidence::mix_variance,
                            &Evidence::shared_ns, &Evidence::launches_ns, &Evidence::irregular_ns,
                            &Evidence::added_ns, &Evidence::removed_ns}) {
    sum.*figure += more.*figure;
  }
}

std::uint64_t timed_calls(const Timing& timing) {
  if (timing.histogram.empty()) return timing.total_ns ? timing.calls : 0;
  std::uint64_t calls = 0;
  for (const Bucket& bucket : timing.histogram) calls += bucket.count;
  return calls;
}

double time_of(const Sample& sample) {
  const Timing& timing = sample.timing;
  const std::uint64_t timed = timed_calls(timing);
  const double scale = timed == 0 || timed >= timing.calls ? 1 : real(timing.calls) / real(timed);
  return real(timing.total_ns.value_or(0)) * scale / sample.iterations;
}

double variance_of(const Sample& sample) {
  if (!sample.timing.total_ns) return 0;
  const Calls calls(sample);
  return variance_of_growth(calls, calls) / 2;
}

Evidence evidence_of(const Sample& before, const Sample& after, double drift) {
  Evidence evidence;
  if (!before.timing.total_ns || !after.timing.total_ns) {
    evidence.variance = variance_of(before) + variance_of(after);
    evidence.removed_ns = time_of(before);
    evidence.added_ns = time_of(after);
  } else {
    const Calls ours(before);
    const Calls theirs(after);
    evidence.variance = variance_of_growth(ours, theirs);
    // With this variance, the growth exceeds three standard errors only if over three calls show
    // it.
    const double few = std::min(ours.independent(), theirs.independent());
    if (few < fewest_calls) {
      evidence.stall_variance =
          squared(theirs.per_iteration * (theirs.mean_ns - ours.mean_ns)) / (fewest_calls * few);
    }
    const Ratios ratios(ours, theirs);
    if (ratios.disagree()) evidence.mix_variance = evidence.variance;
    if (few >= fewest_calls_for_ratios) {
      evidence.shared_ns =
          std::min(ours.per_iteration, theirs.per_iteration) * ratios.shared_growth_ns(drift);
    }
    evidence.launches_ns = (theirs.per_iteration - ours.per_iteration) * ours.mean_ns;
  }
  const double calls = real(after.timing.calls);
  if (std::fmod(calls, after.iterations) != 0) {
    evidence.irregular_ns =
        std::max(0.0, calls < after.iterations ? time_of(after) - time_of(before)
                                               : evidence.launches_ns + evidence.added_ns);
  }
  return evidence;
}

MedianGrowth median_growth(const Sample& before, const Sample& after, double drift) {
  const Calls ours(before);
  const Calls theirs(after);
  if (ours.points.empty() || theirs.points.empty()) return {};
  const Ratios ratios(ours, theirs);
  const bool are_many =
      std::min(ours.independent(), theirs.independent()) >= fewest_calls_for_ratios;
  return {ratios.median_growth(), are_many && ratios.agree_on_change(drift)};
}

double noise_ns(double before_ns, double variance, double drift) {
  return (drift * before_ns) + (3 * std::sqrt(variance));
}

double mean_without_stall(const Sample& sample) {
  const Calls calls(sample);
  if (calls.independent() < 2) return calls.mean_ns;
  double stalls = 0;
  double stalled_ns = 0;
  for (auto point = calls.points.rbegin(); point != calls.points.rend(); ++point) {
    if (point->time_ns <= 1.5 * calls.mean_ns) break;
    const double count = std::min(point->count, sample.ranks - stalls);
    stalls += count;
    stalled_ns += count * point->time_ns;
  }
  return stalls == 0 ? calls.mean_ns
                     : ((calls.mean_ns * calls.count) - stalled_ns) / (calls.count - stalls);
}

}  // namespace command::compare
