// Compares achieved rates with the GPU's peaks. See docs/advice.md.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/peaks.hpp>
#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr double bytes_in_a_sector = 32;

/// A kernel that reaches these shares of a peak is bound by that peak. Arithmetic shares issue
/// slots with loads and address calculations, so even a tuned GEMM stays further below its peak.
inline constexpr double near_memory_roof = 0.7;
inline constexpr double near_compute_roof = 0.6;
/// FLOP peaks are at the rated boost clock, which a card with power to spare exceeds.
inline constexpr double max_compute_share = 1.25;

enum class Bound : std::uint8_t { unknown, memory, compute, launch };

constexpr bool is_at_roof(Bound bound) { return bound == Bound::memory || bound == Bound::compute; }

constexpr std::string_view bound_name(Bound bound) {
  constexpr std::string_view names[] = {"unknown", "memory-bound", "compute-bound", "launch-bound"};
  return names[static_cast<std::size_t>(bound)];
}

/// Amounts are totals over `total_ns`. Rates are per nanosecond, which is GB/s and GFLOP/s. 0 is
/// "unknown". It points into its profile.
struct RooflinePoint {
  const Kernel* kernel = nullptr;  ///< null for a whole op
  std::string_view op;
  std::uint64_t total_ns = 0;
  double bytes = 0;
  double flops = 0;
  std::string dtype;
  /// Whether `bytes` are from `declare_work`. Otherwise they are those that annotated lines
  /// requested, which a cache may have served.
  bool declared = false;
  double peak_bytes_per_ns = 0;  ///< of DRAM
  double peak_flops_per_ns = 0;  ///< for `dtype`
  Bound bound = Bound::unknown;

  [[nodiscard]] double bytes_per_ns() const { return bytes * share(1, total_ns); }
  [[nodiscard]] double flops_per_ns() const { return flops * share(1, total_ns); }
  /// Above 1 only if a cache served the bytes.
  [[nodiscard]] double memory_share() const {
    return peak_bytes_per_ns > 0 ? bytes_per_ns() / peak_bytes_per_ns : 0;
  }
  /// Above `max_compute_share` if the work was declared wrongly, or accumulates in fp16.
  [[nodiscard]] double compute_share() const {
    return peak_flops_per_ns > 0 ? flops_per_ns() / peak_flops_per_ns : 0;
  }
  [[nodiscard]] bool lacks_memory_peak() const { return bytes > 0 && peak_bytes_per_ns <= 0; }
  [[nodiscard]] bool lacks_compute_peak() const { return flops > 0 && peak_flops_per_ns <= 0; }
};

/// The bytes of a workload's annotated loads and stores. Under AUTOKERNEL_DEEP, shared memory is
/// left out, and bytes that several lanes of a warp access count once. A twin also knows which
/// bytes a launch accesses again.
inline double requested_bytes(const Workload& workload) {
  double sum = 0;
  for (const SiteShare& site : workload.sites) {
    const double bytes = real(site.counts.bytes);
    const auto& requests = site.counts.requests;
    sum += requests ? std::min(bytes, bytes_in_a_sector * real(requests->ideal_sectors)) : bytes;
  }
  double distinct = 0;
  for (const CountedLine* line : workload.lines) distinct += real(line->distinct_bytes);
  return workload.lines.empty() ? sum : std::min(sum, distinct);
}

/// Most launches were late, and the GPU was idle before them for at least half as long as they ran.
inline bool is_launch_bound(const Workload& workload) {
  return workload.waits && workload.waits->late_launches > workload.calls / 2 &&
         workload.waits->launch_gap_ns >= workload.total_ns / 2;
}

inline void place_under_roof(RooflinePoint& point, const Peaks& peaks) {
  point.peak_bytes_per_ns = peaks.bytes_per_ns;
  point.peak_flops_per_ns = peaks.flops_per_ns(point.dtype);
  const double memory = point.memory_share();
  const double compute = point.compute_share();
  if (memory >= near_memory_roof && memory <= 1) point.bound = Bound::memory;
  if (compute >= near_compute_roof && compute <= max_compute_share &&
      (point.bound != Bound::memory || compute > memory))
    point.bound = Bound::compute;
}

inline RooflinePoint point_of(const Workload& workload) {
  const Work& work = workload.declared;
  const bool declared = work.bytes > 0;
  RooflinePoint point{workload.kernel,   workload.op,
                      workload.total_ns, declared ? work.bytes : requested_bytes(workload),
                      work.flops,        work.dtype,
                      declared};
  place_under_roof(point, workload.peaks);
  if (point.bound == Bound::unknown && is_launch_bound(workload)) point.bound = Bound::launch;
  return point;
}

/// False if a peak that matters is unknown, or if the FLOP rate is so high that its peak is wrong.
inline bool has_all_peaks(const RooflinePoint& point) {
  return !point.lacks_memory_peak() && !point.lacks_compute_peak() &&
         point.compute_share() <= max_compute_share;
}

/// The kernels with bytes, FLOPs or a bound, and the ops whose declared work is not one kernel's.
/// Slowest first.
inline std::vector<RooflinePoint> roofline_of(const Profile& profile,
                                              const std::vector<Workload>& workloads) {
  std::vector<RooflinePoint> points;
  NumberByName covered;
  for (const Workload& workload : workloads) {
    const RooflinePoint point = point_of(workload);
    if (point.declared || point.flops > 0) number_of(covered, std::string(point.op));
    if (point.total_ns != 0 && (point.bytes > 0 || point.flops > 0 || point.bound == Bound::launch))
      points.push_back(point);
  }
  const Peaks peaks = ProfilePeaks(profile).of_any_device();
  for (const Op& op : profile.ops) {
    if (!op.work || op.inclusive_ns.value_or(0) == 0 || covered.count(op.name) != 0) continue;
    RooflinePoint point{
        nullptr,        op.name, op.inclusive_ns.value_or(0), op.work->bytes, op.work->flops,
        op.work->dtype, true};
    place_under_roof(point, peaks);
    points.push_back(point);
  }
  return in_order(points, [](const RooflinePoint& point) { return weight(point.total_ns); });
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
