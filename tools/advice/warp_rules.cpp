// Rules about the instructions that a kernel's warps run, and about how many warps there are.
#include <advice/counted_kernel.hpp>

#include <autokernel/detail/report/finding_text.hpp>

namespace advice {
namespace {

/// The share of the lanes of the blocks' warps that run an instruction.
double active_share(const Workload& workload) {
  const std::uint32_t threads = workload.setups[0].block_threads;
  const double lanes = share(threads, quotient_up(threads, warp_size));
  return total(workload, &CountedLine::lane_instructions) /
         std::max(lanes * total(workload, &CountedLine::instructions), 1.0);
}

/// The load of global memory with the most elements, masked or not; or null.
const SiteShare* main_load(const Workload& workload) {
  const SiteShare* found = nullptr;
  for (const SiteShare& site : workload.sites) {
    if (site.line->kind == SiteKind::load && requests_of(site).sectors != 0 &&
        (found == nullptr || site.counts.total > found->counts.total))
      found = &site;
  }
  return found;
}

/// The mask that keeps the most lanes from the kernel's work: that of its main load, or of a branch
/// around that which each thread meets about once. Null if none has a third of them.
const SiteShare* main_mask(const Workload& workload) {
  const SiteShare* load = main_load(workload);
  if (load == nullptr) return nullptr;
  const auto masked = [](const SiteShare* site) {
    return share(site->counts.false_count, site->counts.total);
  };
  const LaunchSetup& setup = workload.setups[0];
  const double threads = real(setup.blocks) * setup.block_threads * real(workload.calls);
  const SiteShare* worst = load;
  for (const SiteShare& site : workload.sites) {
    // The lanes that stay are all that reach the load.
    const double reached = real(site.counts.total);
    const double staying = reached - real(site.counts.false_count);
    if (is_branch(site) && !is_minor_branch(*site.line) && site.line->file == load->line->file &&
        site.line->line <= load->line->line && reached >= threads / 2 &&
        (reached <= 1.01 * threads || real(load->counts.total) <= 4 * staying) &&
        masked(&site) > masked(worst))
      worst = &site;
  }
  return masked(worst) >= 1.0 / 3 ? worst : nullptr;
}

}  // namespace

/// A kernel that converts nothing means to compute in fp64.
void find_stray_fp64(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  const double conversions = total(workload, &CountedLine::fp64_conversions);
  const double fp64 = total(workload, &CountedLine::fp64);
  if (conversions == 0 || fp64 < conversions) return;
  const double all = total(workload, &CountedLine::instructions);
  Demand after = kernel.demand;
  after.fp64 = 0;
  // A function such as exp() is also a far longer sequence in fp64.
  after.issue *= 1 - std::min(1.5 * fp64 / all, 0.75);
  kernel.report(
      Cause::fp64, &most(workload, &CountedLine::fp64),
      {"Arithmetic in fp64",
       fmt::format("{} of its instructions are fp64, and {} of those convert from or to a narrower "
                   "type.",
                   rough_percent(fp64 / all), rough_percent(conversions / fp64)),
       "Unless you need that precision, write 0.5f for 0.5, expf for exp, and float for double.",
       "", "Results change: fp32 has about 7 significant digits, and fp64 has 16."},
      kernel.gain_ns(after));
}

/// Lanes are idle in loops of different lengths, on the other path of a branch, or behind a bound.
void find_idle_lanes(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  const double active = active_share(workload);
  Demand after = kernel.demand;
  for (double* part : {&after.issue, &after.fp64, &after.special}) *part *= active;
  if (std::optional<Finding> imbalance = kernel.take(Cause::unbalanced_warp)) {
    // A loop that is a small part of the kernel leaves most of its lanes active.
    const double idle = std::min(share(imbalance->part, imbalance->whole), 1 - active);
    return kernel.context.estimate(*imbalance, idle * kernel.time_ns);
  }
  const CountedLine& branch = most(workload, &CountedLine::scattered_branches);
  const SiteShare* mask = main_mask(workload);
  const SiteShare* split = nullptr;
  for (const SiteShare& site : workload.sites) {
    if (is_branch(site) && site.line->line == branch.line && site.line->file == branch.file)
      split = &site;
  }
  if (active < 0.7 && split != nullptr &&
      real(branch.scattered_branches) > 0.2 * real(warps_of(requests_of(*split))) &&
      (mask == nullptr || requests_of(*mask).warps_off == 0)) {
    const Requests requests = requests_of(*split);
    Finding finding{Cause::divergence, requests.warps_split, warps_of(requests), split->line};
    finding.text.evidence = fmt::format(
        "{} of warps split here, and the kernel's instructions run with {} of their lanes.",
        percent(finding.part, finding.whole, 0), rough_percent(active));
    return kernel.context.estimate(finding, kernel.gain_ns(after));
  }
  if (mask == nullptr) return;
  const Elements& counts = mask->counts;
  kernel.report(
      Cause::masked_lanes, mask->line,
      {"Idle lanes",
       fmt::format("{} of {} are masked off here, but take their share of the SM.",
                   percent(counts.false_count, counts.total), counted(counts.total, "element")),
       "Size the block or the tile to the data, or give a block several rows."},
      share(counts.false_count, counts.total) * kernel.time_ns);
}

/// A launch lasts as long as its longest thread. The compiler splits a loop into an unrolled one
/// and a remainder, so the short rows may never enter the loop of the long ones.
void weigh_imbalance(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  kernel.take(Cause::unbalanced_grid);
  const LoopShare* longest = nullptr;
  for (const LoopShare& loop : workload.loops) {
    if (longest == nullptr || loop.counts.max_trips > longest->counts.max_trips) longest = &loop;
  }
  const std::optional<Residency> residency = residency_of(workload);
  if (longest == nullptr || !residency) return;
  const LaunchSetup& setup = workload.setups[0];
  const double trips = lane_trips(longest->counts) / real(workload.calls);
  const double most_trips = real(longest->counts.max_trips);
  const double threads = real(setup.blocks) * setup.block_threads;
  const double balanced =
      trips / std::max(real(std::min(setup.blocks, residency->wave)) * setup.block_threads, 1.0);
  // If a trip would have to take longer than this, that loop is not what the launch waits for.
  constexpr double longest_trip_ns = 4000;
  if (most_trips < 8 || most_trips < 2 * balanced ||
      kernel.time_ns > longest_trip_ns * most_trips * real(workload.calls))
    return;
  Finding finding{Cause::unbalanced_grid, rounded_ns(trips / threads), longest->counts.max_trips,
                  longest->line};
  finding.text.evidence = fmt::format(
      "A thread makes up to {} at a time here, but the mean over all threads of a launch is {}.",
      counted(finding.whole, "trip"), decimal(trips / threads, 1));
  kernel.context.estimate(
      finding, std::min(kernel.waiting_ns(), (1 - (balanced / most_trips)) * kernel.time_ns));
}

/// The compiler unrolls a short loop wholly if it knows the bound, so one that is left has none.
void find_short_loops(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  const LoopShare* worst = nullptr;
  double instructions = 0;
  for (const LoopShare& loop : workload.loops) {
    const Trips& trips = loop.counts;
    // One that strides over the data has a bound that differs from run to run. Only its text shows
    // that.
    if (loop.line->code.empty() || trips.max_trips > 16 || trips.max_trips > 4 * trips.min_trips ||
        contains_any(loop.line->code, "blockDim gridDim threadIdx >>= <<= /= *= while") ||
        (contains_any(loop.line->code, "+=") && !contains_any(loop.line->code, "++")))
      continue;
    instructions +=
        ((4 * real(trips.trips)) + (entry_instructions * real(trips.entries))) / warp_size;
    if (worst == nullptr || trips.entries > worst->counts.entries) worst = &loop;
  }
  const double part = instructions / total(workload, &CountedLine::instructions);
  if (worst == nullptr || part < 0.15) return;
  // Once it is unrolled, its loads also overlap, and share their addresses.
  kernel.report(
      Cause::runtime_bound, worst->line,
      {"Runtime loop bound",
       fmt::format(
           "Short loops take about {} of its instructions for their own control. "
           "This one is entered {} in a launch.",
           rough_percent(std::min(part, 1.0)),
           counted(worst->counts.entries / std::max<std::uint64_t>(workload.calls, 1), "time")),
       "Make its bound a template parameter or a constant, so that it is unrolled."},
      std::min(2 * part, 0.7) * kernel.time_ns);
}

/// More warps help only while no part of the GPU is busy.
void weigh_occupancy(const CountedKernel& kernel) {
  const Workload& workload = kernel.workload;
  const bool is_on_tensor_cores = total(workload, &CountedLine::matrix) != 0;
  if (std::optional<Finding> low = kernel.take(Cause::low_occupancy); low && !is_on_tensor_cores) {
    const double lacking = 1 - share(2 * low->part, low->whole);
    kernel.context.estimate(*low, std::min(lacking * kernel.time_ns, kernel.waiting_ns()));
  }
  if (std::optional<Finding> small = kernel.take(Cause::small_blocks)) {
    const double lanes = share(small->part, warp_size);
    const double after_ns = std::max(kernel.demand.dram, lanes * kernel.demand.together());
    kernel.context.estimate(*small, kernel.time_ns - (1.25 * after_ns));
  }
}

}  // namespace advice
