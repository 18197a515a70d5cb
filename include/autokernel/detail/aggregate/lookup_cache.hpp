// A direct-mapped cache of pointers to recently used entries of a map.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The entries must have stable addresses.
template <class Entry>
class LookupCache {
 public:
  /// The slot holds null, the wanted entry or another one. The caller checks it, and may set it.
  Entry*& slot(std::uint64_t hash) { return slots_[hash * 0x9E3779B97F4A7C15 >> (64 - bits)]; }

 private:
  static constexpr unsigned bits = 11;

  Entry* slots_[std::size_t{1} << bits] = {};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
