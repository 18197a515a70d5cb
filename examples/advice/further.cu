// Four more mistakes, written after the plan's rules were final, to test them. See docs/advice.md.
#include <autokernel/device.hpp>

#include "harness.hpp"

namespace {

constexpr int many = 1 << 25;

/// Each particle has eight floats, of which this reads two. Field `f` of particle `i` is at
/// `i * apart + f * field_apart`.
__global__ void move_particles(const float* all, float* out, int apart, int field_apart) {
  AK_KERNEL();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float* position = all + i * apart;
  *AK_WRITE(out + i) = *AK_READ(position) + 0.1f * *AK_READ(position + 4 * field_apart);
}

__global__ void by_field(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i % 8 * many + i / 8] = in[i];
}

advice::Trial structs() {
  const float* particles = advice::random_floats(std::size_t{8} * many);
  float* fields = advice::floats(std::size_t{8} * many);
  float* out = advice::floats(many);
  by_field<<<many / 32, 256>>>(particles, fields);
  return {[=] { move_particles<<<many / 256, 256>>>(particles, out, 8, 1); },
          [=] { move_particles<<<many / 256, 256>>>(fields, out, 1, many); }, out, many};
}
ADVICE_CASE(structs, "Uncoalesced access");

template <bool Interleaved>
__global__ void block_sums(const float* in, float* out) {
  AK_KERNEL();
  __shared__ float sums[256];
  const int t = threadIdx.x;
  sums[t] = *AK_READ(in + blockIdx.x * 256 + t);
#pragma unroll
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    const int at = Interleaved ? 2 * step * t : t;
    const int other = at + (Interleaved ? step : 128 / step);
    const bool works = t < 128 / step;
    const float sum = AK_LOAD(sums + at, works) + AK_LOAD(sums + other, works);
    AK_STORE(sums + at, sum, works);
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

advice::Trial tree_sum() {
  const float* in = advice::random_floats(many);
  float* out = advice::floats(many / 256);
  return {[=] { block_sums<true><<<many / 256, 256>>>(in, out); },
          [=] { block_sums<false><<<many / 256, 256>>>(in, out); }, out, many / 256};
}
ADVICE_CASE(tree_sum, "Bank conflicts");

__global__ void scale_all(const float* __restrict__ in, float* __restrict__ out) {
  AK_KERNEL();
  AK_FOR(int i = blockIdx.x * blockDim.x + threadIdx.x; i < many; i += gridDim.x * blockDim.x) {
    *AK_WRITE(out + i) = 3 * *AK_READ(in + i);
  }
}

advice::Trial few_blocks() {
  const float* in = advice::random_floats(many);
  float* out = advice::floats(many);
  return {[=] { scale_all<<<32, 512>>>(in, out); }, [=] { scale_all<<<4096, 512>>>(in, out); }, out,
          many};
}
ADVICE_CASE(few_blocks, "Grid too small");

constexpr int rows = 1 << 18, cols = 256;

template <int Lanes>
__global__ void matrix_times_vector(const float* matrix, const float* x, float* y) {
  AK_KERNEL();
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const float* row = matrix + thread / Lanes * cols;
  float sum = 0;
  AK_FOR_UNROLL(8, int c = thread % Lanes; c < cols; c += Lanes) {
    sum += *AK_READ(row + c) * *AK_READ(x + c);
  }
  for (int d = Lanes / 2; d > 0; d /= 2) sum += __shfl_xor_sync(~0U, sum, d);
  if (thread % Lanes == 0) y[thread / Lanes] = sum;
}

advice::Trial thread_per_row() {
  const float* matrix = advice::random_floats(std::size_t{rows} * cols);
  const float* x = advice::random_floats(cols);
  float* y = advice::floats(rows);
  return {[=] { matrix_times_vector<1><<<rows / 256, 256>>>(matrix, x, y); },
          [=] { matrix_times_vector<32><<<rows / 8, 256>>>(matrix, x, y); }, y, rows};
}
ADVICE_CASE(thread_per_row, "Uncoalesced access");

}  // namespace
