// The list of rules for the lines of kernels that `autokernel run --lines` has counted.
//
// To add one:
// 1. Add a Cause in the library's analysis/finding.hpp, and its name in
//    cli/formats/findings_json.hpp.
// 2. Write a function that takes a CountedKernel and calls its `report`. Declare it in
//    counted_kernel.hpp. warp_rules.cpp has short examples.
// 3. Add it to the list below, and if they apply, to `stalls_for` and `triton_change`.
// 4. Add a row to the table in docs/lines.md, its name to docs/command.md, and a case to
//    tests/lines/advice_test.py.
#include <advice/kernel_advice.hpp>

#include <advice/counted_kernel.hpp>

#include <autokernel/detail/report/finding_text.hpp>

#include <utility>

namespace advice {
namespace {

void apply_kernel_rules(KernelContext& context) {
  const Workload& workload = context.workload;
  if (workload.is_vendors || workload.total_ns == 0 || workload.setups.empty() ||
      context.headroom.time_ns <= tiny_kernel_ns * real(workload.calls))
    return;
  find_narrow_access(context);
  find_annotated_atomics(context);
  if (total(workload, &CountedLine::instructions) == 0 || sm_cycles_per_ns(workload.gpu) == 0 ||
      workload.peaks.bytes_per_ns == 0 || workload.setups[0].block_threads == 0)
    return;
  const CountedKernel kernel(context);
  for (const auto rule :
       {weigh_uncoalesced, weigh_bank_conflicts, weigh_local_memory, weigh_occupancy, find_atomics,
        find_stray_fp64, find_idle_lanes, weigh_imbalance, find_short_loops, find_low_reuse}) {
    rule(kernel);
  }
}

/// The reasons why warps would wait if this were the cause. Empty if it has none of its own.
std::string_view stalls_for(Cause cause) {
  switch (cause) {
    case Cause::uncoalesced:
    case Cause::local_memory:
    case Cause::low_reuse:
    case Cause::atomics:
      return "long_scoreboard lg_throttle mio_throttle short_scoreboard drain membar";
    case Cause::bank_conflicts:
      return "short_scoreboard mio_throttle";
    case Cause::fp64:
      return "math_pipe_throttle short_scoreboard mio_throttle tex_throttle wait";
    default:
      return {};
  }
}

/// Returns false if the samples rule the finding out. Otherwise adds them to its evidence.
bool agrees_with_stalls(Finding& finding, const Profile& profile) {
  constexpr double min_samples = 200;
  const std::string_view reasons = stalls_for(finding.cause);
  if (reasons.empty() || finding.subject.kernel == nullptr) return true;
  double all = 0;
  double expected = 0;
  for (const CountedLine& line : profile.lines) {
    if (line.stalls.empty() || line.kernel != finding.subject.kernel->name) continue;
    for (const NamedValue& stall : line.stalls) {
      all += static_cast<double>(stall.value);
      if (names::listed(stall.name, reasons)) expected += static_cast<double>(stall.value);
    }
  }
  if (all < min_samples) return true;
  if (finding.text.evidence.empty()) finding.text.evidence = cause_text(finding, {}).evidence;
  finding.text.evidence += fmt::format(" In {} of the samples, warps wait as this would make them.",
                                       rough_percent(expected / all));
  return expected >= min_gain * all;
}

/// Null if the wording for C++ fits.
const char* triton_change(Cause cause) {
  switch (cause) {
    case Cause::masked_lanes:
      return "Make BLOCK the least power of two that holds a row, or cover the row with several "
             "smaller blocks. Give a program several rows if they are short.";
    case Cause::uncoalesced:
      return "Make a block's fastest axis step through adjacent addresses: load a 2D block that "
             "spans that axis, or store the tensor transposed.";
    case Cause::narrow_access:
      return "Give each thread 16 bytes: raise BLOCK or lower num_warps, and mark offsets and "
             "sizes with tl.multiple_of and tl.max_contiguous, so that Triton can vectorize.";
    case Cause::bank_conflicts:
      return "Triton chose this layout. Try another shape of block or num_warps, or avoid the "
             "transpose or reshape here.";
    case Cause::small_blocks:
      return "Raise num_warps to 4, and BLOCK with it, or give a program several rows.";
    case Cause::small_grid:
    case Cause::tail:
      return "Launch more programs: lower BLOCK, or split the loop of each among several.";
    case Cause::low_occupancy:
    case Cause::local_memory:
      return "Each thread holds too much: lower BLOCK or num_stages, or raise num_warps.";
    case Cause::atomics:
      return "Reduce the block with tl.sum first, and call tl.atomic_add once for each program.";
    case Cause::fp64:
      return "Keep the values in tl.float32: a tl.float64 operand, or an fp64 tensor, widens the "
             "rest.";
    case Cause::runtime_bound:
      return "Make the bound a tl.constexpr, and the loop a tl.static_range.";
    case Cause::low_reuse:
      return "Give each program a larger 2D block of outputs, and use tl.dot where it fits.";
    default:
      return nullptr;
  }
}

bool is_triton(const Workload& workload) {
  return std::any_of(workload.lines.begin(), workload.lines.end(),
                     [](const CountedLine* line) { return names::ends_with(line->file, ".py"); });
}

}  // namespace

void find_in_kernels(ProgramContext& context) {
  const bool overlap = kernels_overlap(context.profile);
  for (std::size_t number = 0; number < context.workloads.size(); ++number) {
    const Workload& workload = context.workloads[number];
    if (workload.sites.empty()) continue;  // nothing has counted it
    KernelContext own = kernel_context(context, workload, number, overlap);
    apply_kernel_rules(own);
  }
  for (Finding& finding : std::exchange(context.findings, {})) {
    if (finding.subject.kernel != nullptr && triton_change(finding.cause) != nullptr &&
        finding.argument.empty() && is_triton(context.workloads[finding.subject.workload]))
      finding.text.change = triton_change(finding.cause);
    if (agrees_with_stalls(finding, context.profile))
      context.findings.push_back(std::move(finding));
  }
}

}  // namespace advice
