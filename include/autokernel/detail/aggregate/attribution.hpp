// Finds the kernel and the op behind each counter key.
//
// A key remembers a few of its launches, which name its kernel and hint at its ops. A hint becomes
// a fact only if the keys' launches and the ops' launches add up to the same set.
//
// A helper that was not inlined has one key for all the kernels of a geometry, and the remembered
// launches may miss some of those. So its kernel needs proof too.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/launch_index.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// What the counters know of one key's launches in a window.
struct KeyLaunches {
  std::uint32_t context = 0;
  std::uint64_t scope = 0;
  std::string_view function;
  bool is_kernel = false;      ///< whether the scope is an AK_KERNEL
  bool exceeds_grids = false;  ///< more threads passed that AK_KERNEL than `sum` has
  Shape shape{};
  LaunchSum sum;     ///< those whose first thread passed AK_KERNEL
  LaunchSum passes;  ///< with each launch counted once for each pass that it made
  std::vector<std::uint64_t> launch_ids;
  Origin* origin = nullptr;  ///< gets the answer
};

/// The kernels of some launches from before the window, by context and launch id.
using EarlierLaunches = std::map<std::pair<std::uint32_t, std::uint64_t>, std::string>;

class Attribution {
 public:
  Attribution(const LaunchIndex& index, const KernelAggregator& kernels,
              const RangeAggregator& ranges, const EarlierLaunches& earlier)
      : index_(index), kernels_(kernels), ranges_(ranges), earlier_(earlier) {}

  /// Leaves a key's origin as it is unless only one kernel can have made its counts.
  void resolve(const std::vector<KeyLaunches>& keys) const {
    std::vector<Hint> all;
    all.reserve(keys.size());
    for (const KeyLaunches& key : keys) all.push_back(hint_of(key));
    const std::map<ContextKernel, LaunchTotals> totals = launch_totals(all);
    std::map<ScopeInKernel, LaunchSum> passes;
    for (const Hint& hint : all) {
      if (hint.kernel) passes[scope_in_kernel(hint)] += hint.key->passes;
    }

    std::map<std::tuple<std::uint32_t, std::uint32_t, Shape>, std::vector<Hint>> groups;
    for (Hint& hint : all) {
      if (!hint.kernel) continue;
      const KeyLaunches& key = *hint.key;
      const LaunchTotals& total = totals.at({key.context, *hint.kernel});
      // An AK_KERNEL belongs to one kernel, unless it has seen more launches than that one had.
      const bool is_own = key.is_kernel && total.by_keys <= total.traced;
      if (!is_own && !is_only_caller(hint, passes.at(scope_in_kernel(hint)))) continue;
      key.origin->kernel = kernels_.name(*hint.kernel);
      if (total.by_keys < total.traced || total.exceeds_grids) {
        // A key has counts from launches whose first thread was turned away or had other values.
        hint.sum = {};
        key.origin->launches.reset();
      } else if (total.by_keys == total.traced && key.sum.count != 0) {
        key.origin->launches = key.sum.count;
      }
      groups[{key.context, *hint.kernel, key.shape}].push_back(std::move(hint));
    }
    for (const auto& [group, hints] : groups) {
      std::map<std::string, LaunchSum> ops;
      index_.for_each(std::get<0>(group), std::get<1>(group), std::get<2>(group),
                      [&](const LaunchClass& launch, const LaunchSum& sum) {
                        ops[ranges_.name(launch.range)] += sum;
                      });
      resolve_ops(hints, ops);
    }
  }

 private:
  struct Hint {
    const KeyLaunches* key;
    LaunchSum sum;                        ///< all of the key's launches; zero if unknown
    std::optional<std::uint32_t> kernel;  ///< if the remembered launches are all one kernel's
    std::set<std::string> ops;
  };

  /// A kernel's launches, as its AK_KERNEL keys and the tracer counted them.
  struct LaunchTotals {
    std::uint64_t by_keys = 0;
    std::uint64_t traced = 0;
    bool exceeds_grids = false;  ///< for any of the keys
  };

  using ContextKernel = std::pair<std::uint32_t, std::uint32_t>;
  using ScopeInKernel = std::tuple<std::uint32_t, std::uint64_t, Shape, std::uint32_t>;

  static ScopeInKernel scope_in_kernel(const Hint& hint) {
    return {hint.key->context, hint.key->scope, hint.key->shape, hint.kernel.value_or(0)};
  }

  [[nodiscard]] Hint hint_of(const KeyLaunches& key) const {
    Hint hint{&key, key.sum, {}, {}};
    std::set<std::uint32_t> kernels;
    for (const std::uint64_t id : key.launch_ids) {
      if (const LaunchClass* launch = index_.find(key.context, id)) {
        kernels.insert(launch->kernel);
        hint.ops.insert(ranges_.name(launch->range));
      } else if (const auto old = earlier_.find({key.context, id});
                 old != earlier_.end() && key.sum.count == 0) {
        // Such a key need not note every launch.
        if (const auto kernel = kernels_.find(old->second)) kernels.insert(*kernel);
      }
    }
    if (kernels.size() == 1) hint.kernel = *kernels.begin();
    return hint;
  }

  /// For each kernel that a hint names. Keys with no hint count for the kernel of their scope.
  [[nodiscard]] std::map<ContextKernel, LaunchTotals> launch_totals(
      const std::vector<Hint>& hints) const {
    std::map<ContextKernel, LaunchTotals> totals;
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> kernels_by_scope;
    for (const Hint& hint : hints) {
      if (!hint.kernel) continue;
      const std::uint32_t context = hint.key->context;
      kernels_by_scope[{context, hint.key->scope}] = *hint.kernel;
      const auto [total, is_new] = totals.try_emplace({context, *hint.kernel});
      if (is_new) total->second.traced = index_.sum_of(context, *hint.kernel, Shape{}).count;
    }
    for (const Hint& hint : hints) {
      const auto by_scope = kernels_by_scope.find({hint.key->context, hint.key->scope});
      if (by_scope == kernels_by_scope.end()) continue;
      LaunchTotals& total = totals[{hint.key->context, hint.kernel.value_or(by_scope->second)}];
      total.by_keys += hint.sum.count;
      total.exceeds_grids |= hint.key->exceeds_grids;
    }
    return totals;
  }

  /// Whether the hint's kernel made all of `passes`. It did if no other kernel had the geometry, or
  /// the function is the kernel itself, or they are its launches, each taken equally often.
  [[nodiscard]] bool is_only_caller(const Hint& hint, const LaunchSum& passes) const {
    const auto [context, scope, shape, kernel] = scope_in_kernel(hint);
    if (!index_.has_other_kernel(context, kernel, shape)) return true;
    const LaunchSum launches = index_.sum_of(context, kernel, shape);
    if (passes.count != 0 && launches.count != 0 &&
        passes.checksum * launches.count == launches.checksum * passes.count) {
      return true;
    }
    const std::string function = names::parse_name(hint.key->function).function;
    return !function.empty() && function == names::parse_name(kernels_.name(kernel)).function;
  }

  /// Keys and ops that hints connect.
  struct Cluster {
    LaunchSum by_keys;
    LaunchSum by_ops;
    std::set<std::string> ops;

    [[nodiscard]] bool is_proven() const { return by_keys == by_ops; }
  };

  /// For the keys of one kernel and shape.
  static void resolve_ops(const std::vector<Hint>& hints,
                          const std::map<std::string, LaunchSum>& ops) {
    std::map<std::string, std::size_t> numbers;
    for (const auto& op : ops) numbers.emplace(op.first, numbers.size());
    std::vector<std::size_t> links(ops.size() + 1);  // the last stands for ops of another shape
    std::iota(links.begin(), links.end(), std::size_t{0});
    const auto root_of = [&](const std::string& op) -> std::size_t& {
      std::size_t at = numbers.count(op) != 0 ? numbers.at(op) : ops.size();
      while (links[at] != at) at = links[at] = links[links[at]];
      return links[at];
    };
    for (const Hint& hint : hints) {
      if (hint.sum.count == 0) continue;
      for (const std::string& op : hint.ops) {
        const std::size_t first = root_of(*hint.ops.begin());
        root_of(op) = first;
      }
    }

    std::vector<Cluster> clusters(links.size());
    for (const auto& [op, sum] : ops) {
      clusters[root_of(op)].by_ops += sum;
      clusters[root_of(op)].ops.insert(op);
    }
    for (const Hint& hint : hints) {
      if (hint.sum.count != 0) clusters[root_of(*hint.ops.begin())].by_keys += hint.sum;
    }
    std::set<std::string> all;
    std::set<std::string> unproven;
    for (const Cluster& cluster : clusters) {
      all.insert(cluster.ops.begin(), cluster.ops.end());
      if (!cluster.is_proven()) unproven.insert(cluster.ops.begin(), cluster.ops.end());
    }

    for (const Hint& hint : hints) {
      if (hint.sum.count == 0) {
        credit(*hint.key->origin, all);
      } else {
        const Cluster& cluster = clusters[root_of(*hint.ops.begin())];
        credit(*hint.key->origin, cluster.is_proven() ? cluster.ops : unproven);
      }
    }
  }

  static void credit(Origin& origin, const std::set<std::string>& ops) {
    if (ops.size() == 1) {
      origin.op = *ops.begin();
      return;
    }
    for (auto op = ops.begin(); op != ops.end() && origin.shared_by.size() < most_shared_by; ++op) {
      origin.shared_by.push_back(*op);
    }
  }

  const LaunchIndex& index_;
  const KernelAggregator& kernels_;
  const RangeAggregator& ranges_;
  const EarlierLaunches& earlier_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
