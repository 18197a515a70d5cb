// The COST OF COUNTING section: where the counters may have slowed the kernels down.
#pragma once

#include <autokernel/detail/analysis/counting_cost.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The names of the kernels in which a macro ran, numbered in order of appearance.
inline NumberByName annotated_kernels(const Profile& profile) {
  NumberByName names;
  for (const Site& site : profile.sites) {
    for (const Origin& origin : site.splits) {
      if (origin.sampled == 0) number_of(names, origin.kernel);
    }
  }
  for (const Loop& loop : profile.loops) {
    for (const Origin& origin : loop.splits) {
      if (origin.sampled == 0) number_of(names, origin.kernel);
    }
  }
  return names;
}

inline Table hot_unscoped_macros(const Profile& profile, const ShortPlaces& places) {
  Table table("uru", {"Outside any scope", "Passes", "Macro"});
  const auto add = [&](const Place& place, bool scoped, std::uint64_t passes) {
    if (!scoped && passes / iterations_of(profile.run) >= hot_unscoped_passes)
      table.row({places(place), grouped(passes), clipped(on_one_line(place.macro), 50)});
  };
  for (const Site& site : profile.sites) add(site, site.scoped, site.total);
  for (const Loop& loop : profile.loops) add(loop, loop.scoped, loop.entries);
  table.below().paragraph(
      "These macros write to global memory every time they run, which can make a kernel several "
      "times slower. Begin the kernel with AK_KERNEL(), or a helper that has a loop with "
      "AK_SCOPE(). For a helper with one load or store, put the macro at its call: "
      "load(AK_READ(p)).");
  return table;
}

inline Table occupancy_at_risk(const Profile& profile, KernelLabels& labels) {
  Table table("urrl", {"Annotated kernel", "Registers", "Warps on an SM", "Next step"});
  const NumberByName annotated = annotated_kernels(profile);
  for (const Kernel& kernel : profile.kernels) {
    const auto step = step_within_reach(profile, kernel);
    if (!step || annotated.count(kernel.name) == 0) continue;
    table.row({labels(kernel.name), grouped(kernel.resources->registers),
               (step->estimated ? "~" : "") + grouped(step->warps),
               fmt::format("{} warps with {} registers", step->more_warps, step->fewer_registers)});
  }
  table.below().paragraph(
      "Registers limit these kernels' occupancy (~ is an estimate), and the counters use some. "
      "If a build with -DAUTOKERNEL_DISABLE reaches the next step (see -Xptxas -v), cap this "
      "build's registers to match, with __launch_bounds__ or __maxnreg__.");
  return table;
}

inline void print_cost_of_counting(Page& page, const Profile& profile, KernelLabels& labels,
                                   const ShortPlaces& places) {
  const Table unscoped = hot_unscoped_macros(profile, places);
  const Table occupancy = occupancy_at_risk(profile, labels);
  if (unscoped.empty() && occupancy.empty()) return;
  page.heading("COST OF COUNTING");
  print_table(page, unscoped);
  if (!unscoped.empty() && !occupancy.empty()) page.blank();
  print_table(page, occupancy);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
