// Every distinct stack of ranges seen while recording, numbered.
#pragma once

#include <autokernel/core/events.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct RangeNode {
  RangeNode(RangeId number, RangeNode* outer, std::string_view text)
      : id(number), parent(outer), name(text) {}

  const RangeId id;
  RangeNode* const parent;  ///< null for the root
  const std::string name;
  std::atomic<std::uint64_t> calls{0};
  std::atomic<std::uint64_t> replays{0};
};

/// Any thread may use it. Nodes stay where they are for as long as the tree lives.
class RangeTree {
 public:
  RangeTree() {
    nodes_.emplace_back(no_range, nullptr, "");
    root_ = &nodes_.back();
    nodes_.emplace_back(other_range, root_, "other");
  }

  /// Makes room for this many more: the ranges so far are not the new window's.
  void allow(std::size_t max_ranges) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const std::size_t room = std::min(max_ranges, SIZE_MAX - children_.size());
    max_ranges_ = std::max(max_ranges_, children_.size() + room);
  }

  [[nodiscard]] RangeNode& root() const { return *root_; }

  [[nodiscard]] static std::size_t hash(const RangeNode& parent, std::string_view name) {
    return std::hash<std::string_view>{}(name) + parent.id * std::size_t{0x9E3779B97F4A7C15};
  }

  /// The range `name` inside `parent`, or "other" if it is new and there is no room.
  RangeNode& child(RangeNode& parent, std::string_view name) {
    const std::size_t key = hash(parent, name);
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto [at, end] = children_.equal_range(key); at != end; ++at) {
      if (at->second->parent == &parent && at->second->name == name) return *at->second;
    }
    if (children_.size() >= max_ranges_) return nodes_[other_range];
    nodes_.emplace_back(static_cast<RangeId>(nodes_.size()), &parent, name);
    children_.emplace(key, &nodes_.back());
    return nodes_.back();
  }

  /// Where a graph's work belongs that was captured in `captured` and is replayed in `replaying`:
  /// the first stack under the second, less the outer ranges that both have. Null if that leaves
  /// nothing of the first.
  RangeNode* graft(RangeId replaying, RangeId captured) {
    const std::vector<RangeNode*> outer = path_to(replaying);
    const std::vector<RangeNode*> inner = path_to(captured);
    std::size_t shared = 0;
    while (shared < outer.size() && shared < inner.size() && outer[shared] == inner[shared]) {
      ++shared;
    }
    if (shared == inner.size()) return nullptr;
    RangeNode* node = outer.empty() ? root_ : outer.back();
    for (std::size_t i = shared; i < inner.size(); ++i) {
      node = inner[i]->id == other_range ? inner[i] : &child(*node, inner[i]->name);
    }
    return node;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const RangeNode& node : nodes_) {
      visit(RangeEvent{node.id, node.parent != nullptr ? node.parent->id : no_range,
                       node.name.data(), node.name.size(), node.calls, node.replays});
    }
  }

 private:
  /// Outermost first, without the root.
  std::vector<RangeNode*> path_to(RangeId id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<RangeNode*> path;
    for (RangeNode* at = id < nodes_.size() ? &nodes_[id] : root_; at != root_; at = at->parent) {
      path.insert(path.begin(), at);
    }
    return path;
  }

  mutable std::mutex mutex_;
  std::deque<RangeNode> nodes_;
  RangeNode* root_;
  std::unordered_multimap<std::size_t, RangeNode*> children_;
  std::size_t max_ranges_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
