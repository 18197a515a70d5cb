// Which range a kernel belongs to, launched directly or from a graph.
#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <stdexcept>
#include <thread>

using namespace fake;

namespace {

void op_with(const char* op, const char* kernel) {
  in_op(op, [&] { run(kernel); });
}

}  // namespace

TEST_CASE("a kernel belongs to the innermost range, and adds to the inclusive time of the rest") {
  const Profile profile = profile_of([] {
    in_op("outer", [] {
      run("a", 100);
      in_op("inner", [] { run("b", 20); });
      run("a", 100);
    });
    run("c", 3);
  });
  CHECK(calls_in(profile) == "c 1; outer[]/a 2; outer[]/inner[]/b 1");
  CHECK(named(profile.ops, "outer[]").gpu_ns == 200);
  CHECK(named(profile.ops, "outer[]").inclusive_ns == 220);
  CHECK(named(profile.ops, "inner[]").inclusive_ns == 20);
}

TEST_CASE("a range inside itself counts its time once") {
  const Profile profile = profile_of([] {
    in_op("f", [] {
      run("k", 10);
      in_op("f", [] { in_op("g", [] { run("k", 5); }); });
    });
  });
  CHECK(ops_in(profile) == "f[] 2; g[] 1");
  CHECK(named(profile.ops, "f[]").inclusive_ns == 15);
}

TEST_CASE("a launch from a thread with no open range is outside any op") {
  const Profile profile =
      profile_of([] { in_op("forward", [] { std::thread([] { run("backward"); }).join(); }); });
  CHECK(calls_in(profile) == "backward 1");
  CHECK(named(profile.ops, "forward[]").gpu_ns == 0);
}

TEST_CASE("an exception closes the ranges that it leaves") {
  const Profile profile = profile_of([] {
    CHECK_THROWS(in_op("failing", [] { throw std::runtime_error("no"); }));
    run("k");
  });
  CHECK(calls_in(profile) == "k 1");
}

TEST_CASE("a range left open from one session keeps its kernels in the next") {
  Session first;
  in_op("old", [&] {
    first.stop();
    const Profile profile = profile_of([] {
      op_with("new", "a");
      run("b");
    });
    CHECK(calls_in(profile) == "old[]/b 1; old[]/new[]/a 1");
  });
}

TEST_CASE("a graph's kernels belong to the ranges at capture, under those at replay") {
  const Profile profile = profile_of([] {
    const Graph executable = instantiate(capture([] {
      in_op("layer", [] { op_with("mlp", "a"); });
      run("b");
    }));
    in_op("decode", [&] { replay(executable, 3); });
    replay(executable, 2);
  });
  CHECK(calls_in(profile) == "b 2; decode[]/b 3; decode[]/layer[]/mlp[]/a 3; layer[]/mlp[]/a 2");
  CHECK(ops_in(profile) == "decode[] 1; layer[] 1+5; mlp[] 1+5");
}

TEST_CASE("a replay counts each captured call of a range once, however many kernels it has") {
  const Profile profile = profile_of([] {
    const Graph graph = capture([] {
      for (int layer = 0; layer < 3; ++layer) {
        in_op("layer", [] {
          run("a");
          run("b");
        });
      }
    });
    replay(instantiate(graph), 10);
  });
  CHECK(ops_in(profile) == "layer[] 3+30");
  CHECK(calls_in(profile) == "layer[]/a 30; layer[]/b 30");
}

TEST_CASE("a range around both capture and replay is not nested in itself") {
  const Profile profile = profile_of(
      [] { in_op("model", [] { replay(instantiate(capture([] { op_with("mlp", "k"); })), 2); }); });
  CHECK(calls_in(profile) == "model[]/mlp[]/k 2");
  CHECK(ops_in(profile) == "mlp[] 1+2; model[] 1");
}

TEST_CASE("a graph captured in the warm-up keeps its ranges") {
  Session session(with(&Options::warmup_steps, 1));
  const Graph executable = instantiate(capture([] { op_with("mlp", "k"); }));
  replay(executable, 7);
  session.step();
  replay(executable, 2);
  const Profile profile = session.stop();
  CHECK(calls_in(profile) == "mlp[]/k 2");
  CHECK(ops_in(profile) == "mlp[] 0+2");
  CHECK(ledger_in(profile) == "2 launched, 2 timed");
}

TEST_CASE("a graph from an earlier session is not attributed to this session's ranges") {
  Graph executable;
  profile_of([&] { executable = instantiate(capture([] { op_with("old", "k"); })); });
  const Profile profile = profile_of([&] {
    in_op("new", [] {});
    replay(executable);
  });
  CHECK(calls_in(profile) == "k 1");
}

TEST_CASE("a snapshot during a capture does not wait for the GPU, and says so") {
  use_device();
  Session session;
  capture([&] {
    const Count waits = calls_of("cuCtxRecordEvent") + calls_of("cuCtxSynchronize");
    CHECK_CONTAINS(warnings_in(session.snapshot()), "a stream was being captured");
    CHECK(calls_of("cuCtxRecordEvent") + calls_of("cuCtxSynchronize") == waits);
  });
  CHECK(warnings_in(session.stop()) == "");
}
