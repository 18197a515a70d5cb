// Replays callbacks and records from a real driver and CUPTI through the tracer. The expected
// values follow from the scenarios in record_stream.cu.
#include "cupti/recording.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <string>

using namespace fake;

namespace {

constexpr const char* stream = AK_SOURCE_DIR "/tests/cupti/streams/h200.txt";

Profile play(const char* scenario) { return Recording(stream, scenario).play(); }

}  // namespace

TEST_SUITE_BEGIN("recorded");

TEST_CASE("launches from two threads go to each thread's own range") {
  const Profile profile = play("threads");
  CHECK(calls_in(profile) == "delta 1; main[]/alpha 2; other[]/beta 3");
  CHECK(ledger_in(profile) == "6 launched, 6 timed");
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a kernel's time is the sum over its records") {
  const Recording recording(stream, "threads");
  Count beta_ns = 0;
  for (const auto& line : recording.lines("kernel")) {
    if (line[1] == "beta") beta_ns += std::stoull(line[4]) - std::stoull(line[3]);
  }
  const Profile profile = recording.play();
  CHECK(named(profile.kernels, "beta").total_ns == beta_ns);
  CHECK(named(profile.ops, "other[]").gpu_ns == beta_ns);
}

TEST_CASE("a launch that the driver rejected is not counted") {
  const Profile profile = play("failed_launch");
  CHECK(calls_in(profile) == "working[]/beta 1");
  CHECK(ledger_in(profile) == "1 launched, 1 timed");
}

TEST_CASE("copies and memsets have their directions and sizes") {
  const Profile profile = play("transfers");
  CHECK(transfers_in(profile) ==
        "memcpy DtoD 1x 3000; memcpy DtoH 1x 2000; memcpy HtoD 1x 1000; memset 1x 4000");
  CHECK(ledger_in(profile) == "0 launched");
}

TEST_CASE("an updated graph has the first capture's ranges before, and the second's after") {
  const Profile profile = play("updated_graph");
  CHECK(calls_in(profile) ==
        "after[]/c[]/alpha 4; after[]/d[]/beta 2; before[]/a[]/alpha 6; before[]/b[]/beta 3");
  CHECK(ops_in(profile) == "a[] 1+3; after[] 1; b[] 1+3; before[] 1; c[] 1+2; d[] 1+2");
  CHECK(ledger_in(profile) == "15 launched, 15 timed");
  CHECK(transfers_in(profile) == "memset 5x 2560");
  CHECK(warnings_in(profile) == "");
}

// The driver inlines a child graph, and its records carry node ids that no callback reported.
TEST_CASE("a child graph's kernels keep their ranges") {
  CHECK(calls_in(play("child_graph")) == "replay[]/inner[]/alpha 4; replay[]/outer[]/beta 2");
}

TEST_CASE("a child graph's kernels are counted") {
  const Profile profile = play("child_graph");
  CHECK(named(profile.ops, "outer[]").gpu_ns == named(profile.kernels, "beta").total_ns);
  CHECK(ops_in(profile) == "inner[] 1+2; outer[] 1+2; replay[] 1");
  CHECK(ledger_in(profile) == "6 launched, 6 timed");
}

TEST_CASE("a node disabled in one executable graph is not reported missing, and runs in another") {
  const Profile profile = play("two_executables");
  CHECK(calls_in(profile) == "half[]/a[]/alpha 3; whole[]/a[]/alpha 4");
  CHECK(ledger_in(profile) == "7 launched, 7 timed, 3 unverified");
}

TEST_CASE("kernels on both sides of a device reset are timed") {
  const Profile profile = play("reset");
  CHECK(calls_in(profile) == "after[]/beta 1; before[]/alpha 1");
  CHECK(ledger_in(profile) == "2 launched, 2 timed");
}

TEST_SUITE_END();
