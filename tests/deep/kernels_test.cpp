// Kernels whose deeper counts are the same on a GPU and in the emulator.
// lint flags: -DAUTOKERNEL_EMULATE -DAUTOKERNEL_DEEP
#include "deep/patterns.hpp"
#include "deep/random_requests.hpp"
#include "deep/reference.hpp"
#include "emulator/harness.hpp"
#include "fake/views.hpp"

#ifndef __CUDACC__
#include "deep/patterns.cu"
#endif

#include <cstddef>
#include <string>
#include <vector>

using fake::at_macro;
using fake::contains;
using fake::warnings_in;

namespace {

__global__ void follow_plans(const LanePlan* plans, char* global, unsigned number) {
  AK_KERNEL(number);
  __shared__ __align__(16) char shared[planned_bytes];
  const LanePlan plan = plans[number * 32 + threadIdx.x];
  if (!plan.is_active) return;
  char* at = (plan.is_shared ? shared : global) + plan.offset;
  if (number % 2 == 0) {
    AK_READ(at, plan.bytes, plan.on);
  } else {
    AK_WRITE(at, plan.bytes, plan.on);
  }
}

__device__ float unscoped_load(const float* at, bool on) { return AK_LOAD(at, on); }

__device__ void scoped_store(float* at, float value) {
  AK_SCOPE();
  AK_STORE(at, value);
}

__global__ void ragged(float* x, unsigned columns) {
  AK_KERNEL(columns);
  float sum = 0;
  AK_FOR(unsigned c = threadIdx.x; c < columns; c += 32) sum += *AK_READ(x + c);
  for (unsigned c = threadIdx.x; c < columns; c += 32) sum += AK_LOAD(x + 1 + c);
  AK_FOR_STATIC(unsigned i = 0; i < 4; ++i) {
    sum += x[i];
    if (AK_EXIT_IF(i == threadIdx.x)) break;
  }
  scoped_store(x + columns + 2 * threadIdx.x, sum);
  // This comes last, since a write to the table while some lanes wait can leave the warp diverged.
  AK_FOR_UNROLL(4, unsigned c = threadIdx.x; c < columns; c += 32) {
    sum += unscoped_load(x + c, true);
  }
  x[columns + 2 * threadIdx.x] = sum;
}

__global__ void triangle(float* x) {
  AK_KERNEL();
  AK_FOR(unsigned round = 0; round < 3; ++round) {
    AK_FOR(unsigned i = 0; i < threadIdx.x % 4 + round; ++i) *AK_WRITE(x + threadIdx.x) += 1;
    __syncthreads();
  }
  unsigned trips = 0;
  AK_WHILE(x[threadIdx.x] >= 0) {
    if (++trips > threadIdx.x % 2 * 4) return;
  }
}

__global__ void spinning(unsigned* lock) {
  AK_KERNEL();
  AK_WHILE(atomicCAS(lock, 0, 1) != 0) {
  }
  atomicAdd(AK_WRITE(lock + 1), 1);
  atomicExch(lock, 0);
}

constexpr int fallback = 9;

struct Doubling {
  unsigned value;
  __device__ void operator=(int half) { value = 2 * half; }  // NOLINT(*-assign*): on purpose
};

__global__ void evaluations(unsigned* failed, float* floats) {
  AK_KERNEL();
  const bool on = threadIdx.x % 2 == 0;
  unsigned local[2] = {5, 6};
  unsigned order = 0;
  const auto step = [&](unsigned digit) { return (order = order * 10 + digit) * 0; };
  const unsigned got = AK_LOAD(local + step(2), step(1) == 0 && on, step(3) + fallback);
  EXPECT(got == (on ? 5 : 9) && order == (on ? 12 : 13));
  order = 0;
  AK_STORE(local + step(3) + threadIdx.x / 16, step(2) + 7, step(1) == 0 && on);
  EXPECT((local[threadIdx.x / 16] == 7) == on && order == (on ? 123 : 1));
  Doubling doubling{1};
  AK_STORE(&doubling, fallback, on);
  EXPECT(doubling.value == (on ? 18 : 1));
  volatile float* mine = floats + threadIdx.x;
  AK_STORE(mine, 3, true);
  EXPECT(AK_LOAD(mine, on, fallback) == (on ? 3.0F : 9.0F));
}

template <class T>
struct Buffer {
  explicit Buffer(std::size_t size) { REQUIRE(cudaMalloc(&data, size * sizeof(T)) == cudaSuccess); }
  ~Buffer() { cudaFree(data); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  T* data = nullptr;
};

std::string requests_at(const autokernel::Profile& profile, const char* macro) {
  return format_requests(at_macro(profile.sites, macro).requests);
}

autokernel::Requests reference_cost(const Shape& shape, bool is_shared, bool is_load) {
  std::vector<LanePlan> plans;
  for (const int element : shape.elements) {
    plans.push_back({true, element != masked_off, is_shared,
                     static_cast<unsigned>(element * shape.bytes),
                     static_cast<unsigned>(shape.bytes)});
  }
  autokernel::Requests sum;
  for (unsigned warp = 0; warp < pattern_warps; ++warp)
    add_reference_request(sum, plans.data(), is_load);
  return sum;
}

}  // namespace

TEST_CASE_ANYWHERE("sectors and bank conflicts are what arithmetic says for each pattern") {
  const std::vector<Pattern> all = patterns();
  const auto profile = profile_of([&] { CHECK(launch_patterns(all)); });
  for (const std::string macro :
       {"AK_LOAD(global", "AK_STORE(global", "AK_LOAD(shared", "AK_STORE(shared"}) {
    const bool is_shared = contains(macro, "shared");
    const bool is_load = contains(macro, "LOAD");
    const auto counted = requests_by_value(profile, all.size(), macro.c_str());
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Pattern& pattern = all[i];
      INFO(macro, ": ", pattern.name);
      autokernel::Requests expected = reference_cost(pattern.shape, is_shared, is_load);
      CHECK(format_requests(counted[i]) == format_requests(expected));
      if (!pattern.cost) continue;
      if (is_shared) {
        expected.bank_conflicts = pattern_warps * (is_load ? pattern.cost->load_conflicts
                                                           : pattern.cost->store_conflicts);
      } else {
        expected.sectors = pattern_warps * pattern.cost->sectors;
        expected.ideal_sectors = pattern_warps * pattern.cost->ideal_sectors;
      }
      CHECK(format_requests(counted[i]) == format_requests(expected));
    }
  }
}

TEST_CASE_ANYWHERE("random requests agree with the byte-by-byte reference") {
  const Buffer<LanePlan> on_device(std::size_t{planned_launches} * 32);
  const Buffer<char> global(planned_bytes);
  check_random_requests(11, [&](const std::vector<LanePlan>& plans) {
    cudaMemcpy(on_device.data, plans.data(), plans.size() * sizeof(LanePlan),
               cudaMemcpyHostToDevice);
    return profile_of([&] {
      for (unsigned i = 0; i < planned_launches; ++i)
        autokernel::launch(follow_plans, {1, 32}, on_device.data, global.data, i);
    });
  });
}

TEST_CASE_ANYWHERE("a ragged loop's last trip is one request, however the loop is unrolled") {
  // 8 lanes make 32 trips, and 24 make 31.
  const auto profile = profile_of([] { output_of(ragged, {1, 32}, 1100, 1000U); });
  CHECK(warnings_in(profile) == "");
  const std::string aligned = "32 on, 0 off, 0 split, 125/125 sectors, 0/0 conflicts";
  CHECK(requests_at(profile, "AK_READ(x + c") == aligned);
  CHECK(requests_at(profile, "AK_LOAD(at") == aligned);
  CHECK(requests_at(profile, "AK_LOAD(x + 1") ==
        "32 on, 0 off, 0 split, 157/125 sectors, 0/0 conflicts");
  CHECK(requests_at(profile, "AK_EXIT_IF") == "0 on, 0 off, 4 split, 0/0 sectors, 0/0 conflicts");
  CHECK(requests_at(profile, "AK_STORE") == "1 on, 0 off, 0 split, 8/4 sectors, 0/0 conflicts");
  CHECK(at_macro(profile.loops, "AK_FOR(").idle_trips == 24);
  CHECK(at_macro(profile.loops, "AK_FOR_UNROLL").idle_trips == 24);
  CHECK(at_macro(profile.loops, "AK_FOR_STATIC").idle_trips == 3 + 2 + 1);

  const std::string report = report_of(profile);
  CHECK_CONTAINS(report, "Warps: 0.0% wholly on, 0.0% wholly off, 100.0% split");
  CHECK_CONTAINS(report, "157     125  1.26x");
  CHECK_CONTAINS(report, "lanes are idle for 24 trips (2.3%)");
  CHECK_FALSE(contains(report, "Shared memory ("));
}

TEST_CASE_ANYWHERE("lanes idle only for their own warp, in nested loops and after a return") {
  // A whole warp and one of 8 lanes, in each of two launches.
  const auto profile = launches_of(
      [] {
        for (int i = 0; i < 2; ++i) output_of(triangle, {1, 40}, 40);
      },
      2);
  CHECK(at_macro(profile.loops, "AK_FOR(unsigned round").idle_trips == 0);
  CHECK(at_macro(profile.loops, "AK_FOR(unsigned i").idle_trips == 2 * 3 * 10 * (3 + 2 + 1));
  CHECK(at_macro(profile.loops, "AK_WHILE").idle_trips == 2 * 20 * 4);
  // Of each warp's 3 + 4 + 5 trips, one in each round has a quarter of the lanes, one a half and
  // one three quarters. The small warp's always fit one sector.
  REQUIRE(profile.launches.size() == 2);
  CHECK(format_requests(fake::the_only(profile.launches[1].sites).requests) ==
        "24 on, 0 off, 0 split, 60/42 sectors, 0/0 conflicts");
}

TEST_CASE_ANYWHERE("a lock that lanes of one warp take in turns does not hang") {
  const auto profile = profile_of([] { CHECK(output_of(spinning, {2, 64}, 2)[1] == 128); });
  CHECK(warnings_in(profile) == "");
  CHECK(fake::the_only(profile.loops).idle_trips.has_value());
}

TEST_CASE_ANYWHERE("arguments are evaluated as in a plain build, and local memory has no sectors") {
  const Buffer<float> floats(32);
  const auto profile =
      profile_of([&] { CHECK(failed_line(evaluations, {1, 32}, floats.data) == 0); });
  CHECK(requests_at(profile, "AK_STORE(local") ==
        "0 on, 0 off, 1 split, 0/0 sectors, 0/0 conflicts");
  CHECK(requests_at(profile, "AK_LOAD(mine") == "0 on, 0 off, 1 split, 4/2 sectors, 0/0 conflicts");
}

TEST_CASE_ANYWHERE("the report ranks shared accesses by their conflicts") {
  // In pairs, so that a load serves the whole warp together, and a store each half.
  const Pattern pairs{"", shape_of(8, [](int lane) { return lane / 2 * 16; }), {}};
  const std::string report = report_of(profile_of([&] { launch_patterns({pairs}); }));
  CHECK_CONTAINS(report, "45  15.00x  AK_LOAD(shared");
  CHECK_CONTAINS(report, "42  14.00x  AK_STORE(shared");
  CHECK(report.find("15.00x") < report.find("14.00x"));
}

#ifndef __CUDACC__
TEST_CASE("a file without the switch links with these, and has no deeper counts") {
  const auto profile = profile_of([] {
    launch_after_profile_hpp();
    output_of(triangle, {1, 32}, 32);
  });
  CHECK(warnings_in(profile) == "");
  CHECK(requests_at(profile, "AK_MASK") == "none");
  CHECK(requests_at(profile, "AK_WRITE") != "none");
}
#endif
