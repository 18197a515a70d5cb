// Sums of calls and times, which throw BadInput on overflow.
#pragma once

#include <cli/import/bad_input.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <vector>

namespace command::import {

struct Totals {
  template <class Timed>
  void add(const std::vector<Timed>& list) {
    for (const Timed& timed : list) {
      add_checked(calls, timed.calls, "the calls");
      add_checked(total_ns, timed.total_ns.value_or(0), "the times");
    }
  }

  std::uint64_t calls = 0;
  std::uint64_t total_ns = 0;
};

/// Of its kernels and transfers together.
inline Totals totals_of(const autokernel::Profile& profile) {
  Totals totals;
  totals.add(profile.kernels);
  totals.add(profile.transfers);
  return totals;
}

}  // namespace command::import
