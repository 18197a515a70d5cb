// Counts against closed forms, over random geometries, masks and loop bounds.
// lint flags: -DAUTOKERNEL_EMULATE
#include "emulator/harness.hpp"

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>

namespace {

using Count = std::uint64_t;

struct Bounds {
  unsigned columns;  ///< of a strided loop that every thread makes
  unsigned active;   ///< threads that do not leave
  unsigned period;   ///< a thread's phase is its number modulo this
  unsigned live;     ///< phases for which the mask is true
  unsigned limit;    ///< the trip that breaks
  bool waits;
};

__device__ double load_in_helper(const double* from, bool wanted) { return AK_LOAD(from, wanted); }

__global__ void random_work(double* memory, Bounds bounds) {
  AK_KERNEL(bounds.active);
  AK_FOR(unsigned c = thread_in_block(); c < bounds.columns; c += block_size()) {
    continue;
  }
  if (bounds.waits) __syncthreads();
  if (AK_EXIT_IF(thread_in_grid() >= bounds.active)) return;
  const unsigned phase = thread_in_grid() % bounds.period;
  AK_STORE(reinterpret_cast<short*>(memory + 1) + thread_in_grid(), 1, phase < bounds.live);
  if (bounds.waits) __syncwarp();
  unsigned trip = 0;
  AK_WHILE(trip < phase) {
    load_in_helper(memory, trip % 2 == 0);
    if (++trip == bounds.limit) break;
  }
}

template <class Line>
Line line_of(const std::vector<Line>& lines, const char* start) {
  for (const Line& line : lines) {
    if (line.macro.rfind(start, 0) == 0) return line;
  }
  return {};
}

std::vector<Count> counts_of(const autokernel::Site& site) {
  return {site.total, site.false_count, site.bytes};
}

std::vector<Count> counts_of(const autokernel::Loop& loop) {
  Count in_histogram = 0;
  for (const auto& bucket : loop.histogram) in_histogram += bucket.count;
  CHECK(in_histogram == loop.entries);
  return {loop.entries, loop.trips, loop.min_trips, loop.max_trips};
}

TEST_CASE_ANYWHERE("counts agree with closed forms for random geometries, masks and loop bounds") {
  std::mt19937 engine(3);
  const auto up_to = [&](unsigned most) { return 1 + static_cast<unsigned>(engine() % most); };
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    const dim3 grid{up_to(4), up_to(3), up_to(2)};
    const dim3 block{up_to(40), up_to(5), up_to(3)};
    const unsigned blocks = grid.x * grid.y * grid.z;
    const unsigned size = block.x * block.y * block.z;
    const unsigned threads = blocks * size;
    const Bounds bounds{up_to(3000) - 1, up_to(threads), up_to(70),
                        up_to(70) - 1,   up_to(50),      round % 2 == 0};
    const unsigned launches = up_to(2);
    const autokernel::Profile profile = profile_of([&] {
      for (unsigned i = 0; i < launches; ++i)
        output_of(random_work, {grid, block}, 2 + threads / 4, bounds);
    });

    Count stores = 0, trips = 0, loads = 0;
    for (unsigned phase = 0; phase < bounds.period; ++phase) {
      const Count in_phase = launches * (bounds.active / bounds.period +
                                         (phase < bounds.active % bounds.period ? 1 : 0));
      stores += phase < bounds.live ? in_phase : 0;
      trips += in_phase * std::min(phase, bounds.limit);
      loads += in_phase * ((std::min(phase, bounds.limit) + 1) / 2);
    }
    const Count all = launches * threads, active = launches * bounds.active;
    const Count longest = std::min({bounds.period - 1, bounds.active - 1, bounds.limit});
    using Counts = std::vector<Count>;
    CHECK(counts_of(line_of(profile.sites, "AK_EXIT_IF")) == Counts{all, all - active, 0});
    CHECK(counts_of(line_of(profile.sites, "AK_STORE")) ==
          Counts{active, active - stores, 2 * stores});
    CHECK(counts_of(line_of(profile.sites, "AK_LOAD")) == Counts{trips, trips - loads, 8 * loads});
    CHECK(counts_of(line_of(profile.loops, "AK_WHILE")) == Counts{active, trips, 0, longest});
    CHECK(counts_of(line_of(profile.loops, "AK_FOR")) ==
          Counts{all, launches * blocks * bounds.columns, bounds.columns / size,
                 (bounds.columns + size - 1) / size});
    CHECK(profile.warnings.empty());
  }
}

constexpr float lowest = -8;
constexpr const float* no_row = nullptr;

struct Traits {
  static constexpr int padding = 3;
  static constexpr bool prefetches = false;
};

/// A mask that can be neither copied nor converted implicitly.
struct Always {
  Always() = default;
  Always(const Always&) = delete;
  __device__ explicit operator bool() const { return true; }
};

__global__ void use_constants(float* out) {
  AK_KERNEL();
  const float* const row = out;
  const bool never = threadIdx.x > 0;
  out[0] = AK_LOAD(row, never, lowest);
  out[1] = AK_LOAD(row, never, Traits::padding);
  out[2] = AK_LOAD(&row, never, no_row) == nullptr ? 1 : 0;
  AK_READ(row, 16, Traits::prefetches);
  AK_WRITE(out, 16, Always{});
}

TEST_CASE_ANYWHERE("constants from outside the kernel serve as fallbacks and masks") {
  const autokernel::Profile profile = profile_of(
      [] { CHECK(output_of(use_constants, {1, 1}, 3) == std::vector<float>{-8, 3, 1}); });
  CHECK(counts_of(line_of(profile.sites, "AK_READ")) == std::vector<Count>{1, 1, 0});
  CHECK(counts_of(line_of(profile.sites, "AK_WRITE")) == std::vector<Count>{1, 0, 16});
}

template <int First, int Second>
constexpr bool is_less = First < Second;

struct Sixteen {
  int values[16];
};

__global__ void without_masks(int* out) {
  AK_KERNEL();
  int* next = out + 2 + threadIdx.x;
  AK_STORE(next++, 5);
  atomicAdd(AK_WRITE(out), AK_LOAD(--next));
  // Commas in the last argument do not make it several.
  AK_STORE(out + 1, 7, is_less<1, 2>);
  *next += AK_LOAD(reinterpret_cast<const Sixteen*>(out), false,
                   Sixteen{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}})
               .values[15];
}

TEST_CASE_ANYWHERE("loads, stores and atomics need no mask") {
  const autokernel::Profile profile = profile_of(
      [] { CHECK(output_of(without_masks, {1, 3}, 5) == std::vector<int>{15, 7, 20, 20, 20}); });
  for (const char* macro : {"AK_STORE(next", "AK_LOAD(--next", "AK_WRITE"})
    CHECK(counts_of(line_of(profile.sites, macro)) == std::vector<Count>{3, 0, 12});
}

__device__ float4 load_four(const float* from) { return *reinterpret_cast<const float4*>(from); }

__global__ void packed_tiles(float* out, unsigned packs) {
  AK_KERNEL(packs);
  const auto store = [&](unsigned pack, float sum) {
    *AK_WRITE(out + 4 * std::size_t{pack}) = sum;
  };
  AK_FOR_STATIC(unsigned tile = 0; tile < 4; ++tile) {
    const unsigned pack = tile * blockDim.x + threadIdx.x;
    if (AK_EXIT_IF(pack >= packs)) break;
    const float4 four = load_four(AK_READ(out + 4 * std::size_t{pack}, sizeof(float4)));
    store(pack, four.x + four.w);
  }
}

TEST_CASE_ANYWHERE("a packed load counts its whole size, and a trip that a guard breaks counts") {
  // Of 32 threads, 6 load three packs and break on trip 4. The rest load two and break on trip 3.
  constexpr Count packs = 70, trips = 6 * 4 + 26 * 3;
  const autokernel::Profile profile =
      profile_of([] { output_of(packed_tiles, {1, 32}, 4 * packs, unsigned{packs}); });
  using Counts = std::vector<Count>;
  CHECK(counts_of(line_of(profile.loops, "AK_FOR_STATIC")) == Counts{32, trips, 3, 4});
  CHECK(counts_of(line_of(profile.sites, "AK_EXIT_IF")) == Counts{trips, 32, 0});
  CHECK(counts_of(line_of(profile.sites, "AK_READ")) == Counts{packs, 0, 16 * packs});
  CHECK(counts_of(line_of(profile.sites, "AK_WRITE")) == Counts{packs, 0, 4 * packs});
}

template <int Width>
__global__ void narrow(int* /*unused*/, int rows) {
  AK_KERNEL(rows);
  // clang-format off
  AK_MASK(threadIdx.x < Width); AK_MASK(threadIdx.x < Width);
  // clang-format on
}

TEST_CASE_ANYWHERE("splits name the kernel, op and values, and identical macros stay separate") {
  const autokernel::Profile profile = profile_of([] {
    in_op("a", [] { output_of(narrow<8>, {1, 32}, 1, 5); });
    in_op("b", [] { output_of(narrow<20>, {1, 32}, 1, 6); });
    in_op("b", [] { output_of(narrow<20>, {2, 32}, 1, 6); });
  });
  REQUIRE(profile.sites.size() == 2);
  std::vector<std::string> splits;
  for (const autokernel::SiteSplit& split : profile.sites[1].splits) {
    splits.push_back(split.kernel + ' ' + split.op + ' ' + split.values.at(0).name + '=' +
                     std::to_string(split.values[0].value) + ' ' +
                     std::to_string(split.launches.value_or(0)) + "x " +
                     std::to_string(split.false_count));
  }
  std::sort(splits.begin(), splits.end());
  CHECK(splits == std::vector<std::string>{
                      "void (anonymous namespace)::narrow<20>(int*, int) b[] rows=6 2x 36",
                      "void (anonymous namespace)::narrow<8>(int*, int) a[] rows=5 1x 24"});
}

}  // namespace

static __global__ void two_on_a_line(unsigned live) {
  AK_KERNEL();
  // clang-format off
  AK_MASK(threadIdx.x < live); live /= 2; AK_MASK(threadIdx.x < live);
  // clang-format on
  AK_FOR(unsigned i = 0; i < live; ++i) {
  }
}

TEST_CASE_ANYWHERE("per_launch keeps the first launches' counts apart") {
  const autokernel::Profile profile = launches_of(
      [] {
        for (const unsigned live : {8U, 20U, 30U}) autokernel::launch(two_on_a_line, {3, 32}, live);
      },
      2);
  REQUIRE(profile.launches.size() == 2);
  for (const unsigned i : {0U, 1U}) {
    const autokernel::KernelLaunch& launch = profile.launches[i];
    const unsigned live = i == 0 ? 8 : 20;
    REQUIRE(launch.sites.size() == 2);
    CHECK(launch.grid[0] == 3);
    CHECK(launch.duration_ns.has_value() == (profile.source == "cupti"));
    CHECK(profile.sites.at(launch.sites[1].index).ordinal == 1);
    CHECK(launch.sites[0].false_count == 3 * (32 - live));
    CHECK(launch.sites[1].false_count == 3 * (32 - live / 2));
    CHECK(launch.loops.at(0).trips == 96 * live / 2);
  }
  CHECK(profile.sites.at(0).total == 3 * 96);
}

static __global__ void guarded_above(float* x, unsigned first, unsigned end) {
  const unsigned i = thread_in_grid();
  if (i < first || i >= end) return;
  AK_KERNEL(end);
  AK_STORE(x + i, 1.0F, true);
}

TEST_CASE_ANYWHERE("threads that return above AK_KERNEL count nothing") {
  const autokernel::Profile profile = profile_of([] {
    for (const unsigned first : {0U, 0U, 1U, 64U})
      output_of(guarded_above, {4, 32}, 128, first, 100U);
  });
  REQUIRE(profile.sites.size() == 1);
  constexpr Count stores = 100 + 100 + 99 + 36;
  CHECK(counts_of(profile.sites[0]) == std::vector<Count>{stores, 0, 4 * stores});
  CHECK(profile.sites[0].exact);
  CHECK(profile.sites[0].splits.at(0).values.at(0).value == 100);
}

static __device__ void pair_in_helper(const double* memory, unsigned number) {
  AK_SCOPE();
  static_cast<void>(AK_LOAD(memory, number % 2 == 0));
  if (number % 3 == 0) static_cast<void>(AK_READ(memory, number));
}

static __global__ void ragged_rounds(double* memory, unsigned rounds, unsigned period) {
  AK_KERNEL(period);
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned trips = (thread_in_grid() + round) % period;
    AK_FOR(unsigned i = 0; i < trips; ++i) {
      continue;
    }
    pair_in_helper(memory, trips);
  }
}

TEST_CASE_ANYWHERE("an inner loop may make another number of trips at each entry") {
  constexpr unsigned rounds = 600;
  for (const unsigned period : {2U, 6U, 30U}) {
    CAPTURE(period);
    const autokernel::Profile profile =
        profile_of([&] { output_of(ragged_rounds, {3, 40}, 1, rounds, period); });
    // Each trip count below the period occurs equally often.
    constexpr Count entries = 120 * rounds;
    const Count each = entries / period;
    const Count thirds = (period + 2) / 3;
    using Counts = std::vector<Count>;
    const autokernel::Loop loop = line_of(profile.loops, "AK_FOR");
    CHECK(counts_of(loop) == Counts{entries, entries * (period - 1) / 2, 0, period - 1});
    for (const auto& bucket : loop.histogram)
      CHECK(bucket.count == each * (std::min<Count>(bucket.high + 1, period) - bucket.low));
    CHECK(counts_of(line_of(profile.sites, "AK_LOAD")) ==
          Counts{entries, entries / 2, 4 * entries});
    CHECK(counts_of(line_of(profile.sites, "AK_READ")) ==
          Counts{each * thirds, 0, each * 3 * thirds * (thirds - 1) / 2});
  }
}
