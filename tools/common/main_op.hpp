// Finds the op in which a kernel spends the most time.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Empty if that time is spent outside any op.
inline std::string_view main_op(const Kernel& kernel) {
  NumberByName times_ns;
  const KernelSplit* best = nullptr;
  for (const KernelSplit& split : kernel.splits) {
    const std::uint64_t total_ns = times_ns[split.op] += split.total_ns.value_or(0);
    if (best == nullptr || total_ns > times_ns[best->op]) best = &split;
  }
  return best != nullptr ? best->op : std::string_view();
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
