// What a test calls in place of the CUDA runtime. Each call tells the stand-ins for the driver and
// for CUPTI what a real one would, and has finished its work when it returns, unless it is queued.
#pragma once

#include "fake/cupti.hpp"
#include "fake/driver.hpp"
#include "fake/warp.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace fake {

struct Launch {
  std::string name;
  Dim grid = {};
  Dim block = {};
  /// Run once for each thread.
  std::function<void()> body = {};
  std::uint64_t duration_ns = 1000;
  std::uint64_t start_ns = 0;  ///< 0 for after the kernel before
  Fate fate = Fate::timed;
  int status = 0;          ///< of the launch call
  bool is_queued = false;  ///< then it runs only once something waits for its context
  std::uint16_t registers = 32;
  std::uint16_t local_bytes = 0;
  Number function = 0;  ///< kernels with the same one and `local_bytes` share a handle; 0 for none
};

/// For this thread's later launches; `apart` at first.
void use_schedule(Schedule schedule);

/// Creates the device's context, or `side_context`, if need be. Launches do that for the current
/// one.
void use_device(int device = 0);
/// Destroys the current context.
void reset_device();
/// cudaProfilerStart or cudaProfilerStop.
void switch_profiler(bool on);

void launch(const Launch& kernel);
void run(const std::string& name, std::uint64_t duration_ns = 1000, Fate fate = Fate::timed);
void transfer(std::uint32_t kind, std::uint8_t direction, std::uint64_t bytes,
              std::uint64_t duration_ns, std::uint64_t start_ns = 0, bool is_pageable = false,
              Fate fate = Fate::timed);
/// cuStreamSynchronize, which takes this long.
void synchronize_stream(unsigned duration_us);
/// cuMemAlloc, though nothing is allocated.
void allocate(std::size_t bytes);

struct Graph {
  struct Node {
    Number id;
    Launch kernel;
    std::uint64_t launch_id;  ///< given at instantiation
  };

  Number id = 0;
  std::vector<Node> nodes;
};

/// The kernels that `work` launches on this thread.
Graph capture(const std::function<void()>& work);
Graph instantiate(const Graph& graph);
void replay(const Graph& executable, int times = 1);

}  // namespace fake
#pragma GCC visibility pop
