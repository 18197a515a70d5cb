// Random launches of an annotated kernel, against the same counts made with plain loops.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"
#include "support/seeded.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

using namespace fake;

namespace {

/// A number up to `most` for each thread and round. Runs of `stride` threads get the same, so that
/// warps are sometimes uniform and sometimes not.
struct Rule {
  Count most;
  Count stride;
  Count salt;
  Count drift;  ///< 0 for the same in every round

  Count operator()(Count thread, Count round = 0) const {
    return ((thread / stride + round * drift + salt) * 0x9E3779B97F4A7C15U >> 40U) % (most + 1);
  }
};

struct Problem {
  Dim grid;
  Dim block;
  int launches;
  Count live;
  Rule rounds;
  Rule mask;
  Rule bytes;
  Rule inner;
};

Problem random_problem(sample::Seeded& dice) {
  const auto up_to = [&](Count most) { return static_cast<unsigned>(1 + dice.below(most)); };
  const auto rule = [&](Count most) {
    constexpr Count strides[] = {1, 5, 32, 64, 1000, 1000};
    return Rule{up_to(most), strides[dice.below(6)], dice.below(1000), dice.below(2)};
  };
  const Dim grid{up_to(3), up_to(2), up_to(2)};
  const Dim block = dice.below(2) == 0 ? Dim{32, up_to(2)} : Dim{up_to(12), up_to(3), up_to(2)};
  const Count threads = grid.count() * block.count();
  const Count live = dice.below(2) == 0 ? threads : dice.below(threads + 1);
  return {grid, block, static_cast<int>(up_to(3)), live, rule(3), rule(3), rule(16), rule(20)};
}

#define KERNEL_BODY(p)                                                 \
  const Count thread = thread_number();                                \
  double wide = 0;                                                     \
  short narrow = 0;                                                    \
  if (AK_EXIT_IF(thread >= p.live)) return;                            \
  AK_FOR(Count round = 0; round < p.rounds(thread); ++round) {         \
    const Count mask = p.mask(thread, round);                          \
    wide += AK_LOAD(&wide, mask != 0);                                 \
    AK_STORE(&narrow, short{1}, mask != 1);                            \
    AK_READ(&wide, p.bytes(thread, round), mask != 2);                 \
    if (AK_MASK(mask < 3)) {                                           \
      AK_WRITE(&narrow);                                               \
      AK_FOR_UNROLL(4, Count i = 0; i < p.inner(thread, round); ++i) { \
      }                                                                \
    }                                                                  \
  }

void with_kernel_scope(const Problem& problem) {
  AK_KERNEL();
  KERNEL_BODY(problem)
}

void with_values(const Problem& problem) {
  AK_KERNEL(problem.live, problem.mask.salt);
  KERNEL_BODY(problem)
}

void with_function_scope(const Problem& problem) {
  AK_SCOPE();
  KERNEL_BODY(problem)
}

void with_no_scope(const Problem& problem) { KERNEL_BODY(problem) }

/// By macro.
struct Expected {
  std::map<std::string, autokernel::Elements> sites;
  std::map<std::string, std::vector<Count>> loops;

  void element(const char* macro, bool on, Count bytes) {
    autokernel::Elements& site = sites[macro];
    ++site.total;
    site.false_count += on ? 0 : 1;
    site.bytes += on ? bytes : 0;
  }

  void add_thread(const Problem& problem, Count thread) {
    element("AK_EXIT_IF(", thread < problem.live, 0);
    if (thread >= problem.live) return;
    loops["AK_FOR("].push_back(problem.rounds(thread));
    for (Count round = 0; round < problem.rounds(thread); ++round) {
      const Count mask = problem.mask(thread, round);
      element("AK_LOAD(", mask != 0, 8);
      element("AK_STORE(", mask != 1, 2);
      element("AK_READ(", mask != 2, problem.bytes(thread, round));
      element("AK_MASK(", mask < 3, 0);
      if (mask >= 3) continue;
      element("AK_WRITE(", true, 2);
      loops["AK_FOR_UNROLL("].push_back(problem.inner(thread, round));
    }
  }
};

void check_loop(const autokernel::Loop& loop, const std::vector<Count>& trips) {
  CHECK(loop.entries == trips.size());
  CHECK(loop.trips == std::accumulate(trips.begin(), trips.end(), Count{0}));
  CHECK(loop.min_trips == *std::min_element(trips.begin(), trips.end()));
  CHECK(loop.max_trips == *std::max_element(trips.begin(), trips.end()));
  Count divisor = 0;
  for (const Count each : trips) divisor = std::gcd(divisor, each);
  CHECK(loop.trip_multiple == (divisor == 0 ? 0 : std::gcd(divisor, Count{1} << 62U)));
  Count bucketed = 0;
  for (const auto& bucket : loop.histogram) {
    const auto inside = [&](Count each) { return bucket.low <= each && each <= bucket.high; };
    CHECK(bucket.count == std::count_if(trips.begin(), trips.end(), inside));
    bucketed += bucket.count;
  }
  CHECK(bucketed == trips.size());
}

void check_profile(const Profile& profile, const Expected& expected) {
  CHECK(profile.sites.size() == expected.sites.size());
  CHECK(profile.loops.size() == expected.loops.size());
  for (const auto& [macro, elements] : expected.sites) {
    const auto site = at_macro(profile.sites, macro);
    CAPTURE(site.macro);
    CHECK(share_of(site) == share_of(elements));
    CHECK(site.bytes == elements.bytes);
    CHECK(site.exact);
  }
  for (const auto& [macro, trips] : expected.loops) {
    const auto loop = at_macro(profile.loops, macro);
    CAPTURE(loop.macro);
    check_loop(loop, trips);
  }
}

/// Problems of one session may share a geometry, and so a cell and its patterns.
void check_random_sessions(void (*kernel)(const Problem&), Count first_seed) {
  for (Count seed = first_seed; seed < first_seed + 6; ++seed) {
    CAPTURE(seed);
    sample::Seeded dice(seed);
    std::vector<Problem> problems(1 + dice.below(4));
    Expected expected;
    for (Problem& problem : problems) {
      problem = random_problem(dice);
      const Count threads = problem.grid.count() * problem.block.count();
      for (int i = 0; i < problem.launches; ++i) {
        for (Count thread = 0; thread < threads; ++thread) expected.add_thread(problem, thread);
      }
    }
    const auto launch_all = [&] {
      for (const Problem& problem : problems) {
        for (int i = 0; i < problem.launches; ++i) {
          launch({"k", problem.grid, problem.block, [&] { kernel(problem); }});
        }
      }
    };
    check_counts(launch_all, [&](const Profile& profile) { check_profile(profile, expected); });
  }
}

}  // namespace

TEST_CASE("random launches count exactly under AK_KERNEL") {
  check_random_sessions(with_kernel_scope, 100);
}

TEST_CASE("random launches count exactly under AK_KERNEL with values") {
  check_random_sessions(with_values, 200);
}

TEST_CASE("random launches count exactly under AK_SCOPE") {
  check_random_sessions(with_function_scope, 300);
}

TEST_CASE("random launches count exactly outside any scope") {
  check_random_sessions(with_no_scope, 400);
}

TEST_CASE("inner loops count exactly however often their trip counts change") {
  // A byte for short entries overflows by many short runs, by one long run, and not at all.
  for (const Rule rule :
       {Rule{1, 1, 0, 1}, Rule{7, 5, 1, 1}, Rule{12, 1, 2, 1}, Rule{70, 32, 3, 1}}) {
    for (const Count run : {1U, 3U, 300U}) {
      constexpr Count rounds = 640;
      const auto kernel = [&] {
        AK_KERNEL();
        for (Count round = 0; round < rounds; ++round) {
          const Count trips = rule(thread_number(), round / run);
          AK_FOR(Count i = 0; i < trips; ++i) {
          }
          AK_FOR_UNROLL(2, Count i = 0; i < 2 * trips + 2; ++i) {
          }
        }
      };
      Expected expected;
      for (Count i = 0; i < 6 * rounds; ++i) {
        const Count trips = rule(i / rounds, i % rounds / run);
        expected.loops["AK_FOR("].push_back(trips);
        expected.loops["AK_FOR_UNROLL("].push_back(2 * trips + 2);
      }
      CAPTURE(rule.most);
      CAPTURE(run);
      check_profile(profile_of([&] { launch({"k", {2}, {3}, kernel}); }), expected);
    }
  }
}

TEST_CASE("a helper's sites count exactly whether a call reaches them once, twice or never") {
  using Huge = char[1U << 26U];
  const auto helper = [](Count thread) {
    AK_SCOPE();
    const double value = 0;
    if (thread % 7 != 0) AK_LOAD(&value, thread % 2 == 0);
    for (Count i = 0; i < thread % 3; ++i) AK_READ(&value, thread << 22U, thread % 5 != 0);
    AK_WRITE(static_cast<Huge*>(nullptr));
  };
  Expected expected;
  for (Count thread = 0; thread < 128; ++thread) {
    if (thread % 7 != 0) expected.element("AK_LOAD(", thread % 2 == 0, 8);
    for (Count i = 0; i < thread % 3; ++i)
      expected.element("AK_READ(", thread % 5 != 0, thread << 22U);
    expected.element("AK_WRITE(", true, sizeof(Huge));
  }
  check_counts([&] { launch_128("k", [&] { helper(thread_number()); }); },
               [&](const Profile& profile) {
                 check_profile(profile, expected);
                 for (const auto& site : profile.sites) CHECK(site.scoped);
               });
}

TEST_CASE("a launch may have other patterns than an earlier one of its key") {
  const auto kernel = [](Count live) {
    AK_KERNEL();
    AK_MASK(thread_number() < live);
  };
  const auto work = [&] {
    for (const Count live : {256U, 256U, 0U, 100U, 256U})
      launch({"k", {4}, {64}, [&] { kernel(live); }});
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "k 5x 412/1280");
  });
}

TEST_CASE("a warp's sum does not wrap at 32 bits") {
  for (const Count bytes : {(Count{1} << 27U) - 1, Count{1} << 27U, Count{1} << 40U}) {
    CAPTURE(bytes);
    const auto kernel = [bytes] {
      AK_KERNEL();
      AK_READ(&bytes, bytes);
    };
    check_counts(
        [&] { launch({"k", {2}, {40}, kernel}); },
        [&](const Profile& profile) { CHECK(the_only(profile.sites).bytes == 80 * bytes); });
  }
}

TEST_CASE("trip counts on both sides of every power of two land in their buckets") {
  const auto trips_of_thread = [](Count thread) { return (Count{1} << (thread / 2)) - thread % 2; };
  const auto kernel = [&] {
    AK_KERNEL();
    Count left = trips_of_thread(thread_number());
    AK_WHILE(left != 0) --left;
  };
  std::vector<Count> trips(28);
  for (Count thread = 0; thread < 28; ++thread) trips[thread] = trips_of_thread(thread);
  check_counts([&] { launch({"k", {}, {28}, kernel}); },
               [&](const Profile& profile) { check_loop(the_only(profile.loops), trips); });
}
