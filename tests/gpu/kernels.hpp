// Kernels for tests that are host code. No function here waits, or touches CUDA's last error.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace gpu_test {

/// `masked_kernel(int n)`, under `AK_KERNEL(n)`, in just enough blocks of 32. For n = 100 its one
/// site counts 128 elements, 28 of them false.
void run_masked(int n, cudaStream_t stream = nullptr);
const void* masked_kernel_address();
inline constexpr auto masked_site = "AK_MASK(i < n)";

/// `looped_kernel` in one block of 32, under `AK_KERNEL()`: each thread makes `trips` trips.
void run_looped(int trips, cudaStream_t stream = nullptr);
inline constexpr auto looped_loop = "AK_FOR(int trip = 0; trip < trips; ++trip)";

/// `alpha_kernel`, `beta_kernel` and `gamma_kernel` have no macros and do nothing.
void run_alpha(cudaStream_t stream = nullptr);
void run_beta(cudaStream_t stream = nullptr);
void run_gamma(cudaStream_t stream = nullptr);

/// `spin_kernel` lasts at least `duration_ns`.
void run_spin(std::uint64_t duration_ns, cudaStream_t stream = nullptr);

/// `meeting_kernel` adds one to `state[0]` and waits up to two seconds for a second launch to do
/// so. If one does, it adds one to `state[1]` and lasts another `duration_ns`.
void run_meeting(int* state, std::uint64_t duration_ns, cudaStream_t stream);

/// `shaped_kernel` in any geometry, under `AK_KERNEL()`. Each thread makes two trips.
void run_shaped(dim3 grid, dim3 block);
inline constexpr auto shaped_site = "AK_MASK(threadIdx.x == 0)";
inline constexpr auto shaped_loop = "AK_FOR(int trip = 0; trip < 2; ++trip)";

/// `gated_kernel` runs until `*gate` is set, in pinned or device memory, or for five seconds.
void run_gated(const volatile int* gate, cudaStream_t stream);

/// `faulting_kernel` writes through a null pointer, which leaves its context unusable.
void run_faulting();

/// A launch of `wide_kernel` that CUDA refuses, for lack of registers.
void run_too_wide();

/// A launch that CUDA refuses, since its block is too large.
void run_invalid();

}  // namespace gpu_test
