// Numbers every distinct stack of ranges seen while recording, and counts the calls of each.
#pragma once

#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/ranges/range_key.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

struct RangeNode {
  [[nodiscard]] bool is(const RangeNode& outer, const std::uint64_t* words,
                        std::size_t size) const {
    return parent == &outer && key.size() == size &&
           std::memcmp(key.data(), words, size * sizeof *words) == 0;
  }

  /// Adds declared work. Ignores an amount that is not positive, is NaN or is absurdly large.
  void declare(double more_flops, double more_bytes, std::uint64_t more_dtype) {
    const auto add = [](std::atomic<double>& sum, double more) {
      if (!(more > 0 && more < 0x1p64)) return false;
      for (double old = sum; !sum.compare_exchange_weak(old, old + more);) {
      }
      return true;
    };
    add(bytes, more_bytes);
    if (!add(flops, more_flops)) return;
    std::uint64_t known = 0;
    if (!dtype.compare_exchange_strong(known, more_dtype) && known != more_dtype)
      dtype = mixed_dtypes;
  }

  /// Combines the key's `site` tokens, and appends the rest of it to `name`.
  void describe(std::string& name, RangeSite& site) const {
    std::size_t count = 0;
    for (; count < key.size() && static_cast<KeyToken>(key[count]) == KeyToken::site; ++count) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a key has only integers
      const auto& more = *reinterpret_cast<const RangeSite*>(key[count] >> 8U);
      for (const auto text :
           {&RangeSite::module_model, &RangeSite::module_path, &RangeSite::module_type,
            &RangeSite::phase, &RangeSite::file, &RangeSite::code}) {
        if (more.*text != nullptr) site.*text = more.*text;
      }
      if (more.file != nullptr) site.line = more.line;
    }
    format_key(name, key.data() + count, key.size() - count);
  }

  const RangeId id;
  RangeNode* const parent;  ///< null for the root
  const std::uint64_t hash;
  const std::vector<std::uint64_t> key;
  std::atomic<std::uint64_t> replays{0};
  std::atomic<std::uint64_t> captures{0};
  std::atomic<std::uint64_t> captured_call{0};  ///< the last call that `captures` counted
  std::atomic<double> flops{0};
  std::atomic<double> bytes{0};
  std::atomic<std::uint64_t> dtype{0};
};

/// One thread's call counts for each range, so that no two threads write the same memory. When its
/// thread ends, another may reuse it.
struct CallCounts {
  std::vector<std::uint64_t> calls;  ///< by id; resized under the tree's lock
  CallCounts* next;
  std::uint64_t number;
  bool is_taken;
};

/// Thread-safe. Looking up a known range takes no lock. Nodes never move while the tree lives.
class RangeTree {
 public:
  RangeTree() {
    RangeKey other;
    other.add(KeyToken::suffix, "other");
    root_ = add_node(nullptr, 0, other.data(), 0);
    other_ = add_node(root_, 0, other.data(), other.size());
  }

  ~RangeTree() {
    for (const RangeNode* node : nodes_) delete node;
    while (table_ != nullptr) delete std::exchange(table_, table_->smaller);
    while (all_counts_ != nullptr) delete std::exchange(all_counts_, all_counts_->next);
  }

  RangeTree(const RangeTree&) = delete;
  RangeTree& operator=(const RangeTree&) = delete;

  /// Allows at least this many more ranges, since a new session's limit excludes existing ones.
  void reserve_rows(std::size_t max_ranges) {
    const std::lock_guard<std::mutex> lock(mutex_);
    store_shared(free_rows_, std::max(free_rows_, max_ranges));
  }

  [[nodiscard]] RangeNode& root() const { return *root_; }

  /// Returns the range with this key inside `parent`, or "other" if it is new and the tree is full.
  __attribute__((noinline)) RangeNode& child(RangeNode& parent, const std::uint64_t* key,
                                             std::size_t size) {
    // Read before the look-up: the last node is published before the count reaches zero.
    const bool is_full = load_shared(free_rows_) == 0;
    const std::uint64_t hash = hash_of(parent, key, size);
    if (RangeNode* known = find(parent, hash, key, size)) return *known;
    return is_full ? *other_ : add_child(parent, hash, key, size);
  }

  [[nodiscard]] std::size_t size() const { return load_shared(size_); }

  /// As `child`, but null if the range is new, and either `adds` is false or the tree is full.
  RangeNode* find_child(RangeNode& parent, const std::uint64_t* key, std::size_t size, bool adds) {
    if (!adds) return find(parent, hash_of(parent, key, size), key, size);
    RangeNode& node = child(parent, key, size);
    return &node != other_ ? &node : nullptr;
  }

  /// The range for graph work that was captured inside `captured` and is replayed inside
  /// `replaying`. That is the captured stack nested in the replaying one, without the outer ranges
  /// that they share. Null if they share all of the captured stack.
  RangeNode* replayed_range(RangeId replaying, RangeId captured) {
    const std::vector<RangeNode*> outer = path_to(replaying);
    const std::vector<RangeNode*> inner = path_to(captured);
    std::size_t shared = 0;
    while (shared < outer.size() && shared < inner.size() && outer[shared] == inner[shared]) {
      ++shared;
    }
    if (shared == inner.size()) return nullptr;
    RangeNode* node = outer.empty() ? root_ : outer.back();
    for (std::size_t i = shared; i < inner.size(); ++i) {
      const std::vector<std::uint64_t>& key = inner[i]->key;
      node = inner[i] == other_ ? other_ : &child(*node, key.data(), key.size());
    }
    return node;
  }

  CallCounts& acquire_counts() {
    const std::lock_guard<std::mutex> lock(mutex_);
    CallCounts* counts = all_counts_;
    while (counts != nullptr && counts->is_taken) counts = counts->next;
    if (counts == nullptr) {
      const std::uint64_t number = all_counts_ != nullptr ? all_counts_->number + 1 : 0;
      counts = all_counts_ = new CallCounts{{}, all_counts_, number, false};
    }
    counts->is_taken = true;
    return *counts;
  }

  void release_counts(CallCounts& counts) {
    const std::lock_guard<std::mutex> lock(mutex_);
    counts.is_taken = false;
  }

  /// Returns a number that no other call of this range has.
  std::uint64_t count_call(CallCounts& counts, RangeId id) {
    if (id >= counts.calls.size()) extend(counts, id);
    const std::uint64_t calls = counts.calls[id] + 1;
    store_shared(counts.calls[id], calls);
    return counts.number << 48U ^ calls;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::string name;
    for (const RangeNode* node : nodes_) {
      std::uint64_t calls = 0;
      for (const CallCounts* counts = all_counts_; counts != nullptr; counts = counts->next) {
        if (node->id < counts->calls.size()) calls += load_shared(counts->calls[node->id]);
      }
      name.clear();
      RangeSite site;
      node->describe(name, site);
      visit(RangeEvent{sizeof(RangeEvent), node->id,
                       node->parent != nullptr ? node->parent->id : no_range, name.data(),
                       name.size(), calls, node->replays, node->captures, node->flops, node->bytes,
                       node->dtype, site});
    }
  }

 private:
  /// A hash table with open addressing, at most half full. After it grows, the smaller table is
  /// kept, since another thread may still be reading it.
  struct Table {
    std::vector<RangeNode*> slots;
    Table* smaller;

    void insert(RangeNode* node) {
      std::size_t at = node->hash;
      while (slots[at & (slots.size() - 1)] != nullptr) ++at;
      store_shared(slots[at & (slots.size() - 1)], node);
    }
  };

  /// Hashes two words per iteration, to hide the latency of the multiplication.
  static std::uint64_t hash_of(const RangeNode& parent, const std::uint64_t* key,
                               std::size_t size) {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    const std::uint64_t* end = key + size;
    std::uint64_t sum = parent.hash + (size % 2 != 0 ? *key++ : 0);
    for (; key != end; key += 2) sum = sum * (odd * odd) + (key[0] * odd + key[1]);
    sum = (sum ^ sum >> 32U) * odd;
    return sum ^ sum >> 32U;
  }

  RangeNode* find(const RangeNode& parent, std::uint64_t hash, const std::uint64_t* key,
                  std::size_t size) const {
    const std::vector<RangeNode*>& slots = load_shared(table_)->slots;
    for (std::size_t at = hash;; ++at) {
      RangeNode* node = load_shared(slots[at & (slots.size() - 1)]);
      if (node == nullptr || (node->hash == hash && node->is(parent, key, size))) return node;
    }
  }

  __attribute__((noinline)) RangeNode& add_child(RangeNode& parent, std::uint64_t hash,
                                                 const std::uint64_t* key, std::size_t size) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (RangeNode* known = find(parent, hash, key, size)) return *known;
    if (free_rows_ == 0) return *other_;
    if (2 * nodes_.size() >= table_->slots.size()) {
      auto* larger = new Table{std::vector<RangeNode*>(2 * table_->slots.size()), table_};
      for (std::size_t id = other_range + 1; id < nodes_.size(); ++id) larger->insert(nodes_[id]);
      store_shared(table_, larger);
    }
    RangeNode* node = add_node(&parent, hash, key, size);
    table_->insert(node);
    store_shared(free_rows_, free_rows_ - 1);
    return *node;
  }

  RangeNode* add_node(RangeNode* parent, std::uint64_t hash, const std::uint64_t* key,
                      std::size_t size) {
    nodes_.push_back(
        new RangeNode{static_cast<RangeId>(nodes_.size()), parent, hash, {key, key + size}});
    store_shared(size_, nodes_.size());
    return nodes_.back();
  }

  __attribute__((noinline)) void extend(CallCounts& counts, RangeId id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    counts.calls.resize(std::size_t{id} + id / 2 + 64);
  }

  /// The ranges from the outermost to `id`, without the root.
  std::vector<RangeNode*> path_to(RangeId id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<RangeNode*> path;
    for (RangeNode* at = id < nodes_.size() ? nodes_[id] : root_; at != root_; at = at->parent) {
      path.insert(path.begin(), at);
    }
    return path;
  }

  mutable std::mutex mutex_;  ///< held for every change
  std::vector<RangeNode*> nodes_;
  std::size_t size_ = 0;  ///< of `nodes_`, for reading without the lock
  RangeNode* root_;
  RangeNode* other_;
  Table* table_ = new Table{std::vector<RangeNode*>(256), nullptr};
  CallCounts* all_counts_ = nullptr;
  std::size_t free_rows_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
