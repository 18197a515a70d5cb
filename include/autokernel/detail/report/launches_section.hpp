// The LAUNCHES section: the first launches that `per_launch` recorded one by one.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline void print_launches(Page& page, const Profile& profile, std::size_t top,
                           KernelLabels& labels) {
  if (profile.launches.empty()) return;
  page.heading("LAUNCHES");
  Table table("rurrrr", {"#", "Kernel", "Time", "Elements", "False", "Trips"});
  const std::size_t shown = std::min(top, profile.launches.size());
  for (std::size_t i = 0; i < shown; ++i) {
    const KernelLaunch& launch = profile.launches[i];
    Elements sum;
    std::uint64_t trips = 0;
    for (const LaunchSite& site : launch.sites) add(sum, site);
    for (const LaunchLoop& loop : launch.loops) trips += loop.trips;
    const auto known = [&](const std::string& text) { return launch.counted ? text : "?"; };
    table.row({grouped(i + 1), labels(launch.kernel), duration(launch.duration_ns),
               known(grouped(sum.total)), known(percent(sum.false_count, sum.total)),
               known(grouped(trips))});
  }
  print_table(page, table);
  if (const std::size_t rest = profile.launches.size() - shown; rest > 0)
    page.line(0, fmt::format("... ({} more in the saved profile)", grouped(rest)));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
