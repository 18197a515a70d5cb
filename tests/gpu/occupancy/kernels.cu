// Launches a kernel for each resource that can limit occupancy. Saves the profile if given a path.
#include <autokernel/profile.hpp>

#include <optional>

namespace {

template <int Values>
__device__ void keep_live(float* data) {
  float values[Values];
#pragma unroll
  for (int i = 0; i < Values; ++i) values[i] = data[i * 32 + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Values; ++i) data[i * 32 + threadIdx.x] = values[Values - 1 - i];
}

}  // namespace

__global__ void registers_many(float* data) { keep_live<150>(data); }
__global__ void registers_some(float* data) { keep_live<44>(data); }
__global__ void threads_odd(float* data) { keep_live<1>(data); }
__global__ void threads_full(float* data) { keep_live<1>(data); }
__global__ void blocks_small(float* data) { keep_live<1>(data); }
__global__ void shared_dynamic(float* data) { keep_live<1>(data); }
__global__ void shared_reserved(float* data) { keep_live<1>(data); }
__global__ void shared_carveout(float* data) { keep_live<1>(data); }

__global__ void shared_static(float* data) {
  __shared__ float tile[9000];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x];
}

__global__ void kernel_with_stack(float* data, int at) {
  float values[100];
  for (int i = 0; i < 100; ++i) values[i] = data[i];
  values[at] = 0;
  data[threadIdx.x] = values[threadIdx.x % 100];
}

int main(int argc, char** argv) {
  float* data = nullptr;
  if (cudaMalloc(&data, 1 << 20) != cudaSuccess) return 1;
  std::optional<autokernel::Session> session;
  if (argc == 2) session.emplace();

  constexpr unsigned blocks = 1000;
  registers_many<<<blocks, 96>>>(data);
  registers_some<<<blocks, 256>>>(data);
  threads_odd<<<blocks, 700>>>(data);
  threads_full<<<blocks, 256>>>(data);
  blocks_small<<<blocks, 32>>>(data);
  shared_static<<<blocks, 128>>>(data);
  cudaFuncSetAttribute(shared_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 60'000);
  shared_dynamic<<<blocks, 256, 60'000>>>(data);
  // The shared memory that the driver reserves per block lowers this one's occupancy.
  shared_reserved<<<blocks, 64, 19'400>>>(data);
  cudaFuncSetAttribute(shared_carveout, cudaFuncAttributePreferredSharedMemoryCarveout, 25);
  shared_carveout<<<blocks, 128, 16'000>>>(data);
  kernel_with_stack<<<blocks, 1024>>>(data, argc);

  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;
  return !session || autokernel::save(session->stop(), argv[1]) ? 0 : 1;
}
