// Warns when an nsys report lacks the kernels of CUDA graphs.
#include <cli/import/loaded_file.hpp>

#include <cli/import/tally.hpp>
#include <cli/import/totals.hpp>

#include <autokernel/detail/report/numbers.hpp>

#include <fmt/format.h>

namespace command::import {

void warn_of_missing_graphs(autokernel::Profile& profile, const LaunchCalls& calls) {
  using autokernel::detail::counted;
  Totals recorded;
  recorded.add(profile.kernels);
  if (calls.graphs == 0 || recorded.calls > calls.kernels) return;
  // A launch call during capture runs no kernel, so with one or two replays the counts can match
  // anyway.
  const bool is_certain = calls.graphs / 3 >= calls.captures;
  if (is_certain) note_lost_times(profile, 0, calls.graphs);
  profile.warnings.push_back(
      fmt::format("The kernels of {} {} missing: plain launch calls account for all {} in the "
                  "file. Record with `nsys profile --cuda-graph-trace=node`.",
                  counted(calls.graphs, "graph launch", "graph launches"),
                  is_certain ? "are" : "may be", counted(recorded.calls, "launch", "launches")));
}

}  // namespace command::import
