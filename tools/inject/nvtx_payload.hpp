// Extracts a range's name from the payload that NVTX's payload extension passes.
#pragma once

#include "inject/nvtx_abi.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace inject {

/// What we keep of a registered schema.
class PayloadSchema {
 public:
  explicit PayloadSchema(const nvtx::SchemaAttributes& schema) {
    if ((schema.fields & nvtx::has_name) != 0 && schema.name != nullptr) name_ = schema.name;
    if ((schema.fields & nvtx::has_entries) != nvtx::has_entries || schema.entries == nullptr ||
        (schema.type != nvtx::static_schema && schema.type != nvtx::dynamic_schema)) {
      return;
    }
    for (std::size_t i = 0; i < schema.entry_count; ++i) {
      const nvtx::SchemaEntry& entry = schema.entries[i];
      // An offset of 0 in a later entry means that the tool must compute the layout.
      if ((entry.flags & nvtx::is_message) != 0 && (i == 0 || entry.offset != 0)) message_ = entry;
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Empty if the payload has none, or has it in a form that we do not read.
  [[nodiscard]] std::string_view message(const nvtx::Payload& payload) const {
    if (payload.data == nullptr || message_.offset >= payload.size) return {};
    const char* field = static_cast<const char*>(payload.data) + message_.offset;
    const std::size_t size = payload.size - message_.offset;
    const std::uint64_t form = message_.flags & nvtx::form_flags;
    const bool is_text = message_.type == nvtx::text_entry || message_.type == nvtx::utf8_entry;
    if (is_text && message_.length != 0 && (form == 0 || form == nvtx::is_fixed_size))
      return {field, strnlen(field, message_.length < size ? message_.length : size)};
    if (is_text && message_.length == 0 && form == nvtx::is_zero_terminated)
      return {field, strnlen(field, size)};

    const void* pointer = nullptr;
    if (form != 0 || size < sizeof pointer) return {};
    std::memcpy(static_cast<void*>(&pointer), field, sizeof pointer);
    if (pointer == nullptr) return {};
    if (message_.type == nvtx::registered_entry) return *static_cast<const std::string*>(pointer);
    return is_text ? static_cast<const char*>(pointer) : "";
  }

 private:
  std::string name_;
  nvtx::SchemaEntry message_{};
};

}  // namespace inject
