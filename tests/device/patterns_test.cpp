// One scope's patterns under several keys, and several patterns under one.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

using namespace fake;

namespace {

void repeated(Count passes, Count live) {
  AK_KERNEL(passes);
  for (Count i = 0; i < passes; ++i) AK_MASK(thread_number() < live);
}

void run_repeated(unsigned blocks, Count passes, Count live) {
  launch({"k", {blocks}, {64}, [=] { repeated(passes, live); }});
}

}  // namespace

TEST_CASE("a pattern counts under each geometry that has it") {
  const auto work = [] {
    for (const unsigned blocks : {2U, 3U, 2U, 5U, 3U}) run_repeated(blocks, 1, 100);
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "k passes=1 5x 460/960");
  });
}

TEST_CASE("values that pass a site once or often count right whichever comes first") {
  for (const Count first : {1U, 3U}) {
    const auto work = [&] {
      for (const Count passes : {first, 4 - first, first, 4 - first}) run_repeated(3, passes, 150);
    };
    check_counts(work, [](const Profile& profile) {
      CHECK(splits_of(the_only(profile.sites)) == "k passes=1 2x 84/384; k passes=3 2x 252/1152");
    });
  }
}

TEST_CASE("a thread that exits and one that loops have different patterns") {
  const auto kernel = [](Count idle_blocks) {
    AK_KERNEL();
    if (AK_EXIT_IF(blockIdx.x < idle_blocks)) return;
    AK_FOR(int i = 0; i < 2; ++i) {
    }
  };
  for (const Count first : {0U, 2U}) {
    const auto work = [&] {
      for (const Count idle : {first, 2 - first, first})
        launch({"k", {4}, {32}, [&] { kernel(idle); }});
    };
    check_counts(work, [&](const Profile& profile) {
      const Count left = (first + 2) * 32;
      CHECK(the_only(profile.sites).false_count == left);
      CHECK(the_only(profile.loops).entries == 3 * 128 - left);
    });
  }
}

TEST_CASE("only macros outside any scope are marked as unscoped") {
  const auto helper = [] {
    AK_FOR(int i = 0; i < 2; ++i) AK_READ(&i, 100 * (i + 1), i == 1);
  };
  const auto kernel = [&] {
    AK_KERNEL();
    AK_WHILE(AK_MASK(false)) {
    }
    helper();
  };
  check_counts([&] { launch({"k", {2}, {64}, kernel}); },
               [](const Profile& profile) {
                 CHECK(at_macro(profile.sites, "AK_MASK").scoped);
                 CHECK(at_macro(profile.loops, "AK_WHILE").scoped);
                 CHECK_FALSE(at_macro(profile.loops, "AK_FOR").scoped);
                 CHECK_FALSE(at_macro(profile.sites, "AK_READ").scoped);
                 CHECK(at_macro(profile.sites, "AK_READ").bytes == 128 * 200);
               });
}
