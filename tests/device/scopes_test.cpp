// Which entry and which split a count goes to, for each shape of code around the macros.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

#include <string>

using namespace fake;

namespace {

void bounded(Count n) {
  AK_KERNEL(n);
  AK_MASK(thread_number() < n);
}

void bounded_without_values(Count n) {
  AK_KERNEL();
  AK_MASK(thread_number() < n);
}

template <Count N>
void bounded_by() {
  AK_KERNEL();
  AK_MASK(thread_number() < N);
}

bool is_even() {
  AK_SCOPE();
  return AK_MASK(thread_number() % 2 == 0);
}

void mask_and_loop() {
  AK_KERNEL();
  AK_FOR(int i = 0; i < 3; ++i) AK_MASK(i != 0);
}

#define NEXT_MASK AK_MASK(thread_number() >= ++idle);

}  // namespace

TEST_CASE("macros past a scope's thirtieth count too, each apart and in order") {
  const auto kernel = [] {
    AK_KERNEL();
    Count idle = 0;
    // clang-format off
    NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK
    NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK
    NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK
    NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK NEXT_MASK
        // clang-format on
        AK_FOR(int i = 0; i < 3; ++i) {}
  };
  check_counts([&] { launch_128("k", kernel); },
               [](const Profile& profile) {
                 REQUIRE(profile.sites.size() == 32);
                 for (Count i = 0; i < 32; ++i) {
                   CHECK(share_of(profile.sites[i]) == std::to_string(i + 1) + "/128");
                   CHECK(profile.sites[i].ordinal == i % 8);
                   CHECK(the_only(profile.sites[i].splits).kernel == "k");
                 }
                 CHECK(trips_of(the_only(profile.loops)) == "128 entries, 384 trips, 3..3");
               });
}

TEST_CASE("a loop counts its trips however it is left") {
  const auto kernel = [] {
    AK_KERNEL();
    AK_FOR_STATIC(int i = 0; i < 9; ++i) {
      if (i < 4) continue;
      break;
    }
    AK_FOR_UNROLL(2, int i = 0; i < 0; ++i) {
    }
    Count trips = 0;
    AK_WHILE(true) {
      if (trips++ == thread_number() % 4) return;
    }
  };
  check_counts([&] { launch_128("k", kernel); },
               [](const Profile& profile) {
                 REQUIRE(profile.loops.size() == 3);
                 CHECK(trips_of(profile.loops[0]) == "128 entries, 640 trips, 5..5");
                 CHECK(trips_of(profile.loops[1]) == "128 entries, 0 trips, 0..0");
                 CHECK(trips_of(profile.loops[2]) == "128 entries, 320 trips, 1..4");
                 CHECK(profile.loops[0].kind == autokernel::LoopKind::static_);
                 CHECK(profile.loops[1].unroll == 2);
                 CHECK(profile.loops[2].kind == autokernel::LoopKind::dynamic);
               });
}

TEST_CASE("threads that return before any macro add nothing") {
  for (const Count first : {0U, 64U, 96U}) {
    CAPTURE(first);
    const auto kernel = [first] {
      AK_KERNEL();
      if (thread_number() < first || thread_number() >= first + 20) return;
      AK_MASK(thread_number() % 4 != 0);
    };
    const auto work = [&] {
      for (int i = 0; i < 3; ++i) launch_128("k", kernel);
    };
    check_counts(work, [](const Profile& profile) {
      CHECK(splits_of(the_only(profile.sites)) == "k 3x 15/60");
    });
  }
}

TEST_CASE("a site has its place and its statement") {
  unsigned line = 0;
  const Profile profile = profile_of(
      [&] { launch_128("k", [&] { AK_STORE(&line, __LINE__, thread_number() == 5); }); });
  const auto site = the_only(profile.sites);
  CHECK(site.file == __FILE__);
  CHECK(site.line == line);
  CHECK(site.kind == autokernel::SiteKind::store);
  CHECK(site.code == "AK_STORE(&line, __LINE__, thread_number() == 5);");
}

TEST_CASE("each argument is evaluated once, and a masked-off address never") {
  int addresses = 0;
  int masks = 0;
  int sum = 0;
  const int seven = 7;
  const auto address = [&] { return ++addresses, &seven; };
  const auto kernel = [&] {
    AK_KERNEL();
    sum += AK_LOAD(address(), masks++ < 28, -1);
  };
  profile_of([&] { launch_128("k", kernel); });
  CHECK(masks == 128);
  CHECK(addresses == 28);
  CHECK(sum == 28 * 7 - 100);
}

TEST_CASE("a template's instantiations are splits of one site") {
  const auto work = [] {
    launch_128("small", bounded_by<8>);
    launch_128("large", bounded_by<100>);
    launch_128("large", bounded_by<100>);
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "large 2x 56/256; small 1x 120/128");
  });
}

TEST_CASE("a function with AK_SCOPE is split by the kernels that call it") {
  const auto work = [] {
    launch_128("once", is_even);
    launch_128("twice_if_even", [] {
      if (is_even()) is_even();
    });
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "once 64/128; twice_if_even 64/192");
  });
}

TEST_CASE("lanes of one warp at different unscoped macros keep their counts apart") {
  const auto kernel = [] {
    for (int i = 0; i < 3; ++i) {
      static_cast<void>(threadIdx.x % 4 == 0 ? AK_MASK(i < 1) : AK_MASK(i < 2));
    }
  };
  const auto work = [&] {
    for (int i = 0; i < 2; ++i) launch_128("k", kernel);
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(share_of(at_macro(profile.sites, "AK_MASK(i < 1)")) == "128/192");
    CHECK(share_of(at_macro(profile.sites, "AK_MASK(i < 2)")) == "192/576");
  });
}

TEST_CASE("a lambda counts in its kernel's scope, captured by reference or by value") {
  const auto kernel = [] {
    AK_KERNEL();
    [&] { AK_MASK(thread_number() < 1); }();
    [=] { AK_MASK(thread_number() < 2); }();
  };
  check_counts([&] { launch_128("k", kernel); },
               [](const Profile& profile) {
                 REQUIRE(profile.sites.size() == 2);
                 CHECK(splits_of(profile.sites[0]) == "k 1x 127/128");
                 CHECK(splits_of(profile.sites[1]) == "k 1x 126/128");
               });
}

TEST_CASE("AK_KERNEL's values distinguish ops that share a geometry") {
  const auto work = [] {
    for (int i = 0; i < 10; ++i) {
      in_op("a", [] { launch_128("k", [] { bounded(100); }); });
      in_op("b", [] { launch_128("k", [] { bounded(28); }); });
    }
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) ==
          "a[]/k n=100 10x 280/1280; b[]/k n=28 10x 1000/1280");
  });
}

TEST_CASE("without values, ops with one geometry share a split, even one that ran only early") {
  const auto kernel = [] { bounded_without_values(100); };
  const auto work = [&] {
    for (int i = 0; i < 20; ++i)
      in_op(i == 1 ? "rare" : "common", [&] { launch_128("k", kernel); });
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "(common[]|rare[])/k 20x 560/2560");
  });
}

TEST_CASE("a graph's kernel counts at each replay, and not at capture") {
  const auto work = [] {
    const Graph graph = capture([] { in_op("op", [] { launch_128("k", [] { bounded(100); }); }); });
    replay(instantiate(graph), 5);
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "op[]/k n=100 5x 140/640");
  });
}

TEST_CASE("values that differ across the grid are splits, and are credited to no single op") {
  const auto work = [] {
    in_op("a", [] { launch_128("k", [] { bounded(10 + 90 * blockIdx.x); }); });
    in_op("b", [] { launch_128("k", [] { bounded(100); }); });
  };
  check_counts(work, [](const Profile& profile) {
    CHECK(splits_of(the_only(profile.sites)) == "(a[]|b[])/k n=10 54/64; (a[]|b[])/k n=100 56/192");
  });
}

TEST_CASE("masks and loops can each be switched off") {
  const auto work = [] { launch_128("k", mask_and_loop); };
  in_every_mode([&] {
    const Profile masks = profile_of(work, with(&Options::loops, false));
    CHECK(share_of(the_only(masks.sites)) == "128/384");
    CHECK(masks.loops.empty());
    const Profile loops = profile_of(work, with(&Options::masks, false));
    CHECK(trips_of(the_only(loops.loops)) == "128 entries, 384 trips, 3..3");
    CHECK(loops.sites.empty());
  });
}

TEST_CASE("without CUPTI a split is named by its function") {
  const Profile profile =
      profile_of([] { launch_128("k", [] { bounded(100); }); }, with(&Options::cupti, false));
  const std::string splits = splits_of(the_only(profile.sites));
  CHECK_CONTAINS(splits, "bounded(");
  CHECK_CONTAINS(splits, " n=100 1x 28/128");
}
