// AUTOKERNEL_DEEP's device code, run on the fake GPU.
// lint flags: -Itests/fake/cpu -DAUTOKERNEL_DEEP
#include "deep/random_requests.hpp"
#include "deep/reference.hpp"
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

using namespace fake;
namespace detail = autokernel::detail;

namespace {

alignas(256) char global_memory[planned_bytes];
alignas(256) char shared_memory[planned_bytes];

void follow(const LanePlan& plan, unsigned number) {
  AK_KERNEL(number);
  if (!plan.is_active) return;
  char* at = (plan.is_shared ? shared_memory : global_memory) + plan.offset;
  if (number % 2 == 0) {
    AK_READ(at, plan.bytes, plan.on);
  } else {
    AK_WRITE(at, plan.bytes, plan.on);
  }
}

void strided(Count stride, Count key = 0) {
  AK_KERNEL(stride, key);
  AK_READ(reinterpret_cast<float*>(global_memory) + threadIdx.x * stride);
}

void launch_strided(Count stride) {
  launch({"k", {2}, {32}, [=] { strided(stride); }});
}

/// A helper's macro, as compiled with or without AUTOKERNEL_DEEP.
void shared_helper(bool is_deep) {
  const char* text = AK_DETAIL_TEXT(0, "m", "AK_MASK(x)");
  if (is_deep) {
    detail::deep_probe_at<0>(ak_detail_scope, text, "helper").element(threadIdx.x < 3, {});
  } else {
    detail::probe_at<0>(ak_detail_scope, text, "helper").element(threadIdx.x < 3, {});
  }
}

}  // namespace

TEST_CASE("the device code agrees with the byte-by-byte reference on random requests") {
  detail::shared_window = {shared_memory, shared_memory + planned_bytes};
  use_schedule(Schedule::together);
  check_random_requests(13, [](const std::vector<LanePlan>& plans) {
    return profile_of([&] {
      for (unsigned i = 0; i < planned_launches; ++i)
        launch({"k", {}, {32}, [&] { follow(plans[i * 32 + threadIdx.x], i); }});
    });
  });
}

TEST_CASE("lanes that never run together make separate requests") {
  use_schedule(Schedule::apart);
  const Profile profile = profile_of([] { launch_strided(1); });
  CHECK(format_requests(the_only(profile.sites).requests) ==
        "64 on, 0 off, 0 split, 64/64 sectors, 0/0 conflicts");
}

TEST_CASE("masks and static loops are counted per warp in a scope's first and later registers") {
  use_schedule(Schedule::together);
  const auto kernel = [] {
    AK_KERNEL();
    AK_MASK(true);
    AK_MASK(false);
    AK_FOR_STATIC(unsigned i = 0; i < 2; ++i) {
    }
    AK_FOR_STATIC(unsigned j = 0; j < threadIdx.x % 4; ++j) {
    }
    AK_MASK(threadIdx.x < 40);
  };
  const Profile profile = profile_of([&] { launch({"k", {3}, {72}, kernel}); });
  const auto at = [&](const char* macro) {
    return format_requests(at_macro(profile.sites, macro).requests);
  };
  CHECK(at("AK_MASK(true") == "9 on, 0 off, 0 split, 0/0 sectors, 0/0 conflicts");
  CHECK(at("AK_MASK(false") == "0 on, 9 off, 0 split, 0/0 sectors, 0/0 conflicts");
  CHECK(at("AK_MASK(thread") == "3 on, 3 off, 3 split, 0/0 sectors, 0/0 conflicts");
  CHECK(at_macro(profile.loops, "AK_FOR_STATIC(unsigned i").idle_trips == 0);
  CHECK(at_macro(profile.loops, "AK_FOR_STATIC(unsigned j").idle_trips == 3 * 18 * (3 + 2 + 1));
}

TEST_CASE("warm-up and an inner session have only their own deeper counts") {
  use_schedule(Schedule::together);
  use_device();
  Session outer(with(&Options::warmup_steps, 1));
  launch_strided(8);
  outer.step();
  launch_strided(2);
  const Profile inner = profile_of([] { launch_strided(2), launch_strided(1); });
  CHECK(format_requests(the_only(inner.sites).requests) ==
        "4 on, 0 off, 0 split, 24/16 sectors, 0/0 conflicts");
  CHECK(format_requests(the_only(outer.stop().sites).requests) ==
        "6 on, 0 off, 0 split, 40/24 sectors, 0/0 conflicts");
}

TEST_CASE("under per_launch, each launch has its own deeper counts") {
  use_schedule(Schedule::together);
  const auto work = [] { launch_strided(2), launch_strided(4), launch_strided(2); };
  const Profile profile = profile_of(work, with(&Options::per_launch_limit, 3));
  std::vector<Count> sectors;
  sectors.reserve(profile.launches.size());
  for (const auto& each : profile.launches)
    sectors.push_back(the_only(each.sites).requests.value_or(autokernel::Requests{}).sectors);
  CHECK(sectors == std::vector<Count>{16, 32, 16});
}

TEST_CASE("a helper that also ran without the switch has deeper counts only in complete splits") {
  use_schedule(Schedule::together);
  const Profile profile = profile_of([] {
    launch({"deep", {}, {32}, [] { shared_helper(true); }});
    launch({"plain", {}, {64}, [] { shared_helper(false); }});
  });
  const auto site = the_only(profile.sites);
  CHECK(format_requests(site.requests) == "none");
  REQUIRE(site.splits.size() == 2);
  CHECK(format_requests(site.splits[0].requests) ==
        "0 on, 0 off, 1 split, 0/0 sectors, 0/0 conflicts");
  CHECK(format_requests(site.splits[1].requests) == "none");
  CHECK_CONTAINS(warnings_in(profile), "cover only some passes");
}

TEST_CASE("a full table keeps a line's deeper counts, and credits none to the wrong split") {
  constexpr Count keys = detail::level_start(detail::scope_level);
  use_schedule(Schedule::together);
  const Profile profile = profile_of([] {
    for (Count key = 0; key < keys; ++key)
      launch({"k", {}, {2}, [=] { strided(key % 2 * 8, key); }});
  });
  const auto site = the_only(profile.sites);
  CHECK(format_requests(site.requests) == format_requests({{keys, 0, 0, keys / 2 * 3, keys}}));
  const auto is_wrong = [](const auto& split) {
    return split.requests && !split.values.empty() &&
           split.requests->sectors != (split.values[0].value == 0 ? 1U : 2U);
  };
  CHECK(std::count_if(site.splits.begin(), site.splits.end(), is_wrong) == 0);
  CHECK_CONTAINS(warnings_in(profile), "launches were merged");
}

TEST_CASE("a helper keeps its deep counts when a later call reaches more of its macros") {
  const auto helper = [](int passes) {
    AK_SCOPE();
    for (int i = 0; i < passes; ++i) AK_MASK(threadIdx.x < 4);
  };
  use_schedule(Schedule::together);
  Session session;
  launch_128("k", [&] { helper(1); });
  session.snapshot();
  launch_128("k", [&] { helper(2); });
  const Profile profile = session.stop();
  CHECK(warnings_in(profile) == "");
  // Of each block's two warps, the mask splits the first.
  CHECK(the_only(profile.sites).requests.value_or(autokernel::Requests{}).warps_split == 2 * 3);
}
