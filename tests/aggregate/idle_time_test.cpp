// Tests of the gaps in which the GPU waited for the host.
#include <autokernel/detail/aggregate/device_time.hpp>
#include <autokernel/detail/aggregate/idle_time.hpp>

#include <doctest/doctest.h>

#include <cstdint>

namespace {

using namespace autokernel;
using namespace autokernel::detail;

constexpr std::uint64_t us = 1000;

/// Times are in microseconds.
Period on_gpu(std::uint64_t start, std::uint64_t end, std::uint64_t called, std::uint32_t row = 0) {
  return {start * us, end * us, called * us, 0, row};
}

Period on_host(std::uint64_t start, std::uint64_t end, std::uint32_t range = 0) {
  return {start * us, end * us, 0, range};
}

std::uint64_t gap_us(IdleTime& idle, GapKind kind, std::uint32_t range = 0) {
  const IdleTotals totals = idle.totals();
  const auto found = totals.positions.find(static_cast<std::uint64_t>(kind) << 32U | range);
  return found == totals.positions.end() ? 0 : totals.gaps[found->second].total_ns.value_or(0) / us;
}

TEST_CASE("a gap is charged to the host only if the launch after it was late") {
  IdleTime idle;
  idle.add(on_gpu(1000, 1100, 1000));
  idle.add(on_gpu(1105, 1110, 1001));  // queued long before
  idle.add(on_gpu(1111, 1120, 1105));  // close behind
  idle.add(on_gpu(1125, 1130, 1115, 1));
  idle.add(on_gpu(1130, 1150, 0, Period::no_row));  // a copy
  idle.add(on_gpu(1153, 1160, 1145, 1));
  idle.add(on_gpu(2160, 2170, 2150, 1));
  idle.add(on_gpu(5170, 5180, 5160, 1));
  const std::vector<Waits> waits = idle.totals().rows;
  REQUIRE(waits.size() == 2);
  CHECK(waits[0].late_launches == 0);
  CHECK(waits[1].late_launches == 2);
  CHECK(waits[1].launch_gap_ns == 8 * us);
  CHECK(waits[1].host_gap_ns == 4000 * us);
  CHECK(gap_us(idle, GapKind::launch) == 8);
  CHECK(gap_us(idle, GapKind::short_work) == 1000);
  CHECK(gap_us(idle, GapKind::long_work) == 3000);
}

TEST_CASE("the gap before a late copy is apart from those before kernels") {
  IdleTime idle;
  idle.add(on_gpu(1000, 1100, 1000));
  idle.add(on_gpu(1130, 1140, 1125, Period::no_row));
  idle.add(on_gpu(1147, 1150, 1142));
  CHECK(gap_us(idle, GapKind::copy_launch) == 30);
  CHECK(gap_us(idle, GapKind::launch) == 7);
}

TEST_CASE("a synchronization is charged the later gaps that the host's lead would have covered") {
  IdleTime idle;
  idle.add(on_gpu(1000, 1200, 1000));
  idle.add(ApiKind::stream_sync, on_host(1050, 1210, 7));  // waits for 150, and wakes in 10
  for (std::uint64_t start = 1260; start < 1560; start += 60)
    idle.add(on_gpu(start, start + 10, start - 5));
  CHECK(gap_us(idle, GapKind::sync, 7) == 60);
  CHECK(gap_us(idle, GapKind::after_sync, 7) == 150 - 50);
  CHECK(gap_us(idle, GapKind::launch) == 5 * 50 - 150);
  CHECK(idle.totals().host_wait_ns == (150 + 10) * us);  // and for the last kernel
  CHECK(idle.totals().gpu_bound_ns == (200 + 10) * us);
}

TEST_CASE("a call on another thread, and a copy call that does not block, are no synchronization") {
  IdleTime idle;
  idle.add(ApiKind::event_sync, on_host(500, 5000));
  idle.add(on_gpu(1000, 1200, 1000));
  idle.add(ApiKind::copy, on_host(1205, 1215));
  idle.add(on_gpu(1250, 1260, 1245));
  CHECK(gap_us(idle, GapKind::sync) == 0);
  CHECK(gap_us(idle, GapKind::launch) == 50);
}

TEST_CASE("a copy call that blocks is not charged the gaps in the work queued before it") {
  IdleTime idle;
  for (std::uint64_t start = 1000; start < 2000; start += 100)
    idle.add(on_gpu(start, start + 60, 999));
  idle.add(ApiKind::copy, on_host(1010, 2020, 7));
  idle.add(on_gpu(2000, 2010, 1010, Period::no_row));
  CHECK(gap_us(idle, GapKind::sync, 7) == 40);
  CHECK(idle.totals().host_wait_ns == (10 * 60 - 10 + 9 * 40 + 10) * us);
}

TEST_CASE("the time in a slow launch call is not other work of the host") {
  IdleTime idle;
  idle.add(on_gpu(1000, 1100, 1000));
  idle.add(on_gpu(7000, 7100, 1150));
  CHECK(gap_us(idle, GapKind::slow_launch) == 7000 - 1150);
  CHECK(gap_us(idle, GapKind::launch) == 50);
  CHECK(gap_us(idle, GapKind::long_work) == 0);
}

TEST_CASE("a gap is divided among the host's calls, and those that overlap count once") {
  IdleTime idle;
  idle.begin_by(100 * us);
  idle.add(on_gpu(10'100, 10'200, 10'090));
  idle.add_host({200 * us, 6200 * us, 0, 0, Period::no_row, GapKind::data});
  idle.add(ApiKind::allocation, on_host(6000, 7200, 3));
  CHECK(gap_us(idle, GapKind::data) == 6000);
  CHECK(gap_us(idle, GapKind::allocation, 3) == 1000);
  CHECK(gap_us(idle, GapKind::long_work) == 3000);
}

TEST_CASE("records may come out of order, and a reading in between changes nothing") {
  IdleTime idle(64);
  for (std::uint64_t i = 0; i < 1024; ++i) {
    const std::uint64_t start = (1 + (i ^ 13U)) * 10;
    idle.add(on_gpu(start, start + 3, start - 1));
    idle.add(ApiKind::free, on_host(start + 4, start + 6));
    if (i == 500) idle.totals();
  }
  CHECK(idle.totals().rows.at(0).late_launches == 1023);
  CHECK(idle.totals().rows.at(0).launch_gap_ns == 1023 * 7 * us);
  CHECK(gap_us(idle, GapKind::allocation) == 1023 * 2);
  CHECK(gap_us(idle, GapKind::launch) == 1023 * 5);
}

TEST_CASE("gaps are unknown if a record that came too late may have filled them") {
  IdleTime idle(8);
  for (std::uint64_t i = 1; i <= 100; ++i) idle.add(on_gpu(i * 10, (i * 10) + 1, i * 10));
  CHECK(idle.totals().is_known);
  idle.add(on_gpu(10, 900, 0));
  CHECK(!idle.totals().is_known);
}

TEST_CASE("communication is exposed where no other kernel runs") {
  DeviceTime time;
  time.add_kernel(on_gpu(100, 200, 0), OpType::matmul, 1);
  time.add_kernel(on_gpu(150, 400, 0), OpType::communication, 2);
  time.add_kernel(on_gpu(300, 330, 0), OpType::elementwise, 1);
  Run run;
  time.add_to(run);
  CHECK(run.gpu_busy_ns == 300 * us);
  CHECK(run.exposed_communication_ns == 170 * us);
}

TEST_CASE("a kernel is chained if it follows a memory-bound kernel of another op on its stream") {
  DeviceTime time;
  const auto add = [&](OpType type, std::uint32_t range, std::uint32_t stream) {
    return time.add_kernel({1, 2, 0, range, 0}, type, stream);
  };
  CHECK(!add(OpType::matmul, 2, 1));
  CHECK(!add(OpType::elementwise, 3, 1));
  CHECK(!add(OpType::elementwise, 4, 2));
  CHECK(add(OpType::reduce, 4, 1));
  CHECK(!add(OpType::reduce, 4, 1));
}

}  // namespace
