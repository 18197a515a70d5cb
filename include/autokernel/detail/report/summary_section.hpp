// The top of the report: what ran, its total times, and the warnings.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/wall_time_text.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void print_field(Page& page, std::string_view name, std::string_view value) {
  if (!value.empty()) page.paragraph(0, fmt::format("{:<16}", name), value);
}

/// "1.500 ms (3 kernels, 120 launches, 10 iterations)", or the reason that the time is unknown.
inline std::string total_gpu_time(const Profile& profile, const Ranking& ranking) {
  std::string time = "unknown, as no kernel was timed";
  if (profile.source == "counters") time = "unknown, as kernels were not traced";
  if (profile.source == "emulator") time = "unknown, as kernels ran on the CPU";
  if (ranking.timed) time = milliseconds(ranking.total_ns) + " ms";
  const std::string iterations = counted(profile.run.iterations, "iteration");
  if (ranking.rows.empty()) return fmt::format("{} ({})", time, iterations);
  return fmt::format("{} ({}, {}, {})", time, counted(ranking.rows.size(), "kernel"),
                     counted(ranking.calls, "launch", "launches"), iterations);
}

inline void print_times(Page& page, const Profile& profile, const Ranking& ranking, bool full) {
  const Run& run = profile.run;
  if (ranking.timed || run.wall_ns) {
    for (const auto& [name, value] : wall_time_fields(profile))
      print_field(page, name + ':', value);
  }
  print_field(page, "Total GPU time:", total_gpu_time(profile, ranking));
  if (!ranking.timed || !full) return;
  if (run.iterations > 1) {
    print_field(page, "Per iteration:",
                milliseconds(rounded_quotient(ranking.total_ns, run.iterations)) + " ms");
  }
  if (run.gpu_busy_ns) {
    print_field(
        page, "GPU busy:", milliseconds(run.gpu_busy_ns) + " ms (kernels that overlap count once)");
  }
}

inline void print_ledger(Page& page, const Ledger& ledger) {
  std::string text = fmt::format("Ledger:         {} launched, {} timed, ",
                                 grouped(ledger.launched), grouped(ledger.timed));
  if (ledger.untimed > 0) text += grouped(ledger.untimed) + " untimed, ";
  if (ledger.dropped > 0) text += grouped(ledger.dropped) + " dropped, ";
  text += grouped(ledger.unaccounted) + " unaccounted";
  if (ledger.unverified > 0) text += fmt::format("; {} unverified", grouped(ledger.unverified));
  page.line(0, text);
}

inline void print_ledger_losses(Page& page, const Ledger& ledger) {
  const auto print = [&](std::string_view lead, std::uint64_t count, std::string_view what) {
    if (count == 0) return;
    page.paragraph(
        0, lead,
        fmt::format("{} of {} launches {}", grouped(count), grouped(ledger.launched), what));
  };
  print("WARNING: ", ledger.unaccounted,
        "unaccounted: CUPTI returned no record of them, so calls and times below are too low.");
  print("WARNING: ", ledger.dropped,
        "dropped: CUPTI's buffers were full, so calls and times below are too low.");
  print("WARNING: ", ledger.untimed,
        "untimed: their records have no times, so they add to calls but not to GPU time.");
  print("Note:    ", ledger.unverified,
        "unverified: they were not counted at launch (as for a graph built before the session), "
        "so a lost record among them would not be detected.");
}

inline void print_warnings(Page& page, const Profile& profile) {
  constexpr std::size_t max_warnings = 50;
  Page warnings;
  if (profile.ledger) print_ledger_losses(warnings, *profile.ledger);
  const std::size_t shown = std::min(profile.warnings.size(), max_warnings);
  for (std::size_t i = 0; i < shown; ++i) warnings.paragraph(0, "WARNING: ", profile.warnings[i]);
  if (shown < profile.warnings.size()) {
    warnings.line(0, fmt::format("... ({}, all in the saved profile)",
                                 counted(profile.warnings.size() - shown, "more warning")));
  }
  page.append_apart(warnings);
}

inline void print_summary(Page& page, const Profile& profile, const Ranking& ranking, bool full) {
  page.heading("AutoKernel Profiler");
  print_field(page, "Model:", profile.run.model);
  print_field(page, "Input:", profile.run.input);
  print_field(page, "GPU:", profile.run.gpu);
  if (profile.source != "cupti" && profile.source != "counters")
    print_field(page, "Source:", profile.source);
  const std::vector<std::uint32_t>& ranks = profile.run.ranks;
  if (ranks.size() == 1) print_field(page, "Rank:", std::to_string(ranks[0]));
  if (ranks.size() > 1)
    print_field(page, "Ranks:",
                grouped(ranks.size()) + "; times, counts and iterations are sums over them");
  if (has_work(profile)) {
    print_times(page, profile, ranking, full);
  } else if (is_imported(profile)) {
    page.line(0, "The file has no kernels.");
  } else {
    page.paragraph(
        "The profile is empty: it has no kernels, ops, masks or loops. Check that the "
        "work runs between the session's start (after any warm-up steps) and its stop.");
  }
  if (profile.ledger && full) print_ledger(page, *profile.ledger);
  print_warnings(page, profile);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
