// An index of a collector's launches, in which Attribution looks up the launches of counter keys.
#pragma once

#include <autokernel/detail/aggregate/lookup_cache.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/events.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A grid and a block; all zero for "any".
using Shape = std::array<std::uint32_t, 6>;

inline Shape shape_of(const Geometry& geometry) {
  return {geometry.grid[0],  geometry.grid[1],  geometry.grid[2],
          geometry.block[0], geometry.block[1], geometry.block[2]};
}

/// A fingerprint of a set of launches: their number, and the sum of their hashed ids.
struct LaunchSum {
  std::uint64_t count = 0;
  std::uint64_t checksum = 0;

  void operator+=(const LaunchSum& more) {
    count += more.count;
    checksum += more.checksum;
  }
  bool operator==(const LaunchSum& other) const {
    return count == other.count && checksum == other.checksum;
  }
};

/// Launches that CUPTI's records do not distinguish.
struct LaunchClass {
  std::uint32_t context;
  std::uint32_t kernel;
  Shape shape;
  RangeId range;

  bool operator<(const LaunchClass& other) const {
    return std::tie(context, kernel, shape, range) <
           std::tie(other.context, other.kernel, other.shape, other.range);
  }
  bool operator==(const LaunchClass& other) const {
    return context == other.context && kernel == other.kernel && range == other.range &&
           shape == other.shape;
  }
  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t sum = (std::uint64_t{context} * 4099 + kernel) * 4099 + range;
    for (const std::uint32_t size : shape) sum = sum * 33 + size;
    return sum;
  }
};

class LaunchIndex {
 public:
  void add(LaunchClass launch, std::uint64_t launch_id) {
    const std::size_t classes = classes_.size();
    auto*& at = recent_classes_.slot(launch.hash());
    if (at == nullptr || !(at->first == launch)) {
      if (classes >= max_shaped_classes && classes_.count(launch) == 0) launch.shape = {};
      at = &*classes_.try_emplace(launch).first;
    }
    const bool is_new = classes_.size() != classes;
    if (is_new) {
      add_kernel(context_key(launch.context), launch.kernel);
      add_kernel(shape_key(launch.context, launch.shape), launch.kernel);
    }
    at->second += {1, launch_hash(launch_id)};
    const Sample sample{launch_id, &at->first};
    if (is_new || firsts_.size() < ring_size) firsts_.emplace(launch_id, sample);
    if (recent_.empty()) recent_.resize(ring_size);
    recent_[(launch_id + launch.context * 4099) % ring_size] = sample;
  }

  /// Null unless the launch was early, recent or the first of its class.
  [[nodiscard]] const LaunchClass* find(std::uint32_t context, std::uint64_t launch_id) const {
    const auto matches = [&](const Sample& sample) {
      return sample.launch != nullptr && sample.id == launch_id &&
             sample.launch->context == context;
    };
    for (auto [at, end] = firsts_.equal_range(launch_id); at != end; ++at) {
      if (matches(at->second)) return at->second.launch;
    }
    if (recent_.empty()) return nullptr;
    const Sample& sample = recent_[(launch_id + context * 4099) % ring_size];
    return matches(sample) ? sample.launch : nullptr;
  }

  /// Calls `visit(class, sum)` for the classes of a kernel that may have had `shape`.
  template <class Visit>
  void for_each(std::uint32_t context, std::uint32_t kernel, const Shape& shape,
                const Visit& visit) const {
    const auto visit_from = [&](const Shape& wanted, bool any) {
      for (auto at = classes_.lower_bound({context, kernel, wanted, 0});
           at != classes_.end() && at->first.context == context && at->first.kernel == kernel &&
           (any || at->first.shape == wanted);
           ++at) {
        visit(at->first, at->second);
      }
    };
    const bool any = shape == Shape{};
    visit_from(Shape{}, any);
    if (!any) visit_from(shape, false);
  }

  /// All launches of a kernel that may have had `shape`.
  [[nodiscard]] LaunchSum sum_of(std::uint32_t context, std::uint32_t kernel,
                                 const Shape& shape) const {
    LaunchSum all;
    for_each(context, kernel, shape, [&](const LaunchClass&, const LaunchSum& sum) { all += sum; });
    return all;
  }

  /// Whether a kernel other than `kernel` may have been launched with `shape`.
  [[nodiscard]] bool has_other_kernel(std::uint32_t context, std::uint32_t kernel,
                                      const Shape& shape) const {
    const auto has_other = [&](const std::string& key) {
      const auto found = only_kernels_.find(key);
      return found != only_kernels_.end() && found->second != kernel;
    };
    if (shape == Shape{}) return has_other(context_key(context));
    return has_other(shape_key(context, shape)) || has_other(shape_key(context, Shape{}));
  }

 private:
  /// Beyond this many classes, new ones do not record their shape.
  static constexpr std::size_t max_shaped_classes = 1U << 15U;
  static constexpr std::size_t several_kernels = SIZE_MAX;
  static constexpr std::size_t ring_size = 1U << 14U;

  struct Sample {
    std::uint64_t id = 0;
    const LaunchClass* launch = nullptr;
  };

  static std::string context_key(std::uint32_t context) { return fmt::format("{}", context); }

  static std::string shape_key(std::uint32_t context, const Shape& shape) {
    return fmt::format("{} {} {} {} {} {} {}", context, shape[0], shape[1], shape[2], shape[3],
                       shape[4], shape[5]);
  }

  void add_kernel(std::string key, std::size_t kernel) {
    std::size_t& only = only_kernels_.try_emplace(std::move(key), kernel).first->second;
    if (only != kernel) only = several_kernels;
  }

  std::map<LaunchClass, LaunchSum> classes_;
  /// The one kernel that was launched with a `context_key` or `shape_key`, or `several_kernels`.
  NumberByName only_kernels_;
  LookupCache<std::pair<const LaunchClass, LaunchSum>> recent_classes_;
  std::unordered_multimap<std::uint64_t, Sample> firsts_;  ///< by launch id
  std::vector<Sample> recent_;                             ///< a ring, indexed by launch id
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
