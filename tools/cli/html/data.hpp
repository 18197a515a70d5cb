// Writing the JSON that the page draws. web/data.d.ts gives its shape.
#pragma once

#include <cli/formats/json_text.hpp>
#include <cli/formats/phrases.hpp>

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/utf8.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command::page {

using autokernel::Profile;
using json::object;

inline std::string text(std::string_view raw) {
  return raw.empty() ? "\"\"" : json::string(detail::printable(raw));
}

inline std::string count(std::optional<std::uint64_t> value) {
  return value ? std::to_string(*value) : "null";
}

inline std::string real(double value) {
  return std::isfinite(value) ? plain_number(value, 4) : "null";
}

class Array {
 public:
  void add(const std::string& value) { items_.append(size_++ == 0 ? "" : ",").append(value); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string json() const { return '[' + items_ + ']'; }

 private:
  std::string items_;
  std::size_t size_ = 0;
};

template <class Items, class Write>
std::string array(const Items& items, Write write) {
  Array all;
  for (const auto& item : items) all.add(write(item));
  return all.json();
}

/// Full names are most of a large page, so each is there once, and data holds its number.
class Names {
 public:
  std::string operator()(std::string_view name) {
    const std::size_t number = detail::number_of(numbers_, std::string(name));
    if (number == names_.size()) names_.push_back(detail::printable(name));
    return std::to_string(number);
  }

  [[nodiscard]] std::string json(std::size_t most_columns) const {
    return array(names_, [most_columns](const std::string& name) {
      if (name.empty()) return text(name);
      return json::string(name.size() > most_columns ? detail::clipped(name, most_columns) : name);
    });
  }

  [[nodiscard]] std::size_t longest() const {
    std::size_t bytes = 0;
    for (const std::string& name : names_) bytes = std::max(bytes, name.size());
    return bytes;
  }

 private:
  detail::NumberByName numbers_;
  std::vector<std::string> names_;
};

/// Where each item stands in one of the page's lists, by its name.
class Positions {
 public:
  void add(const std::string& name) { positions_.try_emplace(name, size_++); }

  [[nodiscard]] std::optional<std::uint64_t> operator()(const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : std::optional<std::uint64_t>(found->second);
  }

 private:
  detail::NumberByName positions_;
  std::size_t size_ = 0;
};

}  // namespace command::page
