// The FLOPs and bytes of PyTorch's ops, from their arguments. docs/pytorch.md lists the formulas.
#pragma once

#include <common/pytorch/op_call.hpp>

#include <cstddef>
#include <string_view>

namespace pytorch {

/// `bytes` is the least traffic: each input read once, and each output written once. 0 is unknown.
struct OpWork {
  double flops = 0;
  double bytes = 0;
  std::string_view dtype = {};  ///< of the arithmetic
};

struct Formula {
  /// Ops that share this function often call each other to do the same work, as `relu` calls
  /// `clamp_min`, and as autocast calls an op again with other dtypes. Only the innermost counts.
  OpWork (*compute)(const OpCall& call, const Formula& formula);
  /// For a product, the position of its first factor. Otherwise, how many of the first arguments
  /// may be inputs; an `out` tensor comes after them.
  std::size_t operands = 0;
  double flops_per_element = 0;
  double output_bytes = 0;  ///< for each element; 0 for those of the widest input
};

/// For a name such as "aten::add_". Null if the op has no formula.
const Formula* formula_of(std::string_view name);

/// Empty if the call lacks a shape, a dtype or a value that the formula needs.
OpWork work_of(const Formula& formula, const OpCall& call);

}  // namespace pytorch
