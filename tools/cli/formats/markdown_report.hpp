// The report as Markdown.
#pragma once

#include <cli/formats/csv.hpp>
#include <cli/formats/markdown.hpp>
#include <cli/formats/phrases.hpp>

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/ranks.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/ranks_section.hpp>
#include <autokernel/detail/report/wall_time_text.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace command {

class MarkdownReport {
  using Cells = std::vector<std::string>;

 public:
  MarkdownReport(const autokernel::Profile& profile, const Shortener& shortener, std::size_t top)
      : profile_(profile),
        ranking_(ranking_of(profile, shortener)),
        places_(profile),
        labels_(shortener),
        top_(top) {}

  std::string text() && {
    add_summary();
    add_kernels();
    add_ranks();
    add_ops();
    add_transfers();
    add_sites();
    add_loops();
    add_plan();
    return std::move(text_);
  }

 private:
  /// The first few of `count` rows; `cells(i)` makes each.
  template <class MakeCells>
  void add_table(const char* title, std::string_view layout, const Cells& titles, std::size_t count,
                 MakeCells cells) {
    if (count == 0) return;
    text_ += markdown::heading(title) + markdown::header(layout, titles);
    for (std::size_t i = 0; i < std::min(count, top_); ++i)
      text_ += markdown::row(layout, cells(i));
    text_ += markdown::and_more(count, top_);
  }

  [[nodiscard]] std::string share_of(std::optional<std::uint64_t> time_ns) const {
    return time_ns ? detail::percent(*time_ns, ranking_.total_ns) : "-";
  }

  void add_summary() {
    const auto field = [this](const std::string& name, const std::string& value) {
      if (!value.empty()) text_ += "- **" + name + ":** " + markdown::prose(value) + '\n';
    };
    const autokernel::Run& run = profile_.run;
    text_ = "## AutoKernel profile\n\n";
    field("Model", run.model);
    field("Input", run.input);
    field("GPU", run.gpu);
    field("Source", profile_.source);
    if (run.ranks.size() > 1)
      field("Ranks", detail::grouped(run.ranks.size()) + "; times and counts are sums over them");
    for (const auto& [name, value] : detail::wall_time_fields(profile_)) field(name, value);
    field("Total GPU time",
          (ranking_.timed ? detail::milliseconds(ranking_.total_ns) + " ms (" : "unknown (") +
              detail::counted(ranking_.rows.size(), "kernel") + ", " +
              detail::counted(ranking_.calls, "launch", "launches") + ", " +
              detail::counted(run.iterations, "iteration") + ')');
    for (const std::string& warning : warnings_of(profile_))
      text_ += "\n> **Warning:** " + markdown::prose(warning) + '\n';
  }

  void add_kernels() {
    const std::vector<detail::CountedKernel> rows = counted_ranking(profile_, ranking_);
    const bool timed = ranking_.timed;
    add_table("Kernels", "rclrrrl",
              {"Rank", "Kernel", "Op type", timed ? "GPU time (ms)" : "Elements",
               timed ? "Share" : "False", "Calls", "Supported"},
              rows.size(), [&](std::size_t i) -> Cells {
                const auto& [row, elements, trips] = rows[i];
                const autokernel::Kernel& kernel = *row.kernel;
                return {
                    detail::grouped(i + 1),
                    labels_(kernel.name),
                    std::string(to_string(row.type)),
                    timed ? detail::milliseconds(kernel.total_ns) : detail::grouped(elements.total),
                    timed ? share_of(kernel.total_ns)
                          : detail::percent(elements.false_count, elements.total),
                    detail::grouped(kernel.calls),
                    row.supported ? "yes" : "no"};
              });
  }

  void add_ranks() {
    const autokernel::Run& run = profile_.run;
    if (run.ranks.size() < 2 || !ranking_.timed) return;
    add_table(
        "Across ranks", "crrrrr", {"Kernel", "Ranks", "Least", "Median", "Most", "Slowest rank"},
        ranking_.rows.size(), [&](std::size_t i) -> Cells {
          const autokernel::Kernel& kernel = *ranking_.rows[i].kernel;
          detail::RankTimes times;
          detail::add_by_rank(times, kernel, run);
          const auto [least, median, most, slowest] = detail::spread_of(times);
          if (most == 0)
            return {labels_(kernel.name), detail::grouped(kernel.ranks.size()), "-", "-", "-", "-"};
          return {
              labels_(kernel.name),    detail::grouped(kernel.ranks.size()),
              detail::duration(least), detail::duration(median),
              detail::duration(most),  most == least ? "-" : std::to_string(run.ranks[slowest])};
        });
    text_ +=
        markdown::paragraph("Straggler: " + detail::straggler_verdict(
                                                profile_, detail::balance_of(profile_, ranking_)));
  }

  void add_ops() {
    const auto order = detail::heaviest_first(profile_.ops, [](const autokernel::Op& op) {
      return detail::weight(op.gpu_ns.value_or(0), op.inclusive_ns.value_or(op.calls));
    });
    add_table("Ops", "crrrr", {"Op", "Calls", "Own kernels", "With inner ops", "Own share"},
              order.size(), [&](std::size_t i) -> Cells {
                const autokernel::Op& op = profile_.ops[order[i]];
                return {op.name, detail::grouped(op.calls + op.replays),
                        detail::duration(op.gpu_ns), detail::duration(op.inclusive_ns),
                        share_of(op.gpu_ns)};
              });
  }

  void add_transfers() {
    add_table("Copies and memsets", "crrr", {"Kind", "Bytes", "Calls", "Time"},
              profile_.transfers.size(), [&](std::size_t i) -> Cells {
                const autokernel::Transfer& each = profile_.transfers[i];
                return {each.kind, detail::byte_size(each.bytes), detail::grouped(each.calls),
                        detail::duration(each.total_ns)};
              });
  }

  static std::string doubt(bool exact) { return exact ? "" : " (not exact)"; }

  void add_sites() {
    const std::vector<std::size_t> order = detail::by_false_elements(profile_.sites);
    add_table("Masks", "clrrrc", {"Site", "Kind", "Elements", "False", "Share", "Code"},
              order.size(), [&](std::size_t i) -> Cells {
                const autokernel::Site& site = profile_.sites[order[i]];
                return {places_(site),
                        std::string(detail::kind_name(site.kind)),
                        detail::grouped(site.total),
                        detail::grouped(site.false_count),
                        detail::percent(site.false_count, site.total) + doubt(site.exact),
                        detail::one_line_of(site)};
              });
  }

  void add_loops() {
    const auto order = detail::heaviest_first(
        profile_.loops, [](const autokernel::Loop& loop) { return detail::weight(loop.trips); });
    add_table(
        "Loops", "crrrrrc", {"Loop", "Entries", "Trips", "Fewest", "Most", "Idle lanes", "Code"},
        order.size(), [&](std::size_t i) -> Cells {
          const autokernel::Loop& loop = profile_.loops[order[i]];
          const auto [idle, total] = detail::idle_lanes(loop);
          return {places_(loop),
                  detail::grouped(loop.entries),
                  detail::grouped(loop.trips),
                  detail::grouped(loop.min_trips),
                  detail::grouped(loop.max_trips),
                  (idle == 0 ? "none" : detail::percent_at_most(idle, total)) + doubt(loop.exact),
                  detail::one_line_of(loop)};
        });
  }

  void add_plan() {
    const detail::Findings all = detail::findings_of(profile_);
    add_table("Optimization plan", "lllcccll",
              {"Priority", "Finding", "Could save", "Kernel", "Op", "Line", "Evidence", "Change"},
              all.ranked.size(), [&](std::size_t i) -> Cells {
                const detail::Finding& finding = all.ranked[i];
                const detail::Workload& workload = all.workloads[finding.workload];
                const detail::FindingText words = detail::words_of(finding, all);
                return {detail::priority_name(finding),
                        words.title,
                        detail::saving_text(finding, all),
                        labels_(workload.kernel->name),
                        std::string(workload.op),
                        finding.place != nullptr ? places_(*finding.place) : "",
                        words.evidence,
                        words.change};
              });
    const std::string caveats = detail::caveats_of(all, ranking_.total_ns);
    if (!all.ranked.empty() && !caveats.empty()) text_ += markdown::paragraph(caveats);

    std::vector<std::size_t> open = all.unexplained;
    std::set<const autokernel::Kernel*> listed;
    for (const detail::Finding& finding : all.ranked) {
      if (!finding.saving && listed.insert(all.workloads[finding.workload].kernel).second)
        open.push_back(finding.workload);
    }
    add_table("Where the evidence ends", "crc", {"Kernel", "Share", "To profile it"}, open.size(),
              [&](std::size_t i) -> Cells {
                const autokernel::Kernel& kernel = *all.workloads[open[i]].kernel;
                return {labels_(kernel.name), share_of(kernel.total_ns),
                        detail::ncu_command(kernel, all)};
              });
  }

  const autokernel::Profile& profile_;
  detail::Ranking ranking_;
  detail::ShortPlaces places_;
  Labels labels_;
  std::size_t top_;
  std::string text_;
};

}  // namespace command
