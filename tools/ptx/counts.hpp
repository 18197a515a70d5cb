// Turns a twin's table into the sites, loops and lines of a profile.
#pragma once

#include <ptx/cubin.hpp>
#include <ptx/twin.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace ptx {

/// The counts of one launch, by source line. They have no splits yet.
struct LaunchCounts {
  std::vector<autokernel::Site> sites;
  std::vector<autokernel::Loop> loops;
  std::vector<autokernel::CountedLine> lines;
};

/// Empty unless `threads` threads have begun and ended in `words`, the twin's table.
std::optional<LaunchCounts> counts_of(const Twin& twin, const DebugInfo& debug,
                                      const std::vector<std::uint64_t>& words,
                                      std::uint64_t threads);

}  // namespace ptx
