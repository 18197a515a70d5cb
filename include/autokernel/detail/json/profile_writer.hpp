// Formats a Profile as the profile file. profile_fields.hpp lists the fields.
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/json/profile_fields.hpp>
#include <autokernel/detail/json/writer.hpp>
#include <autokernel/detail/names/kind_names.hpp>
#include <autokernel/model/profile.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Writes each row of the table as a member of the open JSON object.
class FieldWriter {
 public:
  template <typename Struct>
  using Reference = const Struct&;

  explicit FieldWriter(JsonWriter& json) : json_(json) {}

  template <typename Member>
  AK_DETAIL_NOT_INLINED void operator()(const char* key, const Member& member) {
    json_.key(key);
    write(member);
  }

  template <typename Member>
  void if_set(const char* key, const Member& member) {
    if (member) (*this)(key, member);
  }

  void if_set(const char* key, const std::string& text) {
    if (!text.empty()) (*this)(key, text);
  }

  template <typename Item>
  void if_set(const char* key, const std::vector<Item>& items) {
    if (!items.empty()) (*this)(key, items);
  }

  template <typename Member>
  void required(const char* key, const Member& member) {
    (*this)(key, member);
  }

  template <typename Value>
  void write_only(const char* key, const Value& value) {
    (*this)(key, value);
  }

  template <typename Struct>
  void flatten(const char* /*key*/, const std::optional<Struct>& group) {
    if (group) list_fields(*this, *group);
  }

 private:
  template <typename Value>
  void write(const Value& value) {
    if constexpr (std::is_class_v<Value>) {
      json_.begin_object();
      list_fields(*this, value);
      json_.end_object();
    } else {
      json_.value(value);
    }
  }

  template <typename Value>
  void write(const std::optional<Value>& value) {
    value ? write(*value) : json_.null();
  }

  template <typename Item>
  void write(const std::vector<Item>& items) {
    json_.begin_array();
    for (const Item& item : items) write(item);
    json_.end_array();
  }

  void write(const std::string& text) { json_.value(text); }
  /// FLOPs and bytes are whole numbers that may not fit in 64 bits.
  void write(double amount) { json_.whole_number(amount); }
  void write(OpType type) { json_.string(to_string(type)); }
  void write(SiteKind kind) { json_.string(kind_name(kind)); }
  void write(LoopKind kind) { json_.string(kind_name(kind)); }
  void write(const std::array<std::uint32_t, 3>& dimensions) { json_.array(dimensions); }

  void write(const Bucket& bucket) {
    const std::uint64_t numbers[] = {bucket.low, bucket.high, bucket.count};
    json_.array(numbers);
  }

  /// Keys must be unique, but AK_KERNEL(n, n) is legal. A repeated name gets its position: "n#2".
  void write(const std::vector<NamedValue>& values) {
    json_.begin_object();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& name = values[i].name;
      bool repeated = false;
      for (std::size_t j = 0; j < i; ++j) repeated = repeated || values[j].name == name;
      json_.member(repeated ? fmt::format("{}#{}", name, i + 1) : name, values[i].value);
    }
    json_.end_object();
  }

  JsonWriter& json_;
};

/// Starts a profile file. A caller with keys of its own writes them before or after
/// `write_profile_fields`, and then ends the object.
inline JsonWriter begin_profile_file() {
  JsonWriter json;
  json.begin_object();
  json.key("format").string(profile_file_format);
  json.member("version", profile_file_version);
  return json;
}

inline void write_profile_fields(JsonWriter& json, const Profile& profile) {
  FieldWriter writer(json);
  list_fields(writer, profile);
}

inline std::string to_json(const Profile& profile) {
  JsonWriter json = begin_profile_file();
  write_profile_fields(json, profile);
  json.end_object();
  return std::move(json).finish();
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
