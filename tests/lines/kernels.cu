// kernels [LAUNCHES]: launches each kernel twice, or that often, and prints a digest of its output.
// A comment "masks A of B" gives the elements of one launch at that line, by arithmetic.
#include "sgemm.cuh"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int size = 1024;
constexpr int count = size * size;

}  // namespace

#define KERNEL(name) \
  extern "C" __global__ void name(const float* a, const float* b, float* c, int n)

__device__ inline int thread_number() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

KERNEL(fill) {
  const auto i = static_cast<unsigned>(thread_number());
  c[i] = static_cast<float>((i * 2654435761U) >> 8U) / (1U << 24U);
}

KERNEL(saxpy) {
  const int i = thread_number();
  if (i >= n) return;  // masks 48576 of 1048576
  c[i] = (0.3F * a[i]) + b[i];
}

KERNEL(transpose_naive) {
  const int i = thread_number();
  c[(i % n * n) + (i / n)] = a[i];
}

template <int Padding>
__device__ void through_tile(const float* a, float* c, int n) {
  __shared__ float tile[32][32 + Padding];
  const int x = blockIdx.x * 32;
  const int y = blockIdx.y * 32;
  tile[threadIdx.y][threadIdx.x] = a[((y + threadIdx.y) * n) + x + threadIdx.x];
  __syncthreads();
  c[((x + threadIdx.y) * n) + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

KERNEL(transpose_tiled) { through_tile<0>(a, c, n); }
KERNEL(transpose_padded) { through_tile<1>(a, c, n); }

__constant__ float taps[9];
__device__ float bias;

KERNEL(filter) {
  const int i = thread_number();
  if (i + 8 >= n) {  // masks 8 of 1048576
    c[i] = -1;
    return;
  }
  float sum = bias;
  for (int tap = 0; tap < 9; ++tap) sum += taps[tap] * a[i + tap];
  c[i] = sum;
}

KERNEL(polynomial) {
  const int i = thread_number();
  float sum = 0;
  for (int power = 0; power < n; ++power) sum = (sum * a[i]) + taps[power];
  c[i] = (sum / (1 + b[i])) + (sqrtf(a[i]) * sinf(b[i])) - expf(a[i] * b[i]);
}

KERNEL(reduce) {
  extern __shared__ float sums[];
  sums[threadIdx.x] = a[thread_number()];
  for (int step = 1; step < n; step *= 2) {
    __syncthreads();
    const int at = 2 * step * threadIdx.x;
    if (at < n) sums[at] += sums[at + step];  // masks 7344128 of 8388608
  }
  if (threadIdx.x == 0) c[blockIdx.x] = sums[0];
}

KERNEL(histogram) {
  atomicAdd(reinterpret_cast<int*>(c) + static_cast<int>(a[thread_number()] * 64), n);
}

KERNEL(ragged_rows) {
  const int row = thread_number();
  double sum = 0;
  for (int i = 0; i < row % n; ++i) sum += a[(row + i) % count] * 0.1;
  c[row] = static_cast<float>(sum) + __shfl_xor_sync(~0U, b[row], 1);
}

int main(int argc, char** argv) {
  const long launches = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 2;
  float* a = nullptr;
  cudaMalloc(&a, 3 * sizeof(float) * count);
  float* b = a + count;
  float* c = b + count;
  fill<<<2 * count / 256, 256>>>(a, a, a, 0);
  const float values[] = {0.1F, 0.2F, 0.3F, 0.4F, 0.5F, 0.6F, 0.7F, 0.8F, 0.9F};
  cudaMemcpyToSymbol(taps, values, sizeof taps);
  cudaMemcpyToSymbol(bias, values, sizeof bias);

  std::vector<std::uint32_t> words(count);
  const auto run = [&](const char* name, decltype(&fill) kernel, dim3 grid, dim3 block, int n) {
    for (long launch = 0; launch < launches; ++launch) {
      cudaMemset(c, 0, sizeof(float) * count);
      kernel<<<grid, block, kernel == reduce ? sizeof(float) * block.x : 0>>>(a, b, c, n);
    }
    if (cudaMemcpy(words.data(), c, sizeof(float) * count, cudaMemcpyDeviceToHost) != cudaSuccess ||
        cudaGetLastError() != cudaSuccess)
      std::exit(1);
    std::uint64_t digest = 0;
    for (const std::uint32_t word : words) digest = (digest * 1'000'003) + word;
    std::printf("%s %llx\n", name, static_cast<unsigned long long>(digest));
  };
#define RUN(kernel, ...) run(#kernel, kernel, __VA_ARGS__)
  const dim3 square(32, 32);
  RUN(saxpy, count / 256, 256, 1'000'000);
  RUN(transpose_naive, count / 256, 256, size);
  RUN(transpose_tiled, square, square, size);
  RUN(transpose_padded, square, square, size);
  RUN(filter, count / 256, 256, count);
  RUN(polynomial, count / 256, 256, 9);
  RUN(reduce, count / 256, 256, 256);
  RUN(histogram, count / 256, 256, 1);
  RUN(ragged_rows, count / 256, 256, 40);
  RUN(sgemm_naive, square, square, size);
  RUN(sgemm_coalesced, square, square, size);
  RUN(sgemm_shared, square, square, size);
  RUN(sgemm_eights, dim3(8, 8), 256, size);
  RUN(sgemm_fours, dim3(8, 8), 256, size);
}
