// Checks the split of the wall time, and the gain that the other side allows.
#include "scene.hpp"
#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>

namespace {

using namespace scene;

constexpr std::uint64_t ms = 1'000'000;

void add_gap(Profile& profile, GapKind kind, std::uint64_t calls, std::uint64_t total_ns) {
  Gap& gap = profile.gaps.emplace_back();
  gap.kind = kind_name(kind);
  const Timing timing{calls, total_ns, total_ns / calls, total_ns / calls, {}};
  add(gap, timing);
  gap.splits.push_back({timing, "op", {}});
}

/// Ten steps, in which a kernel on 40 of 100 SMs runs for 100 ms in all.
Scene with_idle(std::uint64_t idle_ns, std::uint64_t host_wait_ns) {
  Scene scene(100 * ms, 40, 10);
  Run& run = scene.profile.run;
  run.iterations = 10;
  run.gpu_busy_ns = 100 * ms;
  run.wall_ns = (100 * ms) + idle_ns;
  run.gpu_idle_ns = idle_ns;
  run.host_wait_ns = host_wait_ns;
  return scene;
}

Finding of_kernel(const Scene& scene) {
  for (const Finding& finding : scene.findings()) {
    if (finding.subject.kernel != nullptr) return finding;
  }
  FAIL("no finding is about a kernel");
  return {};
}

TEST_CASE("a faster kernel saves only as much as the host waits for it") {
  for (const std::uint64_t wait_ns : {0 * ms, 30 * ms, 100 * ms}) {
    Scene scene = with_idle(100 * ms, wait_ns);
    add_gap(scene.profile, GapKind::long_work, 10, 100 * ms);
    const Finding finding = of_kernel(scene);
    // Alone, the rule gives up to 0.6 * 4 / 3 of the kernel's time.
    CHECK(real(finding.saving.value_or(Saving{}).high_ns) ==
          doctest::Approx(std::min(real(wait_ns), 80e6)).epsilon(1e-3));
    CHECK((finding.hidden_ns > 0) == (wait_ns < 40 * ms));
  }
}

TEST_CASE("a GPU that is never idle is the limit, even if the host is not seen to wait") {
  CHECK(of_kernel(with_idle(0, 0)).priority == Priority::high);
}

TEST_CASE("a long start-up is shown, but is no finding and lowers no priority") {
  Scene scene = with_idle(5000 * ms, 100 * ms);
  add_gap(scene.profile, GapKind::long_work, 2, 5000 * ms);
  const Findings all = findings_of(scene.profile);
  CHECK(all.split[Part::pauses] == doctest::Approx(5e9));
  REQUIRE(all.ranked.size() == 1);
  CHECK(all.ranked[0].priority == Priority::high);
}

TEST_CASE("short gaps are a pause if there are few, and the host's work if each step has some") {
  for (const std::uint64_t calls : {2U, 200U}) {
    Scene scene = with_idle(ms, 100 * ms);
    add_gap(scene.profile, GapKind::short_work, calls, ms);
    CHECK(findings_of(scene.profile).split[calls == 2 ? Part::pauses : Part::host_work] ==
          doctest::Approx(1e6));
  }
}

TEST_CASE("the parts and the cost of tracing add up to the wall time, whatever the profile says") {
  sample::Seeded random(16);
  const auto below = [&](std::uint64_t limit) { return random.below(limit); };
  for (int round = 0; round < 2000; ++round) {
    Scene scene = with_idle(below(200 * ms), below(300 * ms));
    Run& run = scene.profile.run;
    run.gpu_busy_ns = 1 + below(300 * ms);
    run.exposed_communication_ns = below(2) * below(100 * ms);
    run.tracing_percent = static_cast<std::uint32_t>(below(2) * below(300));
    for (std::uint64_t kind = 0; kind < 7; ++kind)
      add_gap(scene.profile, static_cast<GapKind>(kind), 1 + below(100), below(50 * ms));
    const Findings all = findings_of(scene.profile);
    CHECK(all.split.sum() + all.split.tracing_ns ==
          doctest::Approx(real(run.wall_ns.value_or(0))).epsilon(1e-9));
    for (const double part_ns : all.split.parts) CHECK(part_ns >= 0);
    for (const Finding& finding : all.ranked) {
      const Saving saving = finding.saving.value_or(Saving{});
      CHECK(saving.high_ns <= 2 * saving.low_ns);
      CHECK(real(saving.high_ns) <= all.split.sum());
    }
  }
}

}  // namespace
