// What must hold between the entries of a profile file.
#include <cli/import/profile/profile_file.hpp>

#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>
#include <cli/import/totals.hpp>

namespace command::import {
namespace {

using namespace autokernel;

template <class Share>
void check_indices(const std::vector<Share>& shares, std::size_t size, const char* list) {
  for (const Share& share : shares) {
    if (share.index < size) continue;
    throw BadInput("a launch has the \"index\" " + std::to_string(share.index) + ", but \"" + list +
                   "\" has a length of " + std::to_string(size));
  }
}

}  // namespace

void check_whole(const Profile& profile) {
  Totals wholes;
  Totals splits;
  Totals ranks;
  wholes.add(profile.kernels);
  wholes.add(profile.transfers);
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
      throw BadInput("the timeline has the \"name\" " + std::to_string(span.name) +
                     ", which \"timeline_names\" lacks");
  };
  for (const TimeSpan& span : profile.timeline->ranges) check_name(span);
  for (const TimeSpan& span : profile.timeline->gpu) check_name(span);
}

}  // namespace command::import
