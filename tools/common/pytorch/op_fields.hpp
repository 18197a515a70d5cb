// Fills in the fields that a finished profile has for PyTorch's ops.
#pragma once

#include <common/call_sites.hpp>

#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_set>

namespace pytorch {

/// Splits a name such as "f(x)[(2,3)fp32,k=[(4)i64]]" into its operator, shapes and dtypes.
inline void parse_op_name(autokernel::Op& op) {
  const std::string_view name = op.name;
  const std::size_t start = name.find('[');
  if (start == std::string_view::npos || name.back() != ']') return;
  op.operator_name = name.substr(0, start);
  op.shapes.clear();
  op.dtypes.clear();
  for (std::size_t at = start; (at = name.find('(', at + 1)) != std::string_view::npos;) {
    const std::size_t close = name.find_first_not_of("0123456789,*-", at + 1);
    if (name[close] != ')') continue;  // a tuple
    op.shapes.emplace_back(name.substr(at, close + 1 - at));
    op.dtypes.emplace_back(
        name.substr(close + 1, name.find_first_of(",)]", close + 1) - close - 1));
  }
}

/// PyTorch may run an fp32 product on tensor cores, which only the kernel's name shows.
inline void find_tf32(autokernel::Profile& profile) {
  std::unordered_set<std::string_view> ops;
  for (const autokernel::Kernel& kernel : profile.kernels) {
    if (kernel.name.find("tf32") == std::string::npos &&
        kernel.name.find("tensorop_s1688") == std::string::npos)
      continue;
    for (const autokernel::KernelSplit& split : kernel.splits) {
      ops.insert(split.op);
      ops.insert(split.parents.begin(), split.parents.end());
    }
  }
  for (autokernel::Op& op : profile.ops) {
    const bool is_pytorch = op.name.rfind("aten::", 0) == 0;
    if (is_pytorch && op.work && op.work->dtype == "fp32" && ops.count(op.name) != 0)
      op.work->dtype = "tf32";
  }
}

inline void fill_op_fields(autokernel::Profile& profile) {
  for (autokernel::Op& op : profile.ops) parse_op_name(op);
  find_tf32(profile);
  autokernel::detail::choose_call_sites(profile);
}

}  // namespace pytorch
