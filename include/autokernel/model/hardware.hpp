// GPU properties and launch configurations. See docs/file-format.md.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

/// A device's properties, from the driver. Here 0 is "unknown". Releases exchange this structure,
/// so detail/process/struct_size.hpp says how to extend it.
struct Gpu {
  std::uint32_t device = 0;
  std::uint32_t compute_major = 0;
  std::uint32_t compute_minor = 0;
  std::uint32_t sms = 0;
  std::uint32_t sm_threads = 0;
  std::uint32_t sm_registers = 0;
  std::uint32_t sm_shared_bytes = 0;
  std::uint32_t reserved_shared_bytes = 0;  ///< that the driver adds to each block's
  std::uint32_t clock_khz = 0;
  std::uint32_t memory_clock_khz = 0;
  std::uint32_t memory_bus_bits = 0;
  /// Its kernels ran in green contexts of different or unknown sizes. Then `sms` is 0, and no peak
  /// rate applies.
  bool partitioned = false;
};

/// How many blocks of a launch an SM holds at once, and how many each resource alone would allow.
struct Occupancy {
  std::uint32_t blocks = 0;
  std::uint32_t by_registers = 0;
  std::uint32_t by_shared = 0;
  std::uint32_t by_threads = 0;
  std::uint32_t by_blocks = 0;
};

/// The timed launches of a kernel that share a launch configuration.
struct LaunchSetup {
  std::uint64_t blocks = 0;
  std::uint32_t block_threads = 0;
  std::uint32_t registers = 0;               ///< of a thread
  std::uint32_t shared_bytes = 0;            ///< of a block
  std::optional<std::uint32_t> local_bytes;  ///< of a thread
  std::optional<std::uint32_t> carveout;     ///< preferred shared memory, in percent
  std::uint64_t calls = 0;
  std::uint64_t total_ns = 0;
  std::optional<Occupancy> occupancy;  ///< by CUDA's calculator
};

/// The time for which the GPU was idle, waiting for the CPU to launch this kernel.
struct Waits {
  std::uint64_t late_launches = 0;  ///< those that followed a short gap
  std::uint64_t launch_gap_ns = 0;  ///< those gaps
  std::uint64_t host_gap_ns = 0;    ///< the long ones, in which the host did something else
};

namespace detail {

/// The members of those structures, with their keys in the profile file.
inline constexpr std::pair<const char*, std::uint32_t Gpu::*> gpu_figures[] = {
    {"compute_major", &Gpu::compute_major},
    {"compute_minor", &Gpu::compute_minor},
    {"sms", &Gpu::sms},
    {"sm_threads", &Gpu::sm_threads},
    {"sm_registers", &Gpu::sm_registers},
    {"sm_shared_bytes", &Gpu::sm_shared_bytes},
    {"reserved_shared_bytes", &Gpu::reserved_shared_bytes},
    {"clock_khz", &Gpu::clock_khz},
    {"memory_clock_khz", &Gpu::memory_clock_khz},
    {"memory_bus_bits", &Gpu::memory_bus_bits}};

inline constexpr std::pair<const char*, std::uint32_t Occupancy::*> occupancy_figures[] = {
    {"blocks", &Occupancy::blocks},
    {"by_registers", &Occupancy::by_registers},
    {"by_shared", &Occupancy::by_shared},
    {"by_threads", &Occupancy::by_threads},
    {"by_blocks", &Occupancy::by_blocks}};

inline constexpr std::pair<const char*, std::uint64_t Waits::*> wait_figures[] = {
    {"late_launches", &Waits::late_launches},
    {"launch_gap_ns", &Waits::launch_gap_ns},
    {"host_gap_ns", &Waits::host_gap_ns}};

/// How many setups a recording keeps for one kernel under one stack of ranges.
inline constexpr std::size_t max_setups = 8;

inline const Gpu* find_gpu(const std::vector<Gpu>& gpus, std::uint32_t device) {
  for (const Gpu& gpu : gpus) {
    if (gpu.device == device) return &gpu;
  }
  return nullptr;
}

inline void add(std::optional<Waits>& waits, const std::optional<Waits>& more) {
  if (!more) return;
  if (!waits) waits.emplace();
  for (const auto& figure : wait_figures) *waits.*figure.second += *more.*figure.second;
}

/// Drops `more` if the list already has `most` setups and none of them matches.
inline void add(std::vector<LaunchSetup>& setups, const LaunchSetup& more,
                std::size_t most = SIZE_MAX) {
  for (LaunchSetup& setup : setups) {
    if (setup.blocks != more.blocks || setup.block_threads != more.block_threads ||
        setup.registers != more.registers || setup.shared_bytes != more.shared_bytes ||
        setup.local_bytes != more.local_bytes || setup.carveout != more.carveout) {
      continue;
    }
    setup.calls += more.calls;
    setup.total_ns += more.total_ns;
    for (const auto& figure : occupancy_figures) {
      const auto member = figure.second;
      if (setup.occupancy &&
          (!more.occupancy || *setup.occupancy.*member != *more.occupancy.*member))
        setup.occupancy.reset();
    }
    return;
  }
  if (setups.size() < most) setups.push_back(more);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
