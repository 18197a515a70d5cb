// A finding: one reason why the program, an op or a kernel is slow. findings.hpp lists the rules.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Each comment says what `Finding::part` counts, and then what `Finding::whole` counts.
enum class Cause : std::uint8_t {
  // The program.
  launch_bound,   ///< late launches, of all
  host_gap,       ///< gaps
  data_loading,   ///< gaps
  sync,           ///< calls that blocked
  pageable_copy,  ///< bytes, and calls
  round_trip,     ///< bytes, and calls
  exposed_copy,   ///< bytes, and calls
  allocator,      ///< calls
  communication,  ///< nanoseconds that were exposed, of all
  straggler,      ///< its rank, and the nanoseconds that the others waited
  // Ops. Only the first has its rule and its text in the library; the others are in tools/advice.
  no_tensor_cores,  ///< FLOPs per nanosecond, and the same at the peak of the type in `argument`
  precision,
  fp64,
  alignment,
  layout,
  attention,
  optimizer,
  fusion,
  copies,
  // Kernels.
  oversized_tile,   ///< the value of `argument`, and the lanes of its tile
  masked_lanes,     ///< false elements, of all
  oversized_grid,   ///< threads that exited immediately, of all
  uncoalesced,      ///< the fewest sectors possible, of those touched
  bank_conflicts,   ///< extra passes, and the requests; `better` has a lane's bytes
  runtime_bound,    ///< trips of an entry, and the entries
  unbalanced_warp,  ///< idle trips, of all that warps made
  unbalanced_grid,  ///< the mean trips of an entry, and the maximum
  tiny_launches,    ///< the blocks of a launch, and of a wave
  small_grid,       ///< the blocks of a launch, and the SMs
  tail,             ///< the blocks of a launch, and the SMs
  low_occupancy,    ///< warps on an SM, and the maximum
  local_memory,     ///< bytes per thread
  small_blocks,     ///< the threads of a block
  divergence,       ///< warps that split, of all
  // These are in tools/advice, which also finds `fp64` at a line.
  narrow_access,
  atomics,
  low_reuse,
};

/// Of wall time, over the whole profile. `high_ns` is at most twice `low_ns`.
struct Saving {
  std::uint64_t low_ns = 0;
  std::uint64_t high_ns = 0;

  [[nodiscard]] std::uint64_t middle_ns() const { return low_ns + ((high_ns - low_ns) / 2); }
};

/// The range from half of `most_ns` to all of it.
inline Saving up_to(double most_ns) {
  const auto low_ns = static_cast<std::uint64_t>(std::clamp(most_ns, 0.0, 0x1p62) / 2);
  return {low_ns, 2 * low_ns};
}

/// What a finding is about. It points into its profile.
struct Subject {
  std::uint64_t calls = 0;         ///< of the kernel
  std::uint64_t total_ns = 0;      ///< the time that is at stake: in kernels, copies or gaps
  std::string_view op = {};        ///< may be empty
  const Kernel* kernel = nullptr;  ///< null if it is about the program or about ops
  std::size_t workload = 0;        ///< in `Findings::workloads`; valid only with a `kernel`
  const CallSite* site = nullptr;  ///< in a PyTorch program, if known
};

struct FindingText {
  std::string title;
  std::string evidence;
  std::string change;
  std::string code = {};      ///< that makes the change
  std::string numerics = {};  ///< how the change alters results; empty if it does not
};

/// It points into its profile. report/finding_text.hpp has the wording.
struct Finding {
  // Set by the rule.
  Cause cause = Cause::masked_lanes;
  std::uint64_t part = 0;
  std::uint64_t whole = 0;
  const Place* place = nullptr;    ///< the line at fault, if there is one
  std::string_view argument = {};  ///< the argument of AK_KERNEL at fault, a dtype or a direction
  std::uint64_t better = 0;        ///< a size to use instead
  std::optional<Saving> saving = {};  ///< empty if it cannot be estimated
  double cost_ns = 0;                 ///< by the rule's model, before any bound; breaks ties
  double idle_ns = 0;  ///< the gaps before its kernels, if they are part of the cause
  /// The kernel time that it would save, if the host keeps much of that from being wall time.
  double hidden_ns = 0;
  Positions workloads = {};  ///< those whose time it explains
  FindingText text = {};     ///< each part that is set replaces the library's wording

  // Set by the rule's context, and by joining and ranking.
  Subject subject = {};               ///< after joining, the one with the most to save
  bool exact = true;                  ///< false if it rests on counts that are not exact
  std::size_t others = 0;             ///< the further ops, shapes or lines that `saving` includes
  std::uint64_t other_calls = 0;      ///< the launches of those
  Priority priority = Priority::low;  ///< by the middle of `saving`
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
