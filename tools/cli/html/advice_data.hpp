// Writes the page's data for the plan, the roofline and a kernel's launch configurations.
#pragma once

#include <cli/html/data.hpp>
#include <cli/html/lines_data.hpp>

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/ncu_command.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace command::page {

inline std::string plan_data(const Profile& profile, const detail::Findings& all,
                             std::uint64_t total_ns, const Positions& kernels,
                             const LinesData& lines, Names& names) {
  const auto finding_data = [&](const detail::Finding& finding) {
    const autokernel::Kernel* kernel = finding.subject.kernel;
    const detail::FindingText words = detail::words_of(finding, all);
    return object(
        {{"priority", text(detail::priority_name(finding))},
         {"title", text(words.title)},
         {"evidence", text(words.evidence)},
         {"change", text(words.change)},
         {"saving", finding.saving ? text(detail::saving_text(finding, all)) : "null"},
         {"command", kernel != nullptr ? text(detail::ncu_command(*kernel, all)) : "null"},
         {"others", count(detail::other_ops(finding, all))},
         {"kernel", kernel != nullptr ? count(kernels(kernel->name)) : "null"},
         {"op", names(finding.subject.op)},
         {"line", lines.position_of(finding.place)}});
  };
  constexpr std::size_t most_findings = 200;
  Array findings;
  for (const detail::Finding& finding : all.ranked) {
    if (findings.size() < most_findings) findings.add(finding_data(finding));
  }
  Array rest;
  for (const auto* list : {&all.unexplained, &all.healthy}) {
    for (const std::size_t number : *list) {
      const detail::Workload& workload = all.workloads[number];
      rest.add(object({{"kernel", count(kernels(workload.kernel->name))},
                       {"op", names(workload.op)},
                       {"is_healthy", json::boolean(list == &all.healthy)},
                       {"roof", text(detail::roof_text(workload))},
                       {"command", text(detail::ncu_command(*workload.kernel, all))}}));
    }
  }
  Array idlest;
  for (const std::size_t site : detail::by_false_elements(profile.sites)) {
    if (idlest.size() < 3 && profile.sites[site].false_count > 0) idlest.add(count(site));
  }
  return object({{"findings", findings.json()},
                 {"left_out", count(all.ranked.size() - findings.size())},
                 {"caveats", text(detail::caveats_of(all, total_ns))},
                 {"rest", rest.json()},
                 {"idlest", idlest.json()}});
}

inline std::string roofline_data(const Profile& profile, const detail::Findings& all,
                                 const Positions& kernels, Names& names) {
  return array(detail::roofline_of(profile, all.workloads), [&](const detail::RooflinePoint& at) {
    return object({{"kernel", at.kernel != nullptr ? count(kernels(at.kernel->name)) : "null"},
                   {"op", names(at.op)},
                   {"total_ns", count(at.total_ns)},
                   {"gb_per_s", real(at.bytes_per_ns())},
                   {"gflop_per_s", real(at.flops_per_ns())},
                   {"peak_gb_per_s", real(at.peak_bytes_per_ns)},
                   {"peak_gflop_per_s", real(at.peak_flops_per_ns)},
                   {"memory_share", real(at.memory_share())},
                   {"compute_share", real(at.compute_share())},
                   {"dtype", text(at.dtype)},
                   {"is_declared", json::boolean(at.declared)},
                   {"bound", text(detail::bound_name(at.bound))}});
  });
}

inline std::string occupancy_text(const Profile& profile, const autokernel::Kernel& kernel,
                                  const autokernel::LaunchSetup& setup) {
  const autokernel::Gpu* gpu = detail::find_gpu(profile.gpus, kernel.splits[0].device);
  const auto residency = detail::residency_of(gpu != nullptr ? *gpu : autokernel::Gpu{}, setup);
  if (!residency) return {};
  std::string words = (residency->estimated ? "about " : "") + count(residency->warps) + " of " +
                      count(residency->most_warps);
  if (residency->warps == residency->most_warps) return words;
  return words + ", limited by " + detail::limit_name(residency->limit);
}

/// The launch configurations with the most time.
inline std::string setups_data(const Profile& profile, const autokernel::Kernel& kernel) {
  const auto data = [](const auto& of, const std::string& blocks, const std::string& calls,
                       const std::string& occupancy) {
    return object({{"blocks", blocks},
                   {"block_threads", count(of.block_threads)},
                   {"registers", count(of.registers)},
                   {"shared_bytes", count(of.shared_bytes)},
                   {"calls", calls},
                   {"occupancy", text(occupancy)}});
  };
  std::vector<autokernel::LaunchSetup> setups;
  for (const autokernel::KernelSplit& split : kernel.splits) {
    for (const autokernel::LaunchSetup& setup : split.setups) detail::add(setups, setup);
  }
  Array all;
  const auto by_time = [](const auto& setup) { return detail::weight(setup.total_ns); };
  for (const std::size_t at : detail::heaviest_first(setups, by_time)) {
    if (all.size() == detail::most_setups) break;
    const autokernel::LaunchSetup& setup = setups[at];
    all.add(data(setup, count(setup.blocks), count(setup.calls),
                 occupancy_text(profile, kernel, setup)));
  }
  if (setups.empty() && kernel.resources) all.add(data(*kernel.resources, "null", "null", ""));
  return all.json();
}

}  // namespace command::page
