// Ranges, kernels and copies, each with its time.
// lint flags: -Itests/fake/cpu
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>

#include "fake/runtime.hpp"
#include "fake/session.hpp"
#include "fake/views.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <thread>

using namespace fake;

namespace {

bool holds(const autokernel::TimeSpan& range, std::uint64_t time_ns) {
  return range.start_ns <= time_ns && time_ns <= range.start_ns + range.duration_ns;
}

}  // namespace

TEST_CASE("the timeline has each launch call inside its ranges, on their thread") {
  const auto work = [] {
    in_op("outer", [] {
      in_op("inner", [] { run("a", 700); });
      std::thread([] { run("b", 900); }).join();
      transfer(cupti::memset_kind, 0, 64, 300);
    });
  };
  const Profile profile = profile_of(work, with(&Options::timeline, 10));
  const autokernel::Timeline timeline = profile.timeline.value_or(autokernel::Timeline{});
  REQUIRE(timeline.ranges.size() == 2);
  REQUIRE(timeline.gpu.size() == 3);
  const autokernel::RangeSpan& outer = timeline.ranges[0];
  const autokernel::RangeSpan& inner = timeline.ranges[1];
  CHECK(timeline.names.at(outer.name) == "outer[]");
  CHECK(timeline.names.at(inner.name) == "inner[]");
  for (const autokernel::GpuSpan& span : timeline.gpu) {
    const std::string& name = timeline.names.at(span.name);
    CHECK(name == (span.duration_ns == 700 ? "a" : span.duration_ns == 900 ? "b" : "memset"));
    REQUIRE(span.called_ns.has_value() == (name != "memset"));
    if (!span.is_kernel) continue;
    CHECK(holds(outer, *span.called_ns));
    CHECK(holds(inner, *span.called_ns) == (name == "a"));
    CHECK((span.thread == outer.thread) == (name == "a"));
  }
  CHECK(warnings_in(profile) == "");
  CHECK(!profile_of(work).timeline);
}

TEST_CASE("a full timeline still closes its ranges, and warns of those it omits") {
  const auto work = [] {
    in_op("outer", [] {
      for (int i = 0; i < 3; ++i) in_op("inner", [] {});
      run("k");
    });
    in_op("late", [] {});
  };
  const Profile profile = profile_of(work, with(&Options::timeline, 1));
  const autokernel::Timeline timeline = profile.timeline.value_or(autokernel::Timeline{});
  CHECK(holds(the_only(timeline.ranges), the_only(timeline.gpu).called_ns.value_or(0)));
  CHECK_CONTAINS(warnings_in(profile), "lacks the last 4 ranges");
  CHECK(profile.ops.size() == 3);
}

TEST_CASE("a full timeline receives one extra range and no more") {
  using namespace autokernel::detail;
  use_device();
  const Session session;  // makes the recorder
  Count edges = 0;
  const auto ignore = [](auto...) {};
  Observer observer{};
  observer.self = &edges;
  observer.begin = ignore;
  observer.range = ignore;
  observer.problem = ignore;
  observer.range_boundary = [](void* self, std::uint32_t, RangeId, std::uint64_t) {
    ++*static_cast<Count*>(self);
  };
  RecordOptions options{};
  options.timeline = 3;
  process_state().recorder->open(&observer, &options);
  for (int i = 0; i < 100; ++i) in_op("op", [] {});
  process_state().recorder->close(&observer);
  CHECK(edges == 2 * (3 + 1));
}

TEST_CASE("a timeline may begin in a range that a full one has left out") {
  use_device();
  Session full(with(&Options::timeline, 1));
  std::unique_ptr<Session> later;
  in_op("outer", [&] {
    for (int i = 0; i < 3; ++i) in_op("filler", [] {});
    in_op("left_out", [&] {
      later = std::make_unique<Session>(with(&Options::timeline, 5));
      in_op("inner", [] {});
    });
    run("k");
  });
  const Profile second = later->stop();
  const autokernel::Timeline inner = second.timeline.value_or(autokernel::Timeline{});
  CHECK(inner.names.at(the_only(inner.ranges).name) == "inner[]");
  CHECK(!holds(the_only(inner.ranges), the_only(inner.gpu).called_ns.value_or(0)));
  CHECK(warnings_in(second) == "");
  const Profile first = full.stop();
  const autokernel::Timeline outer = first.timeline.value_or(autokernel::Timeline{});
  CHECK(holds(the_only(outer.ranges), the_only(outer.gpu).called_ns.value_or(0)));
  CHECK_CONTAINS(warnings_in(first), "lacks the last 5 ranges");
}
