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

namespace command::page {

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

// Only advice_data.hpp still builds its JSON from strings, with the functions below.

template <class Value>
std::string text(const Value& value) {
  JsonWriter json(page_style);
  json.value(value);
  return json.text();
}
inline std::string count(std::optional<std::uint64_t> value) { return text(value); }
inline std::string real(double value) { return text(value); }

namespace json {
inline std::string boolean(bool value) { return text(value); }
}  // namespace json

struct Member {
  Member(const char* name, std::string value) : key(name), json(std::move(value)) {}
  Member(const char* name, std::optional<std::size_t> index) : key(name), json(text(index)) {}
  const char* key;
  std::string json;
};

inline std::string object(std::initializer_list<Member> members) {
  JsonWriter json(page_style);
  json.object([&] {
    for (const Member& member : members) json.key(member.key).raw(member.json);
  });
  return json.text();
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

}  // namespace command::page
