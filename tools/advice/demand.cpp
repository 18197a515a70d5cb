#include <advice/demand.hpp>

#include <autokernel/detail/base/digits.hpp>

#include <algorithm>
#include <cmath>

namespace advice {

double lane_bytes(const SiteShare& site) {
  const std::string_view text = site.line->macro;
  const std::size_t at = text.find(".b");
  if (site.largest->sampled == 0 || at == std::string_view::npos)
    return share(site.counts.bytes, site.counts.total - site.counts.false_count);
  std::string_view bits = text.substr(at + 2);
  return real(parse_digits<std::uint64_t>(names::take_while(bits, names::is_digit)).value_or(0)) /
         8;
}

double total(const Workload& workload, std::uint64_t CountedLine::* member) {
  double sum = 0;
  for (const CountedLine* line : workload.lines) sum += real(line->*member);
  return sum;
}

const CountedLine& most(const Workload& workload, std::uint64_t CountedLine::* member) {
  return **std::max_element(workload.lines.begin(), workload.lines.end(),
                            [&](const auto* a, const auto* b) { return a->*member < b->*member; });
}

double Demand::together() const {
  double sum = 0;
  for (const double part : {issue, fp64, special, l1, dram}) sum += part * part * part;
  return std::cbrt(sum);
}

double plain_cycles(const SiteShare& site) {
  const Requests requests = requests_of(site);
  if (is_branch(site)) return 0;
  // Local memory is written through to L2.
  if (is_local(site)) return made_requests(site) * std::max(lane_bytes(site), 4.0);
  // Lanes that read the same 16 bytes of shared memory share a pass.
  const double shared = real(requests.shared_requests) * std::max(lane_bytes(site) * 3 / 16, 1.0);
  return shared + std::max(made_requests(site) - real(requests.shared_requests),
                           real(requests.ideal_sectors) / 4);
}

/// It takes a cycle for each line of 128 bytes that a request touches.
double scattered_cycles(const SiteShare& site) {
  const Requests requests = requests_of(site);
  const double sectors_per_lane = real(requests.sectors) / std::max(32 * made_requests(site), 1.0);
  return real(extra_sectors(requests).idle) * std::clamp(1.5 * sectors_per_lane, 0.25, 1.0);
}

Demand demand_of(const Workload& workload) {
  const Gpu& gpu = workload.gpu;
  const double cycles_per_ns = sm_cycles_per_ns(gpu);
  // The lanes of an SM that compute in fp64, and that convert to it.
  const double fp64_lanes = gpu.compute_minor != 0 ? 2 : (gpu.compute_major == 9 ? 64 : 32);
  const double conversions = total(workload, &CountedLine::fp64_conversions);
  Demand demand;
  demand.issue = total(workload, &CountedLine::instructions) / sm_instructions_per_cycle;
  demand.fp64 = ((total(workload, &CountedLine::fp64) - conversions) * warp_size / fp64_lanes) +
                (conversions * warp_size / std::min(fp64_lanes, 16.0));
  demand.special = total(workload, &CountedLine::special) * warp_size / 16;
  for (const SiteShare& site : workload.sites)
    demand.l1 +=
        plain_cycles(site) + scattered_cycles(site) + real(requests_of(site).bank_conflicts);
  for (double* part : {&demand.issue, &demand.fp64, &demand.special, &demand.l1})
    *part /= cycles_per_ns;
  demand.dram =
      total(workload, &CountedLine::distinct_bytes) / (attainable * workload.peaks.bytes_per_ns);
  return demand;
}

}  // namespace advice
