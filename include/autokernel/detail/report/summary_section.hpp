// The head of the report: what ran, and whatever makes the rest less than the whole truth.
#pragma once

#include <autokernel/detail/analysis/ranking.hpp>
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

inline void print_field(Page& page, std::string name, std::string_view value) {
  name.resize(16, ' ');
  if (!value.empty()) page.paragraph(0, name, value);
}

inline void print_gpu_time(Page& page, const Profile& profile, const Ranking& ranking) {
  const Run& run = profile.run;
  std::string counts;
  if (!ranking.rows.empty()) {
    counts = counted(ranking.rows.size(), "kernel") + ", " +
             counted(ranking.calls, "launch", "launches") + ", ";
  }
  counts += counted(run.iterations, "iteration");
  if (!ranking.timed) {
    std::string why = "no kernel was timed";
    if (profile.source == "counters") why = "kernels were not traced";
    if (profile.source == "emulator") why = "kernels ran on the CPU";
    print_field(page, "Total GPU time:", "unknown, as " + why + " (" + counts + ')');
    return;
  }
  print_field(page, "Total GPU time:", milliseconds(ranking.total_ns) + " ms (" + counts + ')');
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
  std::string text = "Ledger:         " + grouped(ledger.launched) + " launched, " +
                     grouped(ledger.timed) + " timed, ";
  if (ledger.untimed > 0) text += grouped(ledger.untimed) + " untimed, ";
  if (ledger.dropped > 0) text += grouped(ledger.dropped) + " dropped, ";
  text += grouped(ledger.unaccounted) + " unaccounted";
  if (ledger.unverified > 0) text += "; " + grouped(ledger.unverified) + " unverified";
  page.line(0, text);
}

inline void print_ledger_losses(Page& page, const Ledger& ledger) {
  const auto say = [&](std::string_view lead, std::uint64_t count, std::string_view what) {
    if (count == 0) return;
    const std::string launches = grouped(count) + " of " + grouped(ledger.launched) + " launches ";
    page.paragraph(0, lead, launches + std::string(what));
  };
  say("WARNING: ", ledger.unaccounted,
      "unaccounted: no record of them came back, so calls and times below are too low.");
  say("WARNING: ", ledger.dropped,
      "dropped: CUPTI had no room for their records, so calls and times below are too low.");
  say("WARNING: ", ledger.untimed,
      "untimed: their records have no times, so they add to calls but not to GPU time.");
  say("Note:    ", ledger.unverified,
      "unverified: they are known only from their records (as for a graph built before the "
      "session), so a loss among them would not show.");
}

inline void print_warnings(Page& page, const Profile& profile) {
  constexpr std::size_t most_warnings = 50;
  Page warnings;
  if (profile.ledger) print_ledger_losses(warnings, *profile.ledger);
  const std::size_t shown = std::min(profile.warnings.size(), most_warnings);
  for (std::size_t i = 0; i < shown; ++i) warnings.paragraph(0, "WARNING: ", profile.warnings[i]);
  if (shown < profile.warnings.size()) {
    warnings.line(0, "... (" + counted(profile.warnings.size() - shown, "more warning") +
                         ", all in the saved profile)");
  }
  page.append_apart(warnings);
}

inline bool holds_nothing(const Profile& profile) {
  return profile.kernels.empty() && profile.transfers.empty() && profile.ops.empty() &&
         profile.sites.empty() && profile.loops.empty();
}

inline void print_summary(Page& page, const Profile& profile, const Ranking& ranking) {
  page.heading("AutoKernel Profiler");
  print_field(page, "Model:", profile.run.model);
  print_field(page, "Input:", profile.run.input);
  print_field(page, "GPU:", profile.run.gpu);
  if (profile.source != "cupti" && profile.source != "counters") {
    print_field(page, "Source:", profile.source);
  }
  const std::vector<std::uint32_t>& ranks = profile.run.ranks;
  if (ranks.size() == 1) print_field(page, "Rank:", std::to_string(ranks[0]));
  if (ranks.size() > 1)
    print_field(page, "Ranks:",
                grouped(ranks.size()) + "; times, counts and iterations are sums over them");
  if (holds_nothing(profile)) {
    const bool is_imported =
        profile.source == "kineto" || profile.source == "nsys" || profile.source == "ncu";
    page.paragraph(
        0, "",
        is_imported
            ? "The file has no kernels."
            : "The profile is empty: it has no kernels, ops, masks or loops. Check that the "
              "work runs between the session's start (after any warm-up steps) and its stop.");
  } else {
    if (ranking.timed || profile.run.wall_ns) {
      for (const auto& [name, value] : wall_time_fields(profile))
        print_field(page, name + ':', value);
    }
    print_gpu_time(page, profile, ranking);
  }
  if (profile.ledger) print_ledger(page, *profile.ledger);
  print_warnings(page, profile);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
