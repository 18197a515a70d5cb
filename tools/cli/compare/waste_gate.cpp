// The --max-waste gate.
#include <cli/compare/gates.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/report/counting_section.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace command::compare {
namespace {

using detail::Waste;

constexpr std::uint64_t warp_lanes = 32;

/// Whether a condition in `macro` tests a thread's index for equality, as `threadIdx.x == 0` does.
bool tests_thread_index(const std::string& macro) {
  std::string term;
  int subscripts = 0;
  const std::string text = import::lower(macro) + ',';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    subscripts += static_cast<int>(byte == '[') - static_cast<int>(byte == ']');
    if (subscripts > 0) continue;
    term += byte;
    if (byte != ',' && text.compare(i, 2, "&&") != 0 && text.compare(i, 2, "||") != 0) continue;
    const auto has = [&term](const char* part) { return import::contains(term, part); };
    if ((has("==") || has("!=")) && (has("thread") || has("lane") || has("tid"))) return true;
    term.clear();
  }
  return false;
}

/// Whether a site picks one thread of each warp or block, to do what must be done only once.
bool picks_leader(const Site& site) {
  const std::uint64_t on = site.total - site.false_count;
  if (on == 0 || site.total / on < warp_lanes) return false;
  if (tests_thread_index(site.macro)) return true;
  // The test may be hidden in a variable. But a bounds check that leaves one thread is still waste.
  const auto has_one_in_each_group = [](const SiteSplit& split) {
    const std::uint64_t working = split.total - split.false_count;
    return working != 0 && split.total % working == 0 && split.total / working % warp_lanes == 0;
  };
  return site.macro.find_first_of("<>") == std::string::npos && !site.splits.empty() &&
         std::all_of(site.splits.begin(), site.splits.end(), has_one_in_each_group);
}

/// The idle trips that remain even if entries with similar trip counts share their warps.
Waste min_idle(const Loop& loop) {
  std::uint64_t slots = 0;
  std::uint64_t free_lanes = 0;  // in the last warp begun
  std::uint64_t warp_trips = 0;
  for (auto bucket = loop.histogram.rbegin(); bucket != loop.histogram.rend(); ++bucket) {
    const std::uint64_t joining = std::min(free_lanes, bucket->count);
    const std::uint64_t rest = bucket->count - joining;
    slots = detail::saturating_sum(slots, detail::saturating_product(joining, warp_trips));
    slots = detail::saturating_sum(slots, detail::saturating_product(rest, bucket->low));
    free_lanes -= joining;
    if (rest == 0) continue;
    free_lanes = (warp_lanes - (rest % warp_lanes)) % warp_lanes;
    warp_trips = bucket->low;
  }
  return {slots - std::min(slots, loop.trips), slots};
}

std::string idle_text(const Waste& waste) {
  return fmt::format("{} of lanes idle ({} of {})", detail::percent(waste.idle, waste.total),
                     detail::grouped(waste.idle), detail::grouped(waste.total));
}

/// The number of instantiations of each function that have counts or, with `all`, that ran.
std::map<std::string, std::size_t> instances_in(const Profile& profile, bool all) {
  detail::NumberByName kernels = detail::annotated_kernels(profile);
  if (all) {
    for (const Kernel& kernel : profile.kernels) detail::number_of(kernels, kernel.name);
  }
  std::map<std::string, std::size_t> instances;
  for (const auto& [name, number] : kernels) ++instances[detail::names::parse_name(name).function];
  return instances;
}

bool is_over(const Gate& gate, const Waste& waste) {
  return 100 * static_cast<double>(waste.idle) > gate.percent * static_cast<double>(waste.total);
}

void fail(const Gate& gate, const char* kind, const Counted& line, const std::string& idle) {
  gate.fail("{} {} leaves {}, over {}: {}", kind, gate.new_places(*line.place), idle, gate.option,
            detail::clipped(detail::one_line_of(*line.place), 80));
}

/// Without AUTOKERNEL_DEEP, it is not known which entries of a loop shared a warp.
void judge_loop(const Gate& gate, const Counted& line, const std::optional<Counted>& before) {
  if (line.loop->idle_trips) {
    const Waste waste = detail::idle_in_warps(*line.loop);
    if (is_over(gate, waste)) fail(gate, "Loop", line, idle_text(waste));
    return;
  }
  if (!is_over(gate, line.waste)) return;
  const std::string most = "up to " + idle_text(line.waste);
  if (is_over(gate, min_idle(*line.loop))) return fail(gate, "Loop", line, most);
  const std::string range =
      fmt::format("{} leaves {}, but none if its trips differ only between warps",
                  gate.new_places(*line.place), most);
  constexpr const char* remedy = "Build with AUTOKERNEL_DEEP to count them.";
  // Half a percentage point allows for trip counts that depend on random data.
  if (before && idle_share(line) <= idle_share(*before) + 0.005) {
    gate.warn("Loop {}. That is no more than in OLD. {}", range, remedy);
  } else {
    gate.cannot_judge("loop {}. {}", range, remedy);
  }
}

/// OLD's functions whose lines NEW counts in a function that OLD never ran.
std::set<std::string> renamed_functions(const Gate& gate) {
  const std::map<std::string, std::size_t> known = instances_in(gate.before, /*all=*/true);
  std::set<std::string> renamed;
  const auto follow = [&](const auto* before, const auto* after) {
    if (before == nullptr || after == nullptr) return;
    const auto is_new = [&known](const Origin& origin) {
      return known.count(detail::names::parse_name(origin.kernel).function) == 0;
    };
    if (std::none_of(after->splits.begin(), after->splits.end(), is_new)) return;
    for (const Origin& origin : before->splits)
      renamed.insert(detail::names::parse_name(origin.kernel).function);
  };
  for (const auto* lines : {&gate.diff.sites, &gate.diff.loops}) {
    for (const LineChange& change : *lines) {
      if (!change.before || !change.after) continue;
      follow(change.before->site, change.after->site);
      follow(change.before->loop, change.after->loop);
    }
  }
  return renamed;
}

/// A launch that fails leaves no counts, which must not pass as no waste.
void find_missing_kernels(const Gate& gate) {
  std::map<std::string, std::size_t> ran = instances_in(gate.after, /*all=*/true);
  const std::set<std::string> renamed = renamed_functions(gate);
  std::vector<std::string> missing;
  for (const auto& [function, count] : instances_in(gate.before, /*all=*/false)) {
    if (!function.empty() && ran[function] < count && renamed.count(function) == 0)
      missing.push_back(function);
  }
  if (missing.empty()) return;
  gate.cannot_judge(
      "NEW lacks kernels that have counts in OLD: {}. Check that their launches succeed. If they "
      "were removed on purpose, give NEW on both sides.",
      first_few(missing));
}

}  // namespace

void judge_waste(const Gate& gate) {
  std::vector<std::string> inexact;
  bool has_counts = false;
  for (const auto* lines : {&gate.diff.sites, &gate.diff.loops}) {
    for (const LineChange& change : *lines) {
      if (!change.after) continue;
      const Counted& line = *change.after;
      has_counts = has_counts || line.waste.total > 0;
      if (!line.exact) {
        inexact.push_back(gate.new_places(*line.place));
      } else if (line.site == nullptr) {
        judge_loop(gate, line, change.before);
      } else if (is_over(gate, line.waste) && !picks_leader(*line.site) &&
                 !detail::is_minor_branch(*line.site)) {
        fail(gate, "Site", line, idle_text(line.waste));
      }
    }
  }
  if (!inexact.empty()) {
    gate.cannot_judge("NEW's counts are not exact at {}. Its warnings say why.",
                      first_few(inexact));
  } else if (gate.after.run.partial) {
    gate.cannot_judge("NEW is incomplete. Record it again, to its end.");
  } else if (!has_counts) {
    gate.cannot_judge("NEW has no counts of sites or loops. Add macros to its kernels.");
  } else {
    find_missing_kernels(gate);
  }
}

}  // namespace command::compare
