// Nineteen small CUDA programs. Fourteen are slow for one reason each and have a fixed variant;
// five are well tuned.
//   kernels --list            prints each program's name and cause
//   kernels NAME slow|fixed   runs 20 steps and prints the median nanoseconds of a step
// NOLINTBEGIN(modernize-loop-convert): the recorded profiles are of these loops
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#define CHECK(call) check((call), __LINE__)

namespace {

constexpr int kSteps = 20;
constexpr int kBatch = 1 << 18;  // Values made on the host, then repeated to fill an input.
constexpr unsigned kAllLanes = 0xffffffffu;

std::mt19937 rng(2024);

void check(cudaError_t status, int line) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
T* zeros(size_t n) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, n * sizeof(T)));
  CHECK(cudaMemset(data, 0, n * sizeof(T)));
  return data;
}

// Returns n values on the device: the host values, over and over.
template <class T>
T* repeated(const std::vector<T>& host, size_t n) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, n * sizeof(T)));
  size_t done = std::min(n, host.size());
  CHECK(cudaMemcpy(data, host.data(), done * sizeof(T), cudaMemcpyHostToDevice));
  while (done < n) {
    size_t count = std::min(done, n - done);
    CHECK(cudaMemcpy(data + done, data, count * sizeof(T), cudaMemcpyDeviceToDevice));
    done += count;
  }
  return data;
}

template <class T = float>
T* uniform(size_t n, double low = -1, double high = 1) {
  std::vector<T> host(std::min<size_t>(n, kBatch));
  for (T& value : host) value = static_cast<T>(low + (high - low) * (rng() / 4294967296.0));
  return repeated(host, n);
}

float4* uniform4(size_t n) { return reinterpret_cast<float4*>(uniform(4 * n)); }

template <class Step>
void measure(Step step) {
  cudaEvent_t marks[kSteps + 1];
  for (cudaEvent_t& mark : marks) CHECK(cudaEventCreate(&mark));
  CHECK(cudaEventRecord(marks[0]));
  for (int i = 0; i < kSteps; ++i) {
    step();
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(marks[i + 1]));
  }
  CHECK(cudaDeviceSynchronize());
  float ms[kSteps];
  for (int i = 0; i < kSteps; ++i) CHECK(cudaEventElapsedTime(&ms[i], marks[i], marks[i + 1]));
  std::sort(ms, ms + kSteps);
  std::printf("%lld\n", std::llround(0.5e6 * (ms[kSteps / 2 - 1] + ms[kSteps / 2])));
}

int sm_count() {
  int count = 0;
  CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ float dot4(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__device__ float4 add_scaled(float4 a, float s, float4 b) {
  return make_float4(a.x + s * b.x, a.y + s * b.y, a.z + s * b.z, a.w + s * b.w);
}

// Sums over a block of 256 threads; every thread gets the result.
__device__ float block_sum(float value) {
  __shared__ float parts[8];
  for (int d = 16; d > 0; d /= 2) value += __shfl_xor_sync(kAllLanes, value, d);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  float total = 0;
  for (int w = 0; w < 8; ++w) total += parts[w];
  return total;
}

// sgd: updates a model's 640 weight tensors, with a launch for each or (fixed) one for all.
__global__ void sgd_update(float4* __restrict__ weights, const float4* __restrict__ grads, int n,
                           float rate) {
  int i = thread_index();
  if (i < n) weights[i] = add_scaled(weights[i], -rate, grads[i]);
}

void sgd(bool fixed) {
  constexpr int tensors = 640, size = 10240, total = tensors * size;
  float4 *weights = uniform4(total), *grads = uniform4(total);
  const int n = fixed ? total : size;
  measure([&] {
    for (int at = 0; at < total; at += n) {
      sgd_update<<<n / 256, 256>>>(weights + at, grads + at, n, 1e-3f);
      CHECK(cudaGetLastError());
    }
  });
}

// spmv: a banded sparse matrix in ELL form times a vector, on 64 blocks or (fixed) a full grid.
constexpr int kRowEntries = 8;

__global__ void spmv_ell(const float* __restrict__ values, const int* __restrict__ offsets,
                         const float* __restrict__ x, float* __restrict__ y, int rows) {
  for (int row = thread_index(); row < rows; row += gridDim.x * blockDim.x) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < kRowEntries; ++k) {
      int column = min(max(row + offsets[k * rows + row], 0), rows - 1);
      sum += values[k * rows + row] * x[column];
    }
    y[row] = sum;
  }
}

void spmv(bool fixed) {
  constexpr int rows = 6 << 20;
  float *values = uniform(rows * kRowEntries), *x = uniform(rows), *y = zeros<float>(rows);
  int* offsets = uniform<int>(rows * kRowEntries, -12, 12);
  measure([&] { spmv_ell<<<fixed ? rows / 256 : 64, 256>>>(values, offsets, x, y, rows); });
}

// basket: Monte Carlo price of a basket option, on 144 large blocks or (fixed) one for each SM.
constexpr int kAssets = 16, kMonths = 12;

__device__ float next_unit(uint32_t& state) {
  state = state * 1664525u + 1013904223u;
  return __uint_as_float(0x3f800000u | (state >> 9)) - 0.99999994f;
}

__global__ void __launch_bounds__(1024, 1)
    basket_paths(const float* __restrict__ vols, float* __restrict__ payoffs, int paths,
                 float drift, float strike) {
  float vol[kAssets], total = 0;
#pragma unroll
  for (int a = 0; a < kAssets; ++a) vol[a] = vols[a];
  for (int path = thread_index(); path < paths; path += gridDim.x * blockDim.x) {
    uint32_t state = path * 2654435761u;
    state = (state ^ (state >> 15)) * 2246822519u;
    float price[kAssets], average = 0;
#pragma unroll
    for (int a = 0; a < kAssets; ++a) price[a] = 1;
#pragma unroll 1
    for (int month = 0; month < kMonths; ++month) {
#pragma unroll
      for (int a = 0; a < kAssets; a += 2) {
        float square = fmaxf(-2 * __logf(next_unit(state)), 1e-12f);
        float radius = square * rsqrtf(square), angle = 6.2831853f * next_unit(state);
        price[a] *= drift + vol[a] * radius * __cosf(angle);
        price[a + 1] *= drift + vol[a + 1] * radius * __sinf(angle);
        average += price[a] + price[a + 1];
      }
    }
    total += fmaxf(average * (1.0f / (kAssets * kMonths)) - strike, 0.0f);
  }
  payoffs[thread_index()] = total;
}

void basket(bool fixed) {
  const int blocks = fixed ? sm_count() : 144;
  float *vols = uniform(kAssets, 0.03, 0.09), *payoffs = zeros<float>(blocks * 1024);
  measure([&] { basket_paths<<<blocks, 1024>>>(vols, payoffs, 5000000, 1.003f, 1.0f); });
}

// spectra: smooths spectra in a shared buffer sized for the longest allowed or (fixed) for these.
__global__ void smooth_spectra(const float* __restrict__ in, float* __restrict__ out, int bins) {
  extern __shared__ float4 staged[];
  const size_t base = size_t(blockIdx.x) * bins;
  const float4* source = reinterpret_cast<const float4*>(in + base);
  for (int i = threadIdx.x; i < bins / 4; i += blockDim.x) staged[i] = source[i];
  __syncthreads();
  const float* s = reinterpret_cast<const float*>(staged);
  for (int i = threadIdx.x; i < bins; i += blockDim.x) {
    out[base + i] = 0.5f * s[i] + 0.25f * (s[max(i - 1, 0)] + s[min(i + 1, bins - 1)]);
  }
}

void spectra(bool fixed) {
  constexpr int count = 1 << 17, bins = 512, max_bins = 24576;
  float *in = uniform(count * bins, 0, 1), *out = zeros<float>(count * bins);
  const int bytes = (fixed ? bins : max_bins) * sizeof(float);
  CHECK(cudaFuncSetAttribute(smooth_spectra, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  measure([&] { smooth_spectra<<<count, 128, bytes>>>(in, out, bins); });
}

// router: softmax over each token's 4 expert scores, in a tile of 32 lanes or (fixed) of 4.
template <int Tile>
__global__ void router_softmax(const float* __restrict__ scores, float* __restrict__ gates,
                               int tokens, int experts) {
  const int token = blockIdx.x * (256 / Tile) + threadIdx.x / Tile, lane = threadIdx.x % Tile;
  const bool live = token < tokens && lane < experts;
  const float score = live ? scores[token * experts + lane] : -INFINITY;
  float top = score;
  for (int d = Tile / 2; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, d));
  const float weight = live ? __expf(score - top) : 0.0f;
  float sum = weight;
  for (int d = Tile / 2; d > 0; d /= 2) sum += __shfl_xor_sync(kAllLanes, sum, d);
  if (live) gates[token * experts + lane] = __fdividef(weight, sum);
}

void router(bool fixed) {
  constexpr int tokens = 8 << 20, experts = 4;
  float *scores = uniform(tokens * experts, -4, 4), *gates = zeros<float>(tokens * experts);
  measure([&] {
    if (fixed)
      router_softmax<4><<<tokens / 64, 256>>>(scores, gates, tokens, experts);
    else
      router_softmax<32><<<tokens / 8, 256>>>(scores, gates, tokens, experts);
  });
}

// particles: moves particles under four force laws, in mixed order or (fixed) grouped by law.
__global__ void move_particles(const int* __restrict__ laws, float2* __restrict__ states, int n,
                               float dt) {
  constexpr int substeps = 128;
  int i = thread_index();
  if (i >= n) return;
  const int law = laws[i];
  const float2 start = states[i];
  float x = start.x, v = start.y;
  if (law == 0) {  // A stiffening spring.
    for (int s = 0; s < substeps; ++s) {
      v -= dt * (x + 0.4f * x * x * x + 0.02f * v);
      x += dt * v;
    }
  } else if (law == 1) {  // A fall through air.
    for (int s = 0; s < substeps; ++s) {
      v -= dt * (9.81f + 0.3f * v * fabsf(v) + 0.05f * v);
      x += dt * v;
    }
  } else if (law == 2) {  // A pendulum.
    for (int s = 0; s < substeps; ++s) {
      v -= dt * (2.5f * __sinf(x) + 0.01f * v);
      x += dt * v;
    }
  } else {  // A self-excited oscillator.
    for (int s = 0; s < substeps; ++s) {
      v += dt * (1.5f * (1 - x * x) * v - x);
      x += dt * v;
    }
  }
  states[i] = make_float2(x, v);
}

void particles(bool fixed) {
  constexpr int n = 8 << 20;
  std::vector<int> host(kBatch);
  for (int& law : host) law = rng() % 4;
  if (fixed) std::sort(host.begin(), host.end());
  int* laws = repeated(host, n);
  float2* states = reinterpret_cast<float2*>(uniform(2 * n));
  measure([&] { move_particles<<<n / 256, 256>>>(laws, states, n, 1e-3f); });
}

// loans: present value of loans of 6 to 360 months, in book order or (fixed) sorted by term.
__global__ void value_loans(const int* __restrict__ terms, const float* __restrict__ payments,
                            const float* __restrict__ spreads, float* __restrict__ values, int n) {
  int i = thread_index();
  if (i >= n) return;
  const int term = terms[i];
  const float spread = spreads[i];
  float sum = 0, years = 0;
  for (int month = 0; month < term; ++month) {
    years += 1.0f / 12;
    float yield = spread + 0.03f + years * (0.0012f - 0.00002f * years);
    sum += __expf(-yield * years);
  }
  values[i] = payments[i] * sum;
}

void loans(bool fixed) {
  constexpr int n = 12 << 20;
  std::vector<int> host(kBatch);
  for (int& term : host) term = rng() % 16 == 0 ? 240 + 60 * (rng() % 3) : 6 + 6 * (rng() % 4);
  if (fixed) std::sort(host.begin(), host.end(), std::greater<int>());
  int* terms = repeated(host, n);
  float *payments = uniform(n, 100, 3000), *spreads = uniform(n, 0, 0.05);
  float* values = zeros<float>(n);
  measure([&] { value_loans<<<n / 256, 256>>>(terms, payments, spreads, values, n); });
}

// flatfield: removes a camera's dark frame and gain, with lanes down columns or (fixed) along rows.
template <bool AlongRows>
__global__ void correct_frame(const float* __restrict__ raw, const float* __restrict__ dark,
                              const float* __restrict__ gain, float* __restrict__ out, int side) {
  const int a = thread_index(), b = blockIdx.y;
  if (a >= side) return;
  const int i = AlongRows ? b * side + a : a * side + b;
  out[i] = fmaxf(raw[i] - dark[i], 0.0f) * gain[i];
}

void flatfield(bool fixed) {
  constexpr int side = 5120, n = side * side;
  float *raw = uniform(n, 0, 4095), *dark = uniform(n, 0, 60), *gain = uniform(n, 0.9, 1.1);
  float* out = zeros<float>(n);
  auto kernel = fixed ? correct_frame<true> : correct_frame<false>;
  measure([&] { kernel<<<dim3(side / 256, side), 256>>>(raw, dark, gain, out, side); });
}

// distances: squared distances between two sets of points, in plain or (fixed) padded tiles.
template <int Pad>
__global__ void pair_distances(const float* __restrict__ queries, const float* __restrict__ points,
                               float* __restrict__ out, int n) {
  __shared__ float q[32][32], p[32][32 + Pad];
  const int tx = threadIdx.x, ty = threadIdx.y;
#pragma unroll
  for (int r = 0; r < 32; r += 8) {
    q[ty + r][tx] = queries[(blockIdx.y * 32 + ty + r) * 32 + tx];
    p[ty + r][tx] = points[(blockIdx.x * 32 + ty + r) * 32 + tx];
  }
  __syncthreads();
  float sum[4] = {};
#pragma unroll
  for (int k = 0; k < 32; ++k) {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      float d = q[ty + 8 * r][k] - p[tx][k];
      sum[r] += d * d;
    }
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    out[(blockIdx.y * 32 + ty + 8 * r) * n + blockIdx.x * 32 + tx] = sum[r];
  }
}

void distances(bool fixed) {
  constexpr int n = 8192;
  float *queries = uniform(n * 32), *points = uniform(n * 32), *out = zeros<float>(n * n);
  auto kernel = fixed ? pair_distances<1> : pair_distances<0>;
  measure([&] { kernel<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(queries, points, out, n); });
}

// crossfade: blends two 8-bit video clips, one byte a thread or (fixed) sixteen.
template <int Width>
struct alignas(Width) Pixels {
  uint8_t at[Width];
};

template <int Width>
__global__ void blend_clips(const uint8_t* __restrict__ first, const uint8_t* __restrict__ second,
                            uint8_t* __restrict__ out, int n, int alpha) {
  using Group = Pixels<Width>;
  int i = thread_index();
  if (i >= n / Width) return;
  Group a = reinterpret_cast<const Group*>(first)[i], b = reinterpret_cast<const Group*>(second)[i];
  Group mixed;
#pragma unroll
  for (int k = 0; k < Width; ++k) mixed.at[k] = (a.at[k] * alpha + b.at[k] * (256 - alpha)) >> 8;
  reinterpret_cast<Group*>(out)[i] = mixed;
}

void crossfade(bool fixed) {
  constexpr int n = 128 << 20;
  uint8_t *first = uniform<uint8_t>(n, 0, 256), *second = uniform<uint8_t>(n, 0, 256);
  uint8_t* out = zeros<uint8_t>(n);
  measure([&] {
    if (fixed)
      blend_clips<16><<<n / 16 / 256, 256>>>(first, second, out, n, 90);
    else
      blend_clips<1><<<n / 256, 256>>>(first, second, out, n, 90);
  });
}

// communities: counts the graph edges into each community, globally or (fixed) per block first.
constexpr int kCommunities = 4096;

template <bool PerBlock>
__global__ void count_edges(const int4* __restrict__ labels, unsigned* counts, int n) {
  __shared__ unsigned local[PerBlock ? kCommunities : 1];
  if constexpr (PerBlock) {
    for (int c = threadIdx.x; c < kCommunities; c += blockDim.x) local[c] = 0;
    __syncthreads();
  }
  unsigned* target = PerBlock ? local : counts;
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    int4 label = labels[i];
    atomicAdd(&target[label.x], 1u);
    atomicAdd(&target[label.y], 1u);
    atomicAdd(&target[label.z], 1u);
    atomicAdd(&target[label.w], 1u);
  }
  if constexpr (PerBlock) {
    __syncthreads();
    for (int c = threadIdx.x; c < kCommunities; c += blockDim.x) atomicAdd(&counts[c], local[c]);
  }
}

void communities(bool fixed) {
  constexpr int edges = 72 << 20;
  int4* labels = reinterpret_cast<int4*>(uniform<int>(edges, 0, kCommunities));
  unsigned* counts = zeros<unsigned>(kCommunities);
  const int blocks = 4 * sm_count();
  auto kernel = fixed ? count_edges<true> : count_edges<false>;
  measure([&] { kernel<<<blocks, 512>>>(labels, counts, edges / 4); });
}

// density: a Gaussian kernel density estimate, with a double constant or (fixed) a float one.
constexpr int kSamples = 256;

template <class Constant>
__global__ void estimate_density(const float* __restrict__ samples, const float* __restrict__ xs,
                                 float* __restrict__ out, float inverse_width) {
  __shared__ float scaled[kSamples];
  scaled[threadIdx.x] = samples[threadIdx.x] * inverse_width;
  __syncthreads();
  const int i = thread_index();
  const float x = xs[i] * inverse_width;
  float sum = 0;
#pragma unroll 8
  for (int s = 0; s < kSamples; ++s) {
    float d = x - scaled[s];
    sum += exp(Constant(-0.5) * d * d);
  }
  out[i] = sum * inverse_width * (0.39894228f / kSamples);
}

void density(bool fixed) {
  constexpr int n = 4 << 20;
  float *samples = uniform(kSamples), *xs = uniform(n), *out = zeros<float>(n);
  auto kernel = fixed ? estimate_density<float> : estimate_density<double>;
  measure([&] { kernel<<<n / kSamples, kSamples>>>(samples, xs, out, 4.0f); });
}

// fir: filters sensor channels through a ring buffer, indexed at run time or (fixed) unrolled.
constexpr int kTaps = 32;

struct Taps {
  float at[kTaps];
};

template <int Unroll>
__global__ void filter_channels(const float* __restrict__ in, float* __restrict__ out, Taps taps,
                                int channels, int length) {
  const int channel = thread_index();
  if (channel >= channels) return;
  float ring[kTaps] = {};
  for (int start = 0; start < length; start += kTaps) {
#pragma unroll Unroll
    for (int t = 0; t < kTaps; ++t) {
      const int i = (start + t) * channels + channel;
      ring[t] = in[i];
      float sum = 0;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) sum += taps.at[k] * ring[(t - k) & (kTaps - 1)];
      out[i] = sum;
    }
  }
}

void fir(bool fixed) {
  constexpr int channels = 1 << 19, length = 4 * kTaps;
  float *in = uniform(channels * length), *out = zeros<float>(channels * length);
  Taps taps;
  for (int k = 0; k < kTaps; ++k) taps.at[k] = 0.1f * std::exp(-0.1f * k);
  auto kernel = fixed ? filter_channels<kTaps> : filter_channels<1>;
  measure([&] { kernel<<<channels / 256, 256>>>(in, out, taps, channels, length); });
}

// dense: a fully connected layer with ReLU, read from global memory or (fixed) through tiles.
template <bool Tiled>
__global__ void dense_layer(const float* __restrict__ in, const float* __restrict__ weights,
                            float* __restrict__ out, int inputs, int outputs) {
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * 32 + ty, column = blockIdx.x * 32 + tx;
  float sum[4] = {};
  for (int start = 0; start < inputs; start += 32) {
    if constexpr (Tiled) {
      __shared__ float a[32][32], w[32][32];
#pragma unroll
      for (int r = 0; r < 32; r += 8) {
        a[ty + r][tx] = in[(row + r) * inputs + start + tx];
        w[ty + r][tx] = weights[(start + ty + r) * outputs + column];
      }
      __syncthreads();
#pragma unroll
      for (int k = 0; k < 32; ++k) {
#pragma unroll
        for (int r = 0; r < 4; ++r) sum[r] += a[ty + 8 * r][k] * w[k][tx];
      }
      __syncthreads();
    } else {
#pragma unroll 8
      for (int k = 0; k < 32; ++k) {
        const float w = weights[(start + k) * outputs + column];
#pragma unroll
        for (int r = 0; r < 4; ++r) sum[r] += in[(row + 8 * r) * inputs + start + k] * w;
      }
    }
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) out[(row + 8 * r) * outputs + column] = fmaxf(sum[r], 0.0f);
}

void dense(bool fixed) {
  constexpr int batch = 4096, inputs = 512, outputs = 2048;
  float *in = uniform(batch * inputs), *weights = uniform(inputs * outputs);
  float* out = zeros<float>(batch * outputs);
  auto kernel = fixed ? dense_layer<true> : dense_layer<false>;
  const dim3 grid(outputs / 32, batch / 32), block(32, 8);
  measure([&] { kernel<<<grid, block>>>(in, weights, out, inputs, outputs); });
}

// rmsnorm: normalizes rows of 4096 activations, each held in one block's registers.
__global__ void __launch_bounds__(256)
    normalize_rows(const float4* __restrict__ in, const float4* __restrict__ gains,
                   float4* __restrict__ out) {
  const int base = blockIdx.x * 1024 + threadIdx.x;
  float4 v[4];
  float squares = 0;
#pragma unroll
  for (int k = 0; k < 4; ++k) v[k] = in[base + 256 * k];
#pragma unroll
  for (int k = 0; k < 4; ++k) squares += dot4(v[k], v[k]);
  const float s = rsqrtf(block_sum(squares) * (1.0f / 4096) + 1e-6f);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const float4 g = gains[threadIdx.x + 256 * k];
    out[base + 256 * k] =
        make_float4(v[k].x * s * g.x, v[k].y * s * g.y, v[k].z * s * g.z, v[k].w * s * g.w);
  }
}

void rmsnorm(bool) {
  constexpr int rows = 32768;
  float4 *in = uniform4(rows * 1024), *gains = uniform4(1024), *out = zeros<float4>(rows * 1024);
  measure([&] { normalize_rows<<<rows, 256>>>(in, gains, out); });
}

// mixer: shifts a complex radio signal in frequency by multiplying it with a carrier.
__global__ void mix_signal(const float4* __restrict__ signal, const float4* __restrict__ carrier,
                           float4* __restrict__ out, int n) {
  int i = thread_index();
  if (i >= n) return;
  const float4 a = signal[i], b = carrier[i];
  out[i] = make_float4(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x, a.z * b.z - a.w * b.w,
                       a.z * b.w + a.w * b.z);
}

void mixer(bool) {
  constexpr int n = 24 << 20;
  float4 *signal = uniform4(n), *carrier = uniform4(n), *out = zeros<float4>(n);
  measure([&] { mix_signal<<<n / 256, 256>>>(signal, carrier, out, n); });
}

// energy: reduces each frame of 8192 audio samples to its mean power.
__global__ void __launch_bounds__(256)
    frame_energy(const float4* __restrict__ samples, float* __restrict__ power) {
  const float4* frame = samples + size_t(blockIdx.x) * 2048 + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    const float4 v = frame[256 * k];
    sum += dot4(v, v);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) power[blockIdx.x] = sum * (1.0f / 8192);
}

void energy(bool) {
  constexpr int frames = 40960;
  float4* samples = uniform4(size_t(frames) * 2048);
  float* power = zeros<float>(frames);
  measure([&] { frame_energy<<<frames, 256>>>(samples, power); });
}

// henon: follows many orbits of the Henon map, whose chaos calls for double precision.
__global__ void __launch_bounds__(256)
    henon_orbits(double2* __restrict__ points, double a, double b) {
  const int i = blockIdx.x * 512 + threadIdx.x;
  double2 p = points[i], q = points[i + 256];
#pragma unroll 64
  for (int step = 0; step < 2048; ++step) {
    p = make_double2(fma(-p.x, p.x, fma(b, p.y, a)), p.x);
    q = make_double2(fma(-q.x, q.x, fma(b, q.y, a)), q.x);
  }
  points[i] = p;
  points[i + 256] = q;
}

void henon(bool) {
  const int blocks = 96 * sm_count();
  double2* points = reinterpret_cast<double2*>(uniform<double>(size_t(blocks) * 1024, -0.1, 0.1));
  measure([&] { henon_orbits<<<blocks, 256>>>(points, 1.4, 0.3); });
}

// shuffle: gathers training examples of 2048 features into a new random order.
__global__ void __launch_bounds__(256)
    gather_rows(const float4* __restrict__ table, const int* __restrict__ order,
                float4* __restrict__ out) {
  const float4* from = table + size_t(order[blockIdx.x]) * 512 + threadIdx.x;
  float4* to = out + size_t(blockIdx.x) * 512 + threadIdx.x;
  const float4 low = from[0], high = from[256];
  to[0] = low;
  to[256] = high;
}

void shuffle(bool) {
  constexpr int rows = 65536;
  std::vector<int> host(rows);
  std::iota(host.begin(), host.end(), 0);
  std::shuffle(host.begin(), host.end(), rng);
  int* order = repeated(host, rows);
  float4 *table = uniform4(rows * 512), *out = zeros<float4>(rows * 512);
  measure([&] { gather_rows<<<rows, 256>>>(table, order, out); });
}

struct Program {
  const char* name;
  const char* cause;
  void (*run)(bool fixed);
};

const Program kPrograms[] = {
    {"sgd", "tiny_launches", sgd},
    {"spmv", "small_grid", spmv},
    {"basket", "tail", basket},
    {"spectra", "low_occupancy", spectra},
    {"router", "idle_lanes", router},
    {"particles", "divergence", particles},
    {"loans", "imbalance", loans},
    {"flatfield", "uncoalesced", flatfield},
    {"distances", "bank_conflicts", distances},
    {"crossfade", "narrow_access", crossfade},
    {"communities", "atomics", communities},
    {"density", "fp64", density},
    {"fir", "local_memory", fir},
    {"dense", "low_reuse", dense},
    {"rmsnorm", "tuned", rmsnorm},
    {"mixer", "tuned", mixer},
    {"energy", "tuned", energy},
    {"henon", "tuned", henon},
    {"shuffle", "tuned", shuffle},
};

bool same(const char* a, const char* b) { return std::strcmp(a, b) == 0; }

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && same(argv[1], "--list")) {
    for (const Program& program : kPrograms) std::printf("%s\t%s\n", program.name, program.cause);
    return 0;
  }
  for (const Program& program : kPrograms) {
    if (argc != 3 || !same(argv[1], program.name)) continue;
    const bool fixed = same(argv[2], "fixed") && !same(program.cause, "tuned");
    if (!fixed && !same(argv[2], "slow")) break;
    program.run(fixed);
    return 0;
  }
  std::fprintf(stderr, "usage: kernels --list | kernels NAME slow|fixed (tuned: only slow)\n");
  return 1;
}
// NOLINTEND(modernize-loop-convert)
