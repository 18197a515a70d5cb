// Divides a profile into workloads. A workload is one kernel in one op, with its times, launch
// configurations and counts.
#pragma once

#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/peaks.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A workload's counts at one site or loop.
template <class Line, class Counts>
struct LineShare {
  const Line* line = nullptr;
  Counts counts;
  const typename decltype(Line::splits)::value_type* largest = nullptr;  ///< of the summed splits
};
using SiteShare = LineShare<Site, Elements>;
using LoopShare = LineShare<Loop, Trips>;

/// The counters whose overhead is included in a kernel's times, registers and local memory.
enum class Instrumentation : std::uint8_t { none, counters, deep_counters };

/// Points into its profile.
struct Workload {
  const Kernel* kernel = nullptr;
  std::string_view op;  ///< empty outside any op
  std::size_t ops = 0;  ///< above 1 if the counts cover several ops; `op` is then the slowest
  std::vector<const KernelSplit*> splits;  ///< the one with the most time first
  bool is_vendors = false;                 ///< the user cannot change its code
  std::uint64_t calls = 0;
  std::uint64_t total_ns = 0;
  std::optional<Waits> waits;
  Gpu gpu;                          ///< all zeros if unknown
  Peaks peaks;                      ///< those that all of its GPUs share
  std::vector<LaunchSetup> setups;  ///< the one with the most time first
  std::vector<SiteShare> sites;
  std::vector<LoopShare> loops;
  std::vector<const CountedLine*> lines;  ///< not empty if its counts are from a twin
  Instrumentation instrumentation = Instrumentation::none;
  Work declared;  ///< its share of the op's declared work, if it takes nearly all of the op's time
};

inline bool has_macros(const Workload& workload) {
  return workload.lines.empty() && !(workload.sites.empty() && workload.loops.empty());
}

inline std::optional<Residency> residency_of(const Workload& workload) {
  if (workload.setups.empty()) return std::nullopt;
  return residency_of(workload.gpu, workload.setups[0]);
}

/// Gives a kernel a workload for each op, but pools the ops that its counts do not distinguish.
class WorkloadFinder {
 public:
  explicit WorkloadFinder(const Profile& profile)
      : profile_(profile),
        peaks_(profile),
        any_peaks_(peaks_.of_any_device()),
        pools_all_ops_(profile.kernels.size()) {
    for (std::size_t i = 0; i < profile.kernels.size(); ++i) {
      kernels_.try_emplace(profile.kernels[i].name, i);
      for (const KernelSplit& split : profile.kernels[i].splits)
        op_times_[key(i, split.op)] += split.total_ns.value_or(0);
    }
    for (std::size_t i = 0; i < profile.ops.size(); ++i) {
      if (profile.ops[i].work) declaring_.try_emplace(profile.ops[i].name, i);
    }
  }

  std::vector<Workload> all() && {
    find_shared_ops(profile_.sites);
    find_shared_ops(profile_.loops);
    for (std::size_t i = 0; i < profile_.kernels.size(); ++i) add_kernel(i);
    add_lines(profile_.sites, &Workload::sites);
    add_lines(profile_.loops, &Workload::loops);
    for (const CountedLine& line : profile_.lines) {
      const auto found = kernels_.find(line.kernel);
      if (found != kernels_.end() && line.instructions + line.distinct_bytes + line.atomics != 0)
        workload_of(found->second, line.op).lines.push_back(&line);
    }
    const Kernel* kernel = nullptr;
    bool is_vendors = false;
    for (Workload& workload : workloads_) {
      if (std::exchange(kernel, workload.kernel) != workload.kernel)
        is_vendors = is_vendor_kernel(kernel->name);
      workload.is_vendors = workload.lines.empty()
                                ? (is_vendors || is_aten(workload.op)) && !has_macros(workload)
                                : is_vendors;
      finish(workload);
    }
    return std::move(workloads_);
  }

 private:
  static std::string key(std::size_t kernel, std::string_view op) {
    return fmt::format("{} {}", kernel, op);
  }

  template <class Line>
  void find_shared_ops(const std::vector<Line>& lines) {
    for (const Line& line : lines) {
      for (const Origin& origin : line.splits) {
        const auto kernel = kernels_.find(origin.kernel);
        if (kernel == kernels_.end()) continue;
        for (const std::string& op : origin.shared_by) number_of(shared_, key(kernel->second, op));
        if (origin.shared_by.size() >= max_shared_by ||
            op_times_.count(key(kernel->second, an_op_of(origin))) == 0) {
          pools_all_ops_[kernel->second] = 1;
        }
      }
    }
  }

  static const std::string& an_op_of(const Origin& origin) {
    return origin.shared_by.empty() ? origin.op : origin.shared_by[0];
  }

  Workload& workload_of(std::size_t kernel, std::string_view op) {
    const std::string own = key(kernel, op);
    const bool is_pooled = pools_all_ops_[kernel] != 0 || shared_.count(own) != 0;
    const std::size_t number = number_of(numbers_, is_pooled ? std::to_string(kernel) : own);
    if (number == workloads_.size()) workloads_.emplace_back().kernel = &profile_.kernels[kernel];
    return workloads_[number];
  }

  void add_kernel(std::size_t number) {
    const Kernel& kernel = profile_.kernels[number];
    if (kernel.splits.empty()) {
      Workload& workload = workload_of(number, "");
      workload.peaks = any_peaks_;
      workload.calls = kernel.calls;
      workload.total_ns = kernel.total_ns.value_or(0);
    }
    NumberByName seen;
    for (const KernelSplit& split : kernel.splits) {
      Workload& workload = workload_of(number, split.op);
      const Peaks peaks = peaks_.of_device(split.device);
      workload.peaks = workload.ops == 0 ? peaks : common_peaks(workload.peaks, peaks);
      if (workload.ops == 0 ||
          op_times_[key(number, split.op)] > op_times_[key(number, workload.op)]) {
        workload.op = split.op;
        if (const Gpu* gpu = find_gpu(profile_.gpus, split.device)) workload.gpu = *gpu;
      }
      if (++seen[split.op] == 1) ++workload.ops;
      workload.splits.push_back(&split);
      if (split.total_ns > workload.splits[0]->total_ns)
        std::swap(workload.splits[0], workload.splits.back());
      workload.calls += split.calls;
      workload.total_ns += split.total_ns.value_or(0);
      add(workload.waits, split.waits);
      for (const LaunchSetup& setup : split.setups) add(workload.setups, setup, 8 * max_setups);
    }
  }

  static std::uint64_t size_of(const Elements& elements) { return elements.total; }
  static std::uint64_t size_of(const Trips& trips) { return trips.trips; }

  template <class Line, class Share>
  void add_lines(const std::vector<Line>& lines, std::vector<Share> Workload::* member) {
    for (const Line& line : lines) {
      for (const auto& split : line.splits) {
        const auto kernel = kernels_.find(split.kernel);
        if (kernel == kernels_.end()) continue;
        std::vector<Share>& shares = workload_of(kernel->second, an_op_of(split)).*member;
        if (shares.empty() || shares.back().line != &line) shares.push_back({&line, {}, &split});
        add(shares.back().counts, split);
        if (size_of(split) > size_of(*shares.back().largest)) shares.back().largest = &split;
      }
    }
  }

  void finish(Workload& workload) const {
    for (LaunchSetup& setup : workload.setups) {
      if (setup.total_ns > workload.setups[0].total_ns) std::swap(setup, workload.setups[0]);
    }
    bool is_deep = false;
    for (const SiteShare& site : workload.sites) is_deep |= site.counts.requests.has_value();
    for (const LoopShare& loop : workload.loops) is_deep |= loop.counts.idle_trips.has_value();
    if (workload.kernel->unlike_counts) {
      workload.sites.clear();
      workload.loops.clear();
      workload.lines.clear();
      return;
    }
    if (!workload.kernel->timed_apart && has_macros(workload))
      workload.instrumentation =
          is_deep ? Instrumentation::deep_counters : Instrumentation::counters;

    const auto found = declaring_.find(std::string(workload.op));
    if (found == declaring_.end() || workload.ops != 1) return;
    const Op& op = profile_.ops[found->second];
    const double part = share(workload.total_ns, op.inclusive_ns.value_or(0));
    if (op.work && part >= 0.9)
      workload.declared = {op.work->flops * part, op.work->bytes * part, op.work->dtype};
  }

  const Profile& profile_;
  ProfilePeaks peaks_;
  Peaks any_peaks_;                         ///< for a kernel whose device is unknown
  std::vector<std::size_t> pools_all_ops_;  ///< by kernel: whether its counts fit none of its ops
  NumberByName kernels_;                    ///< positions in `Profile::kernels`
  NumberByName op_times_;                   ///< nanoseconds, by `key`
  NumberByName shared_;     ///< a set: the `key` of each op in an `Origin::shared_by`
  NumberByName declaring_;  ///< positions in `Profile::ops` of those that declare work
  NumberByName numbers_;    ///< positions in `workloads_`
  std::vector<Workload> workloads_;
};

/// Every launch belongs to exactly one workload. The workloads of one kernel are adjacent.
inline std::vector<Workload> workloads_of(const Profile& profile) {
  return WorkloadFinder(profile).all();
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
