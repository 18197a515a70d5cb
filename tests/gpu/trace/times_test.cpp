// Kernel times, GPU-busy time, copies and memsets.
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"

#include <chrono>
#include <vector>

namespace gpu_test {
namespace {

constexpr Count millisecond_ns = 1'000'000;

/// A kernel times itself with a coarser clock than CUPTI's.
constexpr Count nearly(Count duration_ns) { return duration_ns - duration_ns / 20; }

TEST_CASE_ON_GPU("a kernel has its calls, total, minimum, maximum and histogram") {
  const auto start = std::chrono::steady_clock::now();
  const Profile profile = profile_of([] {
    for (const Count milliseconds : {1U, 1U, 5U, 1U}) run_spin(milliseconds * millisecond_ns);
    run_alpha();
  });
  const std::chrono::nanoseconds wall = std::chrono::steady_clock::now() - start;

  expect_ledger(profile, 5);
  CHECK(profile.ledger->unverified == 0);
  CHECK(profile.kernels.size() == 2);
  const auto& spin = kernel_of(profile, "spin_kernel(");
  CHECK(spin.calls == 4);
  CHECK(contains(spin.short_name, "spin"));
  CHECK(spin.min_ns.value() >= nearly(millisecond_ns));
  CHECK(spin.max_ns.value() >= nearly(5 * millisecond_ns));
  CHECK(spin.min_ns.value() < spin.max_ns.value());
  CHECK(spin.total_ns.value() >= spin.max_ns.value() + 3 * spin.min_ns.value());
  CHECK(spin.total_ns.value() <= static_cast<Count>(wall.count()));
  CHECK(kernel_of(profile, "alpha_kernel").total_ns.value() < spin.min_ns.value());

  Count in_buckets = 0;
  for (const auto& bucket : spin.histogram) in_buckets += bucket.count;
  REQUIRE(in_buckets == 4);
  CHECK(spin.histogram.front().low <= spin.min_ns.value());
  CHECK(spin.histogram.back().high >= spin.max_ns.value());
}

TEST_CASE_ON_GPU("GPU-busy time leaves out the gaps between kernels") {
  const Profile profile = profile_of([] {
    for (int launch = 0; launch < 3; ++launch) {
      run_spin(millisecond_ns);
      REQUIRE_CUDA(cudaDeviceSynchronize());
    }
  });
  CHECK(profile.run.gpu_busy_ns.value() == kernel_of(profile, "spin_kernel").total_ns.value());
}

TEST_CASE_ON_GPU("concurrent kernels still overlap, and GPU-busy time counts the overlap once") {
  const Stream one, other;
  const DeviceArray<int> state(2);
  const Profile profile = profile_of([&] {
    run_meeting(state.data(), 5 * millisecond_ns, one);
    run_meeting(state.data(), 5 * millisecond_ns, other);
  });

  REQUIRE_MESSAGE(state.at(1) == 2, "the kernels ran one after the other");
  const auto& meeting = kernel_of(profile, "meeting_kernel");
  CHECK(profile.run.gpu_busy_ns.value() >= meeting.max_ns.value());
  CHECK(profile.run.gpu_busy_ns.value() + 4 * millisecond_ns <= meeting.total_ns.value());
}

TEST_CASE_ON_GPU("copies and memsets are apart from kernels, and the profiler's own are left out") {
  constexpr std::size_t bytes = 4096;
  const DeviceArray<char> one(bytes), other(bytes);
  std::vector<char> host(bytes);
  const Profile profile = profile_of([&] {
    REQUIRE_CUDA(cudaMemcpy(one.data(), host.data(), bytes, cudaMemcpyHostToDevice));
    REQUIRE_CUDA(cudaMemcpy(other.data(), one.data(), bytes, cudaMemcpyDeviceToDevice));
    REQUIRE_CUDA(cudaMemset(one.data(), 1, bytes));
    in_op("work", [] { run_masked(100); });
    REQUIRE_CUDA(cudaMemcpy(host.data(), other.data(), bytes, cudaMemcpyDeviceToHost));
  });

  expect_ledger(profile, 1);
  CHECK(profile.transfers.size() == 4);
  for (const std::string kind : {"memcpy HtoD", "memcpy DtoD", "memset", "memcpy DtoH"}) {
    CAPTURE(kind);
    const auto& transfer = transfer_of(profile, kind);
    CHECK(transfer.calls == 1);
    CHECK(transfer.bytes == bytes);
    CHECK(transfer.total_ns.has_value());
  }
}

TEST_CASE_ON_GPU("the ledger balances over more launches than one buffer holds") {
  const Profile profile = profile_of([] {
    for (int launch = 0; launch < 100'000; ++launch) run_alpha();
  });
  expect_ledger(profile, 100'000);
}

}  // namespace
}  // namespace gpu_test
