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

  /// Adds all the times that are not those of the profile's kernels and transfers.
  void add_host_and_warmup(const autokernel::Profile& profile) {
    add(profile.api_calls);
    const autokernel::PhaseTimes host = profile.run.host.value_or(autokernel::PhaseTimes{});
    for (const std::uint64_t time_ns :
         {host.data_ns, host.forward_ns, host.backward_ns, host.optimizer_ns})
      add_checked(total_ns, time_ns, "the times");
    if (!profile.warmup) return;
    add(profile.warmup->kernels);
    add_checked(calls, profile.warmup->steps, "the steps");
    add_checked(total_ns, profile.warmup->wall_ns, "the times");
    add_checked(total_ns, profile.warmup->compile_ns, "the times");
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
