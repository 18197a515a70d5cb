// Rules about a kernel's loads, stores and atomics. Those named `weigh_...` estimate a finding of
// the library's again, since a twin shows what else the kernel has to do meanwhile.
#include <advice/counted_kernel.hpp>

#include <autokernel/detail/report/finding_text.hpp>

#include <cmath>

namespace advice {
namespace {

constexpr const char* add_up_in_block =
    "Add up within the block first, in registers and shared memory, and make one atomic for each "
    "block and address.";
constexpr const char* sums_change = "Sums of real numbers change in their last bits.";

bool is_global(const SiteShare& site) { return requests_of(site).sectors != 0; }

/// The site for which `weigh` is greatest and above 0, or null. Adds up those weights in `sum`.
template <class Weigh>
const SiteShare* heaviest(const Workload& workload, double& sum, const Weigh& weigh) {
  const SiteShare* found = nullptr;
  double most_weight = 0;
  for (const SiteShare& site : workload.sites) {
    const double weight = weigh(site);
    sum += weight;
    if (weight > most_weight) found = &site;
    most_weight = std::max(most_weight, weight);
  }
  return found;
}

}  // namespace

void weigh_uncoalesced(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  kernel.take(Cause::uncoalesced);
  for (const bool indirect : {false, true}) {
    const auto is_scattered = [&](const SiteShare& site) {
      const Requests requests = requests_of(site);
      return is_indirect(site) == indirect && !is_atomic(site) &&
             share(requests.sectors, requests.ideal_sectors) >= 1.9;
    };
    double cycles = 0;
    double l2_bytes = 0;
    const SiteShare* worst = heaviest(workload, cycles, [&](const SiteShare& site) {
      return is_scattered(site) ? scattered_cycles(site) : 0;
    });
    if (worst == nullptr) continue;
    for (const SiteShare& site : workload.sites) {
      if (is_scattered(site))
        l2_bytes += bytes_in_a_sector * real(extra_sectors(requests_of(site)).idle);
    }
    Demand after = kernel.demand;
    after.l1 -= cycles / sm_cycles_per_ns(workload.gpu);
    after.dram = requested_bytes(workload) / (attainable * workload.peaks.bytes_per_ns);
    // Extra sectors that miss L1 are waited for too.
    const double waiting_ns =
        std::min(kernel.waiting_ns(), 2 * l2_bytes / workload.peaks.bytes_per_ns);
    const Requests requests = requests_of(*worst);
    Finding finding{Cause::uncoalesced, requests.ideal_sectors, requests.sectors, worst->line};
    const double cost_ns = std::min(kernel.gain_ns(after) + waiting_ns, kernel.time_ns);
    if (!indirect) {
      kernel.context.estimate(finding, cost_ns);
    } else if (cost_ns > min_gain * kernel.time_ns) {
      finding.argument = "indirect";
      finding.text.title = "Scattered access";
      finding.text.change =
          "The addresses come from data, so this may be unavoidable. If each lane walks its own "
          "row, give the row to a warp. Otherwise sort the indices, if their order is free.";
      kernel.context.add_unestimated(finding);
    }
  }
}

void weigh_bank_conflicts(const CountedKernel& kernel) {
  std::optional<Finding> finding = kernel.take(Cause::bank_conflicts);
  if (!finding) return;
  Demand after = kernel.demand;
  after.l1 -= finding->cost_ns;
  for (const SiteShare& site : kernel.workload.sites) {
    if (site.line == finding->place) finding->better = rounded_ns(lane_bytes(site));
  }
  kernel.context.estimate(*finding, kernel.gain_ns(after));
}

void weigh_local_memory(const CountedKernel& kernel) {
  kernel.take(Cause::local_memory);
  const Workload& workload = kernel.workload;
  const std::uint32_t bytes = workload.setups[0].local_bytes.value_or(0);
  double cycles = 0;
  const SiteShare* worst = heaviest(workload, cycles, [](const SiteShare& site) {
    return is_local(site) ? plain_cycles(site) : 0;
  });
  Finding finding{Cause::local_memory, bytes, 0, worst != nullptr ? worst->line : nullptr};
  // ptxas spills after the PTX, so a twin does not see that traffic.
  constexpr std::uint32_t few_spills = 64;
  if (worst == nullptr && bytes > few_spills && total(workload, &CountedLine::matrix) == 0) {
    finding.text.change = "Keep fewer values in each thread, or raise its limit of registers.";
    return kernel.context.estimate(finding, kernel.waiting_ns());
  }
  if (worst == nullptr || bytes == 0) return;
  Demand after = kernel.demand;
  const double own_ns = cycles / sm_cycles_per_ns(workload.gpu);
  after.l1 -= own_ns;
  kernel.context.estimate(finding,
                          kernel.gain_ns(after) + std::min(kernel.waiting_ns(), 8 * own_ns));
}

/// Atomics on one address run one after another.
void find_atomics(const CountedKernel& kernel) {
  const CountedLine* worst = nullptr;
  double worst_ns = 0;
  double sum_ns = 0;
  for (const CountedLine* line : kernel.workload.lines) {
    const double collisions = real(line->atomic_collisions);
    double sectors = 0;
    for (const SiteShare& site : kernel.workload.sites) {
      if (is_atomic(site) && site.line->line == line->line && site.line->file == line->file)
        sectors += real(requests_of(site).sectors);
    }
    // L2 does about one a nanosecond on an address, 2 across 64 elements and 9 across 4,096.
    const double per_ns = std::max(0.55 * std::cbrt(real(line->atomic_span)), 1.0);
    const bool is_contended = line->atomic_span <= 65'536 || collisions > 0.1 * real(line->atomics);
    const double own_ns = line->atomic_span == 0
                              ? 2 * collisions / sm_cycles_per_ns(kernel.workload.gpu)
                              : (is_contended ? (sectors + collisions) / per_ns : 0);
    sum_ns += own_ns;
    if (own_ns > worst_ns) worst = line;
    worst_ns = std::max(worst_ns, own_ns);
  }
  if (worst == nullptr || sum_ns < kernel.time_ns / 4) return;
  const bool is_shared = worst->atomic_span == 0;
  kernel.report(
      Cause::atomics, worst,
      {"Contended atomics",
       fmt::format(
           "A launch makes {} here, {}, and {} of them share an address within their warp.",
           counted(worst->atomics / std::max<std::uint64_t>(kernel.workload.calls, 1), "atomic"),
           is_shared ? "in shared memory" : "within " + counted(worst->atomic_span, "element"),
           percent(worst->atomic_collisions, worst->atomics, 0)),
       is_shared ? "Add up in registers or across the warp first, or give each warp its own copy."
                 : add_up_in_block,
       "", sums_change},
      std::min(2 * sum_ns, kernel.waiting_ns()));
}

/// A macro does not see addresses repeat, but a request's distinct bytes show that they must.
void find_annotated_atomics(KernelContext& context) {
  double sum = 0;
  const SiteShare* worst = heaviest(context.workload, sum, [](const SiteShare& site) {
    const double lanes = real(site.counts.total - site.counts.false_count);
    const double addresses =
        bytes_in_a_sector * real(requests_of(site).ideal_sectors) / std::max(lane_bytes(site), 1.0);
    return has_atomic(*site.line) && is_global(site) && lanes >= 2 * addresses ? lanes : 0;
  });
  // L2 does about one a nanosecond on an address.
  if (worst == nullptr || (context.headroom.is_time_reliable && sum < context.headroom.time_ns / 4))
    return;
  Finding finding{Cause::atomics, 0, 0, worst->line};
  finding.text = {"Contended atomics",
                  "At least half of the atomics here share an address within their warp.",
                  add_up_in_block, "", sums_change};
  context.add_unestimated(finding);
}

void find_low_reuse(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  double cycles = 0;
  double bytes = 0;
  double sector_bytes = 0;
  const auto is_load = [](const SiteShare& site) {
    return is_global(site) && site.line->kind == SiteKind::load;
  };
  const SiteShare* worst = heaviest(workload, cycles, [&](const SiteShare& site) {
    return is_load(site) ? plain_cycles(site) : 0;
  });
  for (const SiteShare& site : workload.sites) {
    if (!is_load(site)) continue;
    bytes += real(site.counts.bytes);
    sector_bytes += bytes_in_a_sector * real(requests_of(site).ideal_sectors);
  }
  const double reads = bytes / std::max(requested_bytes(workload), 1.0);
  if (worst == nullptr || reads < 6 || total(workload, &CountedLine::matrix) != 0) return;
  Demand after = kernel.demand;
  const double own_ns = cycles / sm_cycles_per_ns(workload.gpu);
  after.l1 -= 0.8 * own_ns;
  // The loads and their addresses.
  after.issue = std::max(after.issue - (own_ns / 2), after.issue / 3);
  const double from_l2_ns = sector_bytes / (1.5 * workload.peaks.bytes_per_ns);
  const double waiting_ns = from_l2_ns > kernel.time_ns / 2 ? kernel.waiting_ns() / 2 : 0;
  kernel.report(Cause::low_reuse, worst->line,
                {"The same data is loaded again and again",
                 fmt::format("Lanes load {} times as many bytes from global memory as a launch "
                             "touches.",
                             decimal(reads, 0)),
                 "Let each thread compute several outputs from the values that it has loaded, and "
                 "keep a tile of the inputs in shared memory."},
                kernel.gain_ns(after) + waiting_ns);
}

/// An SM has only so many requests in flight, so narrow ones cannot keep DRAM busy.
void find_narrow_access(KernelContext& context) {
  const Workload& workload = context.workload;
  const auto elements_of = [](const SiteShare& site) {
    const bool counts = site.counts.requests
                            ? is_global(site) && !is_atomic(site) && !is_indirect(site)
                            : site.counts.bytes != 0;
    return counts ? real(site.counts.bytes) / std::max(lane_bytes(site), 1.0) : 0;
  };
  double all = 0;
  double narrow = 0;
  heaviest(workload, all, elements_of);
  const SiteShare* worst = heaviest(workload, narrow, [&](const SiteShare& site) {
    const Requests requests = requests_of(site);
    const bool is_adjacent = share(requests.sectors, requests.ideal_sectors) < 4.5;
    return lane_bytes(site) <= 2 && is_adjacent ? elements_of(site) : 0;
  });
  if (worst == nullptr || narrow < all / 2 || !context.headroom.is_below_roof) return;
  const double bytes = lane_bytes(*worst);
  Finding finding{Cause::narrow_access, 0, 0, worst->line};
  finding.text = {"Narrow accesses",
                  fmt::format("A lane moves {} at a time, so a warp asks for {} of a possible 512.",
                              counted(rounded_ns(bytes), "byte"), decimal(warp_size * bytes, 0)),
                  "Let each thread load and store 16 bytes at once, as a uint4, and unpack them."};
  double floor_ns = context.headroom.floor_ns;
  if (!workload.lines.empty() && workload.gpu.sms != 0) {
    // Most instructions of such a kernel find addresses, and go with the accesses.
    const Demand demand = demand_of(workload);
    const double own_ns = 2 * narrow / warp_size / sm_cycles_per_ns(workload.gpu);
    floor_ns = std::max({floor_ns, demand.issue - own_ns, demand.special});
    // Data that is loaded many times comes from a cache.
    if (narrow * bytes > 6 * requested_bytes(workload)) return;
  }
  // A request takes about as long as DRAM needs for 128 bytes.
  const double most_ns = 6 * narrow / workload.peaks.bytes_per_ns;
  context.estimate(finding, std::min(context.headroom.time_ns - floor_ns, most_ns));
}

}  // namespace advice
