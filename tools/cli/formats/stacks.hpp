// Computes the stacked bars of the page and the SVG: GPU time by legend label, per run or rank.
#pragma once

#include <cli/formats/phrases.hpp>

#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/wall_time_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace command {

/// Okabe and Ito's colours, which stay distinct under every kind of colour blindness. Further
/// labels reuse them with hatching.
inline constexpr const char* palette[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                          "#56b4e9", "#d55e00", "#f0e442"};
inline constexpr std::size_t default_label_count = 10;
inline constexpr std::size_t max_label_count = 2 * std::size(palette);

/// The totals of one bar, per iteration: nanoseconds, or elements if the profile has no times.
struct LabelTotals {
  std::string title;
  std::string subtitle;
  bool is_timed = false;
  std::map<std::string, double> by_label;
  /// Lines of text. Empty for one rank of a merged profile.
  std::vector<std::string> wall_time = {};
  bool has_steps = false;
};

/// The legend label, which several kernels may share.
inline std::string family_of(const Kernel& kernel) {
  return kernel.short_name.empty() ? Shortener()(kernel.name) : kernel.short_name;
}

inline double per_iteration(std::uint64_t amount, const Profile& profile) {
  return detail::share(amount, detail::iterations_of(profile.run));
}

inline LabelTotals label_totals(const std::string& title, const Profile& profile) {
  LabelTotals totals{title, profile.run.input, false, {}};
  totals.has_steps = detail::has_steps(profile.run);
  detail::list_item(totals.subtitle, profile.run.gpu);
  for (const auto& [name, value] : detail::wall_time_fields(profile))
    totals.wall_time.push_back(fmt::format("{}: {}", name, value));
  if (profile.run.ranks.size() > 1)
    detail::list_item(totals.subtitle,
                      "sum of " + detail::counted(profile.run.ranks.size(), "rank"));
  detail::Ranking unsorted;
  for (const Kernel& kernel : profile.kernels) {
    unsorted.rows.push_back({&kernel});
    if (!kernel.total_ns) continue;
    totals.is_timed = true;
    totals.by_label[family_of(kernel)] += per_iteration(*kernel.total_ns, profile);
  }
  if (totals.is_timed) return totals;
  for (const detail::CountedKernel& row : detail::rank_by_elements(profile, unsorted))
    totals.by_label[family_of(*row.ranked.kernel)] += per_iteration(row.elements.total, profile);
  return totals;
}

/// Requires at least two ranks. If there are more than `limit`, samples them evenly from the
/// slowest to the fastest.
inline std::vector<LabelTotals> label_totals_by_rank(const Profile& profile,
                                                     const detail::Ranking& ranking,
                                                     std::size_t limit) {
  const detail::RankBalance balance = detail::balance_of(profile, ranking);
  const std::vector<std::size_t> by_time =
      detail::heaviest_first(balance.compute, [](std::uint64_t ns) { return detail::weight(ns); });
  std::vector<std::size_t> chosen(std::min(limit, by_time.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = by_time[i * (by_time.size() - 1) / (chosen.size() - 1)];
  std::sort(chosen.begin(), chosen.end());

  std::vector<LabelTotals> bars;
  bars.reserve(chosen.size());
  for (const std::size_t at : chosen) {
    const bool is_straggler = balance.has_straggler && at == balance.spread.slowest;
    bars.push_back(
        {fmt::format("rank {}", profile.run.ranks[at]), is_straggler ? "straggler" : "", true, {}});
  }
  // A merged profile's iteration count is the sum over its ranks.
  const auto ranks = static_cast<double>(profile.run.ranks.size());
  for (const Kernel& kernel : profile.kernels) {
    detail::RankTimes times;
    detail::add_by_rank(times, kernel, profile.run);
    const std::string family = family_of(kernel);
    for (std::size_t i = 0; i < chosen.size(); ++i)
      bars[i].by_label[family] += per_iteration(times[chosen[i]], profile) * ranks;
  }
  return bars;
}

struct Bar {
  std::string title;
  std::string subtitle;
  std::vector<std::string> wall_time;
  std::vector<double> parts;  ///< One for each label, then "other".
  double total = 0;
  std::size_t other_labels = 0;  ///< How many labels "other" combines.
};

struct Stacks {
  bool is_timed = false;  ///< If set, the bar of a profile without times is empty.
  std::vector<std::string> labels;
  std::vector<Bar> bars;
  bool has_steps = false;
};

/// Chooses the legend's labels by their share of each bar, so that short and long bars count
/// equally.
inline std::vector<std::string> main_labels(const std::vector<LabelTotals>& all, bool is_timed,
                                            std::size_t limit) {
  constexpr double min_share = 0.01;
  struct Shares {
    std::string label;
    double largest = 0;
    double sum = 0;
  };
  detail::NumberByName numbers;
  std::vector<Shares> candidates;
  for (const LabelTotals& totals : all) {
    double total = 0;
    for (const auto& each : totals.by_label) total += each.second;
    if (totals.is_timed != is_timed || total == 0) continue;
    for (const auto& [label, amount] : totals.by_label) {
      const std::size_t number = detail::number_of(numbers, label);
      if (number == candidates.size()) candidates.push_back({label});
      candidates[number].largest = std::max(candidates[number].largest, amount / total);
      candidates[number].sum += amount / total;
    }
  }
  std::vector<Shares> kept;
  const auto by_largest = [](const Shares& shares) { return detail::Weight{shares.largest, 0}; };
  for (const std::size_t at : detail::heaviest_first(candidates, by_largest)) {
    // Keep three labels even if all shares are small, so that a bar is not entirely "other".
    const bool matters = candidates[at].largest >= min_share || kept.size() < 3;
    if (kept.size() < limit && matters && candidates[at].largest > 0)
      kept.push_back(candidates[at]);
  }
  std::vector<std::string> labels;
  const auto by_sum = [](const Shares& shares) { return detail::Weight{shares.sum, 0}; };
  for (const std::size_t at : detail::heaviest_first(kept, by_sum))
    labels.push_back(kept[at].label);
  return labels;
}

inline Stacks stacks_of(const std::vector<LabelTotals>& all, std::size_t limit) {
  Stacks stacks;
  for (const LabelTotals& totals : all) {
    stacks.is_timed |= totals.is_timed;
    stacks.has_steps |= totals.has_steps;
  }
  stacks.labels = main_labels(all, stacks.is_timed, std::min(limit, max_label_count));
  const std::vector<std::string>& labels = stacks.labels;
  for (const LabelTotals& totals : all) {
    Bar& bar = stacks.bars.emplace_back(Bar{totals.title, totals.subtitle, totals.wall_time,
                                            std::vector<double>(labels.size() + 1)});
    if (totals.is_timed != stacks.is_timed) continue;
    for (const auto& [label, amount] : totals.by_label) {
      const auto at = std::find(labels.begin(), labels.end(), label);
      bar.parts[static_cast<std::size_t>(at - labels.begin())] += amount;
      bar.total += amount;
      if (at == labels.end() && amount > 0) ++bar.other_labels;
    }
  }
  return stacks;
}

}  // namespace command
