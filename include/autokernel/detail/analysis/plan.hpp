// The plan's priorities, and Amdahl's law.
#pragma once

#include <autokernel/detail/analysis/order.hpp>

#include <cstdint>
#include <optional>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

enum class Priority : std::uint8_t { low, medium, high };

inline Priority priority_of(std::uint64_t part_ns, std::uint64_t total_ns) {
  if (share(part_ns, total_ns) >= 0.10) return Priority::high;
  return share(part_ns, total_ns) >= 0.03 ? Priority::medium : Priority::low;
}

/// Amdahl's law: the overall speed-up if `part_ns` of `total_ns` ran `factor` times as fast.
inline double amdahl_speedup(std::uint64_t part_ns, std::uint64_t total_ns, double factor) {
  const double part = share(part_ns, total_ns);
  return 1 / (1 - part + (part / factor));
}

/// The speed-up if the part took no time at all; empty if the part is the whole.
inline std::optional<double> amdahl_bound(std::uint64_t part_ns, std::uint64_t total_ns) {
  if (part_ns >= total_ns) return std::nullopt;
  return share(total_ns, total_ns - part_ns);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
