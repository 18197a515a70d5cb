// What the writers of the page's JSON share. web/data.d.ts declares the shape of that JSON.
//
// Each `write_*` function adds members to the object that its caller has opened.
#pragma once

#include <cli/formats/phrases.hpp>

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/base/utf8.hpp>
#include <autokernel/detail/json/writer.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command::html {

using autokernel::Profile;
using detail::JsonWriter;

inline constexpr detail::JsonStyle page_style = {
    /*multiline_object_depth=*/0, /*multiline_array_depth=*/0, /*indent=*/0, /*decimals=*/4,
    /*for_display=*/true};

/// Full names make up most of a large page, so each is stored once and referred to by its index.
class Names {
 public:
  std::size_t operator()(std::string_view name) {
    const std::size_t index = detail::number_of(indices_, std::string(name));
    if (index == names_.size()) names_.push_back(detail::printable(name));
    return index;
  }

  void write(JsonWriter& json, std::size_t max_columns) const {
    json.key("names").begin_array();
    for (const std::string& name : names_)
      json.string(name.size() > max_columns ? detail::clipped(name, max_columns) : name);
    json.end_array();
  }

  [[nodiscard]] std::size_t longest() const {
    std::size_t bytes = 0;
    for (const std::string& name : names_) bytes = std::max(bytes, name.size());
    return bytes;
  }

 private:
  detail::NumberByName indices_;
  std::vector<std::string> names_;
};

/// Finds an item's index in one of the page's lists by its name.
class Positions {
 public:
  void add(const std::string& name) { positions_.try_emplace(name, size_++); }

  [[nodiscard]] std::optional<std::size_t> operator()(const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  detail::NumberByName positions_;
  std::size_t size_ = 0;
};

}  // namespace command::html
