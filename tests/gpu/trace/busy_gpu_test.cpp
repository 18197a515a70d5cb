// Tests sessions and snapshots while kernels run, streams are captured and contexts are destroyed.
#include <autokernel/profile.hpp>

#include "gpu/background_loop.hpp"
#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/libraries.hpp"
#include "gpu/resources.hpp"
#include "gpu/scratch.hpp"
#include "support/snapshot_file.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <thread>

namespace gpu_test {
namespace {

using autokernel::Session;
using autokernel::SessionOptions;

void with_and_without_cupti(const std::function<void(SessionOptions)>& test) {
  for (const bool cupti : {true, false}) {
    CAPTURE(cupti);
    SessionOptions options;
    options.cupti = cupti;
    test(options);
  }
}

SessionOptions with_snapshots(const Scratch& folder, SessionOptions options = {}) {
  options.snapshot_path = folder.path() / "run.json";
  options.snapshot_seconds = 0.001;
  return options;
}

TEST_CASE_ON_GPU("a session may start inside a capture, and still waits for earlier kernels") {
  with_and_without_cupti([](const SessionOptions& options) {
    const Stream busy;
    const Stream stream;
    run_masked(64, busy);  // loading a kernel may itself wait, so that is done first
    run_spin(100'000'000, busy);
    run_masked(64, busy);
    std::optional<Session> session;
    Graph graph(stream, [&] {
      run_masked(100, stream);
      session.emplace(options);
      run_masked(100, stream);
    });
    graph.replay(3);
    const Profile profile = session->stop();
    expect_site(profile, masked_site, 6 * 128, 6 * 28);
    if (options.cupti) expect_ledger(profile, 6);
  });
}

TEST_CASE_ON_GPU("a whole session may run inside a capture that it cannot detect") {
  with_and_without_cupti([](const SessionOptions& options) {
    const Stream other;
    const Stream stream;
    Profile profile;
    const Graph graph(stream, [&] {
      run_alpha(stream);
      Session session{options};
      run_masked(100, other);
      cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;  // which allows the next call
      REQUIRE_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
      REQUIRE_CUDA(cudaStreamSynchronize(other));
      REQUIRE_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
      profile = session.stop();
    });
    expect_site(profile, masked_site, 128, 28);
  });
}

TEST_CASE_ON_GPU("an undetected capture survives a wait for a running kernel") {
  with_and_without_cupti([](const SessionOptions& options) {
    const Stream other;
    const Stream stream;
    run_spin(1, other);
    Profile profile;
    const Graph graph(stream, [&] {
      Session session{options};
      run_spin(100'000'000, other);
      run_masked(100, other);
      profile = session.stop();
    });
    expect_site(profile, masked_site, 128, 28);
    if (options.cupti) expect_ledger(profile, 2);
  });
}

TEST_CASE_ON_GPU("snapshots do not hang a thread that keeps launching persistent kernels") {
  const Stream persistent;
  const Stream other;
  const DeviceArray<int> gate(1);
  std::atomic<int> stalls{0};
  const auto round = [&] {
    const auto start = std::chrono::steady_clock::now();
    cudaMemsetAsync(gate.data(), 0, sizeof(int), other);
    cudaStreamSynchronize(other);
    run_gated(gate.data(), persistent);
    usleep(200);
    const int open = 1;
    cudaMemcpyAsync(gate.data(), &open, sizeof open, cudaMemcpyHostToDevice, other);
    cudaStreamSynchronize(persistent);
    // A round this long means that the kernel timed out waiting for the copy.
    stalls += std::chrono::steady_clock::now() - start > std::chrono::seconds(4) ? 1 : 0;
  };
  round();
  const Graph graph(other, [] {});
  with_and_without_cupti([&](const SessionOptions& options) {
    Session session{options};
    const BackgroundLoop launcher(round);
    for (int i = 0; i < 300 && stalls == 0; ++i) static_cast<void>(session.snapshot());
    static_cast<void>(session.stop());
  });
  CHECK(stalls == 0);
}

TEST_CASE_ON_GPU("a session may take a snapshot and stop inside a capture") {
  with_and_without_cupti([](const SessionOptions& options) {
    const Stream stream;
    Session session{options};
    run_masked(100, stream);
    REQUIRE_CUDA(cudaStreamSynchronize(stream));
    Profile profiles[2];
    const Graph graph(stream, [&] {
      run_masked(100, stream);
      profiles[0] = session.snapshot();
      profiles[1] = session.stop();
    });
    for (const Profile& profile : profiles) {
      CHECK(site_of(profile, masked_site).total == 128);
      // If the tracer detects a capture, the session does not wait for the GPU at all.
      CHECK(site_of(profile, masked_site).exact == !options.cupti);
      CHECK(contains(warnings_of(profile), "being captured") == options.cupti);
    }
  });
}

TEST_CASE_ON_GPU("snapshots of both kinds break no capture, and leave the final profile exact") {
  with_and_without_cupti([](const SessionOptions& options) {
    constexpr Count rounds = 300;
    const Scratch folder;
    const Stream stream;
    Session session{with_snapshots(folder, options)};
    {
      const BackgroundLoop snapshots([&] {
        static_cast<void>(session.snapshot());
        usleep(1000);
      });
      for (Count round = 0; round < rounds; ++round) {
        Graph graph(stream, [&] {
          in_op("op", [&] { run_masked(100, stream); });
          usleep(200);
        });
        graph.replay(2);
        run_spin(200'000, stream);
      }
    }
    const Profile profile = session.stop();
    expect_site(profile, masked_site, rounds * 2 * 128, rounds * 2 * 28);
    if (options.cupti) expect_ledger(profile, rounds * 3);
    CHECK_MESSAGE(profile.warnings.empty(), warnings_of(profile));
  });
}

TEST_CASE_ON_GPU("a periodic snapshot does not wait for kernels, or lose their times") {
  const Scratch folder;
  const Stream stream;
  const Stream other;
  int* gate = nullptr;
  REQUIRE_CUDA(cudaMallocHost(reinterpret_cast<void**>(&gate), sizeof *gate));
  *gate = 0;
  Session session{with_snapshots(folder)};
  run_masked(100, other);
  run_gated(gate, stream);
  run_masked(100, other);
  const std::string json = wait_for_snapshot(folder.path() / "run.json", R"("total":256,)");
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  CHECK(contains(json, "launchesthathadnorecordyet"));
  *static_cast<volatile int*>(gate) = 1;

  const Profile profile = session.stop();
  expect_ledger(profile, 3);
  expect_site(profile, masked_site, 256, 56);
  REQUIRE_CUDA(cudaFreeHost(gate));
}

TEST_CASE_ON_GPU(
    "sessions are inexact while another thread launches, but the outer one stays exact") {
  constexpr Count threads = 1 << 22;
  const Scratch folder;
  const Stream stream;
  std::atomic<Count> launches{0};
  Session outer{with_snapshots(folder)};
  Count inexact = 0;
  {
    const BackgroundLoop launcher([&] {
      run_masked(threads - 5, stream);
      if (++launches % 8 == 0) cudaStreamSynchronize(stream);
    });
    wait_until([&] { return launches >= 8; });
    for (int round = 0; round < 10; ++round) {
      Session inner;
      wait_until([&, goal = launches + 9] { return launches >= goal; });
      const Profile profile = inner.stop();
      CHECK(profile.ledger->unaccounted == 0);
      const auto& site = site_of(profile, masked_site);
      if (site.exact) CHECK(site.total == profile.ledger->timed * threads);
      inexact += site.exact ? 0 : 1;
    }
  }
  CHECK(inexact != 0);
  const Profile profile = outer.stop();
  expect_site(profile, masked_site, launches * threads, launches * 5);
  expect_ledger(profile, launches);
}

TEST_CASE_ON_GPU("snapshots and a stop are complete while 8 threads replay large graphs") {
  Session session;
  const std::array<Stream, 8> streams;
  std::deque<Graph> graphs;
  std::deque<BackgroundLoop> launchers;
  for (const Stream& stream : streams) {
    const Work kernels = [&] {
      for (int i = 0; i < 1000; ++i) run_alpha(stream);
    };
    graphs.emplace_back(stream, kernels).executable();
  }
  for (std::size_t at = 0; at < streams.size(); ++at) {
    launchers.emplace_back([&, at] {
      for (int i = 0; i < 10; ++i) cudaGraphLaunch(graphs[at].executable(), streams[at]);
      cudaStreamSynchronize(streams[at]);
    });
  }
  usleep(300'000);
  for (const Profile& profile : {session.snapshot(), session.snapshot(), session.stop()}) {
    CHECK(profile.ledger->launched != 0);
    CHECK(profile.ledger->timed == profile.ledger->launched);
  }
}

TEST_CASE_ON_GPU("two contexts on one GPU each have their own counters") {
  REQUIRE_CUDA(cudaFree(nullptr));
  const Profile profile = profile_of([] {
    in_op("primary", [] { run_masked(100); });
    void* side = nullptr;  // current from its creation to its destruction
    REQUIRE(driver_function<int(void**, unsigned, int)>("cuCtxCreate_v2")(&side, 0, 0) == 0);
    for (int i = 0; i < 3; ++i) in_op("side", [] { run_masked(100); });
    REQUIRE(driver_function<int(void*)>("cuCtxDestroy_v2")(side) == 0);
    in_op("primary", [] { run_masked(100); });
  });
  expect_ledger(profile, 5);
  // The geometry and the value are the same, so only the contexts distinguish the ops.
  const auto& site = expect_site(profile, masked_site, 5 * 128, 5 * 28);
  CHECK(split_under(site, "primary[]").total == 2 * 128);
  CHECK(split_under(site, "side[]").total == 3 * 128);
}

}  // namespace
}  // namespace gpu_test
