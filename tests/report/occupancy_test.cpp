// Tests the report's text on the time that the GPU spent waiting for the CPU.
#include <autokernel/detail/report/occupancy_section.hpp>

#include "analysis/scene.hpp"

#include <doctest/doctest.h>

#include <string>

namespace {

std::string occupancy_section_of(const autokernel::Profile& profile) {
  const autokernel::KernelNameShortener shortener;
  autokernel::detail::KernelLabels labels(shortener);
  autokernel::detail::Page page;
  print_occupancy(page, autokernel::detail::workloads_of(profile), 10, labels);
  return page.text();
}

}  // namespace

TEST_CASE("the report gives the GPU's idle time, whether or not occupancy is known") {
  scene::Scene waited;
  waited.kernel().splits[0].waits = autokernel::Waits{3, 30'000, 0};
  const std::string words = "The GPU was idle for 30.0 us, waiting for the CPU to launch 3 kernels";
  CHECK(occupancy_section_of(waited.profile).find(words) != std::string::npos);

  waited.kernel().splits[0].setups.clear();
  const std::string alone = occupancy_section_of(waited.profile);
  CHECK(alone.find(words) != std::string::npos);
  CHECK(alone.find("WAITS FOR THE HOST") != std::string::npos);

  waited.kernel().splits[0].waits.reset();
  CHECK(occupancy_section_of(waited.profile) == "");
}
