// Writes the page's data for one profile.
#pragma once

#include <cli/compare/changes.hpp>
#include <cli/formats/csv.hpp>
#include <cli/formats/stacks.hpp>
#include <cli/html/advice_data.hpp>
#include <cli/html/data.hpp>
#include <cli/html/lines_data.hpp>
#include <cli/html/ops_data.hpp>

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/report/ranks_section.hpp>
#include <autokernel/detail/report/wall_time_text.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace command::html {

inline void write_stacks(JsonWriter& json, const Stacks& stacks) {
  json.member("is_timed", stacks.is_timed);
  json.key("labels").array(stacks.labels);
  json.key("bars").objects(stacks.bars, [&](const Bar& bar) {
    json.member("title", bar.title);
    json.member("subtitle", bar.subtitle);
    json.key("wall_time").array(bar.wall_time);
    json.key("parts").array(bar.parts);
    json.member("total", bar.total);
    json.member("other_labels", bar.other_labels);
  });
}

/// Regroups a histogram that is not empty into at most 32 columns on a logarithmic scale. No column
/// is narrower than a bucket.
inline void write_durations(JsonWriter& json, const Histogram& histogram) {
  const auto position = [](std::uint64_t ns) { return std::log2(static_cast<double>(ns) + 1); };
  const double low = position(histogram.front().low);
  const double span = std::max(position(histogram.back().high) - low, 1e-9);
  const double columns = std::clamp(std::floor(span * 22), 1.0, 32.0);
  std::vector<std::uint64_t> calls(static_cast<std::size_t>(columns));
  for (const Bucket& bucket : histogram) {
    const double middle = (position(bucket.low) + position(bucket.high)) / 2;
    const double column = std::clamp((middle - low) / span * columns, 0.0, columns - 1);
    calls[static_cast<std::size_t>(column)] += bucket.count;
  }
  json.member("low_ns", histogram.front().low);
  json.member("high_ns", histogram.back().high);
  json.key("calls").array(calls);
}

inline void write_summary(JsonWriter& json, const Profile& profile,
                          const detail::Ranking& ranking) {
  const Run& run = profile.run;
  json.member("model", run.model);
  json.member("input", run.input);
  json.member("gpu", run.gpu);
  json.member("source", profile.source);
  json.member("iterations", run.iterations);
  json.member("has_steps", compare::marks_steps(profile));
  json.key("ranks").array(run.ranks);
  json.member("total_ns", ranking.timed ? std::optional(ranking.total_ns) : std::nullopt);
  json.member("busy_ns", run.gpu_busy_ns);
  json.member("wall_ns", run.wall_ns);
  json.member("wall_sum", detail::wall_time_sum(profile));
  json.member("idle_ns", run.gpu_idle_ns);
  json.key("steps").object_or_null(run.steps.has_value(), [&] {
    const Timing& wall = run.steps->wall;
    json.member("count", wall.calls);
    json.member("min_ns", wall.min_ns);
    json.member("median_ns", detail::percentile_ns(wall, 50));
    json.member("max_ns", wall.max_ns);
  });
  json.key("warmup").object_or_null(profile.warmup.has_value(), [&] {
    json.member("steps", profile.warmup->steps);
    json.member("wall_ns", profile.warmup->wall_ns);
  });
  json.member("calls", ranking.calls);
  json.key("ledger").object_or_null(profile.ledger.has_value(), [&] {
    json.member("launched", profile.ledger->launched);
    json.member("timed", profile.ledger->timed);
    json.member("unverified", profile.ledger->unverified);
  });
}

inline void write_balance(JsonWriter& json, const Profile& profile,
                          const detail::Ranking& ranking) {
  const detail::RankBalance balance = detail::balance_of(profile, ranking);
  json.key("compute_ns").array(balance.compute);
  json.key("communication_ns").array(balance.communication);
  json.member("median_ns", balance.spread.median_ns);
  json.member("straggler",
              balance.has_straggler ? std::optional(balance.spread.slowest) : std::nullopt);
  json.member("verdict", detail::straggler_verdict(profile, balance));
}

inline void write_spread(JsonWriter& json, const Run& run, const Kernel& kernel) {
  detail::RankTimes times;
  detail::add_by_rank(times, kernel, run);
  const detail::Spread spread = detail::spread_of(times);
  json.member("least_ns", spread.least_ns);
  json.member("median_ns", spread.median_ns);
  json.member("most_ns", spread.most_ns);
  json.member("slowest", run.ranks[spread.slowest]);
}

inline void write_kernel(RunData& run, const detail::CountedKernel& row) {
  JsonWriter& json = run.json;
  const Kernel& kernel = *row.ranked.kernel;
  json.member("name", run.names(kernel.name));
  json.member("label", run.labels(kernel.name));
  json.member("family", family_of(kernel));
  json.member("type", to_string(row.ranked.type));
  json.member("calls", kernel.calls);
  json.member("total_ns", kernel.total_ns);
  json.member("min_ns", kernel.min_ns);
  json.member("median_ns", detail::percentile_ns(kernel, 50));
  json.member("p99_ns", detail::percentile_ns(kernel, 99));
  json.member("max_ns", kernel.max_ns);
  json.key("durations").object_or_null(!kernel.histogram.empty(), [&] {
    write_durations(json, kernel.histogram);
  });
  json.member("elements", row.elements.total);
  json.member("idle", row.elements.false_count);
  json.member("trips", row.trips);
  json.member("not_counted", unless_empty(kernel.not_counted));
  write_setups(json, run.profile, kernel);
  json.key("spread").object_or_null(detail::has_timed_ranks(run.profile, run.ranking),
                                    [&] { write_spread(json, run.profile.run, kernel); });
}

/// A table of the text report, as it is shown there.
inline void write_table(JsonWriter& json, const detail::Table& table) {
  json.key("titles").array(table.titles.cells);
  json.key("rows").begin_array();
  for (const detail::Table::Row& row : table.rows) json.array(row.cells);
  json.end_array();
}

/// `stacks` holds only this profile's bar.
inline void write_run(JsonWriter& json, const Profile& profile, const Shortener& shortener,
                      Names& names, std::optional<SourceFinder>& finder, const Stacks& stacks) {
  RunData run{json, profile, names, detail::KernelLabels(shortener),
              ranking_of(profile, shortener)};
  const std::vector<detail::CountedKernel> rows = counted_ranking(profile, run.ranking);
  for (std::size_t at = 0; at < rows.size(); ++at)
    run.kernel_positions.try_emplace(rows[at].ranked.kernel->name, at);
  for (const Site& site : profile.sites) run.lines.push_back(&site);
  for (const Loop& loop : profile.loops) run.lines.push_back(&loop);
  for (const CountedLine& line : run.counted.lines) {
    if (!line.file.empty()) run.lines.push_back(&line);
  }

  json.member("title", stacks.bars[0].title);
  write_summary(json, profile, run.ranking);
  json.key("warnings").array(warnings_of(profile));
  json.key("stacks").object([&] { write_stacks(json, stacks); });
  // Before the lines, so that equal labels are numbered ("#2") in ranking order.
  json.key("kernels").objects(rows, [&](const auto& row) { write_kernel(run, row); });
  write_ops(run);
  json.key("transfers").objects(profile.transfers, [&](const Transfer& transfer) {
    json.member("kind", transfer.kind);
    json.member("calls", transfer.calls);
    json.member("bytes", transfer.bytes);
    json.member("total_ns", transfer.total_ns);
  });
  const PyTorchTables tables(profile, /*top=*/10);
  json.key("phases").object([&] { write_table(json, tables.phases().table); });
  json.key("slowest_lines").object([&] { write_table(json, tables.lines().table); });
  write_lines(run);
  write_files(json, run.lines, finder);
  const detail::Findings findings = advice::findings_of(profile);
  json.key("plan").object([&] { write_plan(run, findings); });
  const auto points = detail::roofline_of(profile, findings.workloads);
  json.key("roofline").objects(points, [&](const auto& point) {
    write_roofline_point(run, point);
  });
  json.key("balance").object_or_null(detail::has_timed_ranks(profile, run.ranking),
                                     [&] { write_balance(json, profile, run.ranking); });
}

}  // namespace command::html
