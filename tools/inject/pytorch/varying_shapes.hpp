// Keeps the number of ranges bounded when shapes or names keep changing, as a decoder's do with
// each token. What varies becomes `*`, and the rest of the name stays exact.
#pragma once

#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/ranges/range_key.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pytorch {

/// "step 17" becomes "step *".
inline std::string without_numbers(std::string_view name) {
  std::string folded;
  for (std::size_t i = 0; i < name.size(); ++i) {
    using autokernel::detail::names::is_digit;
    if (!is_digit(name[i])) {
      folded += name[i];
    } else if (i == 0 || !is_digit(name[i - 1])) {
      folded += '*';
    }
  }
  return folded;
}

/// Thread-safe.
class VaryingShapes {
 public:
  /// Keys are related if they differ only in their extents, and have the same `owner`. The first
  /// `max_exact` related keys are left as they are. In a later one, each extent that has differed
  /// between them since then becomes `varying_extent`.
  void fold(autokernel::detail::RangeKey& key, const void* owner, std::size_t max_exact) {
    auto* const words = const_cast<std::uint64_t*>(key.data());  // NOLINT: the key is not const
    std::uint64_t structure = reinterpret_cast<std::uintptr_t>(owner);
    std::uint64_t shape = 0;
    for_each_word(words, key.size(), [&](std::size_t at, bool is_extent) {
      std::uint64_t& hash = is_extent ? shape : structure;
      hash = (hash ^ hash >> 29U ^ words[at]) * 0x9E3779B97F4A7C15;
    });

    const std::lock_guard<std::mutex> lock(mutex_);
    if (related_.size() >= max_families) related_.clear();
    Related& related = related_[structure];
    if (std::count(related.exact.begin(), related.exact.end(), shape) != 0) return;
    if (related.exact.size() < max_exact) {
      related.exact.push_back(shape);
      related.pattern.assign(words, words + key.size());
      return;
    }
    if (related.pattern.size() != key.size()) return;  // the hashes collided
    for_each_word(words, key.size(), [&](std::size_t at, bool is_extent) {
      if (is_extent && related.pattern[at] != words[at])
        related.pattern[at] = words[at] = autokernel::detail::varying_extent;
    });
  }

 private:
  static constexpr std::size_t max_families = 20'000;

  struct Related {
    std::vector<std::uint64_t> exact;  ///< hashes of the extents
    std::vector<std::uint64_t> pattern;
  };

  template <class Visit>
  static void for_each_word(const std::uint64_t* words, std::size_t size, const Visit& visit) {
    using autokernel::detail::KeyToken;
    for (std::size_t at = 0; at < size;) {
      const auto kind = static_cast<KeyToken>(words[at]);
      std::size_t following = 0;
      if (kind <= KeyToken::suffix) following = autokernel::detail::words_for(words[at] >> 8U);
      if (kind == KeyToken::extent) following = 1;
      if (kind >= KeyToken::tensor && kind != KeyToken::site)
        following = (words[at] & 0xFFU) - static_cast<std::size_t>(KeyToken::tensor);
      for (visit(at++, false); following != 0; --following) visit(at++, kind >= KeyToken::extent);
    }
  }

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Related> related_;
};

}  // namespace pytorch
