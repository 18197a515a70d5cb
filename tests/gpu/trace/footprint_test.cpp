// Tests that long runs use constant memory and keep exact totals.
#include <autokernel/profile.hpp>

#include "gpu/background_loop.hpp"
#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/libraries.hpp"
#include "gpu/resources.hpp"
#include "support/heap.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <thread>
#include <vector>

namespace gpu_test {
namespace {

using autokernel::Session;

constexpr long long mebibyte = 1 << 20;

TEST_CASE_ON_GPU("1,000 sessions each start empty, and memory does not grow") {
  const auto free_bytes = [] {
    std::size_t available = 0, total = 0;
    REQUIRE_CUDA(cudaMemGetInfo(&available, &total));
    return static_cast<long long>(available);
  };
  const auto cycle = [](int sessions) {
    for (int round = 0; round < sessions; ++round) {
      run_masked(64);  // between sessions
      const Profile profile = profile_of([] { in_op("op", [] { run_masked(100); }); });
      expect_ledger(profile, 1);
      expect_site(profile, masked_site, 128, 28);
    }
  };
  cycle(10);
  const long long early_free_bytes = free_bytes();
  CHECK(heap_growth([&] { cycle(1000); }) < 4 * mebibyte);
  CHECK(early_free_bytes - free_bytes() < 256 * mebibyte);  // other processes count too
}

TEST_CASE_ON_GPU("replaying a graph built before the session uses constant memory") {
  const Stream stream;
  Graph graph(stream, [&] { run_alpha(stream); });
  graph.executable();
  Session session;
  const auto replay = [&](int times) {
    graph.replay(times);
    static_cast<void>(session.snapshot());
  };
  replay(300'000);  // more than the 262,144 intervals that BusyTime keeps
  // The limit allows a few CUPTI buffers, but not one minimal 32-byte allocation per replay.
  CHECK(heap_growth([&] { replay(700'000); }) < 12 * mebibyte);
  expect_ledger(session.stop(), 1'000'000);
}

/// Runs `test` while another thread always has one `work` queued behind another.
void while_queueing(cudaStream_t stream, const Work& work, const Work& test) {
  std::array<cudaEvent_t, 2> done{};
  for (cudaEvent_t& event : done) REQUIRE_CUDA(cudaEventCreate(&event));
  {
    const BackgroundLoop other([&] {
      for (cudaEvent_t event : done) {
        cudaEventSynchronize(event);
        work();
        cudaEventRecord(event, stream);
      }
    });
    test();
  }
  for (cudaEvent_t event : done) REQUIRE_CUDA(cudaEventDestroy(event));
}

void expect_complete_profiles(Session& session) {
  usleep(2000);
  for (const Profile& profile : {session.snapshot(), session.stop()}) {
    CHECK(profile.ledger->timed == profile.ledger->launched);
    CHECK_FALSE(contains(warnings_of(profile), "copying"));
  }
}

TEST_CASE_ON_GPU("memory stays constant after sessions amid another thread's work") {
  constexpr std::size_t half = std::size_t{1} << 27U;
  const Stream stream;
  const DeviceArray<char> bytes(2 * half);
  const Work fill = [&] { cudaMemsetAsync(bytes.data(), 0, 2 * half, stream); };
  const Work copy = [&] {
    cudaMemcpyAsync(bytes.data(), bytes.data() + half, half, cudaMemcpyDeviceToDevice, stream);
  };
  const Work long_kernel_and_copy = [&] {
    run_spin(300'000'000, stream);
    copy();
  };
  Graph mixed(stream, [&] {
    fill();
    run_alpha(stream);
    copy();
  });
  const Work replay_mixed = [&, graph = mixed.executable()] { cudaGraphLaunch(graph, stream); };
  run_spin(1, stream);
  Session first;
  while_queueing(stream, long_kernel_and_copy, [&] { expect_complete_profiles(first); });
  autokernel::SessionOptions times_only;
  times_only.masks = times_only.loops = false;
  for (const Work& work : {fill, copy, replay_mixed}) {
    while_queueing(stream, work, [&] {
      for (int round = 0; round < 50; ++round) {
        Session session(times_only);
        expect_complete_profiles(session);
      }
    });
  }

  Session session;
  Graph graph(stream, [&] {
    for (int i = 0; i < 1000; ++i) run_alpha(stream);
  });
  const auto replay = [&](int tens) {
    for (int i = 0; i < tens; ++i) {
      graph.replay(10);
      static_cast<void>(session.snapshot());
    }
  };
  replay(40);
  // Buffers that are not reused would take 48 MB.
  CHECK(heap_growth([&] { replay(100); }) < 12 * mebibyte);
  expect_ledger(session.stop(), 1'400'000);
}

TEST_CASE_ON_GPU("10 million launches from 8 threads, and graphs with copies, are all timed") {
  constexpr int threads = 8, rounds = 1250, nodes = 950, eager = 50;
  const DeviceArray<char> bytes(2 * threads);
  Session session;
  const std::array<Stream, threads> streams;
  std::deque<Graph> graphs;
  for (const Stream& stream : streams) {
    char* own = bytes.data() + 2 * graphs.size();
    graphs
        .emplace_back(
            stream,
            [&] {
              REQUIRE_CUDA(cudaMemsetAsync(own, 1, 1, stream));
              for (int i = 0; i < nodes; ++i) run_alpha(stream);
              REQUIRE_CUDA(cudaMemcpyAsync(own + 1, own, 1, cudaMemcpyDeviceToDevice, stream));
            })
        .executable();
  }
  std::array<std::thread, threads> workers;
  for (std::size_t at = 0; at < workers.size(); ++at) {
    workers[at] = std::thread([&, at] {
      for (int round = 0; round < rounds; ++round) {
        cudaGraphLaunch(graphs[at].executable(), streams[at]);
        for (int i = 0; i < eager; ++i) run_beta(streams[at]);
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  const Profile profile = session.stop();
  expect_ledger(profile, 10'000'000);
  CHECK(kernel_of(profile, "beta").calls == Count{threads} * rounds * eager);
}

TEST_CASE_ON_GPU("a million shapes stay within max_rows, and their totals exact") {
  const Profile profile = profile_of([] {
    for (std::int64_t size = 0; size < 1'000'000; ++size) {
      const autokernel::OpRange range("op",
                                      autokernel::TensorMeta({size}, autokernel::DType::fp32));
      run_alpha();
    }
  });
  expect_ledger(profile, 1'000'000);
  CHECK(profile.ops.size() == 20'000 + 1);
  CHECK(op_of(profile, "other").calls == 1'000'000 - 20'000);
}

TEST_CASE_ON_GPU("per_launch keeps separate counts for up to max_launches launches") {
  autokernel::SessionOptions options;
  options.per_launch = true;
  options.max_launches = 3;
  Session session(options);
  for (const int n : {100, 100, 33, 5}) run_masked(n);
  const Profile profile = session.stop();
  std::vector<Count> idle;
  for (const auto& launch : profile.launches) {
    CHECK(launch.duration_ns > Count{0});
    for (const auto& site : launch.sites) idle.push_back(site.false_count);
  }
  CHECK(idle == std::vector<Count>{28, 28, 31});
  expect_site(profile, masked_site, 128 + 128 + 64 + 32, 28 + 28 + 31 + 27);
}

TEST_CASE_ON_GPU("100,000 geometries leave totals exact, and the report says that splits merged") {
  const Profile profile = profile_of([] {
    for (unsigned grid = 0; grid < 8 * 5 * 5; ++grid) {
      for (unsigned block = 0; block < 20 * 5 * 5; ++block) {
        run_shaped({1 + grid / 25, 1 + grid / 5 % 5, 1 + grid % 5},
                   {1 + block / 25, 1 + block / 5 % 5, 1 + block % 5});
      }
    }
  });

  // The numbers up to 5, 8 and 20 add up to 15, 36 and 210.
  constexpr Count rows = Count{36} * 15 * 15 * 15 * 15;
  constexpr Count threads = rows * 210;
  expect_ledger(profile, 100'000);
  const auto& site = expect_site(profile, shaped_site, threads, threads - rows * 20);
  expect_loop(profile, shaped_loop, {threads, 2 * threads, 2, 2});
  CHECK(std::any_of(site.splits.begin(), site.splits.end(),
                    [](const auto& split) { return split.merged; }));
  CHECK(contains(report_of(profile), "different launches were merged"));
}

TEST_CASE_ON_GPU("launches that get no record are unaccounted") {
  constexpr unsigned concurrent_kernels = 10;
  const Profile profile = profile_of([] {
    for (int i = 0; i < 3; ++i) run_alpha();
    REQUIRE_CUDA(cudaDeviceSynchronize());
    REQUIRE(cupti_function<int(unsigned)>("cuptiActivityDisable")(concurrent_kernels) == 0);
    for (int i = 0; i < 5; ++i) run_alpha();
    REQUIRE(cupti_function<int(unsigned)>("cuptiActivityEnable")(concurrent_kernels) == 0);
  });
  CHECK(profile.ledger->launched == 8);
  CHECK(profile.ledger->timed == 3);
  CHECK(profile.ledger->unaccounted == 5);
  CHECK(contains(report_of(profile), "5 of 8 launches unaccounted"));
}

TEST_CASE_ON_GPU("a counted kernel may have all of a block's shared memory") {
  int max_bytes = 0;
  REQUIRE_CUDA(cudaDeviceGetAttribute(&max_bytes, cudaDevAttrMaxSharedMemoryPerBlock, 0));
  int n = 100;
  void* arguments[] = {&n};
  const Profile profile = profile_of([&] {
    REQUIRE_CUDA(cudaLaunchKernel(masked_kernel_address(), 4, 32, arguments,
                                  static_cast<std::size_t>(max_bytes), nullptr));
  });
  expect_site(profile, masked_site, 128, 28);
}

}  // namespace
}  // namespace gpu_test
