// Writes the page's data for the plan, the roofline and a kernel's launch configurations.
#pragma once

#include <advice/all_rules.hpp>
#include <cli/formats/findings_json.hpp>
#include <cli/html/data.hpp>

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/detail/analysis/roofline.hpp>
#include <autokernel/detail/report/coverage_text.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/split_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace command::html {

inline void write_split(JsonWriter& json, const detail::Findings& all) {
  const std::vector<detail::PartText> parts = detail::part_texts(all);
  std::uint64_t total_ns = 0;
  for (const detail::PartText& part : parts) total_ns += part.time_ns;
  json.key("split").object_or_null(total_ns != 0, [&] {
    std::string verdict = detail::split_verdict(all);
    if (detail::is_corrected(all.split)) {
      verdict += fmt::format(" These times leave out about {} that tracing added.",
                             detail::step_time(all.split.tracing_ns, all.run));
    }
    json.member("title", detail::split_title(all));
    json.member("verdict", verdict);
    json.member("total_ns", total_ns);
    json.key("parts").objects(parts, [&](const detail::PartText& part) {
      json.member("group", std::string_view(part.group));
      json.member("name", std::string_view(part.name));
      json.member("ns", part.time_ns);
    });
  });
}

inline void write_plan(RunData& run, const detail::Findings& all) {
  JsonWriter& json = run.json;
  const auto write_subject = [&](const Kernel* kernel, std::string_view op) {
    run.write_subject(kernel, op);
    json.member("command",
                unless_empty(kernel != nullptr ? detail::inspection_command(*kernel, all) : ""));
  };
  constexpr std::size_t max_findings = 200;
  const std::size_t shown = std::min(all.ranked.size(), max_findings);
  json.key("findings").begin_array();
  for (std::size_t at = 0; at < shown; ++at) {
    const detail::Finding& finding = all.ranked[at];
    const detail::FindingText text = detail::words_of(finding, all);
    json.object([&] {
      json.member("priority", detail::priority_name(finding));
      json.member("title", text.title);
      json.member("evidence", text.evidence);
      json.member("change", text.change);
      json.member("code", unless_empty(text.code));
      json.member("numerics", unless_empty(text.numerics));
      json.member("module", unless_empty(detail::module_label(finding.subject.site)));
      json.member("python_line", unless_empty(detail::python_line(finding.subject.site)));
      json.member("saving",
                  finding.saving ? std::optional(detail::saving_text(finding, all)) : std::nullopt);
      json.member("others", detail::other_ops(finding, all));
      write_subject(finding.subject.kernel, finding.subject.op);
      json.member("line", run.line_position(finding.place));
      std::set<std::size_t> splits;
      for (const std::size_t workload : finding.workloads) {
        for (const KernelSplit* split : all.workloads[workload].splits)
          splits.insert(run.split_positions.at(split));
      }
      json.key("splits").array(splits);
    });
  }
  json.end_array();
  json.member("left_out", all.ranked.size() - shown);
  json.member("caveats", detail::caveats_of(all));
  json.member("coverage", detail::coverage_text(all));
  write_split(json, all);
  json.key("rest").begin_array();
  for (const auto* list : {&all.coverage.uninspected, &all.coverage.at_roof}) {
    for (const detail::KernelShare& each : detail::main_kernels(*list, all)) {
      const detail::Workload& workload = all.workloads[each.workload];
      json.object([&] {
        write_subject(workload.kernel, workload.op);
        json.member("is_healthy", list == &all.coverage.at_roof);
        json.member("roof", detail::roof_text(workload));
      });
    }
  }
  json.end_array();
  std::vector<std::size_t> idlest;
  for (const std::size_t site : detail::by_false_elements(run.profile.sites)) {
    if (idlest.size() < 3 && run.profile.sites[site].false_count > 0) idlest.push_back(site);
  }
  json.key("idlest").array(idlest);
}

inline void write_roofline_point(RunData& run, const detail::RooflinePoint& point) {
  JsonWriter& json = run.json;
  run.write_subject(point.kernel, point.op);
  json.member("total_ns", point.total_ns);
  json.member("gb_per_s", point.bytes_per_ns());
  json.member("gflop_per_s", point.flops_per_ns());
  json.member("peak_gb_per_s", point.peak_bytes_per_ns);
  json.member("peak_gflop_per_s", point.peak_flops_per_ns);
  json.member("memory_share", point.memory_share());
  json.member("compute_share", point.compute_share());
  json.member("dtype", point.dtype);
  json.member("is_declared", point.declared);
  json.member("bound", detail::bound_name(point.bound));
}

inline std::string occupancy_text(const Profile& profile, const Kernel& kernel,
                                  const LaunchSetup& setup) {
  const Gpu* gpu = detail::find_gpu(profile.gpus, kernel.splits[0].device);
  const auto residency = detail::residency_of(gpu != nullptr ? *gpu : Gpu{}, setup);
  if (!residency) return {};
  std::string text = fmt::format("{}{} of {}", residency->estimated ? "about " : "",
                                 residency->warps, residency->max_warps);
  if (residency->warps == residency->max_warps) return text;
  return fmt::format("{}, limited by {}", text, detail::limit_name(residency->limit));
}

/// Lists the launch configurations with the most time.
inline void write_setups(JsonWriter& json, const Profile& profile, const Kernel& kernel) {
  const auto write = [&](const auto& resources, std::optional<std::uint64_t> blocks,
                         std::optional<std::uint64_t> calls, const std::string& occupancy) {
    json.object([&] {
      json.member("blocks", blocks);
      json.member("block_threads", resources.block_threads);
      json.member("registers", resources.registers);
      json.member("shared_bytes", resources.shared_bytes);
      json.member("calls", calls);
      json.member("occupancy", occupancy);
    });
  };
  std::vector<LaunchSetup> setups;
  for (const KernelSplit& split : kernel.splits) {
    for (const LaunchSetup& setup : split.setups) detail::add(setups, setup);
  }
  const auto by_time = [](const auto& setup) { return detail::weight(setup.total_ns); };
  setups = detail::in_order(setups, by_time);
  setups.resize(std::min(setups.size(), detail::max_setups));
  json.key("setups").begin_array();
  for (const LaunchSetup& setup : setups)
    write(setup, setup.blocks, setup.calls, occupancy_text(profile, kernel, setup));
  if (setups.empty() && kernel.resources) write(*kernel.resources, std::nullopt, std::nullopt, "");
  json.end_array();
}

}  // namespace command::html
