// The list of rules, which find out why the program, its ops or a kernel is slow.
//
// A rule that needs PyTorch's ops, or the counts of `--lines`, belongs in tools/advice instead: see
// pytorch_advice.cpp and kernel_advice.cpp there.
// To add any other:
// 1. Add a Cause in finding.hpp, and its name in tools/cli/formats/findings_json.hpp.
// 2. Write one function that takes a ProgramContext& or a KernelContext& (rule.hpp), and adds its
//    findings with that context's `estimate` functions, which keep a saving within what is
//    possible. program_rules.hpp and launch_rules.hpp have short examples.
// 3. Add the function to the list below.
// 4. Add the cause's text in report/finding_text.hpp or report/program_text.hpp. If a PyTorch
//    program makes the change in another way, add that to tools/advice/program_changes.cpp.
// 5. Add a row to the rules in docs/causes.md or docs/advice.md, and cases to tests/analysis.
#pragma once

#include <autokernel/detail/analysis/apply_rules.hpp>
#include <autokernel/detail/analysis/launch_rules.hpp>
#include <autokernel/detail/analysis/line_rules.hpp>
#include <autokernel/detail/analysis/program_rules.hpp>
#include <autokernel/detail/analysis/tensor_cores.hpp>
#include <autokernel/model/profile.hpp>

#include <initializer_list>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The rules run in the order of this list, which matters because a rule for a kernel can skip the
/// later ones. `last`, if given, may also change what the others have found.
inline Findings findings_of(const Profile& profile, void (*last)(ProgramContext&) = nullptr) {
  const std::initializer_list<Rule> rules = {
      // Kernels, from their launch records.
      skip_vendor_kernels,
      find_tiny_launches,
      find_idle_sms,
      find_small_blocks,
      find_low_occupancy,
      find_local_memory,
      // Kernels, from the counts at their lines.
      find_oversized_grid,
      find_masked_lanes,
      find_uncoalesced,
      find_bank_conflicts,
      find_runtime_bounds,
      find_imbalance,
      // The program and its ops.
      find_launch_bound,
      find_host_gaps,
      find_copies_and_syncs,
      find_communication,
      find_no_tensor_cores,
      last,
  };
  return apply_rules(profile, rules);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
