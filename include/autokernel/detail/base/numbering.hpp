// Grouping by name.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The one map type of the analyses and the report: each further one costs users compile time.
using NumberByName = std::unordered_map<std::string, std::size_t>;

/// Numbers names from 0 as they are first met, so the result indexes a vector that grows with it.
inline std::size_t number_of(NumberByName& numbers, std::string name) {
  const std::size_t next = numbers.size();
  return numbers.try_emplace(std::move(name), next).first->second;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
