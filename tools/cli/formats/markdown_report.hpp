// The report as Markdown. Where the text report has the same table, this one reuses it.
#pragma once

#include <cli/formats/line_tables.hpp>
#include <cli/formats/markdown.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/formats/pytorch_tables.hpp>

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/report/coverage_text.hpp>
#include <autokernel/detail/report/finding_text.hpp>
#include <autokernel/detail/report/loops_section.hpp>
#include <autokernel/detail/report/masks_section.hpp>
#include <autokernel/detail/report/ops_section.hpp>
#include <autokernel/detail/report/ranking_section.hpp>
#include <autokernel/detail/report/ranks_section.hpp>
#include <autokernel/detail/report/split_text.hpp>
#include <autokernel/detail/report/summary_section.hpp>
#include <autokernel/detail/report/transfers_section.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command {

class MarkdownReport {
  using Positions = detail::Positions;
  using Table = detail::Table;

 public:
  MarkdownReport(const Profile& profile, const Shortener& shortener, Length length)
      : profile_(profile),
        ranking_(ranking_of(profile, shortener)),
        places_(profile),
        labels_(shortener),
        top_(length.top),
        is_full_(length.full) {}

  /// `findings` must be of the same profile.
  std::string text(const detail::Findings& findings) && {
    add_summary();
    add_split(findings);
    add_plan(findings);
    for (const auto& [title, table, all] : line_tables(profile_, top_, is_full_, labels_))
      add_table(title, table, all);
    for (const auto& [title, table, all] : PyTorchTables(profile_, top_).tables(labels_))
      add_table(title, table, all);
    add_kernels();
    add_ranks();
    add_ops();
    add_transfers("Copies and memsets", profile_.transfers);
    add_transfers("Synchronizations and allocations", profile_.api_calls);
    add_sites();
    add_loops();
    add_uninspected(findings);
    return std::move(text_);
  }

 private:
  /// `table` shows the first of `all` items.
  void add_table(std::string_view title, const Table& table, std::size_t all) {
    if (all == 0) return;
    text_ += markdown::heading(title) + markdown::table(table) +
             markdown::and_more(all, table.rows.size());
  }

  void add_transfers(std::string_view title, const std::vector<Transfer>& transfers) {
    add_table(title, detail::transfer_table(transfers, top_), transfers.size());
    const Table by_op = detail::transfers_by_op(transfers, top_);
    add_table(fmt::format("{} by op", title), by_op, by_op.rows.size());
  }

  [[nodiscard]] Positions top_of(Positions order) const {
    order.resize(std::min(order.size(), top_));
    return order;
  }

  void add_summary() {
    const auto field = [this](std::string_view name, std::string_view value) {
      if (!value.empty()) text_ += fmt::format("- **{}:** {}\n", name, markdown::prose(value));
    };
    const Run& run = profile_.run;
    text_ = "## AutoKernel profile\n\n";
    field("Model", run.model);
    field("Input", run.input);
    field("GPU", run.gpu);
    field("Source", profile_.source);
    if (run.ranks.size() > 1)
      field("Ranks", detail::grouped(run.ranks.size()) + "; times and counts are sums over them");
    for (const auto& [name, value] : detail::wall_time_fields(profile_)) field(name, value);
    field("Total GPU time", detail::total_gpu_time(profile_, ranking_));
    for (const std::string& warning : warnings_of(profile_))
      text_ += fmt::format("\n> **Warning:** {}\n", markdown::prose(warning));
  }

  void add_kernels() {
    if (ranking_.timed) {
      return add_table("Kernels", detail::time_ranking_table(ranking_, top_, is_full_, labels_),
                       ranking_.rows.size());
    }
    const std::vector<detail::CountedKernel> rows = detail::rank_by_elements(profile_, ranking_);
    Table table = detail::element_ranking_table(rows, top_, labels_);
    if (is_full_) {
      table.add_column('l', "Supported",
                       [&](std::size_t i) { return rows[i].ranked.supported ? "YES" : "no"; });
    }
    add_table("Kernels", table, rows.size());
  }

  void add_ranks() {
    if (!detail::has_timed_ranks(profile_, ranking_)) return;
    add_table("Across ranks", detail::rank_table(profile_, ranking_, top_, labels_),
              ranking_.rows.size());
    const detail::RankBalance balance = detail::balance_of(profile_, ranking_);
    text_ += markdown::paragraph("Straggler: " + detail::straggler_verdict(profile_, balance));
  }

  /// A flat list, since a Markdown table cannot show the text report's tree.
  void add_ops() {
    const auto by_time = [](const Op& op) {
      return detail::weight(op.gpu_ns.value_or(0), op.inclusive_ns.value_or(op.calls));
    };
    Table table("urrrr", {"Op", "Calls", "Own kernels", "With inner ops", "Own share"});
    for (const std::size_t position : top_of(detail::heaviest_first(profile_.ops, by_time))) {
      const Op& op = profile_.ops[position];
      table.row({op.name, detail::grouped(op.calls + op.replays), detail::duration(op.gpu_ns),
                 detail::duration(op.inclusive_ns),
                 detail::time_share(op.gpu_ns, ranking_.total_ns)});
    }
    add_table("Ops", table, profile_.ops.size());
  }

  void add_sites() {
    const Positions order = top_of(detail::by_false_elements(profile_.sites));
    detail::FlaggedPlaces places(places_);
    Table table = detail::site_table(profile_.sites, order, places);
    places.explain_flags(table.notes);
    // Markdown has space for the whole statement in place of the macro.
    table.titles.cells.back() = "Code";
    for (std::size_t i = 0; i < order.size(); ++i)
      table.rows[i].cells.back() = detail::one_line_of(profile_.sites[order[i]]);
    add_table("Masks", table, profile_.sites.size());
  }

  void add_loops() {
    const std::vector<Loop>& loops = profile_.loops;
    const Positions order = top_of(detail::heaviest_first(loops, detail::by_trips<Loop>));
    Table table = detail::loop_table(loops, order, places_);
    detail::add_idle_column(table, loops, order);
    table.add_column('u', "Code",
                     [&](std::size_t i) { return detail::one_line_of(loops[order[i]]); });
    add_table("Loops", table, loops.size());
  }

  void add_split(const detail::Findings& all) {
    if (all.split.sum() <= 0) return;
    Table table = detail::split_table(all);
    table.layout.pop_back();  // the bars
    table.titles.cells.pop_back();
    for (Table::Row& row : table.rows) row.cells.pop_back();
    add_table(detail::split_title(all), table, table.rows.size());
    text_ += markdown::paragraph(detail::split_verdict(all));
  }

  void add_plan(const detail::Findings& all) {
    Table table("llluuullu", {"Priority", "Finding", "Could save", "Kernel", "Op", "Line",
                              "Evidence", "Change", "Code"});
    for (std::size_t i = 0; i < std::min(top_, all.ranked.size()); ++i) {
      const detail::Finding& finding = all.ranked[i];
      const detail::Subject& subject = finding.subject;
      detail::FindingText words = detail::words_of(finding, all);
      detail::list_item(words.change, words.numerics, " ");
      for (std::size_t at = 0; (at = words.code.find('\n', at)) != std::string::npos;)
        words.code.replace(at, 1, all.split.is_pytorch ? "; " : " ");
      table.row(
          {detail::priority_name(finding), words.title, detail::saving_text(finding, all),
           subject.kernel != nullptr ? labels_(subject.kernel->name) : "", subject.op,
           finding.place != nullptr ? places_(*finding.place) : detail::python_line(subject.site),
           words.evidence, words.change, words.code});
    }
    add_table("Optimization plan", table, all.ranked.size());
    std::string notes = detail::caveats_of(all);
    detail::list_item(notes, detail::coverage_text(all), " ");
    text_ += markdown::paragraph(notes);
  }

  /// The kernels with no finding, or with one whose saving is unknown.
  void add_uninspected(const detail::Findings& all) {
    std::vector<detail::KernelShare> kernels = detail::main_kernels(all.coverage.uninspected, all);
    for (const detail::Finding& finding : all.ranked) {
      const detail::Subject& subject = finding.subject;
      if (!finding.saving && subject.kernel != nullptr)
        kernels.push_back({subject.workload, subject.total_ns});
    }
    Table table("uru", {"Kernel", "Share", "To profile it"});
    std::set<const Kernel*> listed;
    for (const detail::KernelShare& each : kernels) {
      const Kernel& kernel = *all.workloads[each.workload].kernel;
      if (!listed.insert(&kernel).second || listed.size() > top_) continue;
      table.row({labels_(kernel.name), detail::percent(each.time_ns, ranking_.total_ns),
                 detail::inspection_command(kernel, all)});
    }
    add_table("Not inspected", table, listed.size());
  }

  const Profile& profile_;
  detail::Ranking ranking_;
  detail::ShortPlaces places_;
  detail::KernelLabels labels_;
  std::size_t top_;
  bool is_full_;
  std::string text_;
};

}  // namespace command
