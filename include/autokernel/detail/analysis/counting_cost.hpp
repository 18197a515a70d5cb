// Estimates where the counters themselves may have slowed a kernel.
#pragma once

#include <autokernel/detail/analysis/occupancy.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A macro outside any scope that is passed this often in an iteration costs microseconds.
inline constexpr std::uint64_t hot_unscoped_passes = 1'000'000;

/// Roughly the number of registers that the counters were measured to add to a kernel.
inline constexpr std::uint32_t counters_registers = 32;

struct OccupancyStep {
  std::uint64_t warps;
  std::uint32_t fewer_registers;  ///< the largest register count at which more warps would fit
  std::uint64_t more_warps;
  bool estimated;
};

/// The next higher occupancy, if the kernel might reach it without the counters' registers.
inline std::optional<OccupancyStep> step_within_reach(const Profile& profile,
                                                      const Kernel& kernel) {
  if (!kernel.resources || kernel.timed_apart) return std::nullopt;
  const Resources& use = *kernel.resources;
  const Gpu* known =
      kernel.splits.empty() ? nullptr : find_gpu(profile.gpus, kernel.splits[0].device);
  Gpu gpu = known != nullptr ? *known : Gpu{};
  gpu.sm_threads = use.sm_threads;
  gpu.sm_shared_bytes = use.sm_shared_bytes;
  LaunchSetup setup;
  setup.block_threads = use.block_threads;
  setup.registers = use.registers;
  setup.shared_bytes = use.shared_bytes;
  const std::optional<Residency> now = residency_of(gpu, setup);
  for (std::uint32_t saved = 1; now && saved <= counters_registers; ++saved) {
    --setup.registers;
    const std::optional<Residency> then = residency_of(gpu, setup);
    if (then && then->warps > now->warps)
      return OccupancyStep{now->warps, setup.registers, then->warps, then->estimated};
  }
  return std::nullopt;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
