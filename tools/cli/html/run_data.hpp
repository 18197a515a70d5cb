// Writes the page's data for one profile.
#pragma once

#include <cli/formats/csv.hpp>
#include <cli/formats/stacks.hpp>
#include <cli/html/advice_data.hpp>
#include <cli/html/data.hpp>
#include <cli/html/flame_data.hpp>
#include <cli/html/lines_data.hpp>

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
inline void write_durations(JsonWriter& json, const autokernel::Histogram& histogram) {
  const auto position = [](std::uint64_t ns) { return std::log2(static_cast<double>(ns) + 1); };
  const double low = position(histogram.front().low);
  const double span = std::max(position(histogram.back().high) - low, 1e-9);
  const double columns = std::clamp(std::floor(span * 22), 1.0, 32.0);
  std::vector<std::uint64_t> calls(static_cast<std::size_t>(columns));
  for (const autokernel::Bucket& bucket : histogram) {
    const double middle = (position(bucket.low) + position(bucket.high)) / 2;
    const double column = std::clamp((middle - low) / span * columns, 0.0, columns - 1);
    calls[static_cast<std::size_t>(column)] += bucket.count;
  }
  json.member("low_ns", histogram.front().low);
  json.member("high_ns", histogram.back().high);
  json.key("calls").array(calls);
}

class RunWriter {
 public:
  RunWriter(JsonWriter& json, const Profile& profile, const Shortener& shortener, Names& names)
      : json_(json),
        profile_(profile),
        names_(names),
        labels_(shortener),
        ranking_(ranking_of(profile, shortener)),
        rows_(counted_ranking(profile, ranking_)),
        lines_(json, profile, kernels_, names, labels_) {
    for (const detail::CountedKernel& row : rows_) {
      kernels_.add(row.ranked.kernel->name);
      labels_(row.ranked.kernel->name);  // Numbers equal labels ("#2") in ranking order.
    }
  }

  /// `stacks` holds only this profile's bar.
  void write(std::optional<SourceFinder>& finder, const Stacks& stacks) {
    json_.member("title", stacks.bars[0].title);
    write_summary();
    json_.key("warnings").array(warnings_of(profile_));
    json_.key("stacks").object([&] { write_stacks(json_, stacks); });
    json_.key("kernels").objects(rows_, [&](const auto& row) { write_kernel(row); });
    write_ops();
    json_.key("transfers").objects(profile_.transfers, [&](const autokernel::Transfer& transfer) {
      json_.member("kind", transfer.kind);
      json_.member("calls", transfer.calls);
      json_.member("bytes", transfer.bytes);
      json_.member("total_ns", transfer.total_ns);
    });
    write_frames(json_, profile_, kernels_, names_);
    lines_.write_lines();
    lines_.write_files(finder);
    const detail::Findings findings = detail::findings_of(profile_);
    json_.key("plan").object([&] {
      write_plan(json_, profile_, findings, ranking_.total_ns, kernels_, lines_, names_);
    });
    json_.key("roofline")
        .objects(detail::roofline_of(profile_, findings.workloads),
                 [&](const auto& point) { write_roofline_point(json_, point, kernels_, names_); });
    json_.key("balance").object_or_null(has_timed_ranks(), [&] { write_balance(); });
  }

 private:
  [[nodiscard]] bool has_timed_ranks() const {
    return profile_.run.ranks.size() > 1 && ranking_.timed;
  }

  void write_summary() {
    const autokernel::Run& run = profile_.run;
    json_.member("model", run.model);
    json_.member("input", run.input);
    json_.member("gpu", run.gpu);
    json_.member("source", profile_.source);
    json_.member("iterations", run.iterations);
    json_.key("ranks").array(run.ranks);
    json_.member("total_ns", ranking_.timed ? std::optional(ranking_.total_ns) : std::nullopt);
    json_.member("busy_ns", run.gpu_busy_ns);
    json_.member("wall_ns", run.wall_ns);
    json_.member("wall_sum", detail::wall_time_sum(profile_));
    json_.member("idle_ns", run.gpu_idle_ns);
    json_.key("steps").object_or_null(run.steps.has_value(), [&] {
      const autokernel::Timing& wall = run.steps->wall;
      json_.member("count", wall.calls);
      json_.member("min_ns", wall.min_ns);
      json_.member("median_ns", detail::percentile_ns(wall, 50));
      json_.member("max_ns", wall.max_ns);
    });
    json_.member("calls", ranking_.calls);
    json_.key("ledger").object_or_null(profile_.ledger.has_value(), [&] {
      json_.member("launched", profile_.ledger->launched);
      json_.member("timed", profile_.ledger->timed);
      json_.member("unverified", profile_.ledger->unverified);
    });
  }

  void write_balance() {
    const detail::RankBalance balance = detail::balance_of(profile_, ranking_);
    json_.key("compute_ns").array(balance.compute);
    json_.key("communication_ns").array(balance.communication);
    json_.member("median_ns", balance.spread.median_ns);
    json_.member("straggler",
                 balance.has_straggler ? std::optional(balance.spread.slowest) : std::nullopt);
    json_.member("verdict", detail::straggler_verdict(profile_, balance));
  }

  void write_spread(const autokernel::Kernel& kernel) {
    detail::RankTimes times;
    detail::add_by_rank(times, kernel, profile_.run);
    const detail::Spread spread = detail::spread_of(times);
    json_.member("least_ns", spread.least_ns);
    json_.member("median_ns", spread.median_ns);
    json_.member("most_ns", spread.most_ns);
    json_.member("slowest", profile_.run.ranks[spread.slowest]);
  }

  /// The list is empty if any kernel ran inside an op, because the flame graph then shows the ops.
  void write_ops() {
    json_.key("ops");
    for (const autokernel::Kernel& kernel : profile_.kernels) {
      for (const autokernel::KernelSplit& split : kernel.splits) {
        if (!split.op.empty()) return json_.raw("[]");
      }
    }
    json_.objects(profile_.ops, [&](const autokernel::Op& op) {
      json_.member("name", names_(op.name));
      json_.member("calls", op.calls);
    });
  }

  void write_kernel(const detail::CountedKernel& row) {
    const autokernel::Kernel& kernel = *row.ranked.kernel;
    json_.member("name", names_(kernel.name));
    json_.member("label", labels_(kernel.name));
    json_.member("family", family_of(kernel));
    json_.member("type", to_string(row.ranked.type));
    json_.member("calls", kernel.calls);
    json_.member("total_ns", kernel.total_ns);
    json_.member("min_ns", kernel.min_ns);
    json_.member("median_ns", detail::percentile_ns(kernel, 50));
    json_.member("p99_ns", detail::percentile_ns(kernel, 99));
    json_.member("max_ns", kernel.max_ns);
    json_.key("durations").object_or_null(!kernel.histogram.empty(), [&] {
      write_durations(json_, kernel.histogram);
    });
    json_.member("elements", row.elements.total);
    json_.member("idle", row.elements.false_count);
    json_.member("trips", row.trips);
    write_setups(json_, profile_, kernel);
    json_.key("spread").object_or_null(has_timed_ranks(), [&] { write_spread(kernel); });
  }

  JsonWriter& json_;
  const Profile& profile_;
  Names& names_;
  Labels labels_;
  detail::Ranking ranking_;
  std::vector<detail::CountedKernel> rows_;
  Positions kernels_;
  LinesData lines_;
};

}  // namespace command::html
