// Compares the estimate of occupancy with CUDA's calculator, cuda_occupancy.h.
#include <autokernel/detail/analysis/occupancy.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <random>

namespace {

using namespace autokernel;
using namespace autokernel::detail;

Gpu gpu_of(std::uint32_t major, std::uint32_t minor, std::uint32_t threads,
           std::uint32_t shared_kib, std::uint32_t registers = 65536) {
  return {0, major, minor, 1, threads, registers, shared_kib * 1024, major >= 8 ? 1024U : 0};
}

TEST_CASE("the estimate of occupancy equals the calculator's on every compute capability") {
  // The limits of an SM are from the CUDA C++ Programming Guide.
  const Gpu gpus[] = {
      gpu_of(3, 5, 2048, 48),   gpu_of(3, 7, 2048, 112, 131'072), gpu_of(5, 0, 2048, 64),
      gpu_of(5, 2, 2048, 96),   gpu_of(5, 3, 2048, 64),           gpu_of(6, 0, 2048, 64),
      gpu_of(6, 1, 2048, 96),   gpu_of(6, 2, 2048, 64),           gpu_of(7, 0, 2048, 96),
      gpu_of(7, 2, 2048, 96),   gpu_of(7, 5, 1024, 64),           gpu_of(8, 0, 2048, 164),
      gpu_of(8, 6, 1536, 100),  gpu_of(8, 7, 1536, 164),          gpu_of(8, 9, 1536, 100),
      gpu_of(9, 0, 2048, 228),  gpu_of(10, 0, 2048, 228),         gpu_of(10, 1, 1536, 228),
      gpu_of(10, 3, 2048, 228), gpu_of(11, 0, 1536, 228),         gpu_of(12, 0, 1536, 100),
      gpu_of(12, 1, 1536, 100)};
  std::mt19937 random(13);  // NOLINT(cert-msc*, bugprone-random-generator-seed): repeatable
  const auto up_to = [&](std::uint32_t most) {
    return static_cast<std::uint32_t>(random() % (most + 1));
  };
  for (const Gpu& gpu : gpus) {
    CAPTURE(gpu.compute_major);
    CAPTURE(gpu.compute_minor);
    // An older Toolkit does not know the newest GPUs.
    if (gpu.compute_major > 9 && !calculated_occupancy(gpu, {1, 32, 16, 0, {}, {}, 0, 0, {}}))
      continue;
    for (int i = 0; i < 1000; ++i) {
      LaunchSetup setup;
      setup.block_threads = 1 + up_to(1023U >> up_to(5));
      // The launch must be one that can run: a block has 65,536 registers, by four warps at a time.
      const std::uint32_t most_registers = 512 / ((setup.block_threads + 127) / 128) / 8 * 8;
      setup.registers = 1 + up_to((most_registers < 255 ? most_registers : 255) - 1);
      setup.shared_bytes = up_to((gpu.sm_shared_bytes - gpu.reserved_shared_bytes) >> up_to(18));
      if (i % 2 == 0) setup.carveout = up_to(100);
      CAPTURE(setup.block_threads);
      CAPTURE(setup.registers);
      CAPTURE(setup.shared_bytes);
      CAPTURE(setup.carveout.value_or(UINT32_MAX));
      const Occupancy expected = calculated_occupancy(gpu, setup).value_or(Occupancy{});
      const Occupancy estimate = estimated_occupancy(gpu, setup);
      REQUIRE(expected.blocks > 0);
      for (const auto& figure : occupancy_figures)
        REQUIRE_MESSAGE(estimate.*figure.second == expected.*figure.second, figure.first);
    }
  }
}

}  // namespace
