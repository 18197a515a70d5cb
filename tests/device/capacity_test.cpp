// A table that fills up loses detail before it loses counts, and warns when it loses counts.
// lint flags: -Itests/fake/cpu
#include "device/modes.hpp"
#include "fake/macros.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

using namespace fake;
namespace detail = autokernel::detail;

namespace {

constexpr Count exact_cells = detail::level_start(detail::values_level);

/// Every thread counts something that no other does.
void all_different(Count salt) {
  AK_KERNEL(salt);
  AK_READ(&salt, thread_number());
}

void keyed(Count n) {
  AK_KERNEL(n);
  AK_FOR(Count i = 0; i < n % 4; ++i) {
  }
  AK_MASK(n % 4 != 0);
}

bool has_merged_splits(const autokernel::Site& site) {
  return std::any_of(site.splits.begin(), site.splits.end(),
                     [](const auto& split) { return split.merged; });
}

/// One unscoped mask, as if it were in `functions` different functions. It is false in every other
/// one.
Profile profile_of_functions(Count functions) {
  std::string names;
  for (Count i = 0; i < functions; ++i) names += {'f', '\0'};
  const char* text = AK_DETAIL_TEXT(0, "m", "AK_MASK(x)");
  const auto kernel = [&] {
    for (Count i = 0; i < functions; ++i) {
      detail::probe_at<0>(ak_detail_scope, text, &names[2 * i]).element(i % 2 == 0, {});
    }
  };
  return profile_of([&] { launch({"k", {}, {}, kernel}); });
}

}  // namespace

TEST_CASE("counts are exact when only some of a cell's patterns fit in the table") {
  constexpr unsigned blocks = detail::patterns_per_cell / 64 + 8;
  constexpr Count threads = blocks * 64;
  const auto kernel = [](Count step) {
    AK_KERNEL();
    AK_READ(&step, 4 + step * thread_number());
  };
  const auto work = [&] {
    for (const Count step : {0U, 1U, 1U, 0U}) launch({"k", {blocks}, {64}, [&] { kernel(step); }});
  };
  check_counts(work, [&](const Profile& profile) {
    CHECK(the_only(profile.sites).total == 4 * threads);
    CHECK(the_only(profile.sites).bytes == 16 * threads + threads * (threads - 1));
  });
}

TEST_CASE("kernels with more patterns than the whole table holds count exactly") {
  constexpr Count launches = detail::pattern_count / 512 + 2;
  const auto work = [] {
    for (Count i = 0; i < launches; ++i) launch({"k", {8}, {64}, [i] { all_different(i); }});
  };
  check_counts(work, [&](const Profile& profile) {
    const auto site = the_only(profile.sites);
    CHECK(site.splits.size() == launches);
    for (const auto& split : site.splits) {
      CHECK(split.total == 512);
      CHECK(split.bytes == 512 * 511 / 2);
    }
  });
}

TEST_CASE("with more geometries than cells, totals stay exact and values stay apart") {
  // A key takes two cells, one for the loop. Over the 64 geometries, threads sum to (1 + 2)^6.
  constexpr Count values = exact_cells / 128 + 8;
  const auto work = [] {
    for (unsigned bits = 0; bits < 64; ++bits) {
      const auto size = [bits](unsigned axis) { return 1 + ((bits >> axis) & 1U); };
      for (Count n = 0; n < values; ++n) {
        launch({"k", {size(0), size(1), size(2)}, {size(3), size(4), size(5)}, [n] { keyed(n); }});
      }
    }
  };
  const Profile profile = profile_of(work);
  const auto site = the_only(profile.sites);
  CHECK(has_merged_splits(site));
  CHECK(site.exact);
  std::vector<Count> threads(values);
  for (const auto& split : site.splits) {
    if (!split.values.empty()) threads.at(static_cast<Count>(split.values[0].value)) += split.total;
  }
  // Keys hash addresses, so in some runs a value does not fit at the second level either.
  CHECK(std::count(threads.begin(), threads.end(), 729) >= values - 6);
  CHECK(*std::max_element(threads.begin(), threads.end()) == 729);
  CHECK(site.total == 729 * values);
  CHECK(site.false_count == 729 * values / 4);
  CHECK(the_only(profile.loops).entries == 729 * values);
  CHECK(the_only(profile.loops).trips == 729 * values / 4 * (0 + 1 + 2 + 3));
}

TEST_CASE("hundreds of values in equal steps keep a split each") {
  constexpr Count values = 250;
  for (const Count step : {1U, 64U}) {
    const Profile profile = profile_of([&] {
      for (Count n = 0; n < values; ++n) launch({"k", {}, {2}, [&] { keyed(n * step); }});
    });
    CHECK(the_only(profile.sites).splits.size() == values);
    CHECK(!has_merged_splits(the_only(profile.sites)));
  }
}

TEST_CASE("with more values than cells, totals stay exact and no count goes to the wrong split") {
  constexpr Count values = exact_cells;
  const auto work = [] {
    for (Count n = 0; n < values; ++n) launch({"k", {}, {2}, [n] { keyed(n); }});
  };
  check_counts(work, [&](const Profile& profile) {
    const auto site = the_only(profile.sites);
    CHECK(has_merged_splits(site));
    CHECK(site.total == 2 * values);
    CHECK(site.false_count == 2 * values / 4);
    CHECK(trips_of(the_only(profile.loops)) == trips_of({2 * values, 3 * values, 0, 3, 0, {}}));
    const auto is_wrong = [](const auto& split) {
      return !split.values.empty() &&
             share_of(split) != (split.values[0].value % 4 == 0 ? "2/2" : "0/2");
    };
    CHECK(std::count_if(site.splits.begin(), site.splits.end(), is_wrong) == 0);
  });
}

TEST_CASE("scopes that fit only at the reserve level count exactly") {
  constexpr Count functions = 2 * detail::cells_with_sm_rows;
  const Profile profile = profile_of_functions(functions);
  CHECK(the_only(profile.sites).total == functions);
  CHECK(the_only(profile.sites).false_count == functions / 2);
  CHECK(warnings_in(profile) == "");
}

TEST_CASE("a completely full table warns that it lost counts") {
  const Profile profile = profile_of_functions(detail::cell_count);
  CHECK(the_only(profile.sites).total < detail::cell_count);
  CHECK_FALSE(the_only(profile.sites).exact);
  CHECK_CONTAINS(warnings_in(profile), "The counter table is full");
}
