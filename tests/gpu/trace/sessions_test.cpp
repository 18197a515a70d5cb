// Tests which work a session includes, and that it leaves the program's CUDA state unchanged.
#include <autokernel/profile.hpp>

#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"

namespace gpu_test {
namespace {

using autokernel::Session;
using autokernel::SessionOptions;

void run_op() {
  const autokernel::OpRange range("op");
  run_masked(100);
}

/// Checks that the profile holds so many calls of run_op(), and no other kernel.
void expect_ops(const Profile& profile, Count calls) {
  expect_ledger(profile, calls);
  CHECK(op_of(profile, "op[]").calls == calls);
  const auto& site = expect_site(profile, masked_site, calls * 128, calls * 28);
  CHECK(split_under(site, "op[]").launches.value() == calls);
}

TEST_CASE_ON_GPU("a profile names the model, the input and the GPU") {
  SessionOptions options;
  options.model = "tiny";
  options.input = autokernel::TensorMeta({2, 3}, autokernel::DType::bf16);
  Session session{options};
  run_op();
  const Profile profile = session.stop();

  cudaDeviceProp properties{};
  REQUIRE_CUDA(cudaGetDeviceProperties(&properties, 0));
  CHECK(profile.run.model == "tiny");
  CHECK(profile.run.input == "(2,3)bf16");
  CHECK(profile.run.gpu == std::string(properties.name));
  CHECK(profile.run.iterations == 1);
  CHECK_MESSAGE(profile.warnings.empty(), warnings_of(profile));
}

TEST_CASE_ON_GPU("a session in which nothing ran is empty") {
  const Profile profile = profile_of([] {});
  expect_ledger(profile, 0);
  CHECK(profile.ops.empty());
  CHECK(profile.transfers.empty());
  CHECK(profile.sites.empty());
  CHECK(profile.loops.empty());
}

TEST_CASE_ON_GPU("stop() waits for kernels that are still queued") {
  const Stream stream;
  Session session;
  run_masked(100, stream);  // loading a kernel may itself wait, so that is done first
  run_spin(50'000'000, stream);
  run_masked(100, stream);
  const Profile profile = session.stop();

  expect_ledger(profile, 3);
  expect_site(profile, masked_site, 256, 56);
}

TEST_CASE_ON_GPU("warm-up steps are left out of times, ops, counts and the ledger") {
  SessionOptions options;
  options.warmup_steps = 2;
  Session session{options};
  for (int step = 0; step < 5; ++step) {
    if (step < 2) run_alpha();
    run_op();
    session.step();
  }
  const Profile profile = session.stop();

  CHECK(profile.run.iterations == 3);
  CHECK(profile.kernels.size() == 1);
  expect_ops(profile, 3);
}

TEST_CASE_ON_GPU("a loop's minimum and maximum trips exclude the warm-up") {
  SessionOptions options;
  options.warmup_steps = 2;
  Session session{options};
  for (const int trips : {1, 99, 4, 8}) {
    run_looped(trips);
    session.step();
  }
  const Profile profile = session.stop();
  CHECK(expect_loop(profile, looped_loop, {64, 32 * 12, 4, 8}).trip_multiple == 4);
}

TEST_CASE_ON_GPU("a graph captured in the warm-up keeps its ranges") {
  const Stream stream;
  SessionOptions options;
  options.warmup_steps = 1;
  Session session{options};
  Graph graph(stream, [&] { in_op("captured", [&] { run_masked(100, stream); }); });
  for (int step = 0; step < 4; ++step) {
    graph.replay(1);
    session.step();
  }
  const Profile profile = session.stop();

  expect_ledger(profile, 3);
  CHECK(split_under(kernel_of(profile, "masked_kernel"), "captured[]").calls == 3);
  CHECK(op_of(profile, "captured[]").replays == 3);
  CHECK(split_under(expect_site(profile, masked_site, 384, 84), "captured[]").total == 384);
}

TEST_CASE_ON_GPU("a snapshot has everything so far, and the session goes on") {
  Session session;
  run_op();
  expect_ops(session.snapshot(), 1);
  expect_ops(session.snapshot(), 1);
  run_op();
  run_op();
  expect_ops(session.snapshot(), 3);
  run_op();
  expect_ops(session.stop(), 4);
}

TEST_CASE_ON_GPU("a session inside another sees its own part, and takes nothing from the outer") {
  Session outer;
  run_op();
  Session inner;
  run_op();
  run_op();
  expect_ops(inner.stop(), 2);
  run_op();
  expect_ops(outer.stop(), 4);
}

TEST_CASE_ON_GPU("overlapping sessions each have their own minimum and maximum trips") {
  Session earlier;
  run_looped(9);
  Session later;
  run_looped(3);
  const Profile of_earlier = earlier.stop();
  run_looped(5);
  const Profile of_later = later.stop();

  expect_loop(of_earlier, looped_loop, {64, 32 * 12, 3, 9});
  expect_loop(of_later, looped_loop, {64, 32 * 8, 3, 5});
}

TEST_CASE_ON_GPU("a session that is destroyed without stop() does not affect the next") {
  {
    const Session dropped;
    run_op();
  }
  REQUIRE_CUDA(cudaDeviceSynchronize());
  expect_ops(profile_of(run_op), 1);
}

TEST_CASE_ON_GPU("cupti = false gives ops and counts, and no times") {
  const Profile profile = profile_of(
      [] {
        run_op();
        run_looped(3);
      },
      Without::cupti);

  CHECK(profile.source == "counters");
  CHECK(profile.kernels.empty());
  CHECK_FALSE(profile.ledger.has_value());
  CHECK_FALSE(profile.run.gpu_busy_ns.has_value());
  CHECK(op_of(profile, "op[]").calls == 1);
  CHECK_FALSE(op_of(profile, "op[]").gpu_ns.has_value());
  const auto& site = expect_site(profile, masked_site, 128, 28);
  CHECK(split_from(site, "masked_kernel").launches.value() == 1);
  expect_loop(profile, looped_loop, {32, 96, 3, 3});
}

TEST_CASE_ON_GPU("the program's pending CUDA error is left for it to see") {
  run_invalid();
  const cudaError_t pending = cudaPeekAtLastError();
  REQUIRE(pending != cudaSuccess);

  Session session;
  CHECK(cudaPeekAtLastError() == pending);
  run_op();
  session.step();
  expect_ops(session.snapshot(), 1);
  CHECK(cudaPeekAtLastError() == pending);
  const Profile profile = session.stop();
  CHECK(cudaGetLastError() == pending);
  expect_ops(profile, 1);
}

}  // namespace
}  // namespace gpu_test
