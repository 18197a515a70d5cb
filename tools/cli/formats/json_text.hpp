// JSON with fractions, which the profile file and its writer have none of.
#pragma once

#include <autokernel/detail/json/writer.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command::json {

/// Null if empty.
inline std::string string(std::string_view text) {
  autokernel::detail::JsonWriter writer;
  writer.string_or_null(text);
  std::string quoted = std::move(writer).finish();
  quoted.pop_back();
  return quoted;
}

inline std::string boolean(bool value) { return value ? "true" : "false"; }

/// Keys need no escapes, and values are JSON already.
using Members = std::initializer_list<std::pair<const char*, std::string>>;

inline std::string joined(Members members, const char* comma) {
  std::string text;
  for (const auto& [key, value] : members)
    text.append(text.empty() ? "" : comma).append(1, '"').append(key).append("\": ").append(value);
  return text;
}

inline std::string object(Members members) { return '{' + joined(members, ", ") + '}'; }
inline std::string document(Members members) {
  return "{\n  " + joined(members, ",\n  ") + "\n}\n";
}

/// For a member of a document: one item to a line.
inline std::string list(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "\n    " : ",\n    ") + item;
  return text.empty() ? "[]" : '[' + text + "\n  ]";
}

inline std::string strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = string(text);
  return list(texts);
}

}  // namespace command::json
