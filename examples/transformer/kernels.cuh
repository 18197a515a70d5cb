// The decoder's own kernels. They are unoptimised on purpose, so that the report finds waste.
//
// Activations have a row per token, padding included. A row of `qkv` holds the token's query, key
// and value, each ordered by head. `scores` is batch x heads x max_length x max_length.
#pragma once

#include <autokernel/device.hpp>

#include "problem.hpp"

#include <cmath>

namespace transformer {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xffffffff;

/// The longest row that softmax_rows can hold in a warp's registers.
inline constexpr int softmax_capacity = 256;

__device__ inline float warp_sum(float value) {
  AK_SCOPE();
  AK_FOR_STATIC(int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(all_lanes, value, distance);
  }
  return value;
}

__device__ inline float warp_max(float value) {
  AK_SCOPE();
  AK_FOR_STATIC(int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(all_lanes, value, distance));
  }
  return value;
}

/// A block per row.
static __global__ void rmsnorm_rows(const float* x, const float* gain, float* out, int width) {
  AK_KERNEL(width);
  __shared__ float warp_totals[warp_lanes];
  const int row_start = blockIdx.x * width;
  const unsigned lane = threadIdx.x % warp_lanes;

  float squares = 0;
  AK_FOR(int c = threadIdx.x; c < width; c += blockDim.x) {
    squares += x[row_start + c] * x[row_start + c];
  }
  squares = warp_sum(squares);
  if (lane == 0) warp_totals[threadIdx.x / warp_lanes] = squares;
  __syncthreads();
  squares = warp_sum(lane < blockDim.x / warp_lanes ? warp_totals[lane] : 0.0f);

  const float scale = rsqrtf(squares / static_cast<float>(width) + norm_epsilon);
  AK_FOR(int c = threadIdx.x; c < width; c += blockDim.x) {
    out[row_start + c] = x[row_start + c] * scale * gain[c];
  }
}

__device__ inline void rotate_pair(float* pair, float sine, float cosine) {
  const float x = pair[0], y = pair[1];
  pair[0] = x * cosine - y * sine;
  pair[1] = x * sine + y * cosine;
}

/// Rotates queries and keys in place. A thread per pair of channels; the grid is tokens x chunks.
static __global__ void rotary_embedding(float* qkv, int max_length, int width, int head_size) {
  AK_KERNEL(width);
  const int channel = 2 * (blockIdx.y * blockDim.x + threadIdx.x);
  if (AK_EXIT_IF(channel >= width)) return;

  const float position = static_cast<float>(blockIdx.x % max_length);
  const float depth = static_cast<float>(channel % head_size) / static_cast<float>(head_size);
  float sine, cosine;
  sincosf(position * powf(rotary_base, -depth), &sine, &cosine);

  float* query = qkv + blockIdx.x * 3 * width + channel;
  rotate_pair(query, sine, cosine);
  rotate_pair(query + width, sine, cosine);
}

/// A block holds 32 keys in shared memory, one per lane, and its warps split the queries that use
/// them. The grid is key tiles x heads x batch. Shared memory: 32 x (head_size + 1) floats.
static __global__ void attention_scores(const float* qkv, const int* lengths, float* scores,
                                        int max_length, int head_size) {
  AK_KERNEL(max_length, head_size);
  AK_DYNAMIC_SHARED(float, tile);
  const int first_key = blockIdx.x * warp_lanes;
  const int length = lengths[blockIdx.z];
  if (AK_EXIT_IF(first_key >= length)) return;

  const int width = gridDim.y * head_size;
  const int token_stride = 3 * width;
  const int tile_stride = head_size + 1;  // odd, so that lanes read different banks
  const float* queries = qkv + blockIdx.z * max_length * token_stride + blockIdx.y * head_size;
  const float* keys = queries + width + first_key * token_stride;
  float* head_scores = scores + (blockIdx.z * gridDim.y + blockIdx.y) * max_length * max_length;

  AK_FOR(int row = threadIdx.y; row < warp_lanes; row += blockDim.y) {
    for (int c = threadIdx.x; c < head_size; c += warp_lanes) {
      tile[row * tile_stride + c] =
          AK_LOAD(keys + row * token_stride + c, first_key + row < length);
    }
  }
  __syncthreads();

  const int key = first_key + threadIdx.x;
  const float scale = rsqrtf(static_cast<float>(head_size));
  AK_FOR(int query = first_key + threadIdx.y; query < length; query += blockDim.y) {
    float dot = 0;
    AK_FOR_UNROLL(8, int c = 0; c < head_size; ++c) {
      dot += queries[query * token_stride + c] * tile[threadIdx.x * tile_stride + c];
    }
    AK_STORE(head_scores + query * max_length + key,  // a query sees no later key
             dot * scale, key <= query);
  }
}

/// Causal softmax in place, a warp per query. The grid is groups of queries x heads x batch.
static __global__ void softmax_rows(float* scores, const int* lengths, int max_length) {
  AK_KERNEL(max_length);
  const int query = blockIdx.x * blockDim.y + threadIdx.y;
  if (AK_EXIT_IF(query >= lengths[blockIdx.z])) return;
  float* row = scores + ((blockIdx.z * gridDim.y + blockIdx.y) * max_length + query) * max_length;

  constexpr int per_lane = softmax_capacity / warp_lanes;
  float values[per_lane];
  float largest = -INFINITY;
  AK_FOR_STATIC(int i = 0; i < per_lane; ++i) {
    const int key = i * warp_lanes + threadIdx.x;
    values[i] = AK_LOAD(row + key, key <= query, -INFINITY);
    largest = fmaxf(largest, values[i]);
  }
  largest = warp_max(largest);

  float total = 0;
  AK_FOR_STATIC(float& value : values) {
    value = expf(value - largest);
    total += value;
  }
  total = warp_sum(total);

  AK_FOR_STATIC(int i = 0; i < per_lane; ++i) {
    const int key = i * warp_lanes + threadIdx.x;
    AK_STORE(row + key, values[i] / total, key <= query);
  }
}

/// Mixes the values by their scores, and zeroes the padding. A thread per channel of a head; the
/// grid is max_length x heads x batch.
static __global__ void attention_values(const float* scores, const float* qkv, const int* lengths,
                                        float* out) {
  AK_KERNEL();
  const int query = blockIdx.x;
  const int max_length = gridDim.x;
  const int width = gridDim.y * blockDim.x;
  const int channel = blockIdx.y * blockDim.x + threadIdx.x;
  const int first_token = blockIdx.z * max_length;
  const float* row =
      scores + ((blockIdx.z * gridDim.y + blockIdx.y) * max_length + query) * max_length;
  const float* values = qkv + (first_token * 3 + 2) * width + channel;

  float mixed = 0;
  if (AK_MASK(query < lengths[blockIdx.z])) {
    AK_FOR(int key = 0; key <= query; ++key) {
      mixed += row[key] * values[key * 3 * width];
    }
  }
  out[(first_token + query) * width + channel] = mixed;
}

/// The MLP's gate, silu(gate) * up, where a row of `gate_up` holds both. A block per row.
static __global__ void swiglu(const float* gate_up, float* out, int hidden) {
  AK_KERNEL(hidden);
  const float* gate = gate_up + blockIdx.x * 2 * hidden;
  const float* up = gate + hidden;
  AK_FOR(int c = threadIdx.x; c < hidden; c += blockDim.x) {
    out[blockIdx.x * hidden + c] = gate[c] / (1.0f + expf(-gate[c])) * up[c];
  }
}

}  // namespace transformer
