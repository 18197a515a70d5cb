// Finds the kernel and the op behind each counter key.
//
// A key samples a few of its launch ids. They identify its kernel, and give candidates for its ops.
// The candidates are accepted only if the keys' launches and the ops' launches are the same set,
// which is checked by count and checksum.
//
// A helper that was not inlined has one key for all the kernels with the same grid and block, and
// the samples may miss some of those kernels. So its kernel must be verified too.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The one map type for keys that are numbers: each further type costs users compile time.
using NumberByPair = std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t>;

/// One counter key's launches since the collector began.
struct KeyLaunches {
  const KeyEvent* event;  ///< for the context, the scope and the sampled launch ids
  std::string_view function;
  bool is_kernel;  ///< whether the scope is an AK_KERNEL
  Origin* origin;  ///< receives the result
  Shape shape{};
  LaunchSum sum{};     ///< the launches whose first thread passed AK_KERNEL; zero if unknown
  LaunchSum passes{};  ///< counts a launch once for each pass that its threads made
  bool exceeds_grids = false;  ///< more threads passed AK_KERNEL than the launches in `sum` have

  // Set by Attribution, from the sampled launches.
  std::optional<std::uint32_t> kernel{};  ///< if they all ran the same kernel
  std::vector<std::string> ops{};
};

/// The kernels of some launches that were made during the warm-up.
struct EarlierLaunches {
  NumberByPair numbers;  ///< positions in `kernels`, by context and launch id
  std::vector<std::string> kernels;
};

class Attribution {
 public:
  Attribution(const LaunchIndex& index, const KernelAggregator& kernels,
              const RangeAggregator& ranges, const EarlierLaunches& earlier)
      : index_(index), kernels_(kernels), ranges_(ranges), earlier_(earlier) {}

  /// Changes a key's origin only if just one kernel can have produced its counts.
  void resolve(std::vector<KeyLaunches>& keys) const {
    for (KeyLaunches& key : keys) look_up_samples(key);
    KernelTotals totals = kernel_totals(keys);
    const auto launch_of = [&](std::size_t at) {
      return std::tie(keys[at].event->context, keys[at].kernel, keys[at].shape);
    };
    const auto scope_of = [&](std::size_t at) { return keys[at].event->scope; };
    const Positions order = sorted_positions(keys.size(), [&](std::size_t a, std::size_t b) {
      return launch_of(a) != launch_of(b) ? launch_of(a) < launch_of(b) : scope_of(a) < scope_of(b);
    });
    const auto same_launch = [&](auto a, auto b) { return launch_of(a) == launch_of(b); };
    const auto same_scope = [&](auto a, auto b) { return scope_of(a) == scope_of(b); };
    for_each_run(order, same_launch, [&](const Positions& alike) {
      const std::optional<std::uint32_t> kernel = keys[alike[0]].kernel;
      if (!kernel) return;
      Positions resolved;
      for_each_run(alike, same_scope, [&](const Positions& scope) {
        LaunchSum passes;
        for (const std::size_t at : scope) passes += keys[at].passes;
        for (const std::size_t at : scope) {
          if (resolve_kernel(keys[at], *kernel, passes, totals)) resolved.push_back(at);
        }
      });
      if (!resolved.empty()) resolve_ops(keys, resolved, *kernel);
    });
  }

 private:
  /// Each member is by context and kernel.
  struct KernelTotals {
    NumberByPair traced;         ///< the launches that CUPTI recorded
    NumberByPair by_keys;        ///< the launches that AK_KERNEL counted
    NumberByPair exceeds_grids;  ///< not 0 if any of the kernel's keys does
  };

  /// An op in a union-find structure, which joins the ops that one key has sampled.
  struct OpCluster {
    std::string op;
    std::size_t parent;
    LaunchSum by_ops{};              ///< in a root: the launches of the cluster's ops
    LaunchSum by_keys{};             ///< in a root: the launches of the cluster's keys
    std::vector<std::string> ops{};  ///< in a root: the first few, in alphabetical order
  };

  void look_up_samples(KeyLaunches& key) const {
    bool has_several_kernels = false;
    for (const std::uint64_t id : key.event->launch_ids) {
      if (id == 0) continue;
      std::optional<std::uint32_t> kernel;
      if (const LaunchClass* launch = index_.find(key.event->context, id - 1)) {
        kernel = launch->kernel;
        key.ops.push_back(ranges_.name(launch->range));
      } else if (const auto old = earlier_.numbers.find({key.event->context, id - 1});
                 old != earlier_.numbers.end() && key.sum.count == 0) {
        // A key that does not count launches may have sampled none since the warm-up.
        kernel = kernels_.find(earlier_.kernels[old->second]);
      }
      if (!kernel) continue;
      has_several_kernels |= key.kernel.value_or(*kernel) != *kernel;
      key.kernel = kernel;
    }
    if (has_several_kernels) key.kernel.reset();
  }

  /// A key whose kernel is unknown is counted for the kernel of another key with its scope.
  [[nodiscard]] KernelTotals kernel_totals(const std::vector<KeyLaunches>& keys) const {
    KernelTotals totals;
    NumberByPair kernels_by_scope;
    for (const KeyLaunches& key : keys) {
      if (!key.kernel) continue;
      const std::uint32_t context = key.event->context;
      kernels_by_scope[{context, key.event->scope}] = *key.kernel;
      if (totals.traced.count({context, *key.kernel}) == 0)
        totals.traced[{context, *key.kernel}] = index_.sum_of(context, *key.kernel, Shape{}).count;
    }
    for (const KeyLaunches& key : keys) {
      const auto by_scope = kernels_by_scope.find({key.event->context, key.event->scope});
      if (by_scope == kernels_by_scope.end()) continue;
      const NumberByPair::key_type kernel(key.event->context,
                                          key.kernel ? *key.kernel : by_scope->second);
      totals.by_keys[kernel] += key.sum.count;
      if (key.exceeds_grids) totals.exceeds_grids[kernel] = 1;
    }
    return totals;
  }

  /// Sets the origin's kernel and launches, or returns false. `passes` is the sum over the keys
  /// with the same scope, shape and kernel.
  bool resolve_kernel(KeyLaunches& key, std::uint32_t kernel, const LaunchSum& passes,
                      KernelTotals& totals) const {
    const NumberByPair::key_type id(key.event->context, kernel);
    const std::uint64_t by_keys = totals.by_keys[id];
    const std::uint64_t traced = totals.traced[id];
    // An AK_KERNEL belongs to one kernel, unless it counted more launches than that kernel had.
    const bool is_own = key.is_kernel && by_keys <= traced;
    if (!is_own && !is_only_caller(key, kernel, passes)) return false;
    key.origin->kernel = kernels_.name(kernel);
    if (by_keys < traced || totals.exceeds_grids[id] != 0) {
      // Some key has counts from launches whose first thread returned early or had other values.
      key.sum = {};
      key.origin->launches.reset();
    } else if (by_keys == traced && key.sum.count != 0) {
      key.origin->launches = key.sum.count;
    }
    return true;
  }

  /// Whether `kernel` made all of `passes`. It did if no other kernel had the same shape, or if the
  /// passes are its launches, each counted equally often, or if the function is the kernel itself.
  [[nodiscard]] bool is_only_caller(const KeyLaunches& key, std::uint32_t kernel,
                                    const LaunchSum& passes) const {
    if (!index_.has_other_kernel(key.event->context, kernel, key.shape)) return true;
    const LaunchSum launches = index_.sum_of(key.event->context, kernel, key.shape);
    if (passes.count != 0 && launches.count != 0 &&
        passes.checksum * launches.count == launches.checksum * passes.count) {
      return true;
    }
    const std::string function = names::parse_name(key.function).function;
    return !function.empty() && function == names::parse_name(kernels_.name(kernel)).function;
  }

  /// For keys with the same context, kernel and shape. A cluster is verified if its keys and its
  /// ops have the same launches. The keys of any other cluster get all unverified ops.
  void resolve_ops(const std::vector<KeyLaunches>& keys, const Positions& alike,
                   std::uint32_t kernel) const {
    NumberByName numbers;
    std::vector<OpCluster> clusters;
    const auto add_launches = [&](const LaunchClass& launch, const LaunchSum& sum) {
      const std::size_t number = number_of(numbers, ranges_.name(launch.range));
      if (number == clusters.size()) clusters.push_back({ranges_.name(launch.range), number});
      clusters[number].by_ops += sum;
    };
    index_.for_each(keys[alike[0]].event->context, kernel, keys[alike[0]].shape, add_launches);
    const std::size_t op_count = clusters.size();
    clusters.push_back({{}, op_count});  // for all sampled ops that had only other shapes
    const auto root_of = [&](const std::string& op) -> OpCluster& {
      const auto found = numbers.find(op);
      std::size_t at = found != numbers.end() ? found->second : op_count;
      while (clusters[at].parent != at)
        at = clusters[at].parent = clusters[clusters[at].parent].parent;
      return clusters[at];
    };
    for (const std::size_t at : alike) {
      if (keys[at].sum.count == 0) continue;
      OpCluster& root = root_of(keys[at].ops[0]);
      root.by_keys += keys[at].sum;
      for (const std::string& op : keys[at].ops) {
        OpCluster& other = root_of(op);
        if (&other == &root) continue;
        other.parent = root.parent;
        root.by_ops += other.by_ops;
        root.by_keys += other.by_keys;
      }
    }

    std::vector<std::string> all;
    std::vector<std::string> unverified;
    const auto by_name = [&](std::size_t at) -> const std::string& { return clusters[at].op; };
    for (const std::size_t at : positions_by(op_count, by_name)) {
      OpCluster& root = root_of(clusters[at].op);
      for (auto* list : {&all, root.by_keys == root.by_ops ? &root.ops : &unverified}) {
        if (list->size() < max_shared_by) list->push_back(clusters[at].op);
      }
    }
    for (const std::size_t at : alike) {
      const std::vector<std::string>* ops = &all;
      if (keys[at].sum.count != 0) {
        const OpCluster& root = root_of(keys[at].ops[0]);
        ops = root.by_keys == root.by_ops ? &root.ops : &unverified;
      }
      if (ops->size() == 1) {
        keys[at].origin->op = ops->front();
      } else {
        keys[at].origin->shared_by = *ops;
      }
    }
  }

  const LaunchIndex& index_;
  const KernelAggregator& kernels_;
  const RangeAggregator& ranges_;
  const EarlierLaunches& earlier_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
