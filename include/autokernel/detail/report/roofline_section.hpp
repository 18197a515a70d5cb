// The ROOFLINE section: achieved bandwidth and FLOP rate against the GPU's peaks.
#pragma once

#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void print_roofline(Page& page, const std::vector<RooflinePoint>& points, std::size_t top,
                           KernelLabels& labels) {
  Table table("srrlrrl",
              {"Kernel or op", "GB/s", "Of peak", "Bytes are", "TFLOP/s", "Of peak", "Verdict"});
  const auto of_peak = [](double part, bool lacks_peak) -> std::string {
    if (lacks_peak) return "?";
    return part > 0 ? rough_percent(part) : "-";
  };
  std::vector<std::string> unknown;
  bool any_requested = false;
  for (std::size_t i = 0; i < std::min(top, points.size()); ++i) {
    const RooflinePoint& point = points[i];
    const bool has_bytes = point.bytes > 0;
    any_requested |= has_bytes && !point.declared;
    for (const std::string& name : unknown_peaks(point)) {
      if (std::find(unknown.begin(), unknown.end(), name) == unknown.end()) unknown.push_back(name);
    }
    const char* source = point.declared ? "declared" : "requested";
    table.row({point.kernel != nullptr ? labels(point.kernel->name) : op_label(point.op),
               has_bytes ? decimal(point.bytes_per_ns(), 0) : "-",
               of_peak(point.memory_share(), point.lacks_memory_peak()), has_bytes ? source : "-",
               point.flops > 0 ? decimal(point.flops_per_ns() / 1000, 2) + ' ' + point.dtype : "-",
               of_peak(point.compute_share(), point.lacks_compute_peak()),
               bound_name(point.bound)});
    // A PyTorch op's shapes explain its rate, so it is named even if the kernel has no other.
    if (point.kernel != nullptr &&
        (point.total_ns != point.kernel->total_ns || point.op.rfind("aten::", 0) == 0))
      table.below().line(2, "in " + op_label(point.op));
  }
  if (table.empty()) return;
  page.heading("ROOFLINE");
  print_table(page, table);
  if (!unknown.empty()) page.paragraph(0, "? ", unknown_peaks_text(unknown));
  if (!any_requested) return;
  page.blank();
  page.paragraph(
      "Requested bytes cover only the counted loads and stores. They are not DRAM "
      "traffic: a cache may serve them, so they can exceed DRAM's peak. Under --lines, a byte "
      "counts once in each launch.");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
