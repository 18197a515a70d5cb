// What AUTOKERNEL_DEEP adds to the report's masks: how warps split, and how they reach memory.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/splits.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// "56.3% wholly on, 43.8% wholly off, 0.0% split".
inline std::string warp_shares(const Requests& requests) {
  const std::uint64_t all = warps_of(requests);
  return percent(requests.warps_on, all) + " wholly on, " + percent(requests.warps_off, all) +
         " wholly off, " + percent(requests.warps_split, all) + " split";
}

/// "8.00x".
inline std::string times_over(std::uint64_t count, std::uint64_t base) {
  return base == 0 ? "-" : decimal(static_cast<double>(count) / static_cast<double>(base), 2) + 'x';
}

/// Tables of the sites that have deeper counts.
class RequestTables {
 public:
  RequestTables(const std::vector<Site>& sites, const ShortPlaces& places, Doubts& doubts)
      : sites_(sites), places_(places), doubts_(doubts) {}

  void print(Page& page) const {
    print_table(page,
                "Masks by warp (only a split warp diverges; one that is wholly off had no work):",
                {"Site", "Kind", "Warps", "Wholly off", "Split", "Macro"}, [](const Requests& of) {
                  return Row{of.warps_off + of.warps_split != 0,
                             weight(of.warps_split, of.warps_off),
                             {grouped(warps_of(of)), percent(of.warps_off, warps_of(of)),
                              percent(of.warps_split, warps_of(of))}};
                });
    print_table(page, "Global memory, in sectors of 32 bytes (caches may serve some):",
                {"Site", "Kind", "Sectors", "Fewest", "Ratio", "Macro"}, [](const Requests& of) {
                  return Row{of.sectors != 0,
                             by_amount(extra_sectors(of)),
                             {grouped(of.sectors), grouped(of.ideal_sectors),
                              times_over(of.sectors, of.ideal_sectors)}};
                });
    print_table(page, "Shared memory (each conflict is one more pass through the banks):",
                {"Site", "Kind", "Requests", "Conflicts", "Each", "Macro"}, [](const Requests& of) {
                  return Row{of.shared_requests != 0,
                             weight(of.bank_conflicts, of.shared_requests),
                             {grouped(of.shared_requests), grouped(of.bank_conflicts),
                              times_over(of.bank_conflicts, of.shared_requests)}};
                });
  }

 private:
  struct Row {
    bool is_shown = false;
    Weight weight{};
    std::string cells[3];
  };

  void print_table(Page& page, const char* title, std::initializer_list<std::string_view> heads,
                   Row (*row_of)(const Requests&)) const {
    std::vector<Row> rows;
    rows.reserve(sites_.size());
    for (const Site& site : sites_) rows.push_back(site.requests ? row_of(*site.requests) : Row{});
    Table table("llrrrc", heads);
    for (const std::size_t position :
         heaviest_first(rows, [](const Row& row) { return row.weight; })) {
      const Row& row = rows[position];
      const Site& site = sites_[position];
      if (!row.is_shown) continue;
      table.row({places_(site) + mark(doubts_about(site), doubts_), kind_name(site.kind),
                 row.cells[0], row.cells[1], row.cells[2],
                 on_one_line(site.macro.empty() ? site.code : site.macro)});
    }
    if (table.empty()) return;
    page.blank();
    page.line(0, title);
    table.print(page);
  }

  const std::vector<Site>& sites_;
  const ShortPlaces& places_;
  Doubts& doubts_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
