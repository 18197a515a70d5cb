// Turns a twin's table into the sites, loops and lines of a profile.
#pragma once

#include <ptx/cubin.hpp>
#include <ptx/twin.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace ptx {

/// What warps ran at one source line, in instructions of PTX that have machine code.
struct CountedLine : autokernel::Place {
  std::uint64_t warp_instructions = 0;
  std::uint64_t lane_instructions = 0;  ///< each of those, times its active lanes
  std::uint64_t fp64 = 0;               ///< of the warp instructions
  std::uint64_t fp64_conversions = 0;   ///< of those: to or from a narrower real number
  std::uint64_t atomics = 0;            ///< of lanes, outside shared memory
  std::uint64_t atomic_collisions = 0;  ///< those whose address a lower lane of the warp had too
  std::uint64_t atomic_span = 0;  ///< the most elements from the lowest address to the highest
};

/// The counts of one launch, by source line. They have no splits yet.
struct LaunchCounts {
  std::vector<autokernel::Site> sites;
  std::vector<autokernel::Loop> loops;
  std::vector<CountedLine> lines;
};

/// Empty unless `threads` threads have begun and ended in `words`, the twin's table.
std::optional<LaunchCounts> counts_of(const Twin& twin, const DebugInfo& debug,
                                      const std::vector<std::uint64_t>& words,
                                      std::uint64_t threads);

}  // namespace ptx
