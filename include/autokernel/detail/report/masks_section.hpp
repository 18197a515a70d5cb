// The MASKS section: masked-off elements by site, and loops that leave lanes idle.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/requests_section.hpp>
#include <autokernel/detail/report/splits.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "29,360,128 (43.8%)".
inline std::string false_elements(const Elements& elements) {
  if (elements.total == 0) return grouped(elements.false_count);
  return fmt::format("{} ({})", grouped(elements.false_count),
                     percent(elements.false_count, elements.total));
}

inline void print_site(Page& page, std::size_t rank, const Site& site, KernelLabels& labels) {
  const std::string number = grouped(rank) + ". ";
  const std::size_t indent = number.size();
  page.line(0,
            fmt::format("{}{} ({})", number, place_label(site, site.file), kind_name(site.kind)));
  page.line(indent, "Total elements: " + grouped(site.total));
  page.line(indent, "False elements: " + false_elements(site));
  if (const SiteSplit* only = site.splits.size() == 1 ? site.splits.data() : nullptr;
      only != nullptr && only->sampled != 0 && only->launches > 1U) {
    page.line(indent, fmt::format("In one launch:  {} of {}",
                                  grouped(rounded_quotient(site.false_count, *only->launches)),
                                  grouped(rounded_quotient(site.total, *only->launches))));
  }
  if (site.requests) page.line(indent, "Warps: " + warp_shares(*site.requests));
  if (!site.exact) page.line(indent, "These counts are not exact: see the warnings at the top.");
  if (!code_of(site).empty()) {
    page.line(indent, "Code:");
    page.code(indent + 2, code_of(site));
  }
  if (site.splits.empty()) return;
  page.line(indent, "From:");
  const auto by_false = [](const SiteSplit& split) { return by_amount(waste_of(split)); };
  const auto counts = [](const SiteSplit& split) { return false_elements(split) + " false"; };
  print_splits(page, indent + 2, site.splits, labels, by_false, counts);
}

inline void print_top_sites(Page& page, const std::vector<Site>& sites, std::size_t top_sites,
                            KernelLabels& labels) {
  const std::vector<std::size_t> order = by_false_elements(sites);
  std::size_t shown = 0;
  while (shown < top_sites && shown < order.size() && sites[order[shown]].false_count > 0) ++shown;
  if (shown == 0) return;
  page.line(0, (shown == 1 ? "Top site" : "Top " + counted(shown, "site")) + " by false elements:");
  for (std::size_t i = 0; i < shown; ++i) {
    page.blank();
    print_site(page, i + 1, sites[order[i]], labels);
  }
  page.blank();
}

inline void print_site_totals(Page& page, const std::vector<Site>& sites) {
  Table table("lrrrr", {"Totals", "Elements", "False", "Pct", "Bytes moved"});
  const auto add_row = [&](const char* name, SiteKind kind) {
    const Elements sum = total_of(sites, kind);
    if (sum.total == 0) return;
    table.row({name, grouped(sum.total), grouped(sum.false_count),
               percent(sum.false_count, sum.total),
               kind == SiteKind::mask ? "-" : byte_size(sum.bytes)});
  };
  add_row("Loads", SiteKind::load);
  add_row("Stores", SiteKind::store);
  add_row("Other masks", SiteKind::mask);
  print_table(page, table);
  if (!table.empty()) page.blank();
}

/// One row for each of the positions in `order`.
inline Table site_table(const std::vector<Site>& sites, const std::vector<std::size_t>& order,
                        FlaggedPlaces& places) {
  Table table("ulrrrc", {"Site", "Kind", "Elements", "False", "Pct", "Counted"});
  for (const std::size_t position : order) {
    const Site& site = sites[position];
    table.row({places(site), kind_name(site.kind), grouped(site.total), grouped(site.false_count),
               percent(site.false_count, site.total), macro_of(site)});
  }
  return table;
}

inline Table idle_loop_table(const std::vector<Loop>& loops, FlaggedPlaces& places) {
  Table table("urrrc", {"Loop", "Trips", "Not made", "Idle", "Code"});
  const auto by_idle = [](const Loop& loop) { return by_share(idle_lanes(loop)); };
  for (const std::size_t position : heaviest_first(loops, by_idle)) {
    const Loop& loop = loops[position];
    const Waste waste = idle_lanes(loop);
    if (waste.idle == 0) continue;
    table.row({places(loop), grouped(loop.trips), grouped(waste.idle),
               percent_at_most(waste.idle, waste.total), one_line_of(loop)});
  }
  return table;
}

inline void print_masks(Page& page, const Profile& profile, std::size_t top_sites,
                        KernelLabels& labels, const ShortPlaces& short_places) {
  const std::vector<Site>& sites = profile.sites;
  FlaggedPlaces places(short_places);
  const Table loops = idle_loop_table(profile.loops, places);
  if (sites.empty() && loops.empty()) return;
  page.heading(sites.empty() ? "IDLE LANES" : "MASKS");
  if (!sites.empty()) {
    print_top_sites(page, sites, top_sites, labels);
    print_site_totals(page, sites);
    page.line(0, "All sites, by inefficiency:");
    print_table(page, site_table(sites, by_inefficiency(sites), places));
    print_requests(page, sites, places);
    if (!loops.empty()) page.blank();
  }
  if (!loops.empty()) {
    page.line(
        0,
        "Loops that leave lanes idle (an upper bound: as if every thread waited for the longest):");
    print_table(page, loops);
  }
  page.blank();
  places.explain_flags(page);
  page.line(0,
            "An idle lane is not always lost time: these counts say where to look, not what you "
            "will gain.");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
