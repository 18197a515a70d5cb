// The map types that the library shares, and numbering distinct names from 0 to group by them.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

// Prefer these two to any other map type, because each further one costs users compile time.
using NumberByName = std::unordered_map<std::string, std::size_t>;
using IntegerMap = std::unordered_map<std::uint64_t, std::uint64_t>;

/// Gives a new name the next number, so the result can index a vector that grows with the map.
AK_DETAIL_NOT_INLINED std::size_t number_of(NumberByName& numbers, std::string name) {
  const std::size_t next = numbers.size();
  return numbers.try_emplace(std::move(name), next).first->second;
}

/// A NumberByName that can also look a name up by its number.
class Numbering {
 public:
  Numbering() = default;
  Numbering(const Numbering&) = delete;
  Numbering& operator=(const Numbering&) = delete;

  std::uint32_t number(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, size());
    if (is_new) names_.push_back(&entry->first);
    return static_cast<std::uint32_t>(entry->second);
  }

  [[nodiscard]] std::optional<std::uint32_t> find(const std::string& name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) return std::nullopt;
    return static_cast<std::uint32_t>(found->second);
  }

  [[nodiscard]] bool contains(const std::string& name) const { return numbers_.count(name) != 0; }
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  const std::string& operator[](std::size_t number) const { return *names_[number]; }

 private:
  NumberByName numbers_;
  std::vector<const std::string*> names_;  ///< the keys of `numbers_`
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
