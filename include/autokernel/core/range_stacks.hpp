// The ranges that are open on each thread.
#pragma once

#include <autokernel/core/hub.hpp>
#include <autokernel/core/range_tree.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One opening of a range: the `call`th.
struct OpenRange {
  RangeId id;
  std::uint64_t call;
};

/// Must outlive every thread that uses it. Each function acts on the calling thread's stack.
class RangeStacks {
 public:
  // Not a thread_local: ranges in static destructors come after the main thread's are destroyed.
  RangeStacks() {
    usable_ =
        pthread_key_create(&key_, [](void* stack) { delete static_cast<Stack*>(stack); }) == 0;
  }

  /// Starts on a new tree, or on none. Ranges that are open now do not belong to it.
  void use(std::shared_ptr<RangeTree> tree) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tree_ = std::move(tree);
    ++generation_;
  }

  void push(std::string_view name) {
    if (!usable_) return;
    if (existing() == nullptr) pthread_setspecific(key_, new Stack);
    Stack& stack = *existing();
    if (stack.generation != generation_) renew(stack);
    if (!stack.tree) return;
    RangeNode& parent = stack.open.empty() ? stack.tree->root() : *stack.open.back().first;
    RangeNode*& node = stack.recent[RangeTree::hash(parent, name) % stack.recent.size()];
    if (node == nullptr || node->parent != &parent || node->name != name) {
      node = &stack.tree->child(parent, name);
    }
    stack.open.emplace_back(node, node->calls.fetch_add(1, std::memory_order_relaxed));
  }

  void pop() {
    Stack* stack = existing();
    if (stack != nullptr && !stack->open.empty()) stack->open.pop_back();
  }

  [[nodiscard]] RangeId innermost() const {
    const Stack* stack = current();
    return stack != nullptr && !stack->open.empty() ? stack->open.back().first->id : no_range;
  }

  /// Outermost first.
  [[nodiscard]] std::vector<OpenRange> all() const {
    std::vector<OpenRange> ranges;
    if (const Stack* stack = current()) {
      for (const auto& [node, call] : stack->open) ranges.push_back({node->id, call});
    }
    return ranges;
  }

 private:
  struct Stack {
    std::uint64_t generation = 0;
    std::shared_ptr<RangeTree> tree;
    std::vector<std::pair<RangeNode*, std::uint64_t>> open;
    std::array<RangeNode*, 256> recent{};  ///< spares known ranges the tree's lock
  };

  [[nodiscard]] Stack* existing() const {
    return usable_ ? static_cast<Stack*>(pthread_getspecific(key_)) : nullptr;
  }

  [[nodiscard]] const Stack* current() const {
    const Stack* stack = existing();
    return stack != nullptr && stack->generation == generation_ ? stack : nullptr;
  }

  /// Forgets older ranges. They close after all newer ones, so their pops find nothing to do.
  void renew(Stack& stack) {
    const std::lock_guard<std::mutex> lock(mutex_);
    stack = {generation_, tree_, {}, {}};
  }

  pthread_key_t key_{};
  bool usable_;
  std::mutex mutex_;
  std::shared_ptr<RangeTree> tree_;
  std::atomic<std::uint64_t> generation_{0};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
