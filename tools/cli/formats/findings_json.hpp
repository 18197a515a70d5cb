// `--format findings`: the plan as JSON. docs/command.md describes its keys.
#pragma once

#include <advice/all_rules.hpp>
#include <cli/library.hpp>

#include <autokernel/detail/json/writer.hpp>
#include <autokernel/detail/report/coverage_text.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/split_text.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace command {

constexpr std::string_view cause_name(detail::Cause cause) {
  using detail::Cause;
  switch (cause) {
    case Cause::launch_bound:
      return "launch_bound";
    case Cause::host_gap:
    case Cause::data_loading:
      return "host_gap";
    case Cause::sync:
      return "sync";
    case Cause::pageable_copy:
    case Cause::round_trip:
      return "pageable_copy";
    case Cause::exposed_copy:
      return "exposed_copy";
    case Cause::allocator:
      return "allocator";
    case Cause::communication:
    case Cause::straggler:
      return "communication";
    case Cause::no_tensor_cores:
      return "no_tensor_cores";
    case Cause::precision:
      return "precision";
    case Cause::fp64:
      return "fp64";
    case Cause::alignment:
      return "alignment";
    case Cause::layout:
      return "layout";
    case Cause::attention:
      return "attention";
    case Cause::optimizer:
      return "optimizer";
    case Cause::fusion:
      return "fusion";
    case Cause::copies:
      return "copies";
    case Cause::oversized_tile:
    case Cause::masked_lanes:
    case Cause::oversized_grid:
      return "idle_lanes";
    case Cause::uncoalesced:
      return "uncoalesced";
    case Cause::bank_conflicts:
      return "bank_conflicts";
    case Cause::runtime_bound:
      return "runtime_bound";
    case Cause::unbalanced_warp:
    case Cause::unbalanced_grid:
      return "imbalance";
    case Cause::tiny_launches:
      return "tiny_launches";
    case Cause::small_grid:
      return "small_grid";
    case Cause::tail:
      return "tail";
    case Cause::low_occupancy:
      return "low_occupancy";
    case Cause::local_memory:
      return "local_memory";
    case Cause::small_blocks:
      return "small_blocks";
    case Cause::divergence:
      return "divergence";
    case Cause::narrow_access:
      return "narrow_access";
    case Cause::atomics:
      return "atomics";
    case Cause::low_reuse:
      return "low_reuse";
  }
  return {};
}

/// Null in JSON if it is empty.
inline std::optional<std::string> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

inline void write_finding(detail::JsonWriter& json, const detail::Finding& finding,
                          const detail::Findings& all) {
  const detail::Subject& subject = finding.subject;
  const detail::FindingText words = detail::words_of(finding, all);
  json.member("cause", cause_name(finding.cause));
  json.member("priority", detail::priority_name(finding));
  json.member("title", words.title);
  json.member("kernel", unless_empty(subject.kernel != nullptr ? subject.kernel->name : ""));
  json.member("op", unless_empty(subject.op));
  json.member("module", unless_empty(detail::module_label(subject.site)));
  const auto write_line = [&](const auto& where) {
    json.member("file", unless_empty(where.file));
    json.member("line", where.file.empty() ? std::nullopt : std::optional(where.line));
  };
  if (finding.place != nullptr) {
    write_line(*finding.place);
  } else {
    write_line(subject.site != nullptr ? *subject.site : CallSite{});
  }
  json.key("saving_ns");
  if (finding.saving) {
    json.array(std::array{finding.saving->low_ns, finding.saving->high_ns});
  } else {
    json.null();
  }
  json.member("evidence", words.evidence);
  json.member("change", words.change);
  json.member("code", unless_empty(words.code));
  json.member("numerics", unless_empty(words.numerics));
}

inline std::string findings_report(const Profile& profile, const Shortener& /*unused*/,
                                   Length length) {
  const detail::Findings all = advice::findings_of(profile);
  const detail::WallSplit& split = all.split;
  detail::JsonWriter json;
  const auto write_share = [&](const char* key, std::uint64_t time_ns) {
    json.key(key).decimal(detail::share(time_ns, all.coverage.total_ns()), 4);
  };
  json.object([&] {
    json.member("format", std::string_view("autokernel-findings"));
    json.member("version", 1U);
    json.member("iterations", detail::iterations_of(profile.run));
    json.member("wall_ns",
                split.is_wall ? std::optional(detail::rounded_ns(split.sum())) : std::nullopt);
    json.member("tracing_ns", detail::rounded_ns(split.tracing_ns));
    json.key("split").object([&] {
      constexpr std::array<const char*, detail::part_count> keys = {
          "matmul",         "convolution",        "attention",       "elementwise",
          "reduction",      "other_kernels",      "communication",   "copies",
          "idle_launching", "idle_synchronizing", "idle_allocating", "idle_loading_data",
          "idle_host_work", "idle_pauses",        "idle_other"};
      for (std::size_t at = 0; at < keys.size(); ++at)
        json.member(keys[at], detail::rounded_ns(split.parts[at]));
    });
    json.key("findings").begin_array();
    for (std::size_t at = 0; at < std::min(length.top, all.ranked.size()); ++at)
      json.object([&] { write_finding(json, all.ranked[at], all); });
    json.end_array();
    write_share("near_roof_share", all.coverage.at_roof_ns);
    write_share("not_inspected_share", all.coverage.uninspected_ns);
    json.key("not_inspected")
        .objects(detail::main_kernels(all.coverage.uninspected, all), [&](const auto& each) {
          const detail::Workload& workload = all.workloads[each.workload];
          json.member("kernel", workload.kernel->name);
          write_share("share", each.time_ns);
          json.member("reason", detail::uninspected_reason(workload));
          json.member("command", unless_empty(detail::inspection_command(*workload.kernel, all)));
        });
  });
  return std::move(json).finish();
}

}  // namespace command
