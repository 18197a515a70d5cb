// One kernel with every macro, and under -DPLAIN as it would be written without them.
#include <autokernel/device.hpp>

// Device code can read these, but cannot refer to them.
constexpr float padding = 1;
[[maybe_unused]] constexpr bool streams = true;
constexpr unsigned address = 64;

#ifndef PLAIN

__global__ void kernel(const float* in, float* out, int rows, int columns) {
  AK_KERNEL(rows, columns);
  AK_DYNAMIC_SHARED(float, partial);
  const int row = static_cast<int>(blockIdx.x);
  const int lane = static_cast<int>(threadIdx.x);
  if (AK_EXIT_IF(row >= rows)) return;
  float sum = 0;
  AK_FOR_STATIC(int i = 0; i < 3; ++i) sum += AK_LOAD(in + i * lane, i < columns, padding);
  AK_FOR_UNROLL(2, int i = lane; i < columns; i += 32) sum += __ldcs(AK_READ(in + i, 4, streams));
  AK_FOR(int i = 0; i < rows; ++i) sum *= AK_LOAD(partial + i, i != lane);
  AK_WHILE(sum > 4) sum = sqrtf(sum);
  if (AK_MASK(lane % 2 == 0)) *AK_WRITE(partial + lane) = sum;
  AK_STORE(out + lane, sum + AK_LOAD(in + rows));
  atomicAdd(AK_WRITE(out + columns), sum);
  AK_STORE(out + row + AK_READ(address, 4), sum, lane == 0);
}

#else

__global__ void kernel(const float* in, float* out, int rows, int columns) {
  extern __shared__ float partial[];
  const int row = static_cast<int>(blockIdx.x);
  const int lane = static_cast<int>(threadIdx.x);
  if (row >= rows) return;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 3; ++i) sum += i < columns ? in[i * lane] : padding;
#pragma unroll 2
  for (int i = lane; i < columns; i += 32) sum += __ldcs(in + i);
  for (int i = 0; i < rows; ++i) sum *= i != lane ? partial[i] : 0.0F;
  while (sum > 4) sum = sqrtf(sum);
  if (lane % 2 == 0) partial[lane] = sum;
  *(out + lane) = sum + *(in + rows);
  atomicAdd(out + columns, sum);
  if (lane == 0) *(out + row + address) = sum;
}

#endif
