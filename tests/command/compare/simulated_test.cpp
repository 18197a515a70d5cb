// Tests --max-slowdown 5 on seeded, simulated runs, and prints the rates that docs/diff.md states.
#include <cli/compare/comparison.hpp>

#include <autokernel/detail/analysis/totals.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/seeded.hpp"

namespace {

using autokernel::Profile;
using autokernel::detail::add_call;

constexpr int trials = 300;

struct Scenario {
  const char* name;
  std::size_t old_steps = 30;
  std::size_t new_steps = 30;
  std::vector<double> shapes = {1};  ///< the sizes of steps, in turn
  double stall_chance = 0;           ///< that a step or a kernel takes 2 to 10 times as long
  bool is_shuffled = false;          ///< each step draws its shape at random
  bool is_clear = true;              ///< there is enough data to be sure of a 50% slowdown
  double host_drift = 0.01;          ///< the deviation of the host's speed from run to run
};

const std::vector<double> one_large = {1, 1, 1, 1, 1, 1, 1, 1, 1, 500};

const Scenario scenarios[] = {
    {"steady"},
    {"outliers", 30, 30, {1}, 0.03},
    {"two shapes", 30, 30, one_large},
    {"ten shapes, once each", 10, 10, {1, 2, 3, 5, 8, 13, 21, 34, 55, 89}},
    {"shapes and outliers", 60, 60, {1, 4, 30}, 0.02},
    {"unequal lengths", 100, 130, {1, 4, 30}, 0.005},
    {"shapes at random", 30, 30, {1, 4, 30}, 0.02, true, false},
    {"shapes at random, 6 steps", 6, 6, {1, 4, 30}, 0.02, true, false},
    {"eight shapes at random", 20, 20, {1, 2, 4, 8, 16, 32, 64, 128}, 0.01, true, false},
    {"rare shape, 10 and 60 steps", 10, 60, one_large, 0.01, true, false},
    {"half as long", 40, 20, {1, 4, 30}, 0.02, false, false},
    {"5 steps", 5, 5, {1}, 0.005},
    {"3 steps", 3, 3, {1}, 0.03, false, false},
    {"1 step", 1, 1, {1}, 0.03, false, false},
    {"a shared host", 30, 30, {1}, 0, false, true, 0.09},
};

/// What a profile records of its steps: their times, only their number, or nothing.
enum class Kept : std::uint8_t { steps, iterations, no_steps };

struct Slowdown {
  double kernels = 1;
  double host = 1;
};

class Simulator {
 public:
  /// A launch-bound loop. Steps jitter by 4%, kernels by 2% and a tiny copy by 30%, and each run
  /// as a whole by 1%. Two runs thus differ by 1.4% or so.
  Profile run(const Scenario& scenario, std::size_t steps, Kept kept, Slowdown slowdown = {}) {
    Profile profile;
    profile.source = "cupti";
    profile.kernels.resize(3);
    for (std::size_t i = 0; i < 3; ++i) profile.kernels[i].name = std::string(1, "abc"[i]);
    profile.transfers.emplace_back().kind = "memcpy DtoH";
    const double host_speed = slowdown.host * jitter(scenario.host_drift);
    const double gpu_speed = slowdown.kernels * jitter(0.01);
    autokernel::Steps timings;
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t count = scenario.shapes.size();
      const double size =
          scenario.shapes[scenario.is_shuffled ? random_.below(count) : step % count];
      std::uint64_t kernels_ns = 0;
      for (std::size_t i = 0; i < 3; ++i) {
        constexpr double usual_ns[] = {300e3, 90e3, 10e3};
        const std::uint64_t time_ns =
            rounded(usual_ns[i] * size * gpu_speed * jitter(0.02) * stall(scenario.stall_chance));
        add_call(profile.kernels[i], time_ns);
        kernels_ns += time_ns;
      }
      const std::uint64_t copy_ns = rounded(2000 * jitter(0.3));
      add_call(profile.transfers[0], copy_ns);
      const double host_ns = 1e6 * size * host_speed * jitter(0.04) *
                             stall(std::max(scenario.stall_chance, usual_stall_chance));
      add_call(timings.wall, std::max(rounded(host_ns), kernels_ns + copy_ns));
      add_call(timings.kernels, kernels_ns);
      add_call(timings.transfers, copy_ns);
    }
    if (kept != Kept::no_steps) profile.run.iterations = steps;
    if (kept != Kept::iterations) profile.run.wall_ns = timings.wall.total_ns;
    if (kept == Kept::steps) profile.run.steps = timings;
    return profile;
  }

 private:
  static constexpr double usual_stall_chance = 0.005;

  static std::uint64_t rounded(double time_ns) {
    return static_cast<std::uint64_t>(std::llround(time_ns));
  }
  double uniform() { return (static_cast<double>(random_.below(1U << 30U)) + 0.5) / (1U << 30U); }
  double jitter(double deviation) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return std::exp(deviation * radius * std::cos(2 * M_PI * uniform()));
  }
  double stall(double chance) { return uniform() < chance ? 2 * std::pow(5, uniform()) : 1; }

  sample::Seeded random_{13};
};

double kernels_ns(const Profile& profile) {
  std::uint64_t sum_ns = 0;
  for (const autokernel::Kernel& kernel : profile.kernels) sum_ns += kernel.total_ns.value_or(0);
  return static_cast<double>(sum_ns) / static_cast<double>(profile.run.iterations);
}

double wall_ns(const Profile& profile) {
  return static_cast<double>(profile.run.wall_ns.value_or(0)) /
         static_cast<double>(profile.run.iterations);
}

struct Rates {
  double passed = 0;  ///< percent
  double failed = 0;
  int measured = 0;  ///< pairs whose wall or kernel time grew by 25% or more
  int missed = 0;    ///< those of them that passed
};

Rates rates_of(const Scenario& scenario, Kept kept, Slowdown slowdown, int pairs = trials) {
  command::DiffRequest request;
  request.max_slowdown_percent = 5;
  const command::Shortener shortener;
  Simulator simulator;
  Rates rates;
  for (int pair = 0; pair < pairs; ++pair) {
    const Profile before = simulator.run(scenario, scenario.old_steps, kept);
    const Profile after = simulator.run(scenario, scenario.new_steps, kept, slowdown);
    const std::string outcome = command::Comparison(request, before, after, shortener).outcome();
    if (outcome == "PASSED") rates.passed += 100.0 / pairs;
    if (outcome == "FAILED") rates.failed += 100.0 / pairs;
    if (kernels_ns(after) < 1.25 * kernels_ns(before) && wall_ns(after) <= 1.25 * wall_ns(before))
      continue;
    ++rates.measured;
    if (outcome == "PASSED") ++rates.missed;
  }
  return rates;
}

template <class Check>
void for_each_scenario(const char* title, Check check) {
  fmt::print("\n{:<28}{:>18}{:>18}{:>18}\n", title, "steps", "only iterations", "no steps");
  for (const Scenario& scenario : scenarios) {
    std::string row;
    for (const Kept kept : {Kept::steps, Kept::iterations, Kept::no_steps}) {
      INFO(std::string(scenario.name), ", column ", static_cast<int>(kept) + 1);
      const Rates rates = check(scenario, kept);
      CHECK(rates.missed == 0);
      row += fmt::format("{:>10.1f} /{:>6.1f}", rates.passed, rates.failed);
    }
    fmt::print("{:<28}{}\n", scenario.name, row);
  }
}

}  // namespace

TEST_CASE("identical runs rarely fail") {
  for_each_scenario("Equal: % passed / failed", [](const Scenario& scenario, Kept kept) {
    const Rates rates = rates_of(scenario, kept, {});
    CHECK(rates.failed < 2);
    return rates;
  });
}

TEST_CASE("identical runs of 30 steady steps pass") {
  const Rates rates = rates_of(scenarios[0], Kept::steps, {}, 5 * trials);
  fmt::print("\nEqual runs of 30 steady steps: {:.1f}% passed\n", rates.passed);
  CHECK(rates.passed >= 95);
}

TEST_CASE("a measured slowdown of 25% never passes") {
  for_each_scenario("Kernels 25% slower", [](const Scenario& scenario, Kept kept) {
    const Rates rates = rates_of(scenario, kept, {1.25, 1}, trials / 6);
    CHECK((rates.measured > 0 || scenario.new_steps < scenario.old_steps));
    return rates;
  });
}

TEST_CASE("kernels that are clearly slower fail") {
  for_each_scenario("Kernels 50% slower", [](const Scenario& scenario, Kept kept) {
    const Rates rates = rates_of(scenario, kept, {1.5, 1}, trials / 6);
    if (scenario.is_clear) CHECK(rates.failed >= 90);
    return rates;
  });
}

TEST_CASE("a host that is clearly slower fails, if steps are marked") {
  for_each_scenario("Host twice as slow", [](const Scenario& scenario, Kept kept) {
    const Rates rates = rates_of(scenario, kept, {1, 2}, trials / 6);
    if (scenario.is_clear && kept == Kept::steps) CHECK(rates.failed >= 80);
    return rates;
  });
}
