// Tests the report's COST OF COUNTING and LAUNCHES sections.
#include <autokernel/detail/analysis/counting_cost.hpp>
#include <autokernel/detail/report/counting_section.hpp>
#include <autokernel/detail/report/launches_section.hpp>

#include <doctest/doctest.h>

#include <string>

namespace {

using namespace autokernel;

/// On an SM of 2,048 threads and 228 KiB.
Resources use(unsigned registers, unsigned block_threads, unsigned shared_bytes = 0) {
  return {registers, block_threads, shared_bytes, 2048, 228 * 1024};
}

std::string sections_of(const Profile& profile) {
  const KernelNameShortener shortener;
  detail::KernelLabels labels(shortener);
  detail::Page page;
  detail::print_launches(page, profile, 2, labels);
  detail::print_cost_of_counting(page, profile, labels, detail::ShortPlaces(profile));
  std::string squeezed;
  for (const char c : page.text()) {
    if (c != ' ' || squeezed.back() != ' ') squeezed += c;
  }
  return squeezed;
}

bool says(const Profile& profile, const std::string& part) {
  return sections_of(profile).find(part) != std::string::npos;
}

Profile annotated_kernel(const Resources& resources) {
  Profile profile;
  profile.kernels.emplace_back().name = "rows";
  profile.kernels[0].resources = resources;
  Site& site = profile.sites.emplace_back();
  site.file = "rows.cu";
  site.line = 7;
  site.total = 2'000'000;
  site.splits.emplace_back().kernel = "rows";
  return profile;
}

}  // namespace

TEST_CASE("the report warns of an annotated kernel whose registers cost it occupancy") {
  CHECK(says(annotated_kernel(use(40, 256)), "rows 40 ~48 64 warps with 32 registers"));
  CHECK(sections_of(annotated_kernel(use(32, 256))) == "");
  CHECK(sections_of(annotated_kernel(use(40, 256, 100'000))) == "");  // shared memory limits it
  Profile unannotated = annotated_kernel(use(40, 256));
  unannotated.sites[0].splits[0].kernel = "another";
  CHECK(sections_of(unannotated) == "");
}

TEST_CASE("the report points to a macro outside any scope only if it is hot") {
  Profile profile = annotated_kernel(use(32, 256));
  profile.sites[0].scoped = false;
  CHECK(says(profile, "rows.cu:7 2,000,000"));
  CHECK(says(profile, "AK_KERNEL()"));
  profile.run.iterations = 3;
  CHECK(sections_of(profile) == "");
}

TEST_CASE("the report lists the first launches, and does not guess at unknown counts") {
  Profile profile;
  profile.launches.assign(5,
                          {"rows", "", 0, {}, {}, 0, 1500, true, {{{128, 32, 0}, 0}}, {{0, 4, 9}}});
  profile.launches[1].counted = false;
  CHECK(says(profile, "1 rows 1.50 us 128 25.0% 9\n"));
  CHECK(says(profile, "2 rows 1.50 us ? ? ?\n... (3 more"));
}
