// Checks that the entries of a profile file are consistent with each other.
#include <cli/import/profile/profile_file.hpp>

#include <cli/import/bad_input.hpp>
#include <cli/import/totals.hpp>

#include <fmt/format.h>

namespace command::import {
namespace {

using namespace autokernel;

template <class Entry>
void check_indices(const std::vector<Entry>& entries, std::size_t size, const char* list) {
  for (const Entry& entry : entries) {
    if (entry.index < size) continue;
    throw BadInput(fmt::format(R"(a launch has the "index" {}, but "{}" has a length of {})",
                               entry.index, list, size));
  }
}

}  // namespace

void check_profile(const Profile& profile) {
  Totals totals;
  Totals splits;
  Totals ranks;
  totals.add(profile.kernels);
  totals.add(profile.transfers);
  for (const Kernel& kernel : profile.kernels) {
    splits.add(kernel.splits);
    ranks.add(kernel.ranks);
  }
  for (const KernelLaunch& launch : profile.launches) {
    check_indices(launch.sites, profile.sites.size(), "sites");
    check_indices(launch.loops, profile.loops.size(), "loops");
  }
  if (!profile.timeline) return;
  const auto check_name = [&](const TimeSpan& span) {
    if (span.name >= profile.timeline->names.size())
      throw BadInput(fmt::format(R"(the timeline has the "name" {}, which "timeline_names" lacks)",
                                 span.name));
  };
  for (const TimeSpan& span : profile.timeline->ranges) check_name(span);
  for (const TimeSpan& span : profile.timeline->gpu) check_name(span);
}

}  // namespace command::import
