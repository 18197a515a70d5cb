// Nineteen small GPU programs sized for an H100 or H200. Fourteen are slow for one reason each and
// have a fixed variant; five are well tuned. A run prints the median nanoseconds of 20 steps.
// Usage: kernels --list
//        kernels NAME slow|fixed
// NOLINTBEGIN(modernize-loop-convert): the recorded profiles are of these loops

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace {

using Step = std::function<void()>;

constexpr int kSteps = 20;
constexpr int kProcessors = 132;
constexpr int kBatch = 1 << 16;

void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

uint32_t RandomBits() {
  static std::mt19937 source(2024);
  return static_cast<uint32_t>(source());
}
int Below(int limit) { return static_cast<int>(RandomBits() % limit); }
float Between(float low, float high) { return low + (high - low) * (RandomBits() >> 8) * 0x1p-24f; }
float Signed() { return Between(-1.0f, 1.0f); }
float4 Signed4() { return {Signed(), Signed(), Signed(), Signed()}; }
uint4 RandomBits4() { return {RandomBits(), RandomBits(), RandomBits(), RandomBits()}; }

// Device memory lives until the process ends.
template <typename T>
T* Zeros(size_t count) {
  T* data = nullptr;
  Check(cudaMalloc(&data, count * sizeof(T)));
  Check(cudaMemset(data, 0, count * sizeof(T)));
  return data;
}

template <typename Make>
auto Batch(size_t count, Make make) {
  std::vector<decltype(make())> batch(count);
  std::generate(batch.begin(), batch.end(), make);
  return batch;
}

// Fills a new device array with copies of a host batch.
template <typename T>
T* Repeat(size_t count, const std::vector<T>& batch) {
  T* data = Zeros<T>(count);
  size_t done = std::min(count, batch.size());
  Check(cudaMemcpy(data, batch.data(), done * sizeof(T), cudaMemcpyHostToDevice));
  for (; done < count; done *= 2) {
    const size_t more = std::min(done, count - done);
    Check(cudaMemcpy(data + done, data, more * sizeof(T), cudaMemcpyDeviceToDevice));
  }
  return data;
}

template <typename Make>
auto Input(size_t count, Make make) {
  return Repeat(count, Batch(std::min<size_t>(count, kBatch), make));
}

__device__ int ThreadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ float Inverse(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

template <typename T>
__device__ T WarpSum(T value) {
  for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(0xffffffffu, value, gap);
  return value;
}

// Every thread of the block calls this, once per kernel, and gets the sum.
template <typename T>
__device__ T BlockSum(T value) {
  __shared__ T sums[32];
  const unsigned lane = threadIdx.x % 32;
  value = WarpSum(value);
  if (lane == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return WarpSum(lane < blockDim.x / 32 ? sums[lane] : T(0));
}

// Keeps a moving average of a model's 400 weight matrices. Fixed: one launch covers them all.
__global__ void AverageWeights(const float4* __restrict__ weights, float4* __restrict__ average,
                               float rate) {
  const int i = ThreadNumber();
  const float4 w = weights[i], a = average[i];
  average[i] = {a.x + rate * (w.x - a.x), a.y + rate * (w.y - a.y), a.z + rate * (w.z - a.z),
                a.w + rate * (w.w - a.w)};
}

Step WeightAverage(bool fixed) {
  constexpr int kMatrices = 400, kSize = 384 * 384 / 4;
  const float4* weights = Input(kMatrices * kSize, Signed4);
  float4* average = Input(kMatrices * kSize, Signed4);
  const int together = fixed ? kMatrices : 1;
  return [=] {
    for (int m = 0; m < kMatrices; m += together) {
      AverageWeights<<<together * kSize / 256, 256>>>(weights + m * kSize, average + m * kSize,
                                                      0.001f);
    }
  };
}

// Prices 24 Asian options by Monte Carlo. Fixed: 128 blocks share an option's paths instead of one.
__global__ void PriceOptions(const float4* __restrict__ options, float* prices, int paths) {
  constexpr int kDates = 64;
  const float4 option = options[blockIdx.y];  // Spot, strike, drift and volatility per date.
  float payoff = 0.0f;
  for (int path = ThreadNumber(); path < paths; path += gridDim.x * blockDim.x) {
    uint32_t state = path * 2654435761u + blockIdx.y;
    float growth = 0.0f, total = 0.0f;
#pragma unroll 8
    for (int date = 0; date < kDates; ++date) {
      state = state * 747796405u + 2891336453u;
      const uint32_t bits = (state ^ (state >> 15)) * 277803737u;
      const float shock = (__dp4a(bits, 0x01010101u, 0u) - 510.0f) * (1.0f / 147.8f);
      growth += option.z + option.w * shock;
      total += __expf(growth);
    }
    payoff += fmaxf(option.x * total * (1.0f / kDates) - option.y, 0.0f);
  }
  payoff = BlockSum(payoff);
  if (threadIdx.x == 0) atomicAdd(&prices[blockIdx.y], payoff / paths);
}

Step AsianOptions(bool fixed) {
  constexpr int kOptions = 24, kPaths = 1 << 18;
  const float4* options = Input(kOptions, [] {
    return float4{100.0f, Between(80.0f, 120.0f), 0.0002f, Between(0.01f, 0.04f)};
  });
  float* prices = Zeros<float>(kOptions);
  return [=] {
    Check(cudaMemsetAsync(prices, 0, kOptions * sizeof(float)));
    PriceOptions<<<dim3(fixed ? 128 : 1, kOptions), 512>>>(options, prices, kPaths);
  };
}

// Turns lidar points into voxel keys in the map's frame. Fixed: blocks of 256 threads, not 32.
__global__ void FindVoxels(const float4* __restrict__ points, uint32_t* __restrict__ keys,
                           float cosine, float sine) {
  const int i = ThreadNumber();
  const float4 p = points[i];
  const auto cell = [](float v) { return min(__float2uint_rd(v * 256.0f + 512.0f), 1023u); };
  keys[i] = cell(cosine * p.x - sine * p.y) | cell(sine * p.x + cosine * p.y) << 10 |
            cell(p.z) << 20 | (p.w > 0.5f ? 1u << 30 : 0u);
}

Step LidarVoxels(bool fixed) {
  constexpr int kPoints = 1 << 25;
  const float4* points = Input(kPoints, Signed4);
  uint32_t* keys = Zeros<uint32_t>(kPoints);
  const int threads = fixed ? 256 : 32;
  return [=] { FindVoxels<<<kPoints / threads, threads>>>(points, keys, 0.8f, 0.6f); };
}

// Lays one premultiplied image layer over another, with an opacity.
__global__ void BlendLayers(const float4* __restrict__ front, const float4* __restrict__ back,
                            float4* __restrict__ out, float opacity) {
  const int i = ThreadNumber();
  const float4 f = front[i], b = back[i];
  const float rest = 1.0f - opacity * f.w;
  out[i] = {opacity * f.x + rest * b.x, opacity * f.y + rest * b.y, opacity * f.z + rest * b.z,
            opacity * f.w + rest * b.w};
}

Step LayerBlend(bool) {
  constexpr int kPixels = 7680 * 4320;
  const auto pixel = [] {
    const float alpha = Between(0.0f, 1.0f);
    return float4{Between(0.0f, alpha), Between(0.0f, alpha), Between(0.0f, alpha), alpha};
  };
  const float4* front = Input(kPixels, pixel);
  const float4* back = Input(kPixels, pixel);
  float4* out = Zeros<float4>(kPixels);
  return [=] { BlendLayers<<<kPixels / 256, 256>>>(front, back, out, 0.7f); };
}

// Scores 144 ligand poses against a receptor. Fixed: 11 blocks per pose make the waves come out
// even, where one block per pose leaves 12 blocks for a second wave.
constexpr int kLigandAtoms = 128, kAtomsPerThread = 8, kSliceAtoms = 1024 * kAtomsPerThread;

__global__ void __launch_bounds__(1024, 1)
    ScorePoses(const float4* __restrict__ poses, const float4* __restrict__ receptor, float* scores,
               int slices) {
  __shared__ float4 ligand[kLigandAtoms];
  if (threadIdx.x < kLigandAtoms) {
    ligand[threadIdx.x] = poses[blockIdx.x * kLigandAtoms + threadIdx.x];
  }
  __syncthreads();
  float energy = 0.0f;
  for (int slice = blockIdx.y; slice < slices; slice += gridDim.y) {
    float4 atoms[kAtomsPerThread];
#pragma unroll
    for (int k = 0; k < kAtomsPerThread; ++k) {
      atoms[k] = receptor[slice * kSliceAtoms + k * 1024 + threadIdx.x];
    }
#pragma unroll 2
    for (int j = 0; j < kLigandAtoms; ++j) {
      const float4 other = ligand[j];
#pragma unroll
      for (int k = 0; k < kAtomsPerThread; ++k) {
        const float x = atoms[k].x - other.x, y = atoms[k].y - other.y, z = atoms[k].z - other.z;
        const float near = Inverse(0.5f + x * x + y * y + z * z), cube = near * near * near;
        energy += atoms[k].w * other.w * near + cube * (cube - 2.0f);
      }
    }
  }
  energy = BlockSum(energy);
  if (threadIdx.x == 0) atomicAdd(&scores[blockIdx.x], energy);
}

Step LigandDocking(bool fixed) {
  constexpr int kPoses = 144, kSlices = 11;
  const auto atom = [] { return float4{40 * Signed(), 40 * Signed(), 40 * Signed(), Signed()}; };
  const float4* poses = Input(kPoses * kLigandAtoms, atom);
  const float4* receptor = Input(kSlices * kSliceAtoms, atom);
  float* scores = Zeros<float>(kPoses);
  return [=] {
    Check(cudaMemsetAsync(scores, 0, kPoses * sizeof(float)));
    ScorePoses<<<dim3(kPoses, fixed ? kSlices : 1), 1024>>>(poses, receptor, scores, kSlices);
  };
}

// Scores card payments with a forest of decision trees. Fixed: shared memory is sized for the 16
// features in use, not for the 192 that the model format allows.
struct alignas(8) Node {
  int feature;
  float value;  // A threshold, or the score at a leaf.
};

__global__ void ScorePayments(const float* __restrict__ table, const Node* __restrict__ forest,
                              float* __restrict__ risk, int rows, int features, int trees) {
  extern __shared__ float staged[];
  const int row = ThreadNumber();
  float* mine = staged + threadIdx.x;
  for (int f = 0; f < features; ++f) mine[f * 128] = table[f * rows + row];
  float score = 0.0f;
#pragma unroll 1
  for (int tree = 0; tree < trees; ++tree, forest += 64) {
    int at = 1;
#pragma unroll
    for (int level = 0; level < 5; ++level) {
      const Node node = forest[at];
      at = 2 * at + (mine[node.feature * 128] > node.value);
    }
    score += forest[at].value;
  }
  risk[row] = Inverse(1.0f + __expf(-score));
}

Step FraudForest(bool fixed) {
  constexpr int kRows = 1 << 21, kFeatures = 16, kMostFeatures = 192, kTrees = 48;
  const float* table = Input(kRows * kFeatures, Signed);
  const Node* forest = Input(kTrees * 64, [] { return Node{Below(kFeatures), Signed()}; });
  float* risk = Zeros<float>(kRows);
  const int bytes = (fixed ? kFeatures : kMostFeatures) * 128 * sizeof(float);
  Check(cudaFuncSetAttribute(ScorePayments, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  return [=] {
    ScorePayments<<<kRows / 128, 128, bytes>>>(table, forest, risk, kRows, kFeatures, kTrees);
  };
}

// Simulates the servos of many seven-joint robot arms. Fixed: an arm gets 8 lanes, not 32.
__global__ void MoveJoints(const float4* __restrict__ starts, float2* __restrict__ ends, int joints,
                           int ticks) {
  const int joint = threadIdx.x, arm = blockIdx.x * blockDim.y + threadIdx.y;
  if (joint >= joints) return;
  const float4 start = starts[arm * joints + joint];  // Angle, speed, target and load.
  float angle = start.x, speed = start.y;
#pragma unroll 8
  for (int tick = 0; tick < ticks; ++tick) {
    const float torque = fminf(fmaxf(40.0f * (start.z - angle) - 6.0f * speed, -15.0f), 15.0f);
    speed += 0.002f * (torque - start.w * __sinf(angle) - 0.3f * speed * fabsf(speed));
    angle += 0.002f * speed;
  }
  ends[arm * joints + joint] = {angle, speed};
}

Step RobotArms(bool fixed) {
  constexpr int kArms = 1 << 18, kJoints = 7;
  const float4* starts = Input(kArms * kJoints, Signed4);
  float2* ends = Zeros<float2>(kArms * kJoints);
  const dim3 block = fixed ? dim3(8, 32) : dim3(32, 8);
  return [=] { MoveJoints<<<kArms / block.y, block>>>(starts, ends, kJoints, 256); };
}

// Sums the squared error between each frame of a video and its compressed copy.
__device__ uint32_t AddSquaredError(uint32_t a, uint32_t b, uint32_t sum) {
  const uint32_t gap = __vabsdiffu4(a, b);
  return __dp4a(gap, gap, sum);
}

__global__ void CompareFrames(const uint4* __restrict__ source, const uint4* __restrict__ copy,
                              unsigned long long* errors) {
  const int first = (blockIdx.y * gridDim.x + blockIdx.x) * 1024 + threadIdx.x;
  uint32_t sum = 0;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const uint4 a = source[first + k * 256], b = copy[first + k * 256];
    sum = AddSquaredError(a.x, b.x, AddSquaredError(a.y, b.y, sum));
    sum = AddSquaredError(a.z, b.z, AddSquaredError(a.w, b.w, sum));
  }
  sum = BlockSum(sum);
  if (threadIdx.x == 0) atomicAdd(&errors[blockIdx.y], static_cast<unsigned long long>(sum));
}

Step VideoError(bool) {
  constexpr int kFrames = 64, kSize = 4096 * 2160 / 16;
  const uint4* source = Input(kFrames * kSize, RandomBits4);
  const uint4* copy = Input(kFrames * kSize, RandomBits4);
  auto* errors = Zeros<unsigned long long>(kFrames);
  return [=] {
    Check(cudaMemsetAsync(errors, 0, kFrames * sizeof(*errors)));
    CompareFrames<<<dim3(kSize / 1024, kFrames), 256>>>(source, copy, errors);
  };
}

// Shades ray hits on four materials. Fixed: each block first groups its hits by material.
constexpr int kLights = 64;
__constant__ float4 lights[kLights];  // Direction and power.

template <typename Response>
__device__ float SumLights(float4 hit, Response response) {
  float sum = 0.0f;
#pragma unroll 8
  for (int k = 0; k < kLights; ++k) {
    const float4 light = lights[k];
    sum += light.w * response(__saturatef(hit.x * light.x + hit.y * light.y + hit.z * light.z));
  }
  return sum;
}

template <bool kGroup>
__global__ void ShadeHits(const float4* __restrict__ hits, const int* __restrict__ materials,
                          float* __restrict__ shades) {
  int i = ThreadNumber();
  if constexpr (kGroup) {
    __shared__ int counts[4], order[512];
    if (threadIdx.x < 4) counts[threadIdx.x] = 0;
    __syncthreads();
    const int own = materials[i];
    int place = atomicAdd(&counts[own], 1);
    __syncthreads();
    for (int m = 0; m < 3; ++m) place += m < own ? counts[m] : 0;
    order[place] = i;
    __syncthreads();
    i = order[threadIdx.x];
  }
  const float4 hit = hits[i];
  const float rough = hit.w;
  const int material = materials[i];
  float shade;
  if (material == 0) {  // Metal.
    shade = SumLights(hit, [=](float c) {
      const float spread = c * c * (rough - 1.0f) + 1.0f;
      return c * rough * Inverse(spread * spread);
    });
  } else if (material == 1) {  // Glass.
    shade = SumLights(hit, [=](float c) {
      const float edge = 1.0f - c, square = edge * edge;
      return c * (0.04f + (1.0f - rough) * square * square * edge);
    });
  } else if (material == 2) {  // Skin.
    shade = SumLights(hit, [=](float c) { return c * __expf(rough * (c - 1.0f)); });
  } else {  // Soap film.
    shade = SumLights(hit, [=](float c) { return c * (0.5f + 0.5f * __cosf(20.0f * rough * c)); });
  }
  shades[i] = shade;
}

Step RayShading(bool fixed) {
  constexpr int kHits = 1 << 23;
  const auto direction = [] {
    const float z = Signed(), turn = Between(0.0f, 6.2831853f), ring = std::sqrt(1.0f - z * z);
    return float4{ring * std::cos(turn), ring * std::sin(turn), z, Between(0.1f, 0.9f)};
  };
  Check(cudaMemcpyToSymbol(lights, Batch(kLights, direction).data(), sizeof(lights)));
  const float4* hits = Input(kHits, direction);
  const int* materials = Input(kHits, [] { return Below(4); });
  float* shades = Zeros<float>(kHits);
  const auto kernel = fixed ? ShadeHits<true> : ShadeHits<false>;
  return [=] { kernel<<<kHits / 512, 512>>>(hits, materials, shades); };
}

// Values each loan in a book of short loans and a few mortgages, month by month. Fixed: the book is
// stored with loans of like term side by side.
struct alignas(16) Loan {
  float balance, rate, payment;
  int months;
};

__global__ void ValueLoans(const Loan* __restrict__ loans, float* __restrict__ values) {
  const int i = ThreadNumber();
  const Loan loan = loans[i];
  float balance = loan.balance, weight = 1.0f, value = 0.0f;
  for (int month = 0; month < loan.months; ++month) {
    const float owed = balance * (1.0f + loan.rate);
    const float paid = fminf(owed, loan.payment + 0.002f * balance);
    const float failure = 0.0005f + 2e-8f * balance;
    weight *= 0.997f * (1.0f - failure);
    balance = owed - paid;
    value += weight * (paid + 0.6f * failure * balance);
  }
  values[i] = value;
}

Step LoanBook(bool fixed) {
  constexpr int kLoans = 1 << 24;
  auto book = Batch(kBatch, [] {
    const int months = Below(20) == 0 ? 360 : 6 + Below(13);
    const float balance = months * Between(200.0f, 900.0f), rate = Between(0.002f, 0.008f);
    return Loan{balance, rate, balance * (rate + 1.0f / months), months};
  });
  if (fixed)
    std::sort(book.begin(), book.end(), [](Loan a, Loan b) { return a.months > b.months; });
  const Loan* loans = Repeat(kLoans, book);
  float* values = Zeros<float>(kLoans);
  return [=] { ValueLoans<<<kLoans / 256, 256>>>(loans, values); };
}

// Follows sunlight down the columns of a weather model. Fixed: within a tile of 256 columns, the
// fields are stored level by level, not column by column.
constexpr int kLevels = 64, kWeatherTile = 256 * kLevels;

template <bool kByLevel>
__global__ void TraceSunlight(const float* __restrict__ depths, float* __restrict__ heating) {
  const int first = blockIdx.x * kWeatherTile + threadIdx.x * (kByLevel ? 1 : kLevels);
  float light = 1361.0f;
#pragma unroll 8
  for (int level = 0; level < kLevels; ++level) {
    const int i = first + level * (kByLevel ? 256 : 1);
    const float passed = light * __expf(-depths[i]);
    heating[i] = light - passed;
    light = passed;
  }
}

Step SolarHeating(bool fixed) {
  constexpr int kTiles = kProcessors * 24;
  const auto columns = Batch(kWeatherTile, [] { return Between(0.001f, 0.05f); });
  auto tile = columns;
  if (fixed) {
    for (int i = 0; i < kWeatherTile; ++i) tile[i % kLevels * 256 + i / kLevels] = columns[i];
  }
  const float* depths = Repeat(kTiles * kWeatherTile, tile);
  float* heating = Zeros<float>(kTiles * kWeatherTile);
  const auto kernel = fixed ? TraceSunlight<true> : TraceSunlight<false>;
  return [=] { kernel<<<kTiles, 256>>>(depths, heating); };
}

// Stretches short secrets into keys with many ChaCha rounds.
__device__ void Stir(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
  const auto turn = [](uint32_t x, int bits) { return __funnelshift_l(x, x, bits); };
  d = turn(d ^ (a += b), 16);
  b = turn(b ^ (c += d), 12);
  d = turn(d ^ (a += b), 8);
  b = turn(b ^ (c += d), 7);
}

__global__ void StretchKeys(const uint4* __restrict__ secrets, uint4* __restrict__ keys, uint4 salt,
                            int rounds) {
  const uint32_t i = ThreadNumber();
  const uint4 secret = secrets[i];
  uint4 a = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, b = secret, c = salt;
  uint4 d = {i, 0, 0, 0};
#pragma unroll 4
  for (int round = 0; round < rounds; ++round) {
    Stir(a.x, b.x, c.x, d.x);
    Stir(a.y, b.y, c.y, d.y);
    Stir(a.z, b.z, c.z, d.z);
    Stir(a.w, b.w, c.w, d.w);
    Stir(a.x, b.y, c.z, d.w);
    Stir(a.y, b.z, c.w, d.x);
    Stir(a.z, b.w, c.x, d.y);
    Stir(a.w, b.x, c.y, d.z);
  }
  keys[i] = {b.x + secret.x, b.y + secret.y, b.z + secret.z, b.w + secret.w};
}

Step KeyStretch(bool) {
  constexpr int kBlocks = kProcessors * 96;
  const uint4* secrets = Input(kBlocks * 256, RandomBits4);
  uint4* keys = Zeros<uint4>(kBlocks * 256);
  const uint4 salt = RandomBits4();
  return [=] { StretchKeys<<<kBlocks, 256>>>(secrets, keys, salt, 64); };
}

// Builds summed-area tables of 32 by 32 image patches, a warp to a patch. Fixed: rows in shared
// memory are 33 words apart, not 32.
__global__ void SumPatches(const float* __restrict__ patches, float* __restrict__ sums, int pitch) {
  extern __shared__ float tiles[];
  const int lane = threadIdx.x % 32, first = ThreadNumber() / 32 * 1024 + lane;
  float* tile = tiles + threadIdx.x / 32 * 32 * pitch;
  float sum = 0.0f;
#pragma unroll
  for (int y = 0; y < 32; ++y) tile[y * pitch + lane] = sum += patches[first + y * 32];
  __syncwarp();
  sum = 0.0f;
#pragma unroll
  for (int x = 0; x < 32; ++x) {
    sum += tile[lane * pitch + x];
    tile[lane * pitch + x] = sum;
  }
  __syncwarp();
#pragma unroll
  for (int y = 0; y < 32; ++y) sums[first + y * 32] = tile[y * pitch + lane];
}

Step PatchSums(bool fixed) {
  constexpr int kPatches = 1 << 16;
  const float* patches = Input(kPatches * 1024, [] { return Between(0.0f, 1.0f); });
  float* sums = Zeros<float>(kPatches * 1024);
  const int pitch = fixed ? 33 : 32, bytes = 4 * 32 * pitch * sizeof(float);
  return [=] { SumPatches<<<kPatches / 4, 128, bytes>>>(patches, sums, pitch); };
}

// Replaces poorly read DNA bases with N. Fixed: a lane moves 16 bases at a time, not one.
__device__ uint8_t Mask(uint8_t base, uint8_t quality) { return quality < 20 ? 'N' : base; }

__device__ uint32_t Mask(uint32_t bases, uint32_t qualities) {
  const uint32_t poor = __vcmpltu4(qualities, 20 * 0x01010101u);
  return (bases & ~poor) | ('N' * 0x01010101u & poor);
}

__device__ uint4 Mask(uint4 b, uint4 q) {
  return {Mask(b.x, q.x), Mask(b.y, q.y), Mask(b.z, q.z), Mask(b.w, q.w)};
}

template <typename T>
__global__ void MaskBases(const T* __restrict__ bases, const T* __restrict__ qualities,
                          T* __restrict__ out, int count) {
  for (int i = ThreadNumber(); i < count; i += gridDim.x * blockDim.x) {
    out[i] = Mask(__ldg(bases + i), __ldg(qualities + i));
  }
}

Step BaseMasking(bool fixed) {
  constexpr int kBases = 1 << 28, kBlocks = kProcessors * 64;
  const uint8_t* bases = Input(kBases, [] { return static_cast<uint8_t>("ACGT"[Below(4)]); });
  const uint8_t* qualities = Input(kBases, [] { return static_cast<uint8_t>(16 + Below(26)); });
  uint8_t* out = Zeros<uint8_t>(kBases);
  if (!fixed) return [=] { MaskBases<<<kBlocks, 256>>>(bases, qualities, out, kBases); };
  return [=] {
    MaskBases<<<kBlocks, 256>>>(reinterpret_cast<const uint4*>(bases),
                                reinterpret_cast<const uint4*>(qualities),
                                reinterpret_cast<uint4*>(out), kBases / 16);
  };
}

// Finds the air's velocity at probe points in a wake of vortices, tiled through shared memory.
__global__ void __launch_bounds__(256)
    SampleWake(const float2* __restrict__ probes, const float4* __restrict__ vortices,
               float2* __restrict__ velocities, int count) {
  __shared__ float4 tile[256];  // Position, strength and squared core radius.
  const int first = blockIdx.x * 1024 + threadIdx.x;
  float2 probe[4], velocity[4] = {};
#pragma unroll
  for (int k = 0; k < 4; ++k) probe[k] = probes[first + k * 256];
  for (int start = 0; start < count; start += 256) {
    tile[threadIdx.x] = vortices[start + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 256; ++j) {
      const float4 vortex = tile[j];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const float x = probe[k].x - vortex.x, y = probe[k].y - vortex.y;
        const float swirl = vortex.z * Inverse(vortex.w + x * x + y * y);
        velocity[k].x -= swirl * y;
        velocity[k].y += swirl * x;
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) velocities[first + k * 256] = velocity[k];
}

Step VortexWake(bool) {
  constexpr int kBlocks = kProcessors * 24, kVortices = 1024;
  const float2* probes = Input(kBlocks * 1024, [] { return float2{Signed(), Signed()}; });
  const float4* vortices =
      Input(kVortices, [] { return float4{Signed(), Signed(), Signed(), Between(0.001f, 0.01f)}; });
  float2* velocities = Zeros<float2>(kBlocks * 1024);
  return [=] { SampleWake<<<kBlocks, 256>>>(probes, vortices, velocities, kVortices); };
}

// Totals order lines by store. Fixed: a block adds up its own totals before adding to the table.
constexpr int kStores = 512;

template <bool kPerBlock>
__global__ void TotalSales(const int4* __restrict__ lines, int* totals, int count) {
  __shared__ int own[kPerBlock ? kStores : 1];
  if constexpr (kPerBlock) {
    for (int s = threadIdx.x; s < kStores; s += blockDim.x) own[s] = 0;
    __syncthreads();
  }
  for (int i = ThreadNumber(); i < count; i += gridDim.x * blockDim.x) {
    const int4 line = lines[i];  // Store, quantity, price and discount.
    atomicAdd((kPerBlock ? own : totals) + line.x, line.y * line.z - line.w);
  }
  if constexpr (kPerBlock) {
    __syncthreads();
    for (int s = threadIdx.x; s < kStores; s += blockDim.x) atomicAdd(&totals[s], own[s]);
  }
}

Step StoreSales(bool fixed) {
  constexpr int kLines = 1 << 24;
  const int4* lines = Input(
      kLines, [] { return int4{Below(kStores), 1 + Below(5), 100 + Below(2000), Below(50)}; });
  int* totals = Zeros<int>(kStores);
  const auto kernel = fixed ? TotalSales<true> : TotalSales<false>;
  return [=] {
    Check(cudaMemsetAsync(totals, 0, kStores * sizeof(int)));
    kernel<<<kProcessors * 4, 512>>>(lines, totals, kLines);
  };
}

// Advances the curing of resin in the cells of a mould. Fixed: constants are floats, not doubles.
template <typename Constant>
__global__ void CureResin(const float2* __restrict__ before, float2* __restrict__ after,
                          int ticks) {
  constexpr Constant kLogRate = 11.5, kBarrier = 7200.0, kSeed = 0.05, kWhole = 1.0;
  constexpr Constant kHeat = 120.0, kCooling = 0.02, kOven = 430.0;
  const int i = ThreadNumber();
  const float2 cell = before[i];
  float kelvin = cell.x, cured = cell.y;
  for (int tick = 0; tick < ticks; ++tick) {
    const float rate = exp(kLogRate - kBarrier / kelvin);
    const float change = rate * (kSeed + cured) * (kWhole - cured);
    kelvin += kHeat * change + kCooling * (kOven - kelvin);
    cured += change;
  }
  after[i] = {kelvin, cured};
}

Step ResinCure(bool fixed) {
  constexpr int kCells = 1 << 22;
  const float2* before =
      Input(kCells, [] { return float2{Between(380.0f, 440.0f), Between(0.0f, 0.3f)}; });
  float2* after = Zeros<float2>(kCells);
  const auto kernel = fixed ? CureResin<float> : CureResin<double>;
  return [=] { kernel<<<kCells / 256, 256>>>(before, after, 64); };
}

// Filters seismic traces with 32 taps over a ring of past samples. Fixed: the loop is unrolled by
// the length of the ring, so that the ring stays in registers.
constexpr int kTaps = 32, kTraces = 1 << 20;
__constant__ float taps[kTaps];

template <int kUnroll>
__global__ void FilterTraces(const float* __restrict__ in, float* __restrict__ out, int samples) {
  const int trace = ThreadNumber();
  float ring[kTaps] = {};
#pragma unroll 1
  for (int start = 0; start < samples; start += kTaps) {
#pragma unroll kUnroll
    for (int t = 0; t < kTaps; ++t) {
      const int i = (start + t) * kTraces + trace;
      ring[t] = in[i];
      float sum = 0.0f;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) sum += taps[k] * ring[(t - k) & (kTaps - 1)];
      out[i] = sum;
    }
  }
}

Step SeismicFilter(bool fixed) {
  constexpr int kSamples = 128;
  Check(cudaMemcpyToSymbol(taps, Batch(kTaps, Signed).data(), sizeof(taps)));
  const float* in = Input(kTraces * kSamples, Signed);
  float* out = Zeros<float>(kTraces * kSamples);
  const auto kernel = fixed ? FilterTraces<kTaps> : FilterTraces<1>;
  return [=] { kernel<<<kTraces / 256, 256>>>(in, out, kSamples); };
}

// Scales each token's 4096 activations (bfloat16) to unit root mean square, then applies gains.
__device__ float2 Unpack(uint32_t pair) {
  return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000u)};
}

__device__ float Squares(uint32_t pair) {
  const float2 v = Unpack(pair);
  return v.x * v.x + v.y * v.y;
}

__device__ uint32_t Rescale(uint32_t pair, uint32_t gains, float scale) {
  const float2 v = Unpack(pair), g = Unpack(gains);
  const __nv_bfloat162_raw out = __floats2bfloat162_rn(v.x * g.x * scale, v.y * g.y * scale);
  return out.x | static_cast<uint32_t>(out.y) << 16;
}

__global__ void NormalizeTokens(const uint4* __restrict__ in, const uint4* __restrict__ gains,
                                uint4* __restrict__ out) {
  const int first = blockIdx.x * 512 + threadIdx.x;
  uint4 v[2];
  float sum = 0.0f;
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    v[k] = in[first + k * 256];
    sum += Squares(v[k].x) + Squares(v[k].y) + Squares(v[k].z) + Squares(v[k].w);
  }
  const float scale = rsqrtf(BlockSum(sum) * (1.0f / 4096) + 1e-6f);
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    const uint4 g = gains[threadIdx.x + k * 256];
    out[first + k * 256] = {Rescale(v[k].x, g.x, scale), Rescale(v[k].y, g.y, scale),
                            Rescale(v[k].z, g.z, scale), Rescale(v[k].w, g.w, scale)};
  }
}

Step TokenNorm(bool) {
  constexpr int kTokens = 1 << 16;
  const auto eight = [] {
    const auto pair = [] { return (RandomBits() & 0x80ff80ffu) | 0x3f003f00u; };
    return uint4{pair(), pair(), pair(), pair()};
  };
  const uint4* in = Input(kTokens * 512, eight);
  const uint4* gains = Input(512, eight);
  uint4* out = Zeros<uint4>(kTokens * 512);
  return [=] { NormalizeTokens<<<kTokens, 256>>>(in, gains, out); };
}

struct Program {
  const char* name;
  const char* cause;
  Step (*prepare)(bool fixed);
};

constexpr Program kPrograms[] = {
    {"asian_options", "small_grid", AsianOptions},
    {"base_masking", "narrow_access", BaseMasking},
    {"fraud_forest", "low_occupancy", FraudForest},
    {"key_stretch", "tuned", KeyStretch},
    {"layer_blend", "tuned", LayerBlend},
    {"lidar_voxels", "small_blocks", LidarVoxels},
    {"ligand_docking", "tail", LigandDocking},
    {"loan_book", "imbalance", LoanBook},
    {"patch_sums", "bank_conflicts", PatchSums},
    {"ray_shading", "divergence", RayShading},
    {"resin_cure", "fp64", ResinCure},
    {"robot_arms", "idle_lanes", RobotArms},
    {"seismic_filter", "local_memory", SeismicFilter},
    {"solar_heating", "uncoalesced", SolarHeating},
    {"store_sales", "atomics", StoreSales},
    {"token_norm", "tuned", TokenNorm},
    {"video_error", "tuned", VideoError},
    {"vortex_wake", "tuned", VortexWake},
    {"weight_average", "tiny_launches", WeightAverage},
};

long long MedianNanoseconds(const Step& step) {
  cudaEvent_t marks[kSteps + 1];
  for (cudaEvent_t& mark : marks) Check(cudaEventCreate(&mark));
  Check(cudaDeviceSynchronize());
  Check(cudaEventRecord(marks[0]));
  for (int i = 0; i < kSteps; ++i) {
    step();
    Check(cudaGetLastError());
    Check(cudaEventRecord(marks[i + 1]));
  }
  Check(cudaDeviceSynchronize());
  float times[kSteps];
  for (int i = 0; i < kSteps; ++i) Check(cudaEventElapsedTime(&times[i], marks[i], marks[i + 1]));
  std::sort(times, times + kSteps);
  return std::llround((times[kSteps / 2 - 1] + times[kSteps / 2]) * 0.5e6);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  if (argc == 2 && words[1] == "--list") {
    for (const Program& program : kPrograms) std::printf("%s\t%s\n", program.name, program.cause);
    return 0;
  }
  for (const Program& program : kPrograms) {
    if (argc != 3 || words[1] != program.name) continue;
    const bool fixed = words[2] == "fixed" && std::string(program.cause) != "tuned";
    if (!fixed && words[2] != "slow") break;
    std::printf("%lld\n", MedianNanoseconds(program.prepare(fixed)));
    return 0;
  }
  std::fprintf(stderr, "usage: kernels --list | kernels NAME slow|fixed (tuned ones: slow only)\n");
  return 1;
}
// NOLINTEND(modernize-loop-convert)
