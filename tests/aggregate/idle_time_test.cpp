// Tests of the gaps in which the GPU waited for the host.
#include <autokernel/detail/aggregate/idle_time.hpp>

#include <doctest/doctest.h>

#include <cstdint>

namespace {

using autokernel::Waits;
using autokernel::detail::IdleTime;

constexpr std::uint64_t us = 1000;

TEST_CASE("a gap is charged to the host only if the launch after it was late") {
  IdleTime idle;
  idle.add(1000 * us, 1100 * us, 990 * us, 0);
  idle.add(1105 * us, 1110 * us, 995 * us, 0);   // queued long before
  idle.add(1111 * us, 1120 * us, 1105 * us, 0);  // close behind
  idle.add(1125 * us, 1130 * us, 1115 * us, 1);
  idle.add(1130 * us, 1150 * us, 0, 0);  // a copy
  idle.add(1153 * us, 1160 * us, 1145 * us, 1);
  idle.add(2160 * us, 2170 * us, 2150 * us, 1);
  const std::vector<Waits> waits = idle.waits();
  REQUIRE(waits.size() == 2);
  CHECK(waits[0].late_launches == 0);
  CHECK(waits[1].late_launches == 2);
  CHECK(waits[1].launch_gap_ns == 8 * us);
  CHECK(waits[1].host_gap_ns == 1000 * us);
}

TEST_CASE("records may come out of order, and a reading in between changes nothing") {
  IdleTime idle(64);
  for (std::uint64_t i = 0; i < 1024; ++i) {
    const std::uint64_t start_ns = (1 + (i ^ 13U)) * 10 * us;
    idle.add(start_ns, start_ns + (3 * us), start_ns - (6 * us), 0);
    if (i == 500) idle.waits();
  }
  CHECK(idle.waits().at(0).late_launches == 1023);
  CHECK(idle.waits().at(0).launch_gap_ns == 1023 * 7 * us);
}

TEST_CASE("gaps are unknown if a record that came too late may have filled them") {
  IdleTime idle(8);
  for (std::uint64_t i = 1; i <= 100; ++i) idle.add(i * 10 * us, i * 10 * us + us, i * 10 * us, 0);
  CHECK(idle.waits().size() == 1);
  idle.add(10 * us, 900 * us, 0, 0);
  CHECK(idle.waits().empty());
}

}  // namespace
