// Tests of the advice on unrolling, and of idle lanes in loops.
#include <autokernel/detail/analysis/loop_advice.hpp>
#include <autokernel/detail/analysis/waste.hpp>

#include "report/sample_profiles.hpp"
#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <vector>

namespace {

using namespace autokernel::detail;
using autokernel::Loop;
using sample::hinted;
using sample::loop;
using sample::origin;

TEST_CASE("the same small count every time should be a constant") {
  for (const std::uint64_t trips : {1U, 5U, 8U, 10U, 32U}) {
    CHECK(advise(loop({{trips, 128}})).action == LoopAction::make_constant);
  }
}

TEST_CASE("a large or varying count is left to the compiler") {
  CHECK(advise(loop({{1000, 128}})).action == LoopAction::leave);
  CHECK(advise(loop({{16, 1}, {24, 1}, {64, 1}})).action == LoopAction::leave);
  CHECK(advise(hinted(loop({{1000, 128}}), 4)).action == LoopAction::leave);
}

TEST_CASE("a hint that does not fit gets the factor that does, or none") {
  const auto too_large = [](const Loop& counts) { return advise(hinted(counts, 2000)); };
  const LoopAdvice advice = too_large(loop({{1000, 128}}));
  CHECK(advice.action == LoopAction::unroll);
  CHECK(advice.factor == 8);
  CHECK(advice.left_over == 0);
  CHECK(too_large(loop({{16, 1}, {24, 1}, {64, 1}})).factor == 8);
  CHECK(too_large(loop({{4, 1}, {12, 1}, {20, 1}})).factor == 4);
  CHECK(too_large(loop({{2, 1}, {6, 1}})).factor == 2);
  CHECK(too_large(loop({{301, 1}, {577, 1}})).factor == 8);
  CHECK(too_large(loop({{1, 640}, {2, 384}})).action == LoopAction::no_factor);
}

TEST_CASE("a static loop needs nothing, and one that never ran gets no advice") {
  Loop fixed = loop({{6, 128}});
  fixed.kind = autokernel::LoopKind::static_;
  CHECK(advise(fixed).action == LoopAction::nothing);
  CHECK(advise(loop({{0, 128}})).action == LoopAction::never_ran);
  CHECK(advise(loop({})).action == LoopAction::never_ran);
}

TEST_CASE("a count that is fixed within each kernel or value should be a constant there") {
  Loop by_kernel = loop({{3, 32}}, origin("scale<3>"));
  sample::count(by_kernel, origin("scale<5>"), {{5, 32}});
  CHECK(advise(by_kernel).action == LoopAction::constant_per_kernel);

  Loop by_value = loop({{3, 32}}, origin("scale", {{"n", 3}}));
  sample::count(by_value, origin("scale", {{"n", 5}}), {{5, 32}});
  CHECK(advise(by_value).action == LoopAction::constant_per_value);

  sample::count(by_value, origin("scale", {{"n", 5}}), {{1, 32}});
  CHECK(advise(by_value).action == LoopAction::leave);
}

TEST_CASE("an unroll hint is judged by the counts") {
  CHECK(advise(hinted(loop({{8, 1}, {12, 1}}), 4)).hint == HintFit::fits);
  CHECK(advise(hinted(loop({{7, 1}}), 4)).hint == HintFit::poor);  // 3 of 7 are left over
  CHECK(advise(hinted(loop({{3, 1}}), 4)).hint == HintFit::too_large);
  CHECK(advise(hinted(loop({{3, 1}}), 1)).hint == HintFit::off);
  CHECK(advise(hinted(loop({{3, 1}}), 0)).hint == HintFit::unknown);
}

TEST_CASE("the bound on left-over trips is never below the truth") {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    sample::Seeded random(seed);
    const std::uint64_t scale = 1 + random.below(8);
    const std::uint64_t factor = 1 + random.below(16);
    Loop counted;
    std::uint64_t truth = 0;
    for (std::uint64_t splits = 1 + random.below(3); splits > 0; --splits) {
      std::vector<sample::Repeat> repeats(1 + random.below(4));
      for (sample::Repeat& each : repeats) {
        each = {scale * random.of_any_size(12), 1 + random.below(100)};
        truth += each.trips % factor * each.entries;
      }
      sample::count(counted, origin("kernel"), repeats);
    }
    CHECK(left_over_trips(counted, factor) >= truth);
    CHECK(left_over_trips(counted, factor) <= counted.trips);
  }
}

TEST_CASE("1,408 columns over 1,024 threads leave 640 of 2,048 lanes idle") {
  const Waste waste = idle_lanes(loop({{2, 1408 - 1024}, {1, 2048 - 1408}}));
  CHECK(waste.idle == 640);
  CHECK(waste.total == 2048);
}

TEST_CASE("a short launch is not idle because another launch is long") {
  Loop both = loop({{1, 1024}}, origin("norm", {{"cols", 1024}}));
  sample::count(both, origin("norm", {{"cols", 8192}}), {{8, 1024}});
  CHECK(idle_lanes(both).idle == 0);
}

TEST_CASE("idle lanes do not wrap around in 64 bits") {
  const Waste waste = idle_lanes(loop({{1ULL << 40U, 1}, {0, 1ULL << 40U}}));
  CHECK(share(waste.idle, waste.total) > 0.999);
}

}  // namespace
