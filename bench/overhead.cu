// What the counters cost a kernel, against the same source under AUTOKERNEL_DISABLE.
// Exits with 1 if a count is wrong, or if the baseline moved by more than 2%.
#include <autokernel/profile.hpp>

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <vector>

#include "timer.cuh"
#include "workloads.hpp"

namespace {

constexpr int repeats = 41;
constexpr int burst = 4;

double median_us(const Workload& workload) {
  std::vector<double> times(repeats);
  for (double& time : times) time = time_us(workload.launch, burst);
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
  constexpr std::uint64_t launches = 1 + repeats * burst;
  const bool is_right = !profile.sites.empty() && profile.sites[0].exact &&
                        profile.sites[0].total == workload.total * launches &&
                        profile.sites[0].false_count == (workload.total - workload.live) * launches;
  return {first_us, us, is_right};
}

}  // namespace

int main() {
  const Buffers buffers{random_floats(buffer_floats), random_floats(buffer_floats),
                        random_floats(buffer_floats)};
  const std::vector<Workload> without = plain::workloads(buffers);
  const std::vector<Workload> with = annotated::workloads(buffers);
  for (int i = 0; i < 100; ++i) {
    for (const Workload& workload : without) workload.launch();  // until the clocks have settled
  }

  fmt::print("{:<14}{:>10}{:>10}{:>12}{:>10}{:>14}{:>11}  {}\n", "Kernel", "Plain us", "Again",
             "No session", "Counting", "First launch", "Registers", "Counts");
  bool is_valid = true;
  std::vector<double> large;
  for (std::size_t i = 0; i < with.size(); ++i) {
    const double before = median_us(without[i]);
    const double idle = median_us(with[i]);
    const Counted counted = count(with[i]);
    const double after = median_us(without[i]);
    const double base = (before + after) / 2;
    const bool is_steady = !with[i].is_large || std::abs(after - before) <= 0.02 * base;
    fmt::print("{:<14}{:>10.2f}{:>10.2f}{:>11.3f}x{:>9.3f}x{:>+11.1f} us{:>5} -> {}  {}{}\n",
               with[i].name, before, after, idle / base, counted.us / base, counted.first_us - base,
               without[i].registers, with[i].registers, counted.is_right ? "exact" : "WRONG",
               is_steady ? "" : ", UNSTEADY");
    is_valid &= counted.is_right && is_steady;
    if (with[i].is_large) large.push_back(counted.us / base);
  }
  double product = 1;
  for (const double ratio : large) product *= ratio;
  fmt::print("The first {} while counting: geometric mean {:.3f}x, worst {:.3f}x\n", large.size(),
             std::pow(product, 1.0 / static_cast<double>(large.size())),
             *std::max_element(large.begin(), large.end()));
  return is_valid ? 0 : 1;
}
