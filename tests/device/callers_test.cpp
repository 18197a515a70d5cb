// Which kernel is credited with the counts of a helper that several kernels may call.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>

using namespace fake;

namespace {

void scoped() {
  AK_SCOPE();
  AK_MASK(threadIdx.x < 4);
}

void unscoped() { AK_MASK(threadIdx.x < 4); }

void with_kernel_macro() {
  AK_KERNEL();
  AK_MASK(threadIdx.x < 4);
}

void bare_loop() {
  AK_FOR(int i = 0; i < 2; ++i) {
  }
}

/// While this exists, all kernels share one copy of each helper.
struct NotInlined {
  NotInlined() { autokernel::detail::helpers_are_inlined = false; }
  ~NotInlined() { autokernel::detail::helpers_are_inlined = true; }
  NotInlined(const NotInlined&) = delete;
  NotInlined& operator=(const NotInlined&) = delete;
};

/// Two steps of `work`, after one of warm-up.
Profile after_warmup(const Work& work) {
  Session session(with(&Options::warmup_steps, 1));
  for (int step = 0; step < 3; ++step) {
    work();
    session.step();
  }
  return session.stop();
}

/// The kernel of the only split of the profile's site or loop.
std::string only_kernel(const Profile& profile) {
  return profile.sites.empty() ? the_only(the_only(profile.loops).splits).kernel
                               : the_only(the_only(profile.sites).splits).kernel;
}

struct Helper {
  void (*call)();
  const char* name;
};

constexpr Helper helpers[] = {
    {scoped, "::scoped()"}, {unscoped, "::unscoped()"}, {bare_loop, "::bare_loop()"}};

}  // namespace

TEST_CASE("a helper that only a later block calls keeps its kernel and op after a warm-up") {
  const Profile profile = after_warmup([] {
    in_op("op", [] {
      launch_128("tail", [] {
        if (blockIdx.x == 1) scoped();
      });
    });
    launch_128("other", [] {});
  });
  const auto split = the_only(the_only(profile.sites).splits);
  CHECK(split.total == 2 * 64);
  CHECK(split.kernel == "tail");
  CHECK(split.op == "op[]");
}

TEST_CASE("one copy of a helper for two kernels is credited to neither after a warm-up") {
  const NotInlined shared;
  const Profile profile = after_warmup([] {
    for (int i = 0; i < 16; ++i) launch_128(i < 8 ? "first" : "second", scoped);
  });
  CHECK(the_only(profile.sites).total == 2 * 16 * 128);
  CHECK_CONTAINS(only_kernel(profile), "::scoped()");
}

TEST_CASE("one early call from another kernel keeps a shared helper from being credited") {
  const NotInlined shared;
  for (const Helper& helper : helpers) {
    for (const Count caller : {0U, 127U}) {
      const auto work = [&] {
        launch_128("common", helper.call);
        launch_128("rare", [&] {
          if (thread_number() == caller) helper.call();
        });
        for (int i = 0; i < 8; ++i) launch_128("common", helper.call);
      };
      check_counts(
          work, [&](const Profile& profile) { CHECK_CONTAINS(only_kernel(profile), helper.name); });
    }
  }
}

TEST_CASE("a helper is credited to its only caller among kernels of one geometry") {
  const NotInlined shared;
  for (const Helper& helper : helpers) {
    const auto work = [&] {
      const auto step = [&] {
        launch_128("caller", helper.call);
        launch_128("other", [] {});
      };
      step();
      replay(instantiate(capture(step)), 2);
    };
    check_counts(work, [](const Profile& profile) { CHECK(only_kernel(profile) == "caller"); });
  }
}

TEST_CASE("an AK_KERNEL in a function that two kernels call is credited to neither") {
  const Profile profile = profile_of([] {
    for (int i = 0; i < 10; ++i) launch_128(i == 1 ? "rare" : "common", with_kernel_macro);
  });
  CHECK(the_only(profile.sites).total == 10 * 128);
  CHECK_CONTAINS(only_kernel(profile), "::with_kernel_macro()");
}

TEST_CASE("uneven launches are credited if the function is the kernel, or only one kernel fits") {
  const auto uneven = [](const std::string& name, unsigned other_blocks) {
    return only_kernel(profile_of([&] {
      for (const Count n : {10U, 100U}) {
        launch_128(name, [n] {
          if (thread_number() < n) unscoped();
        });
      }
      launch({"other", {other_blocks}, {64}});
    }));
  };
  CHECK(uneven("_Z8unscopedv", 2) == "unscoped()");
  CHECK(uneven("caller", 3) == "caller");
}

TEST_CASE("in any order of launches, a shared helper is credited only to a sole caller") {
  const NotInlined shared;
  std::mt19937 random(13);  // NOLINT(*-msc32-c, *-msc51-cpp, *-random-generator-seed)
  for (int round = 0; round < 12; ++round) {
    CAPTURE(round);
    const Helper& helper = helpers[round % 3];
    const bool both_call = round % 2 == 0;
    const Profile profile = profile_of([&] {
      // Each launch passes the helper equally often, so only the launch ids differ.
      const auto call = [&] { launch({"a", {}, {2}, helper.call}); };
      const auto rest = [&] { launch({"b", {}, {2}, both_call ? Work(helper.call) : Work()}); };
      call();
      rest();
      for (int i = 0; i < 20; ++i) random() % 2 == 0 ? call() : rest();
      for (int i = 0; i < 7; ++i) call();
    });
    CHECK_CONTAINS(only_kernel(profile), both_call ? helper.name : "a");
    CHECK((only_kernel(profile) == "a") == !both_call);
  }
}
