// The wording of the wall time's split, shared by all report formats.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A time of the whole profile, as the mean of a step.
inline std::uint64_t per_step_ns(double time_ns, const Run& run) {
  return rounded_ns(time_ns / real(iterations_of(run)));
}

/// "1.20 ms a step", or "1.20 ms" if there are no steps.
AK_DETAIL_NOT_INLINED std::string step_time(double time_ns, const Run& run) {
  return duration(per_step_ns(time_ns, run)) + (has_steps(run) ? " a step" : "");
}

/// "12 launches a step", or "12 launches".
inline std::string step_count(std::uint64_t count, const Run& run, std::string_view one,
                              std::string_view many = {}) {
  const std::uint64_t steps = iterations_of(run);
  if (steps == 1) return counted(count, one, many) + (has_steps(run) ? " a step" : "");
  if (count < steps) return counted(count, one, many) + " in " + counted(steps, "step");
  return counted(rounded_quotient(count, steps), one, many) + " a step";
}

inline std::string steady_share(double time_ns, const WallSplit& split, std::size_t decimals = 0) {
  return percent(rounded_ns(time_ns), rounded_ns(split.steady_ns), decimals);
}

struct PartText {
  const char* group;
  const char* name;
  std::uint64_t time_ns;  ///< of a step
};

inline PartText part_text(Part part, const Findings& all) {
  constexpr const char* names[part_count] = {"Matrix products",
                                             "Convolutions",
                                             "Attention",
                                             "Elementwise kernels and casts",
                                             "Reductions, norms and softmax",
                                             "Other kernels",
                                             "Communication that nothing hides",
                                             "Copies and memsets that nothing hides",
                                             "Idle: the host is launching kernels",
                                             "Idle: the host has synchronized",
                                             "Idle: the host is allocating or freeing",
                                             "Idle: the host is loading data",
                                             "Idle: the host is doing other work",
                                             "Idle: start-up and pauses that do not recur",
                                             "Idle: with work already queued"};
  PartText text{"idle", names[static_cast<std::size_t>(part)],
                per_step_ns(all.split[part], all.run)};
  if (part < Part::communication) text.group = "kernels";
  if (part == Part::copies) text.group = "copies";
  if (part == Part::communication) text.group = "communication";
  if (part == Part::communication && !all.split.is_wall) text.name = "Communication";
  if (part == Part::other_idle && !all.split.knows_gaps)
    text.name = "Idle: the cause is not recorded";
  return text;
}

/// Those that take any time.
inline std::vector<PartText> part_texts(const Findings& all) {
  std::vector<PartText> texts;
  for (std::size_t at = 0; at < part_count; ++at) {
    const PartText text = part_text(static_cast<Part>(at), all);
    if (text.time_ns != 0) texts.push_back(text);
  }
  return texts;
}

inline std::string split_title(const Findings& all) {
  if (!all.split.is_wall)
    return has_steps(all.run) ? "Where a step's GPU time goes" : "Where the GPU's time goes";
  return has_steps(all.run) ? "Where a step's time goes" : "Where the time goes";
}

inline bool has_pauses(const WallSplit& split) { return split.steady_ns < 0.97 * split.sum(); }

/// One sentence on what bounds the time that recurs.
inline std::string steady_verdict(const Findings& all) {
  const WallSplit& split = all.split;
  if (!split.is_wall)
    return "The wall time is unknown, so the host may be a limit that is not seen here.";
  const double kernels_ns = split.sum(Part::matmul, Part::other_kernels);
  const double idle_ns = split.sum(Part::launching, Part::host_work) + split[Part::other_idle];
  const double moving_ns = split.steady_ns - kernels_ns - idle_ns;
  const char* step = has_pauses(split) ? "that" : (has_steps(all.run) ? "the step" : "the time");
  if (idle_ns >= 0.25 * split.steady_ns && idle_ns >= moving_ns) {
    constexpr const char* reasons[] = {"to launch kernels", "after synchronizations",
                                       "to allocate memory", "to load data", "to do other work"};
    std::size_t worst = 0;
    const double* parts = &split.parts[static_cast<std::size_t>(Part::launching)];
    for (std::size_t at = 1; at < 5; ++at) worst = parts[at] > parts[worst] ? at : worst;
    const std::string idle =
        fmt::format("The GPU is idle for {} of {}", steady_share(idle_ns, split), step);
    if (!split.knows_gaps) return idle + ". To see why, record with autokernel run.";
    if (parts[worst] < split[Part::other_idle]) {
      return idle +
             ", mostly with work queued: it starts many short kernels, or waits for an "
             "event or another process, or the recording lacks kernels.";
    }
    return fmt::format("{}, mostly waiting for the CPU {}.", idle, reasons[worst]);
  }
  if (moving_ns >= 0.25 * split.steady_ns) {
    return fmt::format("The GPU spends {} of {} on {}, with no kernel computing.",
                       steady_share(moving_ns, split), step,
                       2 * split[Part::communication] > moving_ns ? "communication" : "copies");
  }
  if (split.is_much_traced()) {
    return fmt::format(
        "The GPU seems to be the limit, but tracing hides much. If the program takes well over {} "
        "with no profiler, the host is the limit.",
        step_time(split.steady_ns, all.run));
  }
  return fmt::format("The GPU is the limit: kernels compute for {} of {}.",
                     steady_share(kernels_ns, split), step);
}

/// Empty unless work outside the steps, such as a final evaluation, is a large part of the time.
inline std::string outside_steps_text(const Findings& all) {
  const Run& run = all.run;
  if (!run.steps || run.steps->wall.calls == 0) return {};
  const double traced_ns = all.split.steady_ns + all.split.tracing_ns;
  const double outside_ns =
      traced_ns - (time_of(run.steps->wall) * share(iterations_of(run), run.steps->wall.calls));
  if (outside_ns < 0.2 * traced_ns) return {};
  return fmt::format(
      " About {} of the time is work before or after the steps, which is shared out among them "
      "here.",
      percent(rounded_ns(outside_ns), rounded_ns(traced_ns), 0));
}

inline std::string split_verdict(const Findings& all) {
  const WallSplit& split = all.split;
  if (!has_pauses(split)) return steady_verdict(all) + outside_steps_text(all);
  return fmt::format("Only {} of the time seems to recur, and the plan is about that part{}. {}",
                     percent(rounded_ns(split.steady_ns), rounded_ns(split.sum()), 0),
                     has_steps(all.run) ? "" : " (to be sure, mark the steps)",
                     steady_verdict(all) + outside_steps_text(all));
}

/// Whether enough was taken out for tracing to mention it.
inline bool is_corrected(const WallSplit& split) { return split.tracing_ns >= 0.005 * split.sum(); }

inline Table split_table(const Findings& all) {
  const WallSplit& split = all.split;
  const std::uint64_t total_ns = per_step_ns(split.sum(), all.run);
  Table table("lrrl", {"Part", has_steps(all.run) ? "Per step" : "Time", "Share", ""});
  constexpr double bar_columns = 40;
  for (const PartText& part : part_texts(all)) {
    table.row({part.name, duration(part.time_ns), percent(part.time_ns, total_ns),
               std::string(rounded_ns(bar_columns * share(part.time_ns, total_ns)), '#')});
  }
  table.row({is_corrected(split) ? "In all, without tracing" : "In all", duration(total_ns)});
  if (is_corrected(split)) {
    table.row({"Added by tracing (an estimate)", duration(per_step_ns(split.tracing_ns, all.run))});
  }
  return table;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
