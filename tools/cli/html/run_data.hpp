// All that the page shows of one profile.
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
#include <string>
#include <vector>

namespace command::page {

/// Calls by duration, in at most 32 columns of equal ratio, none narrower than a bucket.
inline std::string durations_data(const autokernel::Histogram& histogram) {
  if (histogram.empty()) return "null";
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
  return object({{"low_ns", count(histogram.front().low)},
                 {"high_ns", count(histogram.back().high)},
                 {"calls", array(calls, count)}});
}

class RunData {
 public:
  RunData(const Profile& profile, const Shortener& shortener, Names& names)
      : profile_(profile),
        names_(names),
        labels_(shortener),
        ranking_(ranking_of(profile, shortener)),
        rows_(counted_ranking(profile, ranking_)),
        lines_(profile, kernels_, names, labels_) {
    for (const detail::CountedKernel& row : rows_) {
      kernels_.add(row.ranked.kernel->name);
      labels_(row.ranked.kernel->name);  // so that "#2" goes by rank
    }
  }

  /// `stacks` has this profile's bar alone.
  std::string json(std::optional<SourceFinder>& finder, const Stacks& stacks) {
    const autokernel::Run& run = profile_.run;
    const detail::Findings findings = detail::findings_of(profile_);
    return object(
        {{"title", text(stacks.bars[0].title)},
         {"model", text(run.model)},
         {"input", text(run.input)},
         {"gpu", text(run.gpu)},
         {"source", text(profile_.source)},
         {"iterations", count(run.iterations)},
         {"ranks", array(run.ranks, count)},
         {"total_ns", ranking_.timed ? count(ranking_.total_ns) : "null"},
         {"busy_ns", count(run.gpu_busy_ns)},
         {"wall_ns", count(run.wall_ns)},
         {"wall_sum", text(detail::wall_time_sum(profile_))},
         {"idle_ns", count(run.gpu_idle_ns)},
         {"steps", run.steps ? steps_data(run.steps->wall) : "null"},
         {"calls", count(ranking_.calls)},
         {"ledger", ledger_data()},
         {"warnings", array(warnings_of(profile_), text)},
         {"stacks", stacks_data(stacks)},
         {"kernels", array(rows_, [this](const auto& row) { return kernel_data(row); })},
         {"ops", ops_data()},
         {"transfers", array(profile_.transfers, transfer_data)},
         {"frames", frames_data(profile_, kernels_, names_)},
         {"lines", lines_.lines()},
         {"files", lines_.files(finder)},
         {"plan", plan_data(profile_, findings, ranking_.total_ns, kernels_, lines_, names_)},
         {"roofline", roofline_data(profile_, findings, kernels_, names_)},
         {"balance", balance_data()}});
  }

 private:
  static std::string transfer_data(const autokernel::Transfer& transfer) {
    return object({{"kind", text(transfer.kind)},
                   {"calls", count(transfer.calls)},
                   {"bytes", count(transfer.bytes)},
                   {"total_ns", count(transfer.total_ns)}});
  }

  static std::string steps_data(const autokernel::Timing& wall) {
    return object({{"count", count(wall.calls)},
                   {"min_ns", count(wall.min_ns)},
                   {"median_ns", count(detail::percentile_ns(wall, 50))},
                   {"max_ns", count(wall.max_ns)}});
  }

  [[nodiscard]] bool has_spread() const { return profile_.run.ranks.size() > 1 && ranking_.timed; }

  [[nodiscard]] std::string ledger_data() const {
    if (!profile_.ledger) return "null";
    return object({{"launched", count(profile_.ledger->launched)},
                   {"timed", count(profile_.ledger->timed)},
                   {"unverified", count(profile_.ledger->unverified)}});
  }

  [[nodiscard]] std::string balance_data() const {
    if (!has_spread()) return "null";
    const detail::RankBalance balance = detail::balance_of(profile_, ranking_);
    return object({{"compute_ns", array(balance.compute, count)},
                   {"communication_ns", array(balance.communication, count)},
                   {"median_ns", count(balance.spread.median_ns)},
                   {"straggler", balance.has_straggler ? count(balance.spread.slowest) : "null"},
                   {"verdict", text(detail::straggler_verdict(profile_, balance))}});
  }

  [[nodiscard]] std::string spread_data(const autokernel::Kernel& kernel) const {
    if (!has_spread()) return "null";
    detail::RankTimes times;
    detail::add_by_rank(times, kernel, profile_.run);
    const detail::Spread spread = detail::spread_of(times);
    return object({{"least_ns", count(spread.least_ns)},
                   {"median_ns", count(spread.median_ns)},
                   {"most_ns", count(spread.most_ns)},
                   {"slowest", count(profile_.run.ranks[spread.slowest])}});
  }

  /// Empty if any kernel ran inside an op, since the flame graph then shows the ops.
  std::string ops_data() {
    for (const autokernel::Kernel& kernel : profile_.kernels) {
      for (const autokernel::KernelSplit& split : kernel.splits) {
        if (!split.op.empty()) return "[]";
      }
    }
    return array(profile_.ops, [this](const autokernel::Op& op) {
      return object({{"name", names_(op.name)}, {"calls", count(op.calls)}});
    });
  }

  std::string kernel_data(const detail::CountedKernel& row) {
    const autokernel::Kernel& kernel = *row.ranked.kernel;
    return object({{"name", names_(kernel.name)},
                   {"label", text(labels_(kernel.name))},
                   {"family", text(family_of(kernel))},
                   {"type", text(to_string(row.ranked.type))},
                   {"calls", count(kernel.calls)},
                   {"total_ns", count(kernel.total_ns)},
                   {"min_ns", count(kernel.min_ns)},
                   {"median_ns", count(detail::percentile_ns(kernel, 50))},
                   {"p99_ns", count(detail::percentile_ns(kernel, 99))},
                   {"max_ns", count(kernel.max_ns)},
                   {"durations", durations_data(kernel.histogram)},
                   {"elements", count(row.elements.total)},
                   {"idle", count(row.elements.false_count)},
                   {"trips", count(row.trips)},
                   {"setups", setups_data(profile_, kernel)},
                   {"spread", spread_data(kernel)}});
  }

  const Profile& profile_;
  Names& names_;
  Labels labels_;
  detail::Ranking ranking_;
  std::vector<detail::CountedKernel> rows_;
  Positions kernels_;
  LinesData lines_;
};

}  // namespace command::page
