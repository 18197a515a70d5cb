// The report's tables for `--lines` and `--stalls`: the lines with the most of each kernel's work,
// and the kernels that were not counted.
#pragma once

#include <cli/formats/pytorch_tables.hpp>
#include <common/merge.hpp>

#include <autokernel/detail/analysis/vendors.hpp>
#include <autokernel/detail/report/finding_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace command {

inline std::uint64_t samples_of(const CountedLine& line) {
  std::uint64_t samples = 0;
  for (const NamedValue& stall : line.stalls)
    samples += static_cast<std::uint64_t>(std::max<std::int64_t>(stall.value, 0));
  return samples;
}

/// "long_scoreboard 71%, wait 12%": its main reasons.
inline std::string stall_reasons(const CountedLine& line, std::size_t most) {
  const auto by_samples = [](const NamedValue& stall) {
    return detail::Weight{static_cast<double>(stall.value)};
  };
  std::string text;
  for (const NamedValue& stall : detail::in_order(line.stalls, by_samples)) {
    const auto samples = static_cast<std::uint64_t>(stall.value);
    if (most-- == 0 || stall.value <= 0 || samples < samples_of(line) / 10) break;
    // A warp that is "selected" issues an instruction.
    detail::list_item(text, fmt::format("{} {}", stall.name == "selected" ? "running" : stall.name,
                                        detail::percent(samples, samples_of(line), 0)));
  }
  return text;
}

/// Each kernel's lines, over all its ops.
class LineTotals {
 public:
  explicit LineTotals(const Profile& profile) {
    Profile pooled;
    pooled.lines = profile.lines;
    for (CountedLine& line : pooled.lines) {
      line.op.clear();
      instructions_[line.kernel] += line.instructions;
      samples_[line.kernel] += samples_of(line);
    }
    detail::Merger merger;
    merger.add(pooled);
    lines = std::move(merger).result().lines;
  }

  /// Of its kernel's samples, or of its instructions.
  [[nodiscard]] double share_of(const CountedLine& line, bool of_samples) const {
    return of_samples ? detail::share(samples_of(line), samples_.at(line.kernel))
                      : detail::share(line.instructions, instructions_.at(line.kernel));
  }

  [[nodiscard]] bool has_samples(const CountedLine& line) const {
    return samples_.at(line.kernel) != 0;
  }

  std::vector<CountedLine> lines;

 private:
  std::map<std::string, std::uint64_t> instructions_;
  std::map<std::string, std::uint64_t> samples_;
};

/// What stands out at a line, or nothing.
inline std::string line_notes(const CountedLine& line) {
  std::string text = stall_reasons(line, 2);
  if (line.lane_instructions / 30 < line.instructions) {
    detail::list_item(text,
                      detail::decimal(detail::share(line.lane_instructions, line.instructions), 0) +
                          " of 32 lanes");
  }
  if (line.fp64 != 0)
    detail::list_item(text, "fp64 " + detail::percent(line.fp64, line.instructions, 0));
  if (line.atomic_span != 0)
    detail::list_item(text, "atomics within " + detail::counted(line.atomic_span, "element"));
  return text;
}

/// How many launches the counts of twins rest on. Empty if there are none.
inline std::string sampling_note(const Profile& profile) {
  std::map<std::pair<std::string_view, std::string_view>, const Origin*> origins;
  for (const Site& site : profile.sites) {
    for (const Origin& origin : site.splits) {
      const Origin*& most = origins[{origin.kernel, origin.op}];
      if (most == nullptr || origin.sampled > most->sampled) most = &origin;
    }
  }
  std::uint64_t sampled = 0;
  std::uint64_t launches = 0;
  for (const auto& [key, origin] : origins) {
    sampled += origin->sampled;
    if (origin->sampled != 0) launches += origin->launches.value_or(0);
  }
  if (sampled == 0) return {};
  return fmt::format(
      "{} counted, and all counts by line are scaled from those to {}. Each counted launch is "
      "given the time of the one before it.",
      detail::counted(sampled, "launch was", "launches were"), detail::grouped(launches));
}

inline TitledTable hot_lines(const Profile& profile, std::size_t top,
                             detail::KernelLabels& labels) {
  std::map<std::string_view, double> times;
  for (const Kernel& kernel : profile.kernels) times[kernel.name] = detail::time_of(kernel);
  const LineTotals totals(profile);
  const auto by_time = [&](const CountedLine& line) {
    return detail::Weight{times[line.kernel] * totals.share_of(line, totals.has_samples(line))};
  };
  const detail::ShortPlaces places(profile);
  detail::Table table("uurc", {"Kernel", "Line", "Share", "Notes"});
  bool has_samples = false;
  bool has_instructions = false;
  for (const std::size_t at : detail::heaviest_first(totals.lines, by_time)) {
    const CountedLine& line = totals.lines[at];
    if (table.rows.size() == top) break;
    (totals.has_samples(line) ? has_samples : has_instructions) = true;
    table.row(
        {detail::clipped(labels(line.kernel), 36), line.file.empty() ? "unknown" : places(line),
         detail::rough_percent(totals.share_of(line, totals.has_samples(line))), line_notes(line)});
    if (!line.code.empty())
      table.below().line(2,
                         detail::clipped(detail::on_one_line(line.code), detail::page_columns - 2));
  }
  if (has_samples || has_instructions) {
    table.notes.paragraph(
        fmt::format("A share is of the kernel's {}{}{}.",
                    has_samples ? "samples, which land on the instruction that waits" : "",
                    has_samples && has_instructions ? ", or if it has none, of its " : "",
                    has_instructions ? "instructions" : ""));
  }
  if (const std::string note = sampling_note(profile); !note.empty()) table.notes.paragraph(note);
  return {"Lines of kernels", table, totals.lines.size()};
}

/// Leaves out libraries' kernels, and unless `full`, those with under 3% of the time.
inline TitledTable uncounted_kernels(const Profile& profile, std::size_t top, bool full,
                                     detail::KernelLabels& labels) {
  const std::uint64_t all_ns = total_kernel_ns(profile);
  const auto by_time = [](const Kernel& kernel) { return detail::Weight{detail::time_of(kernel)}; };
  detail::Table table("ur", {"Kernel", "Pct"});
  std::size_t all = 0;
  for (const std::size_t at : detail::heaviest_first(profile.kernels, by_time)) {
    const Kernel& kernel = profile.kernels[at];
    const std::uint64_t time_ns = kernel.total_ns.value_or(0);
    if (kernel.not_counted.empty() || detail::contains_any(kernel.not_counted, "library's") ||
        (!full && detail::priority_of(time_ns, all_ns) == detail::Priority::low) || ++all > top)
      continue;
    table.row({labels(kernel.name), detail::percent(time_ns, all_ns)});
    table.notes.paragraph(
        fmt::format("{} was not counted, as {}.", labels(kernel.name), kernel.not_counted));
  }
  return {"Kernels that were not counted", table, all};
}

/// Those that have any rows.
inline std::vector<TitledTable> line_tables(const Profile& profile, std::size_t top, bool full,
                                            detail::KernelLabels& labels) {
  std::vector<TitledTable> tables;
  for (const TitledTable& each :
       {hot_lines(profile, top, labels), uncounted_kernels(profile, top, full, labels)}) {
    if (!each.table.empty()) tables.push_back(each);
  }
  return tables;
}

}  // namespace command
