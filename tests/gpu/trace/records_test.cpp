// Tests wall time, and the cases in which CUPTI's records alone would mislead: failed launches,
// copies in graphs and in batches, green contexts, and another tool's tracing.
#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/profile.hpp>

#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/libraries.hpp"
#include "gpu/resources.hpp"
#include "support/stderr.hpp"

#include <cuda.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace gpu_test {
namespace {

TEST_CASE_ON_GPU("a step's wall time is the host's or the GPU's, whichever is longer") {
  constexpr Count step_ns = 4'000'000;
  for (const bool host_is_slower : {true, false}) {
    CAPTURE(host_is_slower);
    const Stream stream;
    const DeviceArray<int> data(1);
    run_spin(1, stream);
    autokernel::Session session;
    const Count before_ns = autokernel::detail::steady_ns();
    run_spin(25 * step_ns, stream);  // start-up
    // The GPU is idle during this launch, in which CUPTI allocates its buffers.
    const Count first_launch_ns = autokernel::detail::steady_ns() - before_ns;
    if (host_is_slower) REQUIRE_CUDA(cudaStreamSynchronize(stream));
    session.step();
    for (int step = 0; step < 10; ++step) {
      run_spin(host_is_slower ? step_ns / 4 : step_ns, stream);
      REQUIRE_CUDA(cudaMemsetAsync(data.data(), 0, data.bytes(), stream));
      if (host_is_slower) usleep(step_ns / 1000);
      session.step();
    }
    const autokernel::Run run = session.stop().run;
    const autokernel::Steps steps = run.steps.value();
    CHECK(steps.wall.calls == 10);
    CHECK(steps.wall.min_ns.value() >= step_ns / 20 * 19);
    CHECK(steps.wall.max_ns.value() < 25 * step_ns);
    CHECK(steps.transfers.min_ns.value() > 0);  // each has its own, though the host ran ahead
    CAPTURE(first_launch_ns);
    if (host_is_slower) {
      CHECK(run.gpu_idle_ns.value() > 6 * step_ns);
    } else {
      CHECK(run.gpu_idle_ns.value() < first_launch_ns + 2 * step_ns);
    }
  }
}

TEST_CASE_ON_GPU("copies, synchronizations and allocations belong to their ops") {
  constexpr std::size_t bytes = 1 << 20;
  const Stream stream;
  std::vector<char> pageable(bytes);
  void* pinned = nullptr;
  void* device = nullptr;
  const Profile profile = profile_of([&] {
    in_op("allocate", [&] {
      REQUIRE_CUDA(cudaMalloc(&device, bytes));
      REQUIRE_CUDA(cudaMallocHost(&pinned, bytes));
    });
    in_op("pageable", [&] { cudaMemcpy(device, pageable.data(), bytes, cudaMemcpyHostToDevice); });
    in_op("pinned", [&] { cudaMemcpy(device, pinned, bytes, cudaMemcpyHostToDevice); });
    run_spin(20'000'000, stream);
    in_op("wait", [&] { REQUIRE_CUDA(cudaStreamSynchronize(stream)); });
  });
  REQUIRE_CUDA(cudaFree(device));
  REQUIRE_CUDA(cudaFreeHost(pinned));
  const auto& copies = transfer_of(profile, "memcpy HtoD").splits;
  CHECK(copies.size() == 2);
  for (const auto& copy : copies) CHECK(copy.op == (copy.pageable ? "pageable[]" : "pinned[]"));
  std::map<std::string, autokernel::TransferSplit> calls;
  for (const auto& kind : profile.api_calls) {
    for (const auto& split : kind.splits) calls[split.op + kind.kind] = split;
  }
  CHECK(calls["allocate[]allocation"].bytes == bytes);
  CHECK(calls["allocate[]pinned allocation"].bytes == bytes);
  CHECK(calls["wait[]stream sync"].total_ns > Count{10'000'000});
}

TEST_CASE_ON_GPU("a launch that lacks registers gets one message, with a session or without") {
  Profile profile;
  const auto launch = [] {
    run_too_wide();
    run_too_wide();
    CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  };
  for (const std::string& printed :
       {sample::stderr_of([&] { profile = profile_of(launch); }), sample::stderr_of(launch)}) {
    CHECK(contains(printed, "autokernel's macros take registers"));
    CHECK(printed.find('\n') == printed.size() - 1);
  }
  CHECK(contains(warnings_of(profile), "wide_kernel(float*) failed"));
  expect_ledger(profile, 0);
}

TEST_CASE_ON_GPU("small copies between a graph's kernels count as copies, in old and new graphs") {
  const Stream stream;
  const DeviceArray<int> data(2);
  const auto work = [&] {
    for (const char* op : {"a", "b"}) {
      REQUIRE_CUDA(cudaMemcpyAsync(data.data(), data.data() + 1, sizeof(int),
                                   cudaMemcpyDeviceToDevice, stream));
      in_op(op, [&] { run_alpha(stream); });
    }
  };
  Graph older(stream, work);
  older.replay(1);
  const Profile profile = profile_of([&] {
    Graph(stream, work).replay(3);
    older.replay(2);
  });
  REQUIRE(profile.kernels.size() == 1);
  CHECK(profile.kernels[0].calls == 10);
  CHECK(split_under(profile.kernels[0], "b[]").calls == 3);
  Count copies = 0;
  for (const auto& transfer : profile.transfers) copies += transfer.calls;
  CHECK(copies == 10);
}

#if CUDART_VERSION >= 13000
TEST_CASE_ON_GPU("each copy of a batch counts") {
  constexpr std::size_t copies = 5;
  const Stream stream;
  const DeviceArray<char> data(copies * 8192);
  void* source = nullptr;
  REQUIRE_CUDA(cudaMallocHost(&source, 1000));
  std::vector<void*> targets(copies);
  for (std::size_t i = 0; i < copies; ++i) targets[i] = data.data() + (i * 8192);
  const std::vector<const void*> sources(copies, source);
  const std::vector<std::size_t> sizes(copies, 1000);
  const Profile profile = profile_of([&] {
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    std::size_t first = 0;
    REQUIRE_CUDA(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), copies,
                                      &attributes, &first, 1, stream));
  });
  CHECK(transfer_of(profile, "memcpy HtoD").calls == copies);
  CHECK(transfer_of(profile, "memcpy HtoD").bytes == copies * 1000);
  REQUIRE_CUDA(cudaFreeHost(source));
}

TEST_CASE_ON_GPU("kernels in a green context report that context's SM count") {
  REQUIRE_CUDA(cudaFree(nullptr));
  CUdevResource whole{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  unsigned parts = 1;
  REQUIRE(GPU_TEST_DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM) == 0);
  REQUIRE(GPU_TEST_DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, 16) == 0);
  REQUIRE(GPU_TEST_DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1) == 0);
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  const Profile profile = profile_of([&] {
    REQUIRE(GPU_TEST_DRIVER(cuGreenCtxCreate)(&green, description, 0,
                                              CU_GREEN_CTX_DEFAULT_STREAM) == 0);
    REQUIRE(GPU_TEST_DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0) ==
            0);
    run_masked(100, stream);
    run_spin(50'000'000, stream);  // which the stop must wait for
  });
  CHECK(cudaStreamQuery(stream) == cudaSuccess);
  REQUIRE_CUDA(cudaStreamDestroy(stream));
  REQUIRE(GPU_TEST_DRIVER(cuGreenCtxDestroy)(green) == 0);
  CHECK(profile.gpus.at(0).sms == part.sm.smCount);
  expect_ledger(profile, 2);
  expect_site(profile, masked_site, 128, 28);
  CHECK(profile_of([] { run_alpha(); }).gpus.at(0).sms == whole.sm.smCount);
}
#endif

std::size_t other_tools_bytes = 0;

/// Traces as torch.profiler does: with its own clock and buffers, and without subscribing.
void start_other_tool() {
  namespace cupti = autokernel::detail::cupti;
  const cupti::Api api;
  other_tools_bytes = 0;
  REQUIRE(api.set_clock([] { return autokernel::detail::steady_ns() / 2; }) == 0);
  const auto request = [](std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
    *buffer = static_cast<std::uint8_t*>(std::malloc(*size = 1 << 20));
    *max_records = 0;
  };
  const auto give_back = [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t,
                            std::size_t used) {
    other_tools_bytes += used;
    std::free(buffer);
  };
  REQUIRE(api.set_buffers(request, give_back) == 0);
  REQUIRE(api.enable_records(cupti::kernel_kind) == 0);
}

/// Returns whether the tool still received the record of one more kernel.
bool stop_other_tool() {
  namespace cupti = autokernel::detail::cupti;
  const cupti::Api api;
  api.flush(cupti::forced_flush);
  other_tools_bytes = 0;
  run_alpha();
  REQUIRE_CUDA(cudaDeviceSynchronize());
  for (const auto kind : {cupti::kernel_kind, cupti::copy_kind, cupti::memset_kind})
    api.disable_records(kind);
  api.flush(cupti::forced_flush);
  return other_tools_bytes != 0;
}

TEST_CASE_ON_GPU("a tool that traces without subscribing keeps its records") {
  REQUIRE_CUDA(cudaFree(nullptr));
  start_other_tool();
  const Profile inside = profile_of([] { run_alpha(); });
  CHECK(stop_other_tool());
  CHECK(contains(warnings_of(inside), "CUPTI is in use by another tool"));

  const Profile around = profile_of([] {
    start_other_tool();
    run_alpha();
  });
  CHECK(stop_other_tool());
  CHECK(contains(warnings_of(around), "took CUPTI's records"));

  expect_ledger(profile_of([] { run_alpha(); }), 1);
}

}  // namespace
}  // namespace gpu_test
