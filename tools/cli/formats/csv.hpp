// The kernel ranking as RFC 4180 CSV.
#pragma once

#include <cli/formats/phrases.hpp>

#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/utf8.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command {

/// Quotes a cell if needed. A leading apostrophe keeps a spreadsheet from running it as a formula.
inline std::string csv_text(std::string_view raw) {
  std::string text = detail::printable(raw);
  const std::size_t start = text.find_first_not_of(' ');
  if (start != std::string::npos && text.find_first_of("=+-@") == start) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

/// Every kernel with its counts, ranked by time if the profile has times, else by elements.
inline std::vector<detail::CountedKernel> counted_ranking(const Profile& profile,
                                                          const detail::Ranking& ranking) {
  std::vector<detail::CountedKernel> by_elements = detail::rank_by_elements(profile, ranking);
  if (!ranking.timed) return by_elements;
  detail::NumberByName positions;
  for (const auto& row : by_elements) detail::number_of(positions, row.ranked.kernel->name);
  std::vector<detail::CountedKernel> rows;
  rows.reserve(ranking.rows.size());
  for (const detail::RankedKernel& row : ranking.rows)
    rows.emplace_back(by_elements[positions[row.kernel->name]]).ranked = row;
  return rows;
}

inline std::string csv_report(const Profile& profile, const Shortener& shortener, Length length) {
  const detail::Ranking ranking = ranking_of(profile, shortener);
  const auto number = [](std::optional<std::uint64_t> value) {
    return value ? std::to_string(*value) : "";
  };
  const auto percent = [&](std::uint64_t time_ns) {
    return ranking.total_ns == 0
               ? ""
               : fmt::format("{:.3f}", 100 * detail::share(time_ns, ranking.total_ns));
  };
  const bool has_counts = !profile.sites.empty() || !profile.loops.empty();
  const auto count = [&](std::uint64_t value) { return has_counts ? number(value) : ""; };
  std::string csv =
      "rank,label,op_type,supported,calls,total_ns,percent,cumulative_percent,min_ns,median_ns,"
      "p99_ns,max_ns,elements,false_elements,loop_trips,name\r\n";
  detail::KernelLabels labels(shortener);
  std::size_t rank = 0;
  for (const auto& [row, elements, trips] : counted_ranking(profile, ranking)) {
    if (++rank > length.top) break;
    const Kernel& kernel = *row.kernel;
    csv += fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", rank, csv_text(labels(kernel.name)),
        to_string(row.type), row.supported ? "yes" : "no", kernel.calls, number(kernel.total_ns),
        kernel.total_ns ? percent(row.total_ns) : "", percent(row.cumulative_ns),
        number(kernel.min_ns), number(detail::percentile_ns(kernel, 50)),
        number(detail::percentile_ns(kernel, 99)), number(kernel.max_ns), count(elements.total),
        count(elements.false_count), count(trips), csv_text(kernel.name));
  }
  return csv;
}

}  // namespace command
