// Sums of calls and times, which throw BadInput on overflow.
#pragma once

#include <cli/import/bad_input.hpp>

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

}  // namespace command::import
