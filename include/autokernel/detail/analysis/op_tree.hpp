// Builds the tree of nested ops, each with the kernels that it launched.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One kernel's launches in one op, on all devices.
struct KernelInOp {
  const Kernel* kernel = nullptr;
  Timing timing;
};

/// An op under one stack of ranges. Its pointers and views are into the profile.
struct OpNode {
  std::string_view name;
  const Op* op = nullptr;  ///< null if the profile lists none of this name
  bool elsewhere = false;  ///< it is also under another stack, and `op` counts both
  std::size_t parent = 0;
  std::size_t depth = 0;
  std::optional<std::uint64_t> inclusive_ns;
  std::vector<KernelInOp> kernels;
};

/// The first node is the root: its kernels and time are those outside any op. A node comes after
/// its parent.
using OpTree = std::vector<OpNode>;

/// Only launches show how ops nest, so an op without any becomes a child of the root.
inline OpTree op_tree(const Profile& profile) {
  OpTree tree(1);
  NumberByName nodes;  // by parent and name; the root is not in it
  const auto child = [&](std::size_t parent, const std::string& name) {
    const std::size_t node = 1 + number_of(nodes, fmt::format("{} {}", parent, name));
    if (node == tree.size())
      tree.push_back({name, nullptr, false, parent, tree[parent].depth + 1, {}, {}});
    return node;
  };
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      std::size_t node = 0;
      const auto enter = [&](std::size_t reached) {
        node = reached;
        add_known(tree[node].inclusive_ns, split.total_ns);
      };
      for (const std::string& parent : split.parents) enter(child(node, parent));
      if (!split.op.empty()) enter(child(node, split.op));
      if (node == 0) enter(0);

      std::vector<KernelInOp>& kernels = tree[node].kernels;
      if (kernels.empty() || kernels.back().kernel != &kernel) kernels.push_back({&kernel, {}});
      add(kernels.back().timing, split);
    }
  }

  NumberByName places;
  for (const OpNode& node : tree) ++places[std::string(node.name)];
  NumberByName positions;
  for (std::size_t i = 0; i < profile.ops.size(); ++i) {
    const Op& op = profile.ops[i];
    positions[op.name] = i;
    if (places.count(op.name) != 0) continue;
    const std::size_t node = child(0, op.name);
    tree[node].inclusive_ns = op.inclusive_ns ? op.inclusive_ns : op.gpu_ns;
  }
  for (OpNode& node : tree) {
    const auto found = positions.find(std::string(node.name));
    if (found == positions.end()) continue;
    node.op = &profile.ops[found->second];
    node.elsewhere = places[found->first] > 1;
  }
  return tree;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
