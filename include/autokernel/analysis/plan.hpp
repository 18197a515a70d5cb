// Which kernels to work on first, and where in them to look.
#pragma once

#include <autokernel/analysis/numbering.hpp>
#include <autokernel/analysis/order.hpp>
#include <autokernel/analysis/ranking.hpp>
#include <autokernel/analysis/waste.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

enum class Priority : std::uint8_t { low, medium, high };

constexpr Priority priority_of(std::uint64_t kernel_ns, std::uint64_t total_ns) {
  if (share(kernel_ns, total_ns) >= 0.10) return Priority::high;
  return share(kernel_ns, total_ns) >= 0.03 ? Priority::medium : Priority::low;
}

/// The line at which one kernel leaves the most lanes idle, counting that kernel's splits alone.
struct WorstLine {
  const Place* place = nullptr;  ///< null if no line leaves any idle
  Waste waste;
  bool is_loop = false;  ///< and so `waste` is an upper bound
  bool exact = true;
  bool annotated = false;  ///< whether the kernel has counts at any line
};

/// Keeps the worst of `worst` and `lines`, which are sites or loops.
template <typename Line>
void find_worse_line(WorstLine& worst, const std::vector<Line>& lines, const Kernel& kernel,
                     bool is_loop) {
  for (const Line& line : lines) {
    Waste waste;
    for (const auto& split : line.splits) {
      if (split.kernel != kernel.name) continue;
      worst.annotated = true;
      add(waste, waste_of(split));
    }
    if (waste.idle > worst.waste.idle) worst = {&line, waste, is_loop, line.exact, true};
  }
}

inline WorstLine worst_line(const Profile& profile, const Kernel& kernel) {
  WorstLine worst;
  find_worse_line(worst, profile.sites, kernel, /*is_loop=*/false);
  find_worse_line(worst, profile.loops, kernel, /*is_loop=*/true);
  return worst;
}

/// The op in which a kernel spends the most time.
struct MainOp {
  std::string_view name;  ///< empty outside any op
  std::uint64_t total_ns = 0;
  std::size_t out_of = 0;  ///< how many ops launch the kernel; 0 if the profile does not say
};

inline MainOp main_op(const Kernel& kernel) {
  NumberByName numbers;
  std::vector<std::uint64_t> times_ns(kernel.splits.size());
  MainOp best;
  for (const KernelSplit& split : kernel.splits) {
    std::uint64_t& total_ns = times_ns[number_of(numbers, split.op)];
    total_ns += split.total_ns.value_or(0);
    if (best.out_of == 0 || total_ns > best.total_ns) best = {split.op, total_ns, 1};
  }
  best.out_of = numbers.size();
  return best;
}

struct PlanItem {
  RankedKernel ranked;
  Priority priority = Priority::low;
  MainOp op;
  WorstLine line;
};

/// Every kernel of medium priority or more (there are at most 33), slowest first. Where time is
/// spread so thin that they are fewer than three, the slowest of the rest make up the number.
inline std::vector<PlanItem> make_plan(const Profile& profile, const Ranking& ranking) {
  std::vector<PlanItem> plan;
  for (const RankedKernel& row : ranking.rows) {
    const Priority priority = priority_of(row.total_ns, ranking.total_ns);
    if (row.total_ns == 0 || (priority == Priority::low && plan.size() >= 3)) break;
    plan.push_back({row, priority, main_op(*row.kernel), worst_line(profile, *row.kernel)});
  }
  return plan;
}

/// Amdahl's law: the overall speed-up if `part_ns` of `total_ns` ran `factor` times as fast.
constexpr double amdahl_speedup(std::uint64_t part_ns, std::uint64_t total_ns, double factor) {
  const double part = share(part_ns, total_ns);
  return 1 / (1 - part + (part / factor));
}

/// Its limit as the part takes no time at all; none if the part is the whole.
constexpr std::optional<double> amdahl_bound(std::uint64_t part_ns, std::uint64_t total_ns) {
  if (part_ns >= total_ns) return std::nullopt;
  return share(total_ns, total_ns - part_ns);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
