// The list of rules, which find out why the program, an op or a kernel is slow.
//
// To add a rule:
// 1. Add a Cause in finding.hpp.
// 2. Write one function that takes a ProgramContext&, an OpContext& or a KernelContext& (rule.hpp),
//    and adds its findings to that context.
//    - For a kernel, add them with `estimate`, `estimate_share` or `add_unestimated`, which keep
//      the saving within the kernel's headroom. launch_rules.hpp has short examples.
//    - For the program or an op, set the saving and call `add`. If the time is not kernel time,
//    also
//      set `outside_kernels_ns`. tests/analysis/sample_rules.hpp has examples.
// 3. Add the function to the list below.
// 4. Add the cause's text to `cause_text` in report/finding_text.hpp, which all formats use.
// 5. Add a row to the table of rules in docs/advice.md, and cases to
//    tests/analysis/findings_test.cpp.
#pragma once

#include <autokernel/detail/analysis/apply_rules.hpp>
#include <autokernel/detail/analysis/launch_rules.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/model/profile.hpp>

#include <initializer_list>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The rules of each subject run in the order of this list. The order matters because a rule can
/// skip the later ones, as `find_tiny_launches` and `skip_collectives` do.
inline Findings findings_of(const Profile& profile) {
  const std::initializer_list<Rule> rules = {
      // Kernels, from their launch records.
      find_tiny_launches,
      find_late_launches,
      skip_collectives,
      find_idle_sms,
      find_low_occupancy,
      find_local_memory,
      // Kernels, from the counts at their lines.
      find_oversized_grid,
      find_masked_lanes,
      find_uncoalesced,
      find_bank_conflicts,
      find_runtime_bounds,
      find_imbalance,
  };
  return apply_rules(profile, rules);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
