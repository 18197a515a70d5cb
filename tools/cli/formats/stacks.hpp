// Stacked bars: the GPU time of each run, or of each rank, by legend label.
#pragma once

#include <cli/html/data.hpp>

#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/wall_time_text.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace command::page {

/// Okabe and Ito's colours, which every kind of colour blindness tells apart. Further labels take
/// them again, hatched.
inline constexpr const char* palette[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                          "#56b4e9", "#d55e00", "#f0e442"};
inline constexpr std::size_t most_labels = 2 * std::size(palette);

/// Per iteration: nanoseconds, or elements if the profile has no times.
struct Amounts {
  std::string title;
  std::string facts;
  bool is_timed = false;
  std::map<std::string, double> by_label;
  std::vector<std::string> wall_time =
      {};  ///< lines of text; none for one rank of a merged profile
};

inline std::string family_of(const autokernel::Kernel& kernel) {
  return kernel.short_name.empty() ? legend_label({}, kernel.name) : kernel.short_name;
}

inline double per_iteration(std::uint64_t amount, const Profile& profile) {
  return detail::share(amount, detail::iterations_of(profile.run));
}

inline Amounts amounts_of(const std::string& title, const Profile& profile) {
  Amounts amounts{title, profile.run.input, false, {}};
  detail::list_item(amounts.facts, profile.run.gpu);
  for (const auto& [name, value] : detail::wall_time_fields(profile))
    amounts.wall_time.emplace_back(name).append(": ").append(value);
  if (profile.run.ranks.size() > 1)
    detail::list_item(amounts.facts, "sum of " + detail::counted(profile.run.ranks.size(), "rank"));
  detail::Ranking unsorted;
  for (const autokernel::Kernel& kernel : profile.kernels) {
    unsorted.rows.push_back({&kernel});
    if (!kernel.total_ns) continue;
    amounts.is_timed = true;
    amounts.by_label[family_of(kernel)] += per_iteration(*kernel.total_ns, profile);
  }
  if (amounts.is_timed) return amounts;
  for (const detail::CountedKernel& row : detail::rank_by_elements(profile, unsorted))
    amounts.by_label[family_of(*row.ranked.kernel)] += per_iteration(row.elements.total, profile);
  return amounts;
}

/// Needs two ranks or more. Of more than `most`, takes an even choice from slowest to fastest.
inline std::vector<Amounts> amounts_by_rank(const Profile& profile, const detail::Ranking& ranking,
                                            std::size_t most) {
  const detail::RankBalance balance = detail::balance_of(profile, ranking);
  const std::vector<std::size_t> by_time =
      detail::heaviest_first(balance.compute, [](std::uint64_t ns) { return detail::weight(ns); });
  std::vector<std::size_t> chosen(std::min(most, by_time.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = by_time[i * (by_time.size() - 1) / (chosen.size() - 1)];
  std::sort(chosen.begin(), chosen.end());

  std::vector<Amounts> bars;
  bars.reserve(chosen.size());
  for (const std::size_t at : chosen) {
    const bool straggles = balance.has_straggler && at == balance.spread.slowest;
    bars.push_back(
        {"rank " + std::to_string(profile.run.ranks[at]), straggles ? "straggler" : "", true, {}});
  }
  for (const autokernel::Kernel& kernel : profile.kernels) {
    detail::RankTimes times;
    detail::add_by_rank(times, kernel, profile.run);
    const std::string family = family_of(kernel);
    for (std::size_t i = 0; i < chosen.size(); ++i)
      bars[i].by_label[family] +=
          per_iteration(times[chosen[i]], profile) *
          static_cast<double>(profile.run.ranks.size());  // iterations are summed over ranks
  }
  return bars;
}

struct Bar {
  std::string title;
  std::string facts;
  std::vector<std::string> wall_time;
  std::vector<double> parts;  ///< one for each label, then "other"
  double total = 0;
  std::size_t folded = 0;  ///< labels in "other"
};

struct Stacks {
  bool is_timed = false;  ///< then the bar of a profile with no times is empty
  std::vector<std::string> labels;
  std::vector<Bar> bars;
};

/// Goes by shares, so that the shortest bar has as much say as the longest.
inline std::vector<std::string> main_labels(const std::vector<Amounts>& all, bool is_timed,
                                            std::size_t most) {
  constexpr double least_share = 0.01;
  struct Claim {
    std::string label;
    double largest = 0;
    double sum = 0;
  };
  detail::NumberByName numbers;
  std::vector<Claim> claims;
  for (const Amounts& amounts : all) {
    double total = 0;
    for (const auto& each : amounts.by_label) total += each.second;
    if (amounts.is_timed != is_timed || total == 0) continue;
    for (const auto& [label, amount] : amounts.by_label) {
      const std::size_t number = detail::number_of(numbers, label);
      if (number == claims.size()) claims.push_back({label});
      claims[number].largest = std::max(claims[number].largest, amount / total);
      claims[number].sum += amount / total;
    }
  }
  std::vector<Claim> kept;
  const auto by_largest = [](const Claim& claim) { return detail::Weight{claim.largest, 0}; };
  for (const std::size_t at : detail::heaviest_first(claims, by_largest)) {
    // Where time is spread thin, a bar that was all "other" would say nothing.
    const bool matters = claims[at].largest >= least_share || kept.size() < 3;
    if (kept.size() < most && matters && claims[at].largest > 0) kept.push_back(claims[at]);
  }
  std::vector<std::string> labels;
  const auto by_sum = [](const Claim& claim) { return detail::Weight{claim.sum, 0}; };
  for (const std::size_t at : detail::heaviest_first(kept, by_sum))
    labels.push_back(kept[at].label);
  return labels;
}

inline Stacks stacks_of(const std::vector<Amounts>& all, std::size_t most) {
  Stacks stacks;
  for (const Amounts& amounts : all) stacks.is_timed = stacks.is_timed || amounts.is_timed;
  stacks.labels = main_labels(all, stacks.is_timed, std::min(most, most_labels));
  const std::vector<std::string>& labels = stacks.labels;
  for (const Amounts& amounts : all) {
    Bar& bar = stacks.bars.emplace_back(Bar{amounts.title, amounts.facts, amounts.wall_time,
                                            std::vector<double>(labels.size() + 1)});
    if (amounts.is_timed != stacks.is_timed) continue;
    for (const auto& [label, amount] : amounts.by_label) {
      const auto at = std::find(labels.begin(), labels.end(), label);
      bar.parts[static_cast<std::size_t>(at - labels.begin())] += amount;
      bar.total += amount;
      if (at == labels.end() && amount > 0) ++bar.folded;
    }
  }
  return stacks;
}

inline std::string stacks_data(const Stacks& stacks) {
  const auto bar_data = [](const Bar& bar) {
    return object({{"title", text(bar.title)},
                   {"facts", text(bar.facts)},
                   {"wall_time", array(bar.wall_time, text)},
                   {"parts", array(bar.parts, real)},
                   {"total", real(bar.total)},
                   {"folded", count(bar.folded)}});
  };
  return object({{"is_timed", json::boolean(stacks.is_timed)},
                 {"labels", array(stacks.labels, text)},
                 {"bars", array(stacks.bars, bar_data)}});
}

}  // namespace command::page
