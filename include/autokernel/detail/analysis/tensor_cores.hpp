// The rule for a library's fp32 products that run without tensor cores.
#pragma once

#include <autokernel/detail/analysis/program_rules.hpp>
#include <autokernel/detail/analysis/rule.hpp>
#include <autokernel/detail/analysis/vendors.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline bool uses_tf32(std::string_view kernel) {
  return contains_any(kernel,
                      "tf32 tensorop_s1688gemm tensorop_s1688fprop tensorop_s1688dgrad "
                      "tensorop_s1688wgrad nvjet_sss") &&
         !contains_any(kernel, "f16");
}

inline bool is_convolution(const Workload& workload) {
  return is_convolution(*workload.kernel, workload.op);
}

inline bool is_plain_fp32_product(const Workload& workload) {
  const std::string_view name = workload.kernel->name;
  return is_product(workload.kernel->op_type) && workload.is_vendors &&
         contains_any(name, "sgemm scudnn f32f32_f32f32 _engine<float winograd") &&
         !contains_any(name, "f16 fp16 half bfloat tf32 tensorop double");
}

/// The type that brings an fp32 product onto tensor cores with the least change, or none.
inline std::string_view tensor_dtype(const Workload& workload) {
  const Peaks& peaks = workload.peaks;
  const double fp32 = peaks.flops_per_ns("fp32");
  // On GeForce cards TF32 is no faster than fp32.
  if (fp32 > 0 && peaks.flops_per_ns("tf32") >= 1.9 * fp32) return "tf32";
  if (workload.gpu.compute_major >= 8 || peaks.flops_per_ns("bf16") > 0) return "bf16";
  if (workload.gpu.compute_major == 7 || peaks.flops_per_ns("fp16") > 0) return "fp16";
  // With no word of the GPU, the kernel's name may show its generation.
  return contains_any(workload.kernel->name, "ampere_ sm80_ sm90_ cutlass_80_") ? "tf32" : "";
}

/// How long a product that ran in `from` would take in `to`. It is assumed to fill the GPU as well
/// as it does now, but tensor cores are harder to keep busy, above all in a convolution.
inline double product_ns(const Workload& workload, std::string_view from, std::string_view to) {
  const double old_peak = workload.peaks.flops_per_ns(from);
  const double new_peak = workload.peaks.flops_per_ns(to);
  const double loss = from != "fp32" ? 1.1 : (is_convolution(workload) ? 2.3 : 1.25);
  const double ratio = old_peak > 0 && new_peak > 0 ? loss * old_peak / new_peak : 0.5;
  const double bytes = workload.declared.bytes * (to == "tf32" ? 1 : 0.5);
  const double memory_ns =
      workload.peaks.bytes_per_ns > 0 ? bytes / (0.8 * workload.peaks.bytes_per_ns) : 0;
  const double time_ns = real(workload.total_ns);
  return std::min(std::max(time_ns * ratio, memory_ns) + (3000 * real(workload.calls)), time_ns);
}

inline void find_no_tensor_cores(ProgramContext& context) {
  // Where a quarter runs in TF32, that is allowed already, and the library has chosen the rest.
  double tf32_lead_ns[2] = {};  // of GEMMs, and of convolutions
  const auto lead_ns = [&](const Workload& workload) -> double& {
    return tf32_lead_ns[is_convolution(workload) ? 1 : 0];
  };
  for (const Workload& workload : context.workloads) {
    if (uses_tf32(workload.kernel->name)) lead_ns(workload) += 3 * real(workload.total_ns);
    if (is_plain_fp32_product(workload)) lead_ns(workload) -= real(workload.total_ns);
  }

  Culprits culprits;
  Positions workloads;
  const Workload* slowest = nullptr;
  double saved_ns = 0;
  for (std::size_t at = 0; at < context.workloads.size(); ++at) {
    const Workload& workload = context.workloads[at];
    if (lead_ns(workload) > 0 || !is_plain_fp32_product(workload) ||
        tensor_dtype(workload).empty() || workload.total_ns == 0)
      continue;
    workloads.push_back(at);
    saved_ns += real(workload.total_ns) - product_ns(workload, "fp32", tensor_dtype(workload));
    for (const KernelSplit* split : workload.splits) culprits.add(*split, time_of(*split));
    if (slowest == nullptr || workload.total_ns > slowest->total_ns) slowest = &workload;
  }
  if (slowest == nullptr) return;
  double time_ns = 0;
  for (const std::size_t at : workloads) time_ns += real(context.workloads[at].total_ns);
  const std::string_view dtype = tensor_dtype(*slowest);
  Finding finding = culprits.finding(Cause::no_tensor_cores, time_ns,
                                     rounded_ns(point_of(*slowest).flops_per_ns()),
                                     rounded_ns(slowest->peaks.flops_per_ns(dtype)));
  finding.argument = dtype;
  finding.workloads = workloads;
  context.estimate_on_gpu(finding, saved_ns);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
