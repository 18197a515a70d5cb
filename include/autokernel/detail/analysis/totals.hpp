// Adding up the counts of a Profile. Each `add` is associative and commutative.
#pragma once

#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The limit on `Origin::shared_by`. A list of this length may be incomplete.
inline constexpr std::size_t max_shared_by = 8;

/// The divisor for figures per iteration. Never 0, although a file may hold 0.
inline std::uint64_t iterations_of(const Run& run) {
  return std::max<std::uint64_t>(run.iterations, 1);
}

/// The processes whose recordings the profile adds up. Each had a start-up of its own.
inline std::uint64_t processes_of(const Run& run) {
  return std::max<std::uint64_t>({run.processes, run.ranks.size(), 1});
}

/// Each process adds an iteration even if it has no steps.
inline bool has_steps(const Run& run) { return run.steps || run.iterations > processes_of(run); }

/// Whether `--lines` counted a branch here that keeps lanes from little of the kernel's work.
inline bool is_minor_branch(const Place& place) { return place.macro == "bra, minor"; }

/// The same for any branch, or a loop.
inline bool is_branch(const Place& place) { return place.macro == "bra" || is_minor_branch(place); }

inline bool has_work(const Profile& profile) {
  return !profile.kernels.empty() || !profile.transfers.empty() || !profile.ops.empty() ||
         !profile.sites.empty() || !profile.loops.empty();
}

/// `emplace_back` would be instantiated again for each length of literal.
inline void add_warning(Profile& profile, const std::string& text) {
  profile.warnings.push_back(text);
}

/// Whether the profile was converted from another tool's file.
inline bool is_imported(const Profile& profile) {
  const std::string& source = profile.source;
  return source != "cupti" && source != "counters" && source != "emulator" && source != "merged";
}

/// Whether kernels ran concurrently for over a tenth of their summed time.
inline bool kernels_overlap(const Profile& profile) {
  std::uint64_t total_ns = 0;
  for (const Kernel& kernel : profile.kernels) total_ns += kernel.total_ns.value_or(0);
  return profile.run.overlapping || profile.run.gpu_busy_ns.value_or(total_ns) < total_ns / 10 * 9;
}

/// The sum becomes unknown if either part is.
inline void add_if_both_known(std::optional<std::uint64_t>& sum,
                              std::optional<std::uint64_t> more) {
  sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
}

/// The sum stays unknown only while all parts are.
inline void add_known(std::optional<std::uint64_t>& sum, std::optional<std::uint64_t> more) {
  if (more) sum = sum.value_or(0) + *more;
}

/// Counts one call that took `duration_ns`, or an unknown time.
inline void add_call(Timing& timing, std::optional<std::uint64_t> duration_ns) {
  ++timing.calls;
  if (!duration_ns) return;
  timing.total_ns = timing.total_ns.value_or(0) + *duration_ns;
  timing.min_ns = std::min(timing.min_ns.value_or(*duration_ns), *duration_ns);
  timing.max_ns = std::max(timing.max_ns.value_or(0), *duration_ns);
  add(timing.histogram, time_bucket(*duration_ns));
}

AK_DETAIL_NOT_INLINED void add(Timing& timing, const Timing& more) {
  timing.calls += more.calls;
  add_known(timing.total_ns, more.total_ns);
  if (more.min_ns) timing.min_ns = std::min(timing.min_ns.value_or(*more.min_ns), *more.min_ns);
  if (more.max_ns) timing.max_ns = std::max(timing.max_ns.value_or(0), *more.max_ns);
  add(timing.histogram, more.histogram);
}

/// The members of Steps, with their keys in the profile file.
inline constexpr std::pair<const char*, Timing Steps::*> step_timings[] = {
    {"wall", &Steps::wall}, {"kernels", &Steps::kernels}, {"transfers", &Steps::transfers}};

inline void add(Steps& steps, const Steps& more) {
  for (const auto& timing : step_timings) add(steps.*timing.second, more.*timing.second);
}

/// The members of Requests, with their keys in the profile file.
inline constexpr std::pair<const char*, std::uint64_t Requests::*> request_counts[] = {
    {"warps_on", &Requests::warps_on},
    {"warps_off", &Requests::warps_off},
    {"warps_split", &Requests::warps_split},
    {"sectors", &Requests::sectors},
    {"ideal_sectors", &Requests::ideal_sectors},
    {"shared_requests", &Requests::shared_requests},
    {"bank_conflicts", &Requests::bank_conflicts}};

/// The members of CountedLine that add up, likewise.
inline constexpr std::pair<const char*, std::uint64_t CountedLine::*> line_sums[] = {
    {"instructions", &CountedLine::instructions},
    {"lane_instructions", &CountedLine::lane_instructions},
    {"fp64", &CountedLine::fp64},
    {"fp64_conversions", &CountedLine::fp64_conversions},
    {"special", &CountedLine::special},
    {"matrix", &CountedLine::matrix},
    {"scattered_branches", &CountedLine::scattered_branches},
    {"atomics", &CountedLine::atomics},
    {"atomic_collisions", &CountedLine::atomic_collisions},
    {"distinct_bytes", &CountedLine::distinct_bytes}};

/// `requests` must cover all the elements, so it is dropped if only one side has it.
AK_DETAIL_NOT_INLINED void add(Elements& elements, const Elements& more) {
  if (elements.requests && more.requests) {
    for (const auto& count : request_counts)
      *elements.requests.*count.second += *more.requests.*count.second;
  } else if (more.total != 0) {
    elements.requests = elements.total == 0 ? more.requests : std::nullopt;
  }
  elements.total += more.total;
  elements.false_count += more.false_count;
  elements.bytes += more.bytes;
}

constexpr std::uint64_t lowest_set_bit(std::uint64_t bits) { return bits & (~bits + 1); }

AK_DETAIL_NOT_INLINED void add(Trips& trips, const Trips& more) {
  if (more.entries == 0) return;
  const bool knows_idle = more.idle_trips && (trips.idle_trips || trips.entries == 0);
  trips.idle_trips =
      knows_idle ? std::optional(trips.idle_trips.value_or(0) + *more.idle_trips) : std::nullopt;
  trips.min_trips = trips.entries == 0 ? more.min_trips : std::min(trips.min_trips, more.min_trips);
  trips.max_trips = std::max(trips.max_trips, more.max_trips);
  trips.trip_multiple = lowest_set_bit(trips.trip_multiple | more.trip_multiple);
  trips.entries += more.entries;
  trips.trips += more.trips;
  add(trips.histogram, more.histogram);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
