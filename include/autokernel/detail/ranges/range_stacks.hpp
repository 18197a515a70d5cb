// The ranges that are open on each thread.
#pragma once

#include <autokernel/detail/base/small_set.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One call of a range. `call` is unique among the calls of that range, or 0 if it was resumed.
struct OpenRange {
  RangeId id;
  std::uint64_t call;
};

/// Only one instance may exist, and it must outlive every thread that uses it. Each function acts
/// on the calling thread's stack.
class AK_DETAIL_PER_OBJECT RangeStacks {
 public:
  // A pthread key owns the stacks, since static destructors can open ranges after the main thread's
  // thread_local objects have been destroyed.
  RangeStacks() { usable_ = pthread_key_create(&key_, end_thread) == 0; }

  /// Switches to a new tree, or to none. Open ranges that have a token move to the next tree; the
  /// others are dropped.
  void use(std::shared_ptr<RangeTree> tree) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tree_ = std::move(tree);
    ++generation_;
    saw_unrecorded_ = false;
  }

  /// Returns the token for `close`, or 0 if there is nothing to close. Without `has_token`, `pop`
  /// closes the range.
  std::uint64_t push(const std::uint64_t* key, std::size_t size, bool has_token) {
    Stack* stack = recording();
    if (stack == nullptr) return 0;
    RangeTree& tree = *stack->tree;
    RangeNode& parent = stack->innermost();
    RangeNode*& node = stack->predicted_next[stack->latest % prediction_slots];
    if (node == nullptr || !node->is(parent, key, size)) node = &tree.child(parent, key, size);
    stack->latest = node->id;
    const std::uint64_t token = has_token ? stack->next_token() : 0;
    stack->open.push_back({node, tree.count_call(*stack->counts, node->id), token, false});
    return token;
  }

  // See RecorderApi for these four.
  RangeHandle handle() {
    Stack* stack = recording();
    return stack != nullptr ? RangeHandle{stack->tree_generation, &stack->innermost()}
                            : RangeHandle{};
  }

  std::size_t range_count() {
    const Stack* stack = recording();
    return stack != nullptr ? stack->tree->size() : 0;
  }

  RangeHandle find(RangeHandle outer, const std::uint64_t* key, std::size_t size, bool adds) {
    Stack* stack = recording_for(outer);
    if (stack == nullptr) return {};
    return {outer.generation,
            stack->tree->find_child(*static_cast<RangeNode*>(outer.node), key, size, adds)};
  }

  std::uint64_t resume(RangeHandle range) {
    Stack* stack = recording_for(range);
    if (stack == nullptr || range.node == &stack->tree->root()) return 0;
    const std::uint64_t token = stack->next_token();
    stack->open.push_back({static_cast<RangeNode*>(range.node), 0, token, false});
    return token;
  }

  /// Closes the innermost range that has no token. Returns the same count as `close`.
  static unsigned pop() { return own_stack != nullptr ? own_stack->remove(0) : 0; }

  /// Closes a range, in any order and on any thread. Returns how many of the calling thread's
  /// marked ranges have ended. An out-of-order close also counts, and unmarks, the inner ranges.
  unsigned close(std::uint64_t token) {
    Stack* stack = own_stack;
    if (stack != nullptr && stack->number == token >> 32U) return stack->remove(token);
    if (token != 0 && getpid() == pid_) close_for_other_thread(token);
    return 0;
  }

  /// Whether `innermost` was called inside a range that opened before recording began.
  [[nodiscard]] bool saw_unrecorded_range() const { return saw_unrecorded_; }

  /// Marks the innermost range as being on a timeline, and returns it.
  [[nodiscard]] RangeId mark() {
    Stack* stack = current();
    if (stack == nullptr || stack->open.empty()) return no_range;
    stack->open.back().is_marked = true;
    return stack->open.back().node->id;
  }

  [[nodiscard]] RangeId innermost() {
    if (unrecorded_ranges > 0 && !saw_unrecorded_) saw_unrecorded_ = true;
    const Stack* stack = current();
    return stack != nullptr && !stack->open.empty() ? stack->open.back().node->id : no_range;
  }

  void declare(double flops, double bytes, std::uint64_t dtype) {
    const Stack* stack = current();
    if (stack == nullptr || stack->open.empty()) return;
    RangeNode& node = *stack->open.back().node;
    if (node.id != other_range) node.declare(flops, bytes, dtype);
  }

  /// Call it when a graph node is captured. Counts each open range's call as captured, once.
  void count_capture() {
    const Stack* stack = current();
    if (stack == nullptr) return;
    for (const Entry& entry : stack->open) {
      if (entry.node->captured_call.exchange(entry.call) != entry.call) ++entry.node->captures;
    }
  }

  /// The open ranges, outermost first.
  [[nodiscard]] std::vector<OpenRange> all() {
    std::vector<OpenRange> ranges;
    if (const Stack* stack = current()) {
      for (const Entry& entry : stack->open) ranges.push_back({entry.node->id, entry.call});
    }
    return ranges;
  }

 private:
  static constexpr std::size_t prediction_slots = 1024;

  struct Entry {
    RangeNode* node;
    std::uint64_t call;
    std::uint64_t token;
    bool is_marked;
  };

  struct alignas(64) Stack {  // aligned to avoid false sharing
    [[nodiscard]] RangeNode& innermost() const {
      return open.empty() ? tree->root() : *open.back().node;
    }

    std::uint64_t next_token() { return number << 32U | ++tokens; }

    void leave_tree() {
      if (tree) tree->release_counts(*counts);
      for (RangeNode*& node : predicted_next) node = nullptr;
    }

    unsigned remove(std::uint64_t token) {
      if (open.empty() || open.back().token != token) return remove_outer(token);
      const bool is_marked = open.back().is_marked;
      open.pop_back();
      return is_marked ? 1 : 0;
    }

    __attribute__((noinline)) unsigned remove_outer(std::uint64_t token) {
      std::size_t end = open.size();
      while (end != 0 && open[end - 1].token != token) --end;
      if (end == 0) return 0;
      unsigned marks = 0;
      for (std::size_t i = end - 1; i < open.size(); ++i)
        marks += std::exchange(open[i].is_marked, false) ? 1U : 0U;
      open.erase(open.begin() + static_cast<std::ptrdiff_t>(end - 1));
      // A forked child records nothing, and may have inherited the tree's lock locked.
      if (load_shared(process_state().recording) != 0) relink();
      return marks;
    }

    /// Looks up each entry's node in `tree` again, as a child of the entry before it.
    void relink() {
      RangeNode* parent = &tree->root();
      for (Entry& entry : open)
        parent = entry.node = &tree->child(*parent, entry.node->key.data(), entry.node->key.size());
    }

    RangeStacks* owner = nullptr;
    std::uint64_t number = 0;  ///< starts at 1; the high 32 bits of this stack's tokens
    std::uint32_t tokens = 0;
    std::atomic<std::uint64_t> generation{0};     ///< another thread zeroes it to force a `refresh`
    std::vector<std::uint64_t> closed_elsewhere;  ///< guarded by the owner's mutex
    std::shared_ptr<RangeTree> tree;
    CallCounts* counts = nullptr;  ///< owned by the tree
    std::uint64_t tree_generation = 0;
    std::vector<Entry> open;
    RangeId latest = no_range;
    /// By range id, the range that was opened after it last time. Models repeat the same sequence
    /// of ops, so this usually saves the hash look-up.
    RangeNode* predicted_next[prediction_slots] = {};
  };

  /// A forked child may have inherited the locks locked, so it frees nothing. The counts are
  /// released only while recording, since the tree hands out no more after that.
  static void end_thread(void* own) {
    auto* stack = static_cast<Stack*>(own);
    own_stack = nullptr;
    if (getpid() != stack->owner->pid_) return;
    if (load_shared(process_state().recording) != 0) stack->leave_tree();
    {
      const std::lock_guard<std::mutex> lock(stack->owner->mutex_);
      erase_first(stack->owner->stacks_, stack);
    }
    delete stack;
  }

  [[nodiscard]] bool is_stale(const Stack& stack) const {
    return stack.generation.load(std::memory_order_relaxed) != generation_;
  }

  /// Creates the thread's stack if need be. Null while there is no tree.
  AK_DETAIL_ALWAYS_INLINE Stack* recording() {
    Stack* stack = own_stack;
    if (stack == nullptr || is_stale(*stack)) stack = refresh(stack);
    return stack != nullptr && stack->tree ? stack : nullptr;
  }

  /// Also null if `range` is none, or has expired.
  Stack* recording_for(RangeHandle range) {
    Stack* stack = range.node != nullptr ? recording() : nullptr;
    return stack != nullptr && stack->tree_generation == range.generation ? stack : nullptr;
  }

  [[nodiscard]] Stack* current() {
    Stack* stack = own_stack;
    if (stack != nullptr && is_stale(*stack)) stack = refresh(stack);
    return stack;
  }

  __attribute__((noinline)) void close_for_other_thread(std::uint64_t token) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (Stack* stack : stacks_) {
      if (stack->number != token >> 32U) continue;
      stack->closed_elsewhere.push_back(token);
      stack->generation = 0;
    }
  }

  /// Creates the thread's stack, or updates it after a change of tree or a close by another thread.
  __attribute__((noinline)) Stack* refresh(Stack* stack) {
    if (!usable_) return nullptr;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (stack == nullptr) {
      stack = new Stack;
      if (pthread_setspecific(key_, stack) != 0) {
        delete stack;
        return nullptr;
      }
      stack->owner = this;
      stack->number = ++stacks_created_;
      stack->open.reserve(32);
      own_stack = stacks_.emplace_back(stack);
    }
    for (const std::uint64_t token : std::exchange(stack->closed_elsewhere, {}))
      stack->remove(token);
    stack->generation = generation_.load();
    if (std::exchange(stack->tree_generation, generation_) == generation_) return stack;

    stack->leave_tree();
    // Keep the old tree alive until `relink` has read its keys.
    const std::shared_ptr<RangeTree> old_tree = std::exchange(stack->tree, tree_);
    std::vector<Entry> kept;
    for (const Entry& entry : stack->open) {
      if (tree_ && entry.token != 0) kept.push_back({entry.node, entry.call, entry.token, false});
    }
    stack->open.assign(kept.begin(), kept.end());
    if (!tree_) return stack;
    stack->counts = &tree_->acquire_counts();
    stack->relink();
    return stack;
  }

  static inline thread_local Stack* own_stack = nullptr;

  pthread_key_t key_{};
  bool usable_;
  pid_t pid_ = getpid();
  std::atomic<bool> saw_unrecorded_{false};
  std::mutex mutex_;
  std::vector<Stack*> stacks_;
  std::uint64_t stacks_created_ = 0;
  std::shared_ptr<RangeTree> tree_;
  std::atomic<std::uint64_t> generation_{1};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
