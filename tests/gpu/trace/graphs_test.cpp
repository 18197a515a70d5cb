// Kernels that run as nodes of CUDA graphs.
#include <autokernel/profile.hpp>

#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"

#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace gpu_test {
namespace {

using Names = std::vector<std::string>;

void run_three(cudaStream_t stream) {
  in_op("block", [&] {
    in_op("first", [&] { run_alpha(stream); });
    in_op("second", [&] { run_masked(100, stream); });
  });
  run_gamma(stream);
}

/// Adds a launch of `masked_kernel` for 100 elements.
cudaGraphNode_t add_masked_node(cudaGraph_t graph) {
  int n = 100;
  void* arguments[] = {&n};
  cudaKernelNodeParams parameters{};
  parameters.func = const_cast<void*>(masked_kernel_address());
  parameters.gridDim = 4;
  parameters.blockDim = 32;
  parameters.kernelParams = arguments;
  cudaGraphNode_t node = nullptr;
  REQUIRE_CUDA(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  return node;
}

TEST_CASE_ON_GPU("a graph of 3 kernels, replayed 100 times, is 300 launches") {
  const Stream stream;
  const Profile profile =
      profile_of([&] { Graph(stream, [&] { run_three(stream); }).replay(100); });

  expect_ledger(profile, 300);
  CHECK(profile.ledger->unverified == 0);
  for (const char* name : {"alpha_kernel", "masked_kernel", "gamma_kernel"}) {
    CHECK(kernel_of(profile, name).calls == 100);
  }
  const auto& site = expect_site(profile, masked_site, 100 * 128, 100 * 28);
  CHECK(split_under(site, "second[]").launches.value() == 100);
}

TEST_CASE_ON_GPU("a graph's kernels belong to the ranges of capture, under those of replay") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph graph(stream, [&] { run_three(stream); });
    in_op("replay", [&] { graph.replay(100); });
  });

  const auto& alpha = split_under(kernel_of(profile, "alpha_kernel"), "first[]");
  CHECK(alpha.calls == 100);
  CHECK(alpha.parents == Names{"replay[]", "block[]"});
  CHECK(split_under(kernel_of(profile, "gamma_kernel"), "replay[]").calls == 100);
  CHECK(op_of(profile, "first[]").calls == 1);
  CHECK(op_of(profile, "first[]").replays == 100);
  CHECK(op_of(profile, "first[]").gpu_ns.value() == alpha.total_ns.value());
  Count total_ns = 0;
  for (const auto& kernel : profile.kernels) total_ns += kernel.total_ns.value();
  CHECK(op_of(profile, "replay[]").inclusive_ns.value() == total_ns);
}

TEST_CASE_ON_GPU("a capture that is never replayed launches nothing") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph(stream, [&] { run_three(stream); }).executable();
    run_beta();
  });

  expect_ledger(profile, 1);
  CHECK(profile.sites.empty());
}

TEST_CASE_ON_GPU("a graph's copies and memsets are not kernels") {
  constexpr std::size_t bytes = 4096;
  const Stream stream;
  const DeviceArray<char> one(bytes), other(bytes);
  const Profile profile = profile_of([&] {
    Graph(stream, [&] {
      REQUIRE_CUDA(cudaMemsetAsync(one.data(), 7, bytes, stream));
      in_op("between", [&] { run_masked(100, stream); });
      REQUIRE_CUDA(
          cudaMemcpyAsync(other.data(), one.data(), bytes, cudaMemcpyDeviceToDevice, stream));
    }).replay(10);
  });

  CHECK(other.at(bytes - 1) == 7);
  INFO(report_of(profile));
  expect_ledger(profile, 10);
  CHECK(split_under(expect_site(profile, masked_site, 1280, 280), "between[]").total == 1280);
  CHECK(transfer_of(profile, "memset").bytes == 10 * bytes);
  CHECK(transfer_of(profile, "memcpy DtoD").bytes == 10 * bytes);
}

TEST_CASE_ON_GPU("a graph built before the session is timed and counted") {
  const Stream stream;
  Graph graph(stream, [&] { run_three(stream); });
  graph.replay(1);
  REQUIRE_CUDA(cudaDeviceSynchronize());
  const Profile profile = profile_of([&] { in_op("replay", [&] { graph.replay(100); }); });

  expect_ledger(profile, 300);
  CHECK(split_under(kernel_of(profile, "alpha_kernel"), "replay[]").calls == 100);
  expect_site(profile, masked_site, 100 * 128, 100 * 28);
}

TEST_CASE_ON_GPU("a graph captured in one session counts in the next") {
  const Stream stream;
  std::optional<Graph> graph;
  profile_of([&] { graph.emplace(stream, [&] { run_three(stream); }).replay(2); });
  const Profile profile = profile_of([&] { graph->replay(5); });

  expect_ledger(profile, 15);
  expect_site(profile, masked_site, 5 * 128, 5 * 28);
}

TEST_CASE_ON_GPU("an updated graph counts what it ran before and after") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph graph(stream, [&] { in_op("op", [&] { run_masked(100, stream); }); });
    graph.replay(10);
    const Graph update(stream, [&] { in_op("op", [&] { run_masked(1000, stream); }); });
    cudaGraphExecUpdateResultInfo result{};
    REQUIRE_CUDA(cudaGraphExecUpdate(graph.executable(), update.nodes(), &result));
    graph.replay(5);
  });

  expect_ledger(profile, 15);
  CHECK(split_under(kernel_of(profile, "masked_kernel"), "op[]").calls == 15);
  const auto& site = expect_site(profile, masked_site, 10 * 128 + 5 * 1024, 10 * 28 + 5 * 24);
  CHECK(split_with(site, 100).launches.value() == 10);
  CHECK(split_with(site, 1000).launches.value() == 5);
}

TEST_CASE_ON_GPU("a graph built node by node counts the kernels of its child graphs") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    const Graph child(stream, [&] { run_three(stream); });
    Graph graph(stream);
    cudaGraphNode_t first = add_masked_node(graph.nodes());
    cudaGraphNode_t second = nullptr;
    REQUIRE_CUDA(cudaGraphAddChildGraphNode(&second, graph.nodes(), &first, 1, child.nodes()));
    graph.replay(10);
  });

  expect_ledger(profile, 40);
  expect_site(profile, masked_site, 20 * 128, 20 * 28);
}

TEST_CASE_ON_GPU("a disabled node is not unaccounted") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph graph(stream, [&] { run_alpha(stream); });
    cudaGraphNode_t node = add_masked_node(graph.nodes());
    graph.replay(3);
    REQUIRE_CUDA(cudaGraphNodeSetEnabled(graph.executable(), node, 0));
    graph.replay(4);
  });

  expect_site(profile, masked_site, 3 * 128, 3 * 28);
  expect_ledger(profile, 7 + 3);
}

#if CUDART_VERSION >= 13000  // where cudaGraphAddNode has these parameters
TEST_CASE_ON_GPU("kernels in a conditional node are timed, or a warning says that they are not") {
  const Stream stream;
  const Profile profile = profile_of([&] {
    Graph graph(stream);
    cudaGraphNodeParams parameters{};
    parameters.type = cudaGraphNodeTypeConditional;
    parameters.conditional.type = cudaGraphCondTypeIf;
    parameters.conditional.size = 1;
    REQUIRE_CUDA(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, graph.nodes(), 1,
                                                  cudaGraphCondAssignDefault));
    cudaGraphNode_t node = nullptr;
    REQUIRE_CUDA(cudaGraphAddNode(&node, graph.nodes(), nullptr, nullptr, 0, &parameters));
    add_masked_node(parameters.conditional.phGraph_out[0]);
    graph.replay(10);
  });

  expect_site(profile, masked_site, 10 * 128, 10 * 28);
  if (!contains(warnings_of(profile), "conditional")) {
    CHECK(kernel_of(profile, "masked_kernel").calls == 10);
  }
}
#endif

TEST_CASE_ON_GPU("a graph's first launch may follow a copy and a flush") {
  const Stream stream;
  const DeviceArray<char> bytes(128);
  const Work kernels = [&] {
    for (int i = 0; i < 100; ++i) run_alpha(stream);
  };
  for (const bool uploads_first : {false, true}) {
    CAPTURE(uploads_first);
    autokernel::Session session;
    Graph graph(stream, kernels);
    graph.executable();
    std::thread([&] {  // one that has launched no graph before
      cudaMemcpyAsync(bytes.data(), bytes.data() + 64, 64, cudaMemcpyDeviceToDevice, stream);
      static_cast<void>(session.snapshot());
      if (uploads_first) cudaGraphUpload(graph.executable(), stream);
      cudaGraphLaunch(graph.executable(), stream);
    })
        .join();
    REQUIRE_CUDA(cudaStreamSynchronize(stream));
    const Profile profile = session.stop();
    expect_ledger(profile, 100);
    REQUIRE(profile.transfers.size() == 1);
    CHECK(profile.transfers[0].calls == 1);
  }
}

}  // namespace
}  // namespace gpu_test
