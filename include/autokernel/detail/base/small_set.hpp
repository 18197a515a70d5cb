// Set operations on a short vector. They cost users far less compile time than a std::set does.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <algorithm>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <class T>
bool contains_value(const std::vector<T>& values, const T& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// Returns false if `value` was there already.
template <class T>
bool insert_unique(std::vector<T>& values, const T& value) {
  if (contains_value(values, value)) return false;
  values.push_back(value);
  return true;
}

/// Erases the first element that equals `value`. Returns false if there is none.
template <class T>
bool erase_first(std::vector<T>& values, const T& value) {
  const auto found = std::find(values.begin(), values.end(), value);
  if (found == values.end()) return false;
  values.erase(found);
  return true;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
