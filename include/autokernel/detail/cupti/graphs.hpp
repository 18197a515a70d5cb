// What each CUDA graph will run, and under which ranges that was captured.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/ranges/range_stacks.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

using NodeId = std::uint64_t;

/// A graph's kernel nodes, with those of its child graphs.
struct GraphContents {
  std::vector<NodeId> kernels;
  std::size_t own_kernels = 0;  ///< the first ones, which are in no child graph
  bool complete = true;  ///< false if it may run others, or these more or less often than once
};

/// Call it aside.
inline GraphContents inspect_graph(const Driver& driver, const cupti::Api& cupti, Handle root) {
  GraphContents contents;
  for (std::vector<Handle> graphs{root}; !graphs.empty();) {
    Handle graph = graphs.back();
    graphs.pop_back();
    std::size_t count = 0;
    contents.complete &= driver.graph_nodes(graph, nullptr, &count) == 0;
    std::vector<Handle> nodes(count);
    if (count != 0 && driver.graph_nodes(graph, nodes.data(), &count) != 0) return {{}, 0, false};
    for (Handle node : nodes) {
      int type = cu::conditional_node;
      Handle child = nullptr;
      driver.node_type(node, &type);
      if (type == cu::kernel_node) {
        cupti.node_id(node, &contents.kernels.emplace_back());
      } else if (type == cu::child_graph_node && driver.child_graph(node, &child) == 0) {
        graphs.push_back(child);
      } else if (type == cu::child_graph_node || type == cu::conditional_node) {
        contents.complete = false;
      }
    }
    if (graph == root) contents.own_kernels = contents.kernels.size();
  }
  return contents;
}

/// An executable graph at one moment. Never changed, since launches in flight still refer to it.
struct GraphPlan {
  bool counted = false;  ///< whether each launch runs exactly the kernels of `nodes`
  std::vector<NodeId> nodes;
  std::unordered_map<NodeId, RangeId> innermost;
  /// For other nodes. The driver may inline a child graph under ids that no callback announces, so
  /// this is the innermost range around all the child graphs' kernels.
  RangeId unlisted = no_range;
  std::unordered_map<RangeId, std::uint64_t> openings;  ///< of the ranges around its kernels
};

/// Not synchronised.
class Graphs {
 public:
  /// The copies that one instantiation made, by original.
  using Clones = std::unordered_map<NodeId, NodeId>;

  void node_created(NodeId node, std::vector<OpenRange> ranges) {
    if (ranges.empty()) {
      tags_.erase(node);
    } else {
      tags_[node] = std::make_shared<const std::vector<OpenRange>>(std::move(ranges));
    }
  }

  void node_cloned(NodeId original, NodeId copy) {
    if (const auto found = tags_.find(original); found != tags_.end()) {
      const Tag tag = found->second;
      tags_[copy] = tag;
    } else {
      tags_.erase(copy);
    }
  }

  void node_destroyed(NodeId node) { tags_.erase(node); }

  void instantiated(Handle executable, const GraphContents& contents, const Clones& clones) {
    GraphPlan plan;
    plan.counted = contents.complete;
    for (NodeId node : contents.kernels) {
      // A child graph's nodes may be copied more than once.
      for (std::size_t hops = 0; clones.count(node) != 0 && hops < clones.size(); ++hops) {
        node = clones.at(node);
      }
      plan.nodes.push_back(node);
    }
    for (std::size_t i = 0; i < plan.nodes.size(); ++i)
      credit(plan, plan.nodes[i], contents.kernels[i]);
    // Also the bodies of conditional nodes, which cannot be listed.
    for (const auto& [original, copy] : clones) credit(plan, copy, original);
    count_openings(plan, contents);
    plan.unlisted = around_children(contents);
    plans_[executable] = std::make_shared<const GraphPlan>(std::move(plan));
  }

  /// The executable keeps its nodes, and takes their ranges from a graph of the same shape.
  void updated(Handle executable, const GraphContents& contents) {
    const std::shared_ptr<const GraphPlan> before = plan_of(executable);
    if (!before) return;
    GraphPlan plan;
    plan.counted = before->counted;
    plan.nodes = before->nodes;
    if (contents.kernels.size() == plan.nodes.size()) {
      for (std::size_t i = 0; i < plan.nodes.size(); ++i)
        credit(plan, plan.nodes[i], contents.kernels[i]);
      for (const NodeId node : contents.kernels) credit(plan, node, node);
      count_openings(plan, contents);
      plan.unlisted = around_children(contents);
    }
    plans_[executable] = std::make_shared<const GraphPlan>(std::move(plan));
  }

  void node_switched(Handle executable) {
    if (const auto before = plan_of(executable); before && before->counted) {
      GraphPlan plan = *before;
      plan.counted = false;
      plans_[executable] = std::make_shared<const GraphPlan>(std::move(plan));
    }
  }

  void destroyed(Handle executable) { plans_.erase(executable); }

  /// Null for a graph that was instantiated before tracing began.
  [[nodiscard]] std::shared_ptr<const GraphPlan> plan_of(Handle executable) const {
    const auto found = plans_.find(executable);
    return found != plans_.end() ? found->second : nullptr;
  }

 private:
  using Tag = std::shared_ptr<const std::vector<OpenRange>>;

  void credit(GraphPlan& plan, NodeId runs_as, NodeId captured_as) const {
    const auto found = tags_.find(captured_as);
    if (found != tags_.end()) {
      plan.innermost[runs_as] = found->second->back().id;
    } else {
      plan.innermost.emplace(runs_as, no_range);
    }
  }

  [[nodiscard]] RangeId around_children(const GraphContents& contents) const {
    if (!contents.complete) return no_range;
    std::vector<OpenRange> common;
    for (std::size_t i = contents.own_kernels; i < contents.kernels.size(); ++i) {
      const auto found = tags_.find(contents.kernels[i]);
      if (found == tags_.end()) return no_range;
      const std::vector<OpenRange>& ranges = *found->second;
      if (i == contents.own_kernels) common = ranges;
      while (!common.empty() &&
             (common.size() > ranges.size() || common.back().id != ranges[common.size() - 1].id)) {
        common.pop_back();
      }
    }
    return common.empty() ? no_range : common.back().id;
  }

  void count_openings(GraphPlan& plan, const GraphContents& contents) const {
    std::set<std::pair<RangeId, std::uint64_t>> seen;
    for (const NodeId node : contents.kernels) {
      const auto found = tags_.find(node);
      if (found == tags_.end()) continue;
      for (const OpenRange& range : *found->second) {
        if (seen.emplace(range.id, range.call).second) ++plan.openings[range.id];
      }
    }
  }

  std::unordered_map<NodeId, Tag> tags_;
  std::unordered_map<Handle, std::shared_ptr<const GraphPlan>> plans_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
