// Implements kernels.hpp.
#include "gpu/kernels.hpp"

#include <autokernel/device.hpp>

namespace gpu_test {
namespace {

__device__ int sink;

__device__ std::uint64_t now_ns() {
  std::uint64_t time_ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

__device__ void spin(std::uint64_t duration_ns) {
  const std::uint64_t end_ns = now_ns() + duration_ns;
  while (now_ns() < end_ns) {
  }
}

__global__ void masked_kernel(int n) {
  AK_KERNEL(n);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (AK_MASK(i < n)) atomicAdd(&sink, 1);
}

__global__ void looped_kernel(int trips) {
  AK_KERNEL();
  AK_FOR(int trip = 0; trip < trips; ++trip) {
    atomicAdd(&sink, 1);
  }
}

__global__ void shaped_kernel() {
  AK_KERNEL();
  static_cast<void>(AK_MASK(threadIdx.x == 0));
  AK_FOR(int trip = 0; trip < 2; ++trip) {
    asm volatile("");
  }
}

__global__ void gated_kernel(const volatile int* gate) {
  const std::uint64_t deadline_ns = now_ns() + 5'000'000'000;
  while (*gate == 0 && now_ns() < deadline_ns) {
  }
}

/// Holds more than 64 values at once, so 1,024 threads of it do not fit in an SM.
__global__ void wide_kernel(float* x) {
  AK_KERNEL();
  constexpr int count = 80;
  float values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = x[i * threadIdx.x];
  AK_FOR(int round = 0; round < x[0]; ++round) {
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] *= values[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) x[i] = values[i];
}

__global__ void faulting_kernel(int* nowhere) { *nowhere = 1; }

__global__ void alpha_kernel() {}
__global__ void beta_kernel() {}
__global__ void gamma_kernel() {}

__global__ void spin_kernel(std::uint64_t duration_ns) { spin(duration_ns); }

__global__ void meeting_kernel(int* state, std::uint64_t duration_ns) {
  const std::uint64_t deadline_ns = now_ns() + 2'000'000'000;
  atomicAdd(state, 1);
  while (atomicAdd(state, 0) < 2) {
    if (now_ns() > deadline_ns) return;
  }
  atomicAdd(state + 1, 1);
  spin(duration_ns);
}

}  // namespace

void run_masked(int n, cudaStream_t stream) { masked_kernel<<<(n + 31) / 32, 32, 0, stream>>>(n); }
const void* masked_kernel_address() { return reinterpret_cast<const void*>(masked_kernel); }
void run_looped(int trips, cudaStream_t stream) { looped_kernel<<<1, 32, 0, stream>>>(trips); }

void run_alpha(cudaStream_t stream) { alpha_kernel<<<1, 1, 0, stream>>>(); }
void run_beta(cudaStream_t stream) { beta_kernel<<<1, 1, 0, stream>>>(); }
void run_gamma(cudaStream_t stream) { gamma_kernel<<<1, 1, 0, stream>>>(); }

void run_spin(std::uint64_t duration_ns, cudaStream_t stream) {
  spin_kernel<<<1, 1, 0, stream>>>(duration_ns);
}

void run_meeting(int* state, std::uint64_t duration_ns, cudaStream_t stream) {
  meeting_kernel<<<1, 1, 0, stream>>>(state, duration_ns);
}

void run_shaped(dim3 grid, dim3 block) { shaped_kernel<<<grid, block>>>(); }

void run_gated(const volatile int* gate, cudaStream_t stream) {
  gated_kernel<<<1, 1, 0, stream>>>(gate);
}

void run_faulting() { faulting_kernel<<<1, 1>>>(nullptr); }
void run_too_wide() { autokernel::launch(wide_kernel, {1, 1024}, nullptr); }

void run_invalid() { alpha_kernel<<<1, 2048>>>(); }

}  // namespace gpu_test
