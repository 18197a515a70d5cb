// Tracks which kernels each CUDA graph runs, and which ranges were open when each was captured.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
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

/// The tracer's only set type, since each further one costs users compile time.
using IntegerPairSet = std::set<std::pair<std::uint64_t, std::uint64_t>>;

/// A graph's kernel nodes, with those of its child graphs.
struct GraphContents {
  std::vector<NodeId> kernels;
  std::size_t own_kernels = 0;  ///< so many at the front are not in a child graph
  bool complete = true;         ///< false unless a launch runs exactly these kernels, once each
};

/// Call it on a helper thread.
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

/// One version of an executable graph. Immutable, since launches in flight still refer to it.
struct GraphPlan {
  bool has_exact_count = false;  ///< whether each launch runs exactly the kernels of `nodes`
  std::vector<NodeId> nodes;
  IntegerMap innermost;  ///< each node's innermost range at capture
  /// The range of nodes that are not in `innermost`. The driver may inline a child graph under node
  /// ids that no callback reports, so this is the innermost range around all child graphs' kernels.
  RangeId unlisted = no_range;
  IntegerMap range_calls;  ///< how often each range around its kernels was opened at capture
};

/// Not thread-safe.
class Graphs {
 public:
  /// Maps each node to the copy that one instantiation made of it.
  using Clones = IntegerMap;

  void node_created(NodeId node, std::vector<OpenRange> ranges) {
    if (ranges.empty()) {
      captured_.erase(node);
    } else {
      captured_[node] = std::make_shared<const std::vector<OpenRange>>(std::move(ranges));
    }
  }

  void node_cloned(NodeId original, NodeId copy) {
    if (const auto found = captured_.find(original); found != captured_.end()) {
      const CapturedRanges ranges = found->second;
      captured_[copy] = ranges;
    } else {
      captured_.erase(copy);
    }
  }

  void node_destroyed(NodeId node) { captured_.erase(node); }

  void instantiated(Handle executable, const GraphContents& contents, const Clones& clones) {
    GraphPlan plan;
    plan.has_exact_count = contents.complete;
    for (NodeId node : contents.kernels) {
      // A child graph's nodes may be copied more than once.
      for (std::size_t hops = 0; clones.count(node) != 0 && hops < clones.size(); ++hops) {
        node = clones.at(node);
      }
      plan.nodes.push_back(node);
    }
    assign_ranges(plan, contents);
    // This also covers the bodies of conditional nodes, which cannot be listed.
    for (const auto& [original, copy] : clones) assign_range(plan, copy, original);
    plans_[executable] = std::make_shared<const GraphPlan>(std::move(plan));
  }

  /// The executable keeps its node ids, and takes their ranges from a graph of the same shape.
  void updated(Handle executable, const GraphContents& contents) {
    const std::shared_ptr<const GraphPlan> before = plan_of(executable);
    if (!before) return;
    GraphPlan plan;
    plan.has_exact_count = before->has_exact_count;
    plan.nodes = before->nodes;
    if (contents.kernels.size() == plan.nodes.size()) {
      assign_ranges(plan, contents);
      for (const NodeId node : contents.kernels) assign_range(plan, node, node);
    }
    plans_[executable] = std::make_shared<const GraphPlan>(std::move(plan));
  }

  /// After cuGraphNodeSetEnabled, the number of kernels in a launch is no longer known.
  void node_switched(Handle executable) {
    if (const auto before = plan_of(executable); before && before->has_exact_count) {
      GraphPlan plan = *before;
      plan.has_exact_count = false;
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
  /// The ranges that were open when a node was created, outermost first.
  using CapturedRanges = std::shared_ptr<const std::vector<OpenRange>>;

  void assign_range(GraphPlan& plan, NodeId runs_as, NodeId captured_as) const {
    const auto found = captured_.find(captured_as);
    if (found != captured_.end()) {
      plan.innermost[runs_as] = found->second->back().id;
    } else if (plan.innermost.count(runs_as) == 0) {
      plan.innermost[runs_as] = no_range;
    }
  }

  [[nodiscard]] RangeId range_around_children(const GraphContents& contents) const {
    if (!contents.complete) return no_range;
    std::vector<OpenRange> common;
    for (std::size_t i = contents.own_kernels; i < contents.kernels.size(); ++i) {
      const auto found = captured_.find(contents.kernels[i]);
      if (found == captured_.end()) return no_range;
      const std::vector<OpenRange>& ranges = *found->second;
      if (i == contents.own_kernels) common = ranges;
      while (!common.empty() &&
             (common.size() > ranges.size() || common.back().id != ranges[common.size() - 1].id)) {
        common.pop_back();
      }
    }
    return common.empty() ? no_range : common.back().id;
  }

  /// `plan.nodes[i]` must be the node that runs `contents.kernels[i]`.
  void assign_ranges(GraphPlan& plan, const GraphContents& contents) const {
    IntegerPairSet seen;
    for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
      assign_range(plan, plan.nodes[i], contents.kernels[i]);
      const auto found = captured_.find(contents.kernels[i]);
      if (found == captured_.end()) continue;
      for (const OpenRange& range : *found->second) {
        if (range.call != 0 && seen.insert({range.id, range.call}).second)
          ++plan.range_calls[range.id];
      }
    }
    plan.unlisted = range_around_children(contents);
  }

  std::unordered_map<NodeId, CapturedRanges> captured_;
  std::unordered_map<Handle, std::shared_ptr<const GraphPlan>> plans_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
