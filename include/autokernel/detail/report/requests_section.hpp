// The tables that AUTOKERNEL_DEEP adds to the MASKS section: divergence, sectors, bank conflicts.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/splits.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "56.3% wholly on, 43.8% wholly off, 0.0% split".
inline std::string warp_shares(const Requests& requests) {
  const std::uint64_t all = warps_of(requests);
  return fmt::format("{} wholly on, {} wholly off, {} split", percent(requests.warps_on, all),
                     percent(requests.warps_off, all), percent(requests.warps_split, all));
}

/// "8.00x".
inline std::string ratio_text(std::uint64_t count, std::uint64_t base) {
  return base == 0 ? "-" : decimal(share(count, base), 2) + 'x';
}

/// One site's three figures in one of the tables.
struct RequestRow {
  bool is_shown = false;
  bool has_waste = false;
  Weight weight{};  ///< orders the rows
  std::string cells[3];
};

inline RequestRow warp_row(const Requests& of) {
  const std::uint64_t warps = warps_of(of);
  return {of.warps_off + of.warps_split != 0,
          of.warps_split != 0,
          weight(of.warps_split, of.warps_off),
          {grouped(warps), percent(of.warps_off, warps), percent(of.warps_split, warps)}};
}

inline RequestRow sector_row(const Requests& of) {
  return {
      of.sectors != 0,
      of.sectors > of.ideal_sectors,
      by_amount(extra_sectors(of)),
      {grouped(of.sectors), grouped(of.ideal_sectors), ratio_text(of.sectors, of.ideal_sectors)}};
}

inline RequestRow bank_row(const Requests& of) {
  return {of.shared_requests != 0,
          of.bank_conflicts != 0,
          weight(of.bank_conflicts, of.shared_requests),
          {grouped(of.shared_requests), grouped(of.bank_conflicts),
           ratio_text(of.bank_conflicts, of.shared_requests)}};
}

/// If `worst` is given, each table has only that many sites, and none without waste.
inline void print_requests(Page& page, const std::vector<Site>& sites, FlaggedPlaces& places,
                           std::size_t worst = SIZE_MAX) {
  struct Kind {
    const char* caption;
    const char* titles[3];
    RequestRow (*row_of)(const Requests&);
  };
  constexpr Kind kinds[] = {
      {"Masks by warp (only a split warp diverges; one that is wholly off had no work):",
       {"Warps", "Wholly off", "Split"},
       warp_row},
      {"Global memory, in sectors of 32 bytes (caches may serve some):",
       {"Sectors", "Fewest", "Ratio"},
       sector_row},
      {"Shared memory (each conflict is one more pass through the banks):",
       {"Requests", "Conflicts", "Each"},
       bank_row}};
  for (const Kind& kind : kinds) {
    const auto by_weight = [&kind](const Site& site) {
      return site.requests ? kind.row_of(*site.requests).weight : Weight{};
    };
    Table table("ulrrrc",
                {"Site", "Kind", kind.titles[0], kind.titles[1], kind.titles[2], "Counted"});
    for (const std::size_t position : heaviest_first(sites, by_weight)) {
      const Site& site = sites[position];
      const RequestRow row = site.requests ? kind.row_of(*site.requests) : RequestRow{};
      if (!row.is_shown || table.rows.size() == worst || (worst != SIZE_MAX && !row.has_waste))
        continue;
      table.row({places(site), kind_name(site.kind), row.cells[0], row.cells[1], row.cells[2],
                 macro_of(site)});
    }
    if (table.empty()) continue;
    page.blank();
    page.line(0, kind.caption);
    print_table(page, table);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
