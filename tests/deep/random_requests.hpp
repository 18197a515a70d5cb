// Generates random requests, and checks their counts against reference.hpp.
#pragma once

#include "deep/reference.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

/// Few enough that no launches are merged.
constexpr unsigned planned_launches = 50;
constexpr unsigned planned_bytes = 1U << 14U;

/// An ordered or scattered warp, with random sizes, alignment, masks, exited lanes and memory
/// spaces.
inline std::vector<LanePlan> random_warp(std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  const auto size = [&] {
    constexpr unsigned odd_sizes[] = {0, 3, 6, 12, 32, 48, 100, 300};
    return below(4) != 0 ? 1U << below(5) : odd_sizes[below(8)];
  };
  const unsigned bytes = size();
  const unsigned start = below(3) == 0 ? below(64) : below(8) * bytes;
  const unsigned stride = below(2) == 0 ? bytes : below(5) * std::min(bytes, 64U);
  const unsigned range = below(3) == 0 ? 4U << below(6) : 0;
  const unsigned pairing = below(2) * below(3);
  const unsigned absent = below(4) == 0 ? below(8) : 0;
  const unsigned off = below(3) == 0 ? below(9) : 0;
  const unsigned shared = below(8) == 0 ? 4 : below(2) * 8;
  const bool sizes_differ = below(8) == 0;
  std::vector<LanePlan> plans;
  for (unsigned lane = 0; lane < 32; ++lane) {
    unsigned offset = start + (range != 0 ? below(range) * std::min(bytes, 64U) : lane * stride);
    if ((lane & pairing) != 0) offset = plans[lane ^ pairing].offset;
    plans.push_back({below(8) >= absent, below(8) >= off, below(8) < shared, offset,
                     sizes_differ ? size() : bytes});
  }
  return plans;
}

/// `profile_of_plans(plans)` launches one warp per 32 plans, with the launch's index as AK_KERNEL's
/// value. Even launches load, and odd ones store.
template <class Run>
void check_random_requests(unsigned seed, const Run& profile_of_plans) {
  std::mt19937 random(seed);
  for (int round = 0; round < 8; ++round) {
    std::vector<LanePlan> plans;
    for (unsigned i = 0; i < planned_launches; ++i) {
      for (const LanePlan& plan : random_warp(random)) plans.push_back(plan);
      plans.back().is_active = true;
    }
    const auto counted = requests_by_value(profile_of_plans(plans), planned_launches);
    for (std::size_t i = 0; i < planned_launches; ++i) {
      INFO("round ", round, ", launch ", i);
      autokernel::Requests expected;
      add_reference_request(expected, &plans[i * 32], i % 2 == 0);
      CHECK(format_requests(counted[i]) == format_requests(expected));
    }
  }
}
