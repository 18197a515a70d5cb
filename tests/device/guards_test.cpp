// Threads that never reach AK_KERNEL: a guard above it, an `if` around it, or a cancelled block.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <random>
#include <string>
#include <thread>
#include <vector>

using namespace fake;

namespace {

/// The threads from `first` on and before `end`, of 4 blocks of 64.
struct Live {
  Count first;
  Count end;

  [[nodiscard]] bool has(Count thread) const { return first <= thread && thread < end; }
  [[nodiscard]] Count count() const { return end - first; }
};

constexpr Live whole_grid{0, 256};

/// `value` is independent of the guard.
void guarded(Live live, Count value) {
  if (!live.has(thread_number())) return;
  AK_KERNEL(value);
  AK_MASK(thread_number() % 2 == 0);
}

/// The ids of two instantiations are adjacent addresses, whose distance equals the fourth mask's
/// bit.
template <int>
void four_masks() {
  AK_KERNEL();
  AK_MASK(threadIdx.x < 100);
  AK_MASK(threadIdx.x < 101);
  AK_MASK(threadIdx.x < 102);
  AK_MASK(threadIdx.x >= 8);
}

void looping_under_if(Live live) {
  if (live.has(thread_number())) {
    AK_KERNEL();
    AK_FOR(int i = 0; i < 3; ++i) AK_MASK(i != 0);
  }
}

void launch_256(const Work& body) { launch({"k", {4}, {64}, body}); }

void run_guarded(Live live, Count value = 7) {
  launch_256([=] { guarded(live, value); });
}

void run_colour(Count colour) {
  launch_256([=] {
    if (thread_number() % 2 == colour) guarded(whole_grid, 7);
  });
}

}  // namespace

TEST_CASE("a return above AK_KERNEL leaves the counts, the launches and the ops right") {
  const auto work = [] {
    for (int i = 0; i < 10; ++i) {
      in_op("a", [] { run_guarded({0, 100}, 100); });
      in_op("b", [] { run_guarded({0, 30}, 30); });
    }
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(the_only(profile.sites).exact);
    CHECK(splits_of(the_only(profile.sites)) ==
          "a[]/k value=100 10x 500/1000; b[]/k value=30 10x 150/300");
  });
}

TEST_CASE("any threads may be missing from a launch that comes after full ones") {
  // Lanes, a warp and blocks from either end; all but one thread; all.
  for (const Live live : {Live{0, 250}, Live{0, 224}, Live{0, 128}, Live{1, 256}, Live{32, 256},
                          Live{64, 256}, Live{200, 201}, Live{0, 0}}) {
    CAPTURE(live.first);
    CAPTURE(live.end);
    const auto work = [&] {
      for (const Live each : {whole_grid, whole_grid, live, live}) {
        run_guarded(each);
        launch({"loop", {4}, {64}, [=] { looping_under_if(each); }});
      }
    };
    check_counts(work, [&](const Profile& profile) {
      const Count threads = 2 * (256 + live.count());
      const auto once = at_macro(profile.sites, "AK_MASK(thread");
      CHECK(once.total == threads);
      CHECK(once.exact);
      CHECK(at_macro(profile.sites, "AK_MASK(i").total == 3 * threads);
      CHECK(trips_of(the_only(profile.loops)) == trips_of({threads, 3 * threads, 3, 3, 0, {}}));
      // Only a launch's first thread counts it.
      const bool knows_launches = live.has(0);
      CHECK(the_only(once.splits).launches.value_or(0) == (knows_launches ? 4 : 0));
    });
  }
}

TEST_CASE("a kernel whose first block never passes AK_KERNEL keeps its values, name and op") {
  const auto work = [] { in_op("op", [] { run_guarded({64, 164}); }); };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "op[]/k value=7 50/100");
  });
}

TEST_CASE("two ops that each pass half the threads are not taken for one full launch") {
  const auto work = [] {
    in_op("red", [] { run_colour(0); });
    in_op("black", [] { run_colour(1); });
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "(black[]|red[])/k value=7 128/256");
  });
}

TEST_CASE("a graph's guard may read another bound at each replay") {
  const auto work = [] {
    Live live = whole_grid;
    const Graph graph = instantiate(capture([&] { launch_256([&] { guarded(live, 7); }); }));
    for (const Count end : {256U, 256U, 64U, 10U, 256U}) {
      live.end = end;
      replay(graph);
    }
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "k value=7 5x 421/842");
  });
}

TEST_CASE("a later session counts correctly when a guard first excludes threads") {
  in_every_mode([] {
    use_device();
    Session outer;
    run_guarded(whole_grid);
    CHECK(share_of(the_only(profile_of([] { run_guarded({0, 64}); }).sites)) == "32/64");
    CHECK(share_of(the_only(outer.stop().sites)) == "160/320");
    CHECK(share_of(the_only(profile_of([] { run_guarded({0, 10}); }).sites)) == "5/10");
  });
}

TEST_CASE("without CUPTI a guarded kernel's counts are right, and its launches are not guessed") {
  const Profile profile = profile_of(
      [] {
        run_guarded(whole_grid);
        run_guarded({64, 256});
      },
      with(&Options::cupti, false));
  const auto split = the_only(the_only(profile.sites).splits);
  CHECK(share_of(split) == "224/448");
  CHECK_FALSE(split.launches.has_value());
}

TEST_CASE("single launches each get the threads that passed their guard") {
  const std::vector<Live> lives = {whole_grid, {0, 100}, {64, 256}};
  const Profile profile = profile_of(
      [&] {
        for (const Live live : lives) run_guarded(live);
      },
      with(&Options::per_launch_limit, 10));
  REQUIRE(profile.launches.size() == lives.size());
  for (std::size_t i = 0; i < lives.size(); ++i)
    CHECK(the_only(profile.launches[i].sites).total == lives[i].count());
}

TEST_CASE("launches that run at once with random guards add up, value by value") {
  std::mt19937 random(13);  // NOLINT(*-msc32-c, *-msc51-cpp, *-random-generator-seed)
  std::vector<std::vector<Live>> streams(3);
  Count expected[2] = {};
  for (std::vector<Live>& stream : streams) {
    for (std::size_t i = 0; i < 30; ++i) {
      const Count first = random() % 2 * (random() % 256);
      stream.push_back({first, first + random() % (257 - first)});
      expected[i % 2] += stream.back().count();
    }
  }
  const auto work = [&] {
    std::vector<std::thread> threads;
    threads.reserve(streams.size());
    for (const std::vector<Live>& stream : streams) {
      threads.emplace_back([&stream] {
        for (std::size_t i = 0; i < stream.size(); ++i) run_guarded(stream[i], i % 2);
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  const auto site = the_only(profile_of(work).sites);
  CHECK(site.exact);
  CHECK(site.total == expected[0] + expected[1]);
  for (const auto& split : site.splits) CHECK(split.total == expected[split.values.at(0).value]);
}

TEST_CASE("two kernels that differ in nothing but their address keep their own counts") {
  const Profile profile = profile_of([] {
    launch({"first", {}, {32}, four_masks<0>});
    launch({"second", {}, {32}, four_masks<1>});
  });
  CHECK(splits_of(at_macro(profile.sites, "AK_MASK(threadIdx.x >= 8)")) ==
        "first 1x 8/32; second 1x 8/32");
}
