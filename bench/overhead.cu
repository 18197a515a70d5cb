// What the counters cost a kernel, against the same source under AUTOKERNEL_DISABLE.
// Exits with 1 if a count is wrong, or if a baseline moved by more than 2%.
// With --wall it only times the plain kernels by the clock, to be run with and without another
// tool.
#include <autokernel/profile.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <string_view>
#include <vector>

#include "buffers.cuh"
#include "timer.cuh"
#include "workloads.hpp"

namespace {

constexpr int repeats = 41;

/// Small kernels are timed in longer bursts, to amortise the events' own microseconds.
int burst_of(const Workload& workload) { return workload.total < 1'000'000 ? 32 : 4; }

double median_us(const Workload& workload) {
  std::vector<double> times(repeats);
  for (double& time : times) time = time_us(workload.launch, burst_of(workload));
  return median(times);
}

struct Counted {
  double first_us;
  double us;
  bool is_right;
};

Counted count(const Workload& workload) {
  autokernel::SessionOptions options;
  options.cupti = false;  // tracing has a cost of its own, the same with and without the macros
  autokernel::Session session(options);
  const double first_us = time_us(workload.launch, 1);
  const double us = median_us(workload);
  const autokernel::Profile profile = session.stop();
  const auto launches = 1 + repeats * static_cast<std::uint64_t>(burst_of(workload));
  const std::uint64_t trips = profile.loops.empty() ? 0 : profile.loops[0].trips;
  const bool is_right =
      !profile.sites.empty() && profile.sites[0].exact &&
      profile.sites[0].total == workload.total * launches &&
      profile.sites[0].false_count == (workload.total - workload.live) * launches &&
      trips == workload.trips * launches;
  return {first_us, us, is_right};
}

/// A kernel that runs faster with macros counts as 1, so that it does not flatter the mean.
void print_summary(const char* title, const std::vector<double>& ratios) {
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(std::max(ratio, 1.0));
  fmt::print("{} kernels {}: geometric mean {:.3f}x, worst {:.3f}x\n", ratios.size(), title,
             std::exp(logs / static_cast<double>(ratios.size())),
             *std::max_element(ratios.begin(), ratios.end()));
}

void print_wall_times(const std::vector<Workload>& workloads) {
  for (const Workload& workload : workloads) {
    std::chrono::duration<double, std::micro> wall{};
    for (int i = 0; i < 2; ++i) {  // the first loads the kernel
      const auto start = std::chrono::steady_clock::now();
      workload.launch();
      check(cudaDeviceSynchronize());
      wall = std::chrono::steady_clock::now() - start;
    }
    fmt::print("{:<18}{:>12.0f} us\n", workload.name, wall.count());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Buffers buffers = make_buffers();
  const std::vector<Workload> without = plain::workloads(buffers);
  if (argc > 1 && std::string_view(argv[1]) == "--wall") {
    print_wall_times(without);
    return 0;
  }
  const std::vector<Workload> with = annotated::workloads(buffers);
  for (int i = 0; i < 100; ++i) {
    for (const Workload& workload : without) workload.launch();  // until the clocks are stable
  }

  fmt::print("{:<18}{:>9}{:>9}{:>11}{:>9}{:>13}{:>11}{:>10}{:>8}  Counts\n", "Kernel", "Plain us",
             "Again", "No session", "Counting", "First launch", "Registers", "Warps", "Local");
  bool is_valid = true;
  std::vector<double> idle_ratios;
  std::vector<double> ratios;
  std::vector<double> helper_ratios;
  for (std::size_t i = 0; i < with.size(); ++i) {
    const double before = median_us(without[i]);
    const double idle = median_us(with[i]);
    const Counted counted = count(with[i]);
    const double after = median_us(without[i]);
    const double base = (before + after) / 2;
    const bool is_steady = std::abs(after - before) <= 0.02 * base;
    const Resources& from = without[i].resources;
    const Resources& to = with[i].resources;
    fmt::print(
        "{:<18}{:>9.2f}{:>9.2f}{:>10.3f}x{:>8.3f}x{:>+10.1f} us{:>4} ->{:>4}{:>4} ->{:>3}{:>+6} B  "
        "{}{}\n",
        with[i].name, before, after, idle / base, counted.us / base, counted.first_us - base,
        from.registers, to.registers, from.warps, to.warps, to.local_bytes - from.local_bytes,
        counted.is_right ? "exact" : "WRONG", is_steady ? "" : ", UNSTEADY");
    is_valid &= counted.is_right && is_steady;
    idle_ratios.push_back(idle / base);
    (with[i].has_helpers ? helper_ratios : ratios).push_back(counted.us / base);
  }
  print_summary("with no session", idle_ratios);
  print_summary("without helpers, counting", ratios);
  print_summary("with helpers, counting", helper_ratios);
  return is_valid ? 0 : 1;
}
