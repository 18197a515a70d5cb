// The list of rules, which find out why the program, an op or a kernel is slow.
//
// To add a rule:
// 1. Add a Cause in finding.hpp.
// 2. Write one function that takes a ProgramContext&, an OpContext& or a KernelContext& (rule.hpp),
//    and adds its findings to that context. launch_rules.hpp has short examples.
// 3. Add the function to the list below.
// 4. Add the cause's text to `cause_text` in report/finding_text.hpp.
// Joining, ranking, priorities and every report format then work without further changes.
#pragma once

#include <autokernel/detail/analysis/apply_rules.hpp>
#include <autokernel/detail/analysis/launch_rules.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/model/profile.hpp>

#include <initializer_list>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The rules of each subject run in the order of this list.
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
