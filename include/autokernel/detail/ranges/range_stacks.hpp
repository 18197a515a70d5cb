// The ranges that are open on each thread.
#pragma once

#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One opening of a range. No other opening of it has the same `call`.
struct OpenRange {
  RangeId id;
  std::uint64_t call;
};

/// At most one, which must outlive every thread that uses it. Each function acts on the calling
/// thread's stack.
class AK_DETAIL_PER_OBJECT RangeStacks {
 public:
  // A key owns the stacks, since ranges in static destructors come after the main thread's
  // thread_local objects are destroyed.
  RangeStacks() { usable_ = pthread_key_create(&key_, end_thread) == 0; }

  /// Starts on a new tree, or on none. Of the ranges that are open now, those with a token move to
  /// the next tree, and the others are forgotten.
  void use(std::shared_ptr<RangeTree> tree) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tree_ = std::move(tree);
    ++generation_;
    met_unrecorded_ = false;
  }

  /// Returns the token for `close`, or 0 if there is nothing to close. Without `has_token`, `pop`
  /// closes the range.
  std::uint64_t push(const std::uint64_t* key, std::size_t size, bool has_token) {
    Stack* stack = own_stack;
    if (stack == nullptr || is_stale(*stack)) stack = renew(stack);
    if (stack == nullptr || !stack->tree) return 0;
    RangeTree& tree = *stack->tree;
    RangeNode& parent = stack->open.empty() ? tree.root() : *stack->open.back().node;
    RangeNode*& node = stack->followers[stack->latest % follower_count];
    if (node == nullptr || !node->is(parent, key, size)) node = &tree.child(parent, key, size);
    stack->latest = node->id;
    const std::uint64_t token = has_token ? stack->number << 32U | ++stack->tokens : 0;
    stack->open.push_back({node, tree.count_call(*stack->tally, node->id), token, false});
    return token;
  }

  /// Closes the innermost range that has no token. Returns as `close` does.
  static unsigned pop() { return own_stack != nullptr ? own_stack->remove(0) : 0; }

  /// In any order, and on any thread. Returns how many marked ranges of the calling thread have
  /// ended: one that is closed out of order takes the marks of those inside it along.
  unsigned close(std::uint64_t token) {
    Stack* stack = own_stack;
    if (stack != nullptr && stack->number == token >> 32U) return stack->remove(token);
    if (token != 0 && getpid() == pid_) close_for_other_thread(token);
    return 0;
  }

  /// Whether `innermost` was asked inside a range that began before the recording.
  [[nodiscard]] bool met_unrecorded_range() const { return met_unrecorded_; }

  /// Marks the innermost range, and returns it.
  [[nodiscard]] RangeId mark() {
    Stack* stack = current();
    if (stack == nullptr || stack->open.empty()) return no_range;
    stack->open.back().is_marked = true;
    return stack->open.back().node->id;
  }

  [[nodiscard]] RangeId innermost() {
    if (unrecorded_ranges > 0 && !met_unrecorded_) met_unrecorded_ = true;
    const Stack* stack = current();
    return stack != nullptr && !stack->open.empty() ? stack->open.back().node->id : no_range;
  }

  void declare(double flops, double bytes, std::uint64_t dtype) {
    const Stack* stack = current();
    if (stack == nullptr || stack->open.empty()) return;
    RangeNode& node = *stack->open.back().node;
    if (node.id != other_range) node.declare(flops, bytes, dtype);
  }

  /// The open ranges are adding to a graph.
  void note_capture() {
    const Stack* stack = current();
    if (stack == nullptr) return;
    for (const Entry& entry : stack->open) {
      if (entry.node->captured_call.exchange(entry.call) != entry.call) ++entry.node->captures;
    }
  }

  /// Outermost first.
  [[nodiscard]] std::vector<OpenRange> all() {
    std::vector<OpenRange> ranges;
    if (const Stack* stack = current()) {
      for (const Entry& entry : stack->open) ranges.push_back({entry.node->id, entry.call});
    }
    return ranges;
  }

 private:
  static constexpr std::size_t follower_count = 1024;

  struct Entry {
    RangeNode* node;
    std::uint64_t call;
    std::uint64_t token;
    bool is_marked;
  };

  struct alignas(64) Stack {  // shares no cache line with what other threads read
    void leave() {
      if (tree) tree->give_back(*tally);
      for (RangeNode*& node : followers) node = nullptr;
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
      // A forked child records nothing, and the tree's lock may be held there for good.
      if (load_shared(process_state().recording) != 0) relink();
      return marks;
    }

    /// Gives each entry the node of `tree` that is under the entries before it.
    void relink() {
      RangeNode* parent = &tree->root();
      for (Entry& entry : open)
        parent = entry.node = &tree->child(*parent, entry.node->key.data(), entry.node->key.size());
    }

    RangeStacks* owner = nullptr;
    std::uint64_t number = 0;  ///< from 1; the high half of its tokens
    std::uint32_t tokens = 0;
    std::atomic<std::uint64_t> generation{0};     ///< another thread resets it, to have it renewed
    std::vector<std::uint64_t> closed_elsewhere;  ///< guarded by the owner's mutex
    std::shared_ptr<RangeTree> tree;
    RangeTally* tally = nullptr;  ///< the tree's
    std::uint64_t tree_generation = 0;
    std::vector<Entry> open;
    RangeId latest = no_range;
    /// By id, the range that was opened next last time. Models repeat, so this spares the look-up.
    RangeNode* followers[follower_count] = {};
  };

  /// In a forked child the locks may be held for good. A tree that is not recording is never asked
  /// for a tally again.
  static void end_thread(void* own) {
    auto* stack = static_cast<Stack*>(own);
    own_stack = nullptr;
    if (getpid() != stack->owner->pid_) return;
    if (load_shared(process_state().recording) != 0) stack->leave();
    {
      const std::lock_guard<std::mutex> lock(stack->owner->mutex_);
      std::vector<Stack*>& all = stack->owner->stacks_;
      all.erase(std::find(all.begin(), all.end(), stack));
    }
    delete stack;
  }

  [[nodiscard]] bool is_stale(const Stack& stack) const {
    return stack.generation.load(std::memory_order_relaxed) != generation_;
  }

  [[nodiscard]] Stack* current() {
    Stack* stack = own_stack;
    if (stack != nullptr && is_stale(*stack)) stack = renew(stack);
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

  /// Makes the thread's stack, or brings it up to date with the tree and with other threads.
  __attribute__((noinline)) Stack* renew(Stack* stack) {
    if (!usable_) return nullptr;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (stack == nullptr) {
      stack = new Stack;
      if (pthread_setspecific(key_, stack) != 0) {
        delete stack;
        return nullptr;
      }
      stack->owner = this;
      stack->number = ++stacks_made_;
      stack->open.reserve(32);
      own_stack = stacks_.emplace_back(stack);
    }
    for (const std::uint64_t token : std::exchange(stack->closed_elsewhere, {}))
      stack->remove(token);
    stack->generation = generation_.load();
    if (std::exchange(stack->tree_generation, generation_) == generation_) return stack;

    stack->leave();
    const std::shared_ptr<RangeTree> old_tree = std::exchange(stack->tree, tree_);  // has the keys
    std::vector<Entry> kept;
    for (const Entry& entry : stack->open) {
      if (tree_ && entry.token != 0) kept.push_back({entry.node, entry.call, entry.token, false});
    }
    stack->open.assign(kept.begin(), kept.end());
    if (!tree_) return stack;
    stack->tally = &tree_->take_tally();
    stack->relink();
    return stack;
  }

  static inline thread_local Stack* own_stack = nullptr;

  pthread_key_t key_{};
  bool usable_;
  pid_t pid_ = getpid();
  std::atomic<bool> met_unrecorded_{false};
  std::mutex mutex_;
  std::vector<Stack*> stacks_;
  std::uint64_t stacks_made_ = 0;
  std::shared_ptr<RangeTree> tree_;
  std::atomic<std::uint64_t> generation_{1};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
