// Runs a warp's lanes as coroutines on the calling thread, so that they can meet and trade values.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#pragma GCC visibility push(default)
namespace fake {

struct Dim {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{x} * y * z; }
};

/// One thread of a kernel.
struct Lane {
  Dim grid;
  Dim block;
  Dim block_index;
  Dim thread_index;
  unsigned lane_id;
  unsigned sm_id;
  std::uint64_t launch_id;
  std::uint64_t kernel_id;
  std::uint64_t run;  ///< unlike `launch_id`, new at each replay of a graph
};

/// The one that this host thread is running.
const Lane& lane();

/// Both are within what a GPU may do.
enum class Schedule {
  /// Each lane runs to its end alone, and sees all that the ones before have written.
  apart,
  /// Lanes at the same place act together, and an SM's cache keeps what it first read in a launch.
  together,
};

void run_warp(const std::vector<Lane>& lanes, Schedule schedule, const std::function<void()>& body);

// For the running lane.

/// Waits until no lane can go on, and returns those that came here through the same calls.
/// Code from `begin` to `end` is out of line: lanes meet in it whoever called it.
unsigned converge(const void* begin, const void* end);

/// Waits for all of `lanes`, and returns their values by lane. Aborts if they never all come.
using LaneValues = std::array<std::uint64_t, 32>;
LaneValues exchange(unsigned lanes, std::uint64_t value);

/// Aborts unless `address` is aligned to its 16 bytes.
std::array<std::uint64_t, 2> read_through_cache(const void* address);

}  // namespace fake
#pragma GCC visibility pop
