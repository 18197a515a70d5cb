// The report's account of what counting may have added to the times above it.
#pragma once

#include <autokernel/detail/analysis/counting_cost.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline Page hot_unscoped_macros(const Profile& profile, const ShortPlaces& places) {
  Table table("lrl", {"Outside any scope", "Passes", "Macro"});
  const auto add = [&](const auto& line, std::uint64_t passes) {
    const std::uint64_t iterations = iterations_of(profile.run);
    if (!line.scoped && passes / iterations >= hot_unscoped_passes)
      table.row({places(line), grouped(passes), clipped(on_one_line(line.macro), 50)});
  };
  for (const Site& site : profile.sites) add(site, site.total);
  for (const Loop& loop : profile.loops) add(loop, loop.entries);
  Page page;
  if (table.empty()) return page;
  table.print(page);
  page.paragraph(0, "",
                 "These write at every pass, which can make a kernel several times slower. Begin "
                 "the kernel with AK_KERNEL(), or a helper that has a loop with AK_SCOPE(). For a "
                 "helper with one load or store, put the macro at its call: load(AK_READ(p)).");
  return page;
}

inline Page occupancy_at_risk(const Profile& profile, KernelLabels& labels) {
  Table table("lrrl", {"Annotated kernel", "Registers", "Warps on an SM", "Next step"});
  NumberByName annotated;
  const auto add_kernels = [&](const auto& lines) {
    for (const auto& line : lines) {
      for (const Origin& origin : line.splits) number_of(annotated, origin.kernel);
    }
  };
  add_kernels(profile.sites);
  add_kernels(profile.loops);
  for (const Kernel& kernel : profile.kernels) {
    const auto step = step_within_reach(profile, kernel);
    if (!step || annotated.count(kernel.name) == 0) continue;
    table.row({labels(kernel.name), grouped(kernel.resources->registers),
               (step->estimated ? "~" : "") + grouped(step->warps),
               grouped(step->more_warps) + " warps with " + grouped(step->fewer_registers) +
                   " registers"});
  }
  Page page;
  if (table.empty()) return page;
  table.print(page);
  page.paragraph(
      0, "",
      "Registers limit these kernels' occupancy (~ is an estimate), and the counters take some. "
      "If a build with -DAUTOKERNEL_DISABLE reaches the next step (see -Xptxas -v), hold "
      "this one to it with __launch_bounds__ or __maxnreg__.");
  return page;
}

inline void print_cost_of_counting(Page& page, const Profile& profile, KernelLabels& labels,
                                   const ShortPlaces& places) {
  const Page unscoped = hot_unscoped_macros(profile, places);
  const Page occupancy = occupancy_at_risk(profile, labels);
  if (unscoped.text().empty() && occupancy.text().empty()) return;
  page.heading("COST OF COUNTING");
  page.append(unscoped);
  if (!unscoped.text().empty() && !occupancy.text().empty()) page.blank();
  page.append(occupancy);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
