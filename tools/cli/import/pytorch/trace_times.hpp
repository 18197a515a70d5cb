// Finds missing and impossible durations in a PyTorch trace, and computes its step times.
#pragma once

#include <cli/import/pytorch/trace_records.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>

namespace command::import {

/// Kineto writes a "dur" of 0 for a record with no end. Clears `has_duration` for those.
void find_unfinished(TraceRecords& records);

/// Launches that were still running long after a later kernel of their stream had ended.
struct Overlong {
  std::uint64_t launches = 0;
  std::uint64_t excess_ns = 0;  ///< past the starts of those kernels
  const TraceRecords::Launch* longest = nullptr;
};

Overlong find_overlong(const TraceRecords& records);

/// Sets `iterations`, `wall_ns`, `gpu_idle_ns` and `steps`, each summed over the processes.
void fill_steps_and_wall_time(const TraceRecords& records, autokernel::Run& run);

}  // namespace command::import
