// Computes a launch's occupancy: how many of its blocks fit on an SM, and in a wave.
#pragma once

#include <autokernel/detail/analysis/calculator.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::uint32_t warp_size = 32;

constexpr std::uint64_t quotient_up(std::uint64_t dividend, std::uint64_t divisor) {
  return (dividend / divisor) + (dividend % divisor != 0 ? 1 : 0);
}

/// A file may hold any figures, and CUDA's calculator computes with `int`.
inline bool is_possible(const Gpu& gpu, const LaunchSetup& setup) {
  constexpr std::uint32_t too_large = 1U << 24U;
  return setup.block_threads != 0 && setup.block_threads <= std::min(gpu.sm_threads, 1024U) &&
         setup.registers != 0 && setup.registers <= 256 &&
         setup.shared_bytes <= gpu.sm_shared_bytes &&
         std::max({gpu.sm_threads, gpu.sm_registers, gpu.sm_shared_bytes,
                   gpu.reserved_shared_bytes}) < too_large;
}

inline std::optional<Occupancy> calculated_occupancy(const Gpu& gpu, const LaunchSetup& setup) {
  // Without the volatile, a compiler that sees the definition warns that it cannot be null.
  decltype(&ask_calculator) volatile calculate = &ask_calculator;
  Occupancy occupancy;
  if (calculate == nullptr || !is_possible(gpu, setup) || !calculate(gpu, setup, occupancy))
    return std::nullopt;
  return occupancy;
}

/// For an unknown or newer compute capability, assumes one block for every 64 threads.
inline std::uint32_t max_blocks_on_sm(const Gpu& gpu) {
  switch (gpu.compute_major) {
    case 3:
      return 16;
    case 5:
    case 6:
    case 9:
      return 32;
    case 7:
      return gpu.compute_minor == 5 ? 16 : 32;
    case 8:
      if (gpu.compute_minor == 0) return 32;
      return gpu.compute_minor == 9 ? 24 : 16;
    case 10:
      return gpu.compute_minor == 1 ? 24 : 32;
    case 11:
      return gpu.compute_minor == 0 ? 24 : 32;
    case 12:
      return 24;
    default:
      return gpu.sm_threads / 64;
  }
}

/// From Volta on, an SM uses the smallest size that fits both the launch's carveout and one block.
inline std::uint32_t sm_shared_bytes_for(const Gpu& gpu, const LaunchSetup& setup,
                                         std::uint64_t block_bytes) {
  if (!setup.carveout || gpu.compute_major < 7) return gpu.sm_shared_bytes;
  const bool is_turing = gpu.compute_major == 7 && gpu.compute_minor == 5;
  const std::uint64_t wanted = std::max({std::uint64_t{*setup.carveout} * gpu.sm_shared_bytes / 100,
                                         block_bytes, std::uint64_t{is_turing ? 32U * 1024 : 0}});
  for (const std::uint32_t kib : {8U, 16U, 32U, 64U, 100U, 132U, 164U, 196U}) {
    const std::uint32_t bytes = kib * 1024;
    if (wanted <= bytes) return std::min(bytes, gpu.sm_shared_bytes);
  }
  return gpu.sm_shared_bytes;
}

/// Follows the rules of CUDA's calculator, for when it is unavailable: the registers are divided
/// among an SM's schedulers, and are allocated to threads in multiples of eight.
inline Occupancy estimated_occupancy(const Gpu& gpu, const LaunchSetup& setup) {
  const std::uint32_t warps = (setup.block_threads + warp_size - 1) / warp_size;
  const std::uint32_t schedulers = gpu.compute_major == 6 && gpu.compute_minor == 0 ? 2 : 4;
  const std::uint32_t registers = gpu.sm_registers != 0 ? gpu.sm_registers : 65536;
  const std::uint32_t unit_bytes = gpu.compute_major != 0 && gpu.compute_major < 8 ? 256 : 128;
  const std::uint32_t block_bytes =
      (setup.shared_bytes + gpu.reserved_shared_bytes + unit_bytes - 1) / unit_bytes * unit_bytes;
  Occupancy most;
  most.by_registers =
      registers / schedulers / (warp_size * ((setup.registers + 7) / 8 * 8)) * schedulers / warps;
  most.by_shared =
      block_bytes == 0 ? INT32_MAX : sm_shared_bytes_for(gpu, setup, block_bytes) / block_bytes;
  most.by_threads = gpu.sm_threads / warp_size / warps;
  most.by_blocks = max_blocks_on_sm(gpu);
  most.blocks = std::min({most.by_registers, most.by_shared, most.by_threads, most.by_blocks});
  return most;
}

enum class Limit : std::uint8_t { threads, registers, shared_memory, blocks };

struct Residency {
  Occupancy occupancy;
  bool estimated = false;
  std::uint64_t warps = 0;       ///< on an SM
  std::uint64_t max_warps = 0;   ///< that an SM can hold
  Limit limit = Limit::threads;  ///< the first resource that limits `warps`
  std::uint64_t wave = 0;        ///< blocks on the whole GPU; 0 if unknown
};

inline std::optional<Residency> residency_of(const Gpu& gpu, const LaunchSetup& setup) {
  if (!is_possible(gpu, setup)) return std::nullopt;
  const auto known = setup.occupancy ? setup.occupancy : calculated_occupancy(gpu, setup);
  Residency residency{known ? *known : estimated_occupancy(gpu, setup), !known};
  const Occupancy& most = residency.occupancy;
  if (most.blocks == 0) return std::nullopt;
  residency.warps = most.blocks * quotient_up(setup.block_threads, warp_size);
  residency.max_warps = gpu.sm_threads / warp_size;
  residency.wave = std::uint64_t{most.blocks} * gpu.sms;
  if (most.blocks == most.by_blocks) residency.limit = Limit::blocks;
  if (most.blocks == most.by_shared) residency.limit = Limit::shared_memory;
  if (most.blocks == most.by_registers) residency.limit = Limit::registers;
  if (most.blocks == most.by_threads) residency.limit = Limit::threads;
  return residency;
}

/// Writes the calculator's results into the profile, for readers that have no Toolkit.
inline void calculate_occupancy(Profile& profile) {
  for (Kernel& kernel : profile.kernels) {
    for (KernelSplit& split : kernel.splits) {
      const Gpu* gpu = find_gpu(profile.gpus, split.device);
      if (gpu == nullptr) continue;
      for (LaunchSetup& setup : split.setups) setup.occupancy = calculated_occupancy(*gpu, setup);
    }
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
