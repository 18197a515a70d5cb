#include <cli/import/loaded_file.hpp>

#include <cli/import/tally.hpp>
#include <cli/import/totals.hpp>

#include <autokernel/detail/report/numbers.hpp>

namespace command::import {

void warn_of_missing_graphs(autokernel::Profile& profile, const LaunchCalls& calls) {
  using autokernel::detail::counted;
  Totals recorded;
  recorded.add(profile.kernels);
  if (calls.graphs == 0 || recorded.calls > calls.kernels) return;
  // A captured launch call runs no kernel, so graphs that are replayed once or twice prove nothing.
  const bool is_certain = calls.graphs / 3 >= calls.captures;
  if (is_certain) note_lost_times(profile, 0, calls.graphs);
  profile.warnings.push_back(
      "The kernels of " + counted(calls.graphs, "graph launch", "graph launches") +
      (is_certain ? " are" : " may be") + " missing: plain launch calls account for all " +
      counted(recorded.calls, "launch", "launches") +
      " in the file. Record with `nsys profile --cuda-graph-trace=node`.");
}

}  // namespace command::import
