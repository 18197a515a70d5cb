// Faulty kernels and launches: each gets a message, and the program continues.
// lint flags: -DAUTOKERNEL_EMULATE
#include "emulator/harness.hpp"
#include "support/stderr.hpp"

#include <chrono>
#include <string>

namespace {

struct Outcome {
  std::string messages;
  cudaError_t error = cudaSuccess;
  autokernel::Profile profile;

  [[nodiscard]] bool mentions(const std::string& text) const {
    return messages.find(text) != std::string::npos;
  }
};

template <class... Parameters, class... Args>
Outcome outcome_of(void (*kernel)(Parameters...), const autokernel::LaunchConfig& config,
                   Args... args) {
  Outcome outcome;
  outcome.messages = sample::stderr_of(
      [&] { outcome.profile = profile_of([&] { autokernel::launch(kernel, config, args...); }); });
  outcome.error = cudaGetLastError();
  CHECK(outcome.messages.find('\n') + 1 == outcome.messages.size());
  return outcome;
}

std::string at_line(int line) { return "faults_test.cpp:" + std::to_string(line); }

constexpr int skipped_line = __LINE__ + 3;
__global__ void skip_barrier() {
  AK_MASK(threadIdx.x < 4);
  if (blockIdx.y < 2 || threadIdx.y != 3) __syncthreads();
}

TEST_CASE("a barrier that some threads never reach is reported with its block and thread") {
  const Outcome outcome = outcome_of(skip_barrier, {dim3(3, 5), dim3(16, 4)});
  CHECK(outcome.mentions("skip_barrier"));
  CHECK(
      outcome.mentions("in block (0,2,0), thread (0,3,0) returned and never reached the barrier"));
  CHECK(outcome.mentions(at_line(skipped_line)));
  CHECK("autokernel: " + outcome.profile.warnings.at(0) + '\n' == outcome.messages);
  // A GPU lets the others go on, so the counts are the same as there.
  CHECK(outcome.error == cudaSuccess);
  CHECK(outcome.profile.sites.at(0).total == 15 * 64);

  const Outcome again = outcome_of(skip_barrier, {dim3(3, 5), dim3(16, 4)});
  CHECK(again.messages.empty());
  CHECK(again.profile.warnings.size() == 1);
}

constexpr int branch_line = __LINE__ + 3;
__global__ void two_barriers() {
  if (threadIdx.x < 40) {  // NOLINT(bugprone-branch-clone)
    __syncthreads();
  } else {
    __syncthreads();
  }
}

TEST_CASE("threads at different barriers are reported") {
  const Outcome outcome = outcome_of(two_barriers, {1, 64});
  CHECK(outcome.mentions("thread (40,0,0) never reached"));
  CHECK(outcome.mentions(at_line(branch_line)));
  CHECK(outcome.mentions(at_line(branch_line + 2)));
}

__global__ void deadlock() {
  AK_MASK(true);
  if (blockIdx.x >= 7 && threadIdx.x != 37) __syncwarp();
  __syncthreads();
}

TEST_CASE("a deadlock ends the launch, and leaves its counts marked") {
  const Outcome outcome = outcome_of(deadlock, {1'000'000'000, 64});
  CHECK(outcome.mentions("was stopped: in block (7,0,0), thread (37,0,0) never reached"));
  CHECK(outcome.mentions("where thread (32,0,0) waits"));
  CHECK(outcome.error == cudaErrorLaunchFailure);
  CHECK_FALSE(outcome.profile.sites.at(0).exact);
  CHECK(outcome_of(deadlock, {7, 64}).error == cudaSuccess);
}

__global__ void differing_masks() { __shfl_sync(threadIdx.x == 0 ? 0x3 : all_lanes, 1, 0); }

TEST_CASE("lanes that disagree on a mask are reported") {
  CHECK(outcome_of(differing_masks, {1, 32}).mentions("same mask"));
}

__global__ void grid_barrier(unsigned* arrived) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  while (__syncthreads_or(threadIdx.x == 0 && atomicAdd(arrived, 0) < gridDim.x) != 0) {
  }
}

TEST_CASE("a hand-made grid-wide sync is reported instead of hanging") {
  unsigned arrived = 0;
  const Outcome outcome = outcome_of(grid_barrier, {100'000, 2}, &arrived);
  CHECK(outcome.mentions("no grid-wide sync"));
  CHECK(outcome.error == cudaErrorLaunchFailure);
}

/// Changes no memory for as long as the test likes.
__global__ void long_maximum(unsigned* most, std::chrono::steady_clock::time_point until) {
  while (std::chrono::steady_clock::now() < until) atomicMax(most, 1);
  atomicAdd(most, 0);
}

TEST_CASE("a long kernel whose atomics change nothing is not taken for a grid-wide sync") {
  unsigned most = 5;
  const Outcome outcome =
      outcome_of(long_maximum, {1, 2}, &most,
                 std::chrono::steady_clock::now() + std::chrono::milliseconds(7500));
  CHECK(outcome.error == cudaSuccess);
  CHECK(outcome.profile.warnings.empty());
}

__global__ void trap() {
  if (threadIdx.x == 2) __trap();
}

__global__ void launch_another() { autokernel::launch(trap, {1, 1}); }

TEST_CASE("a trap, or a launch from a kernel, ends the launch and not the program") {
  CHECK(outcome_of(trap, {1, 4}).mentions("thread (2,0,0) called __trap()"));
  CHECK(outcome_of(launch_another, {1, 1}).mentions("no dynamic parallelism"));
}

TEST_CASE("a launch that every GPU would reject is rejected") {
  using Config = autokernel::LaunchConfig;
  for (const Config& config :
       {Config{0, 1}, Config{1, 0}, Config{1, 1025}, Config{1, dim3(1, 1, 65)},
        Config{1, dim3(65536, 65536)}, Config{dim3(1, 65536), 1}, Config{1U << 31U, 1},
        Config{1, 1, 1 << 20}}) {
    const Outcome outcome = outcome_of(trap, config);
    CHECK(outcome.mentions("was not launched"));
    CHECK(outcome.error == cudaErrorInvalidConfiguration);
    CHECK(outcome.profile.kernels.empty());
  }
}

__global__ void split_by_block() {
  AK_KERNEL(blockIdx.x);
  AK_MASK(true);
}

TEST_CASE("values of AK_KERNEL that differ across the grid get a warning") {
  const Outcome outcome = outcome_of(split_by_block, {8, 1});
  CHECK(outcome.mentions("differ across the grid"));
  CHECK(outcome.profile.sites.at(0).splits.at(0).values.empty());
}

}  // namespace
