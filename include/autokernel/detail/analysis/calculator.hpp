// CUDA's own occupancy calculator, where the Toolkit has been in reach.
//
// Only some of a program's translation units may have its header on their include path. Those that
// do define a weak function, and the linker leaves its address null if none did.
#pragma once

#include <autokernel/model/hardware.hpp>

#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// False if the calculator does not know the GPU. The figures must be those of a possible launch.
__attribute__((weak, visibility("hidden"))) bool ask_calculator(const Gpu& gpu,
                                                                const LaunchSetup& setup,
                                                                Occupancy& occupancy);

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#if __has_include(<cuda_occupancy.h>) && !defined(__CUDA_ARCH__)
// nvcc does not treat its own headers as the system's.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wunused-function"
#include <cuda_occupancy.h>
#pragma GCC diagnostic pop

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): weak, so the linker keeps one
bool ask_calculator(const Gpu& gpu, const LaunchSetup& setup, Occupancy& occupancy) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(gpu.compute_major);
  device.computeMinor = static_cast<int>(gpu.compute_minor);
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = static_cast<int>(gpu.sm_threads);
  device.regsPerBlock = device.regsPerMultiprocessor = static_cast<int>(gpu.sm_registers);
  device.warpSize = 32;
  device.numSms = 1;
  // The launch ran, so it was within the limits on one block.
  device.sharedMemPerBlock = device.sharedMemPerBlockOptin = gpu.sm_shared_bytes;
  device.sharedMemPerMultiprocessor = gpu.sm_shared_bytes;
  device.reservedSharedMemPerBlock = gpu.reserved_shared_bytes;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(setup.registers);
  kernel.sharedSizeBytes = setup.shared_bytes;
  cudaOccDeviceState state;
  if (setup.carveout) state.carveoutConfig = static_cast<int>(*setup.carveout);

  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                              static_cast<int>(setup.block_threads),
                                              0) != CUDA_OCC_SUCCESS) {
    return false;
  }
  const auto count = [](int blocks) { return static_cast<std::uint32_t>(blocks); };
  occupancy = {count(result.activeBlocksPerMultiprocessor), count(result.blockLimitRegs),
               count(result.blockLimitSharedMem), count(result.blockLimitWarps),
               count(result.blockLimitBlocks)};
  return true;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
#endif
