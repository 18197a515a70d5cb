// Works out how much of the kernels' time the plan explains, and what it knows of the rest.
#pragma once

#include <autokernel/detail/analysis/finding.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/analysis/workload.hpp>
#include <autokernel/detail/base/numbering.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A kernel's time in one state.
struct KernelShare {
  std::size_t workload = 0;  ///< its slowest in that state
  std::uint64_t time_ns = 0;
};

/// The three times add up to that of all kernels. The lists have the slowest kernel first.
struct Coverage {
  std::uint64_t explained_ns = 0;  ///< by a finding that is above LOW
  std::uint64_t at_roof_ns = 0;
  std::uint64_t uninspected_ns = 0;
  std::vector<KernelShare> at_roof;
  std::vector<KernelShare> uninspected;

  [[nodiscard]] std::uint64_t total_ns() const {
    return explained_ns + at_roof_ns + uninspected_ns;
  }
};

inline Coverage coverage_of(const Profile& profile, const std::vector<Workload>& workloads,
                            const std::vector<Finding>& findings) {
  Positions is_explained(workloads.size());
  for (const Finding& finding : findings) {
    if (finding.priority == Priority::low) continue;
    for (const std::size_t at : finding.workloads) is_explained[at] = 1;
  }
  NumberByName ops_at_roof;  // whose work is not one kernel's, as in most convolutions
  for (const RooflinePoint& point : roofline_of(profile, workloads)) {
    if (point.kernel == nullptr && is_at_roof(point.bound))
      number_of(ops_at_roof, std::string(point.op));
  }

  Coverage all;
  for (std::size_t at = 0; at < workloads.size(); ++at) {
    const Workload& workload = workloads[at];
    if (is_explained[at] != 0 || workload.total_ns == 0) {
      all.explained_ns += workload.total_ns;
      continue;
    }
    bool is_fast = is_at_roof(point_of(workload).bound);
    if (!workload.splits.empty()) {
      is_fast |= ops_at_roof.count(workload.splits[0]->op) != 0;
      for (const std::string& op : workload.splits[0]->parents)
        is_fast |= ops_at_roof.count(op) != 0;
    }
    (is_fast ? all.at_roof_ns : all.uninspected_ns) += workload.total_ns;
    std::vector<KernelShare>& list = is_fast ? all.at_roof : all.uninspected;
    if (list.empty() || workloads[list.back().workload].kernel != workload.kernel)
      list.push_back({at, 0});
    if (workload.total_ns > workloads[list.back().workload].total_ns) list.back().workload = at;
    list.back().time_ns += workload.total_ns;
  }
  for (auto* list : {&all.at_roof, &all.uninspected})
    *list = in_order(*list, [](const KernelShare& each) { return weight(each.time_ns); });
  return all;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
