// The profile and the report of emulated launches.
// lint flags: -DAUTOKERNEL_EMULATE
#include "emulator/harness.hpp"
#include "support/stderr.hpp"

#include <sched.h>

#include <cmath>
#include <string>
#include <thread>

namespace {

constexpr int softmax_line = __LINE__ + 3;
__global__ void softmax_rows(unsigned cols) {
  AK_KERNEL(cols);
  AK_MASK(threadIdx.x < cols);
  AK_FOR(unsigned c = threadIdx.x; c < 48; c += 32) {
    continue;
  }
}

__global__ void gemm_tiles() { AK_MASK(threadIdx.x != 0); }
__global__ void unannotated() {}

autokernel::Profile three_kernels() {
  return profile_of([] {
    in_op("attend", [] { autokernel::launch(softmax_rows, {10, 32}, 24); });
    autokernel::launch(gemm_tiles, {30, 32});
    autokernel::launch(unannotated, {99, 32});
  });
}

TEST_CASE("the profile's source is the emulator, and it has no times") {
  autokernel::Profile profile;
  CHECK(sample::stderr_of([&] { profile = three_kernels(); }) == "");
  CHECK(profile.source == "emulator");
  CHECK(profile.warnings.empty());
  CHECK(profile.run.gpu.empty());
  CHECK_FALSE(profile.run.gpu_busy_ns);
  CHECK_FALSE(profile.ledger);
  REQUIRE(profile.kernels.size() == 3);
  for (const autokernel::Kernel& kernel : profile.kernels) {
    CHECK(kernel.calls == 1);
    CHECK_FALSE(kernel.total_ns);
  }
  CHECK(profile.kernels[0].op_type == autokernel::OpType::softmax);
  CHECK_FALSE(profile.ops.at(0).gpu_ns);
  CHECK(profile_of([] {}).source == "emulator");
}

TEST_CASE("the report ranks by elements, and says what a GPU would add") {
  const std::string report = report_of(three_kernels());
  CAPTURE(report);
  std::size_t at = 0;
  for (const char* part : {"ran on the CPU", "KERNEL RANKING (by elements)", "960 | 75.0% |  3.1%",
                           "gemm_tiles", "320 | 25.0% | 25.0% |        480", "softmax_rows",
                           "unannotated", "give the same counts", "AK_MASK(threadIdx.x < cols);"}) {
    at = report.find(part, at);
    REQUIRE_MESSAGE(at != std::string::npos, std::string(part));
  }
  for (const char* part : {" ms", " us", "by GPU time", "OPTIMIZATION PLAN"})
    CHECK(report.find(part) == std::string::npos);
}

TEST_CASE("wasted finds a line by its text or its place, and gives the worst of several") {
  const autokernel::Profile profile = three_kernels();
  CHECK(wasted_in(profile, "threadIdx.x!=0") == 1.0 / 32);
  CHECK(wasted_in(profile, "profile_test.cpp:" + std::to_string(softmax_line)) == 0.25);
  CHECK(wasted_in(profile, "AK_MASK") == 0.25);
  CHECK(wasted_in(profile, "c < 48") == 1 - 48.0 / 64);
}

TEST_CASE("wasted gives NaN, which fails any limit, where it has no answer") {
  autokernel::Profile profile = three_kernels();
  const auto refusal = [&](const std::string& where) {
    return sample::stderr_of([&] { CHECK(std::isnan(wasted_in(profile, where))); });
  };
  CHECK(refusal("AK_LOAD").find("no such macro") != std::string::npos);
  CHECK_FALSE(refusal("test.cpp:" + std::to_string(softmax_line)).empty());
  profile.sites.at(0).exact = false;
  CHECK(refusal("AK_MASK").find("not exact") != std::string::npos);
}

TEST_CASE("emulate.hpp may follow profile.hpp") {
  const autokernel::Profile profile = profile_of(launch_after_profile_hpp);
  CHECK(profile.sites.at(0).false_count == 2 * 28);
  CHECK(profile.loops.at(0).trips == 2 * 128);
  CHECK(profile.sites[0].splits.at(0).values.at(0).value == 100);
}

TEST_CASE("past max_rows, values merge and totals stay exact") {
  const auto launch_ten = [] {
    for (unsigned cols = 0; cols < 10; ++cols) autokernel::launch(softmax_rows, {1, 32}, cols);
  };
  const autokernel::Site site = profile_of(launch_ten, 3).sites.at(0);
  CHECK(site.false_count == 320 - 45);
  REQUIRE(site.splits.size() == 4);
  CHECK(site.splits[0].merged);
  CHECK(site.splits[0].launches == 7);
}

TEST_CASE("host threads may launch at once, each in its own op") {
  const autokernel::Profile profile = profile_of([] {
    const auto launch_in = [](const char* op, unsigned cols) {
      for (int i = 0; i < 20; ++i)
        in_op(op, [&] { autokernel::launch(softmax_rows, {4, 32}, cols); });
    };
    std::thread other(launch_in, "other thread", 31);
    launch_in("this thread", 30);
    other.join();
  });
  REQUIRE(profile.sites.at(0).splits.size() == 2);
  for (const autokernel::SiteSplit& split : profile.sites[0].splits) {
    CHECK(split.false_count == (split.op == "this thread[]" ? 160 : 80));
  }
}

TEST_CASE("a range that is older than the session gets a warning") {
  in_op("serve", [] {
    const auto profile = profile_of(launch_after_profile_hpp);
    REQUIRE(profile.warnings.size() == 1);
    CHECK(profile.warnings[0].find("opened before the session") != std::string::npos);
  });
}

/// Ends only if all its blocks run at once.
__global__ void wait_for_all_blocks(unsigned* arrived) {
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < gridDim.x) sched_yield();
}

TEST_CASE("blocks run on all cores") {
  cpu_set_t cores;
  REQUIRE(sched_getaffinity(0, sizeof cores, &cores) == 0);
  const auto count = static_cast<unsigned>(CPU_COUNT(&cores));
  CHECK(output_of(wait_for_all_blocks, {count, 1}, 1)[0] == count);
}

__host__ __device__ bool is_small(int n) { return AK_MASK(n < 3); }

TEST_CASE("a macro that runs on the host counts nothing") {
  CHECK(profile_of([] { CHECK(is_small(2)); }).sites.empty());
}

}  // namespace
