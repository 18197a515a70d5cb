// Fifty kernels of three kinds, each launched a hundred times: the program of bench/lines/cost.py.
#include <utility>

namespace {

constexpr int side = 2048;
constexpr int count = side * side;

template <int Number>
__global__ void kernel(const float* in, float* out) {
  const unsigned at = (blockIdx.x * 256) + threadIdx.x;
  float sum = 0;
  if constexpr (Number % 3 == 0) {
    for (int tap = 0; tap < 4 + Number; ++tap) sum += in[(at + tap) % count] / (1.0F + tap);
  } else if constexpr (Number % 3 == 1) {
    __shared__ float tile[256];
    tile[threadIdx.x] = in[at];
    __syncthreads();
    for (int i = 0; i < 8 + Number; ++i) sum += tile[((threadIdx.x * 2) + i) % 256];
  } else {
    for (unsigned i = 0; i < at % Number; ++i) sum += __expf(in[(at + (i * side)) % count]);
  }
  out[at] = sum;
}

template <int... Numbers>
void launch_all(float* memory, std::integer_sequence<int, Numbers...> /*numbers*/) {
  for (const auto each : {kernel<Numbers>...}) each<<<count / 256, 256>>>(memory, memory + count);
}

}  // namespace

int main() {
  float* memory = nullptr;
  cudaMalloc(&memory, 2 * sizeof(float) * count);
  cudaMemset(memory, 0x3C, sizeof(float) * count);
  for (int round = 0; round < 100; ++round)
    launch_all(memory, std::make_integer_sequence<int, 50>());
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
