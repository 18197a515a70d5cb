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
#include <utility>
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

class OpTreeBuilder {
 public:
  /// Launches of one kernel must be added one after another.
  void add_launches(const Kernel& kernel, const KernelSplit& split) {
    std::size_t node = 0;
    const auto enter = [&](std::size_t reached) {
      node = reached;
      add_known(tree_[node].inclusive_ns, split.total_ns);
    };
    for (const std::string& parent : split.parents) enter(child(node, parent));
    if (!split.op.empty()) enter(child(node, split.op));
    if (node == 0) enter(0);

    std::vector<KernelInOp>& kernels = tree_[node].kernels;
    if (kernels.empty() || kernels.back().kernel != &kernel) kernels.push_back({&kernel, {}});
    add(kernels.back().timing, split);
  }

  /// Only launches show how ops nest, so an op without any becomes a child of the root.
  OpTree finish(const std::vector<Op>& ops) && {
    NumberByName places;
    for (const OpNode& node : tree_) ++places[std::string(node.name)];
    NumberByName positions;
    for (std::size_t i = 0; i < ops.size(); ++i) {
      positions[ops[i].name] = i;
      if (places.count(ops[i].name) != 0) continue;
      const std::size_t node = child(0, ops[i].name);
      tree_[node].inclusive_ns = ops[i].inclusive_ns ? ops[i].inclusive_ns : ops[i].gpu_ns;
    }
    for (OpNode& node : tree_) {
      const auto found = positions.find(std::string(node.name));
      if (found == positions.end()) continue;
      node.op = &ops[found->second];
      node.elsewhere = places[found->first] > 1;
    }
    return std::move(tree_);
  }

 private:
  std::size_t child(std::size_t parent, const std::string& name) {
    const std::size_t node = 1 + number_of(nodes_, fmt::format("{} {}", parent, name));
    if (node == tree_.size()) {
      tree_.emplace_back().name = name;
      tree_[node].depth = tree_[parent].depth + 1;
      tree_[node].parent = parent;
    }
    return node;
  }

  OpTree tree_ = OpTree(1);
  NumberByName nodes_;  ///< by parent and name; the root is not in it
};

inline OpTree op_tree(const Profile& profile) {
  OpTreeBuilder builder;
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) builder.add_launches(kernel, split);
  }
  return std::move(builder).finish(profile.ops);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
