// The plan's priorities, and Amdahl's law.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

enum class Priority : std::uint8_t { low, medium, high };

constexpr Priority priority_of(std::uint64_t part_ns, std::uint64_t total_ns) {
  if (share(part_ns, total_ns) >= 0.10) return Priority::high;
  return share(part_ns, total_ns) >= 0.03 ? Priority::medium : Priority::low;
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

/// Amdahl's law: the overall speed-up if `part_ns` of `total_ns` ran `factor` times as fast.
constexpr double amdahl_speedup(std::uint64_t part_ns, std::uint64_t total_ns, double factor) {
  const double part = share(part_ns, total_ns);
  return 1 / (1 - part + (part / factor));
}

/// The speed-up if the part took no time at all; empty if the part is the whole.
constexpr std::optional<double> amdahl_bound(std::uint64_t part_ns, std::uint64_t total_ns) {
  if (part_ns >= total_ns) return std::nullopt;
  return share(total_ns, total_ns - part_ns);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
