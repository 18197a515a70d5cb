// Adds the counts of a few launches to a profile, scaled to all its launches of the same kind.
#pragma once

#include <ptx/counts.hpp>
#include <ptx/statements.hpp>

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ptx {

/// The launches of one variant of a kernel, in one op, with one grid and block.
struct Sample {
  std::string kernel;  ///< a `Kernel::name`
  std::string op;
  std::uint64_t blocks = 0;
  std::uint32_t block_threads = 0;
  std::uint64_t launches = 0;  ///< that were seen, in the profile or not; none in a graph
  std::uint64_t counted = 0;
  autokernel::Profile sum = {};  ///< of those: only its sites, loops and lines

  void add(LaunchCounts counts, Statements& statements);
  void forget() {
    sum = {};
    counted = 0;
  }
};

/// A kernel's launches with other grids are taken to do the same work in a nanosecond, if they have
/// less than half of its time in that op. If they have more, it gets no counts there.
void add_samples(autokernel::Profile& profile, const std::vector<const Sample*>& samples);

}  // namespace ptx
