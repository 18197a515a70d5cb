// Turns counts into sites and loops through the interface that all sources of counts share.
#include <autokernel/detail/aggregate/site_aggregator.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

using namespace autokernel::detail;

namespace {

LineCounts load_at(const char* file, std::uint32_t unit, std::uint32_t counter,
                   std::uint64_t total) {
  return {{{file, 7, "AK_READ(p)", 0, {}}, counter, autokernel::SiteKind::load, {}, {}},
          unit,
          {total, 0, 4 * total}};
}

CountGroup group_of(const char* kernel, std::uint64_t launches, std::vector<LineCounts> lines) {
  return {{kernel, {}, {}, {}, launches, false}, 0, true, true, std::move(lines)};
}

}  // namespace

TEST_CASE("groups with the same origin become one split, and each counts its launches once") {
  const std::vector<CountGroup> groups = {
      group_of("b", 2, {load_at("k.cu", 0, 1, 10), load_at("k.cu", 0, 1, 20)}),
      group_of("a", 1, {load_at("k.cu", 0, 1, 5)}), group_of("b", 3, {load_at("k.cu", 0, 1, 100)})};
  autokernel::Profile profile;
  const SiteAggregator sites(profile, groups, true, true);
  REQUIRE(profile.sites.size() == 1);
  CHECK(profile.sites[0].total == 135);
  REQUIRE(profile.sites[0].splits.size() == 2);
  CHECK(profile.sites[0].splits[0].kernel == "a");
  CHECK(profile.sites[0].splits[1].total == 130);
  CHECK(profile.sites[0].splits[1].launches == 5);
}

TEST_CASE("identical macros on a header's line are matched across translation units") {
  const std::vector<CountGroup> groups = {
      group_of("a", 1, {load_at("h.cuh", 0, 4, 1), load_at("h.cuh", 0, 3, 10)}),
      group_of("b", 1, {load_at("x/../h.cuh", 1, 20, 100), load_at("./h.cuh", 1, 21, 1000)})};
  autokernel::Profile profile;
  const SiteAggregator sites(profile, groups, true, true);
  REQUIRE(profile.sites.size() == 2);
  CHECK(profile.sites[0].total == 110);
  CHECK(profile.sites[1].total == 1001);
  CHECK(profile.sites[1].ordinal == 1);
  CHECK(profile.sites[1].file == "h.cuh");
  CHECK(sites.index_of(groups[1].lines[1]) == 1);
  CHECK(sites.index_of(load_at("h.cuh", 2, 3, 1)) == SiteAggregator::not_listed);
}
