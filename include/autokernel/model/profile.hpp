// What a run measured, as plain values. Mirrors the profile file: see docs/file-format.md.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/model/hardware.hpp>
#include <autokernel/model/histogram.hpp>
#include <autokernel/model/op_type.hpp>
#include <autokernel/model/timeline.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

// Throughout: times are nanoseconds, counts are totals over the profile, and an empty optional or
// an empty string is "unknown", which is `null` in the file.

/// How often something ran on the GPU, and for how long.
struct Timing {
  std::uint64_t calls = 0;  ///< timed or not
  std::optional<std::uint64_t> total_ns;
  std::optional<std::uint64_t> min_ns;
  std::optional<std::uint64_t> max_ns;
  Histogram histogram;  ///< of the timed calls
};

/// The steps whose start and end are both known. Each Timing counts one call for each step.
struct Steps {
  Timing wall;       ///< until the host has ended the step and the GPU has done its work
  Timing kernels;    ///< the summed time of the kernels that a step launched
  Timing transfers;  ///< the same for its copies and memsets
};

/// The host's time in each phase of a PyTorch program, summed over its threads.
struct PhaseTimes {
  std::uint64_t data_ns = 0;
  std::uint64_t forward_ns = 0;
  std::uint64_t backward_ns = 0;
  std::uint64_t optimizer_ns = 0;
};

struct Run {
  std::string model;
  std::string input;  ///< a formatted TensorMeta
  std::string gpu;
  std::uint64_t iterations = 1;  ///< steps after the warm-up, summed over merged profiles
  /// Time during which at least one kernel ran, summed over devices.
  std::optional<std::uint64_t> gpu_busy_ns;
  /// The rank that the launcher gave the process, or the ranks that were merged, in ascending
  /// order.
  std::vector<std::uint32_t> ranks = {};
  bool partial = false;      ///< its end is missing, as in a periodic snapshot or a truncated file
  bool overlapping = false;  ///< kernels ran side by side, though `gpu_busy_ns` no longer shows it
  /// From the first launch or step to the end of the last GPU work, summed over merged profiles.
  std::optional<std::uint64_t> wall_ns = {};
  /// The part of `wall_ns` with no kernel, copy or memset running: the mean over the GPUs in use.
  std::optional<std::uint64_t> gpu_idle_ns = {};
  std::optional<Steps> steps = {};
  /// What ended the steps, if the program did not mark them: "optimizer", "module" or "mixed".
  std::string step_kind = {};
  std::string step_name = {};  ///< of that optimizer or module
  std::optional<PhaseTimes> host = {};
  /// The part of `gpu_busy_ns` in which only communication kernels ran.
  std::uint64_t exposed_communication_ns = 0;
  /// The time for which the host waited while a GPU worked, summed over devices.
  std::optional<std::uint64_t> host_wait_ns = {};
  /// The length of the stretches of GPU work that ended with such a wait, summed likewise.
  std::uint64_t gpu_bound_ns = 0;
  /// How much the tool that recorded a trace typically slows a host that launches kernels.
  std::uint32_t tracing_percent = 0;
  /// The processes that were merged, if they are several and more than `ranks` has. Otherwise 0.
  std::uint32_t processes = 0;
};

/// A torch.nn.Module.
struct Module {
  std::string model;  ///< the class of its top module, with " #2" for a second one of that class
  std::string path;   ///< in its model, with `*` for the index of a repeated layer
  std::string type;   ///< its class
};

/// Where in a PyTorch program some work was launched. Backward work has the modules and the line of
/// its forward op.
struct CallSite {
  std::vector<Module> modules;  ///< outermost first
  std::string phase;            ///< "data", "forward", "backward" or "optimizer"
  std::string file;             ///< of the innermost Python line that is the user's own
  std::uint32_t line = 0;
  std::string code;
};

/// A kernel's launches under one stack of ranges on one device.
struct KernelSplit : Timing {
  std::string op;                    ///< the innermost range; empty outside any
  std::vector<std::string> parents;  ///< the ranges around `op`, outermost first
  std::uint32_t device = 0;
  std::vector<LaunchSetup> setups = {};  ///< the first few, so they may not cover all the calls
  std::optional<Waits> waits = {};
  std::optional<CallSite> call_site = {};
  /// The calls that directly followed a memory-bound kernel of another op on their stream.
  std::uint64_t chained_calls = 0;
};

/// The resources that a kernel's last launch used on an SM, and the SM's limits. Merging keeps the
/// greatest.
struct Resources {
  std::uint32_t registers = 0;  ///< of a thread
  std::uint32_t block_threads = 0;
  std::uint32_t shared_bytes = 0;  ///< of a block
  std::uint32_t sm_threads = 0;
  std::uint32_t sm_shared_bytes = 0;
};

/// One rank's share of a kernel.
struct RankSplit {
  std::uint32_t rank = 0;
  std::uint64_t calls = 0;
  std::optional<std::uint64_t> total_ns;
};

struct Kernel : Timing {
  std::string name;        ///< in full, demangled
  std::string short_name;  ///< the legend label
  OpType op_type = OpType::other;
  std::vector<KernelSplit> splits;
  std::optional<Resources> resources = {};
  std::vector<RankSplit> ranks = {};  ///< in a merged profile; in ascending order
  bool timed_apart = false;           ///< its times and setups are from a build without counters
  bool unlike_counts = false;    ///< those times are of other shapes or iterations than its counts
  std::string not_counted = {};  ///< why `autokernel run --lines` has no counts of it
};

/// A Transfer's calls under one stack of ranges.
struct TransferSplit : Timing {
  std::string op;
  std::vector<std::string> parents;
  std::uint64_t bytes = 0;
  bool pageable = false;  ///< they copied to or from host memory that is not pinned
  std::optional<CallSite> call_site = {};
};

/// Copies in one direction, or memsets.
struct Transfer : Timing {
  std::string kind;  ///< "memcpy HtoD", "memcpy DtoH", "memcpy DtoD", "memset", ...
  std::uint64_t bytes = 0;
  std::vector<TransferSplit> splits = {};  ///< empty if the source does not say where they ran
};

/// CUDA calls of one kind that can block the host, such as "stream sync" or "allocation". Their
/// times are the host's, and their bytes are those allocated.
using ApiCall = Transfer;

/// The gaps in which a GPU was idle for one reason, summed over devices. A split has the op that
/// synchronized, allocated or loaded data; for long host work, the op that ended the gap.
using Gap = Transfer;

namespace detail {

/// What the host was doing in a Gap. docs/causes.md has the definitions.
enum class GapKind : std::uint8_t {
  launch,
  short_work,
  long_work,
  data,
  sync,
  allocation,
  after_sync,
  slow_launch,
  copy_launch
};

/// As in `Gap::kind`.
constexpr const char* kind_name(GapKind kind) {
  constexpr const char* names[] = {
      "launch",     "short host work",       "long host work", "data loading", "synchronization",
      "allocation", "after synchronization", "slow launch",    "copy launch"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace detail

/// The work that an op's calls declared, including nested ranges. 0 is "unknown".
struct Work {
  double flops = 0;
  double bytes = 0;
  std::string dtype;  ///< of the arithmetic; empty if the calls disagree
};

/// All ranges of one name, shapes included.
struct Op {
  std::string name;
  std::uint64_t calls = 0;    ///< times the range was opened on the host
  std::uint64_t replays = 0;  ///< times a CUDA graph ran again what it had captured in the range
  std::optional<std::uint64_t> gpu_ns;        ///< of kernels for which it was the innermost range
  std::optional<std::uint64_t> inclusive_ns;  ///< the same, with the ranges inside it
  std::optional<Work> work = {};
  // The rest is known only for PyTorch's ops.
  std::string operator_name = {};        ///< `name` without its shapes
  std::vector<std::string> shapes = {};  ///< of its tensors, such as "(64,128)"
  std::vector<std::string> dtypes = {};
  std::optional<CallSite> call_site = {};  ///< the one where it takes the most GPU time
};

/// One argument of AK_KERNEL.
struct NamedValue {
  std::string name;  ///< the argument as written
  std::int64_t value = 0;
};

/// Identifies the launches that produced a share of a site's or a loop's counts.
struct Origin {
  /// A `Kernel::name` if the launches were traced or emulated, else the function that holds the
  /// macro.
  std::string kernel;
  std::string op;  ///< empty outside any op, if unknown, or if `shared_by` is not empty
  /// The ops (at most 8; "" is outside any op) whose launches the counters cannot tell apart,
  /// because their geometry and AK_KERNEL values are the same.
  std::vector<std::string> shared_by;
  std::vector<NamedValue> values;
  std::optional<std::uint64_t> launches;  ///< known under AK_KERNEL, and in the emulator
  bool merged = false;  ///< the counter table was full, so different launches share this split
  /// If not 0, a counting twin ran this many of the launches, and its counts are scaled to all.
  std::uint64_t sampled = 0;
};

/// The location of a macro in the source, or of an instruction that a twin counted.
struct Place {
  std::string file;
  std::uint32_t line = 0;
  /// The macro as the compiler saw it, such as "AK_MASK(i < n)"; or the PTX, such as
  /// "ld.global.b32".
  std::string macro;
  /// Distinguishes macros with the same text on the same line: 0 for the first.
  std::uint32_t ordinal = 0;
  /// The whole statement (a loop's header), or `macro` if the file is missing or has changed.
  std::string code;
};

/// The counts that AUTOKERNEL_DEEP adds to a site. A request is one warp reaching the macro once.
struct Requests {
  std::uint64_t warps_on = 0;         ///< requests whose lanes all had a true mask
  std::uint64_t warps_off = 0;        ///< none had
  std::uint64_t warps_split = 0;      ///< some had
  std::uint64_t sectors = 0;          ///< of 32 bytes of global memory, summed over requests
  std::uint64_t ideal_sectors = 0;    ///< the fewest that could hold the same bytes
  std::uint64_t shared_requests = 0;  ///< those that touched shared memory
  std::uint64_t bank_conflicts = 0;  ///< their passes through the banks, beyond the fewest possible
};

/// One element is one thread reaching a macro once.
struct Elements {
  std::uint64_t total = 0;
  std::uint64_t false_count = 0;  ///< `false` in the file: masked off, or left by AK_EXIT_IF
  std::uint64_t bytes = 0;        ///< moved by the other elements; 0 for a mask
  std::optional<Requests> requests = {};  ///< under AUTOKERNEL_DEEP
};

enum class SiteKind : std::uint8_t { mask, load, store };

struct SiteSplit : Origin, Elements {};

struct Site : Place, Elements {
  SiteKind kind = SiteKind::mask;
  bool exact = true;  ///< if not, `Profile::warnings` says why
  std::vector<SiteSplit> splits;
  bool scoped = true;  ///< false if a GPU counted it outside any scope, with one write each time
};

/// An entry is one thread reaching a loop once; a trip is one run of its body.
struct Trips {
  std::uint64_t entries = 0;
  std::uint64_t trips = 0;
  std::uint64_t min_trips = 0;
  std::uint64_t max_trips = 0;
  /// The largest power of two that divides every entry's trip count; 0 if no entry made a trip.
  std::uint64_t trip_multiple = 0;
  Histogram histogram;  ///< entries by trip count
  /// Under AUTOKERNEL_DEEP: the trips for which lanes were idle while another lane of the warp kept
  /// looping.
  std::optional<std::uint64_t> idle_trips = {};
};

/// `static_` is "static" in the file.
enum class LoopKind : std::uint8_t { dynamic, hinted, static_ };

struct LoopSplit : Origin, Trips {};

struct Loop : Place, Trips {
  LoopKind kind = LoopKind::dynamic;
  std::optional<std::uint32_t> unroll;  ///< AK_FOR_UNROLL's factor, where it is a plain number
  bool exact = true;                    ///< if not, `Profile::warnings` says why
  std::vector<LoopSplit> splits;
  bool scoped = true;  ///< as for a Site
};

/// What one kernel did at one source line: its counts in one op from a twin, scaled like a site's,
/// or its samples from `--stalls`. Instructions are those of PTX that have machine code.
struct CountedLine : Place {
  std::string kernel;  ///< a `Kernel::name`
  std::string op;
  std::uint64_t instructions = 0;       ///< of warps
  std::uint64_t lane_instructions = 0;  ///< each of those, times its active lanes
  std::uint64_t fp64 = 0;               ///< this and the next three are among `instructions`
  std::uint64_t fp64_conversions = 0;   ///< to or from a narrower real number; among `fp64`
  std::uint64_t special = 0;            ///< reciprocals, roots, exponentials and sines
  std::uint64_t matrix = 0;             ///< on tensor cores
  /// The branches at which a warp split, other than into its lower and its upper lanes.
  std::uint64_t scattered_branches = 0;
  std::uint64_t atomics = 0;            ///< of lanes
  std::uint64_t atomic_collisions = 0;  ///< those whose address a lower lane of the warp had too
  /// The most elements from the lowest address to the highest, of its atomics on global memory.
  std::uint64_t atomic_span = 0;
  /// Its share of the global memory that each launch reads, plus that which it writes: the bytes
  /// from the lowest address to the highest, or those of the sectors if that is less.
  std::uint64_t distinct_bytes = 0;
  std::vector<NamedValue> stalls;  ///< samples of warps, by the reason why they were not running
};

/// One launch's share of the entry at `index` in `Profile::sites`.
struct LaunchSite : Elements {
  std::size_t index = 0;
};

/// The same for `Profile::loops`.
struct LaunchLoop {
  std::size_t index = 0;
  std::uint64_t entries = 0;
  std::uint64_t trips = 0;
};

/// One run of a kernel, under `SessionOptions::per_launch`.
struct KernelLaunch {
  std::string kernel;  ///< a `Kernel::name`
  std::string op;
  std::uint32_t device = 0;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::optional<std::uint64_t> start_ns;  ///< after the first of these launches began
  std::optional<std::uint64_t> duration_ns;
  /// False if its counts could not be separated from another launch's, in which case it lists none.
  bool counted = false;
  std::vector<LaunchSite> sites;
  std::vector<LaunchLoop> loops;
};

/// Kernel launches, counted both at the launch call and when their records arrive.
struct Ledger {
  std::uint64_t launched = 0;     ///< launch calls, and graph replays times their kernels
  std::uint64_t timed = 0;        ///< records with a start and an end
  std::uint64_t untimed = 0;      ///< records without
  std::uint64_t dropped = 0;      ///< records that CUPTI dropped for lack of buffer space
  std::uint64_t unaccounted = 0;  ///< the rest of `launched`
  /// The part of `launched` that is known from its records alone, so a loss would not show: such
  /// as the kernels of a graph built before the session.
  std::uint64_t unverified = 0;
};

/// The steps that were set aside as warm-up. Nothing else in the Profile includes them.
struct Warmup {
  std::uint64_t steps = 0;
  std::uint64_t wall_ns = 0;
  std::uint64_t compile_ns = 0;  ///< the part of `wall_ns` in torch.compile
  std::vector<Kernel> kernels;   ///< without their splits
};

struct Profile {
  /// "cupti"; "counters" if kernels were not traced; "emulator" if they ran on the CPU. The
  /// command also makes "kineto", "jax", "proton", "nsys", "ncu" and "merged".
  std::string source = "counters";
  Run run;
  std::vector<Kernel> kernels;
  std::vector<Transfer> transfers;
  std::vector<Op> ops;
  std::vector<Site> sites;
  std::vector<Loop> loops;
  std::optional<Ledger> ledger;
  /// What is missing or inexact, each with its cause and remedy.
  std::vector<std::string> warnings;
  std::vector<KernelLaunch> launches = {};  ///< in the order of the calls
  std::optional<Timeline> timeline = {};
  std::vector<Gpu> gpus = {};
  std::vector<ApiCall> api_calls = {};
  std::optional<Warmup> warmup = {};
  std::vector<Gap> gaps = {};
  std::vector<CountedLine> lines = {};
};

AK_DETAIL_NAMESPACE_END
