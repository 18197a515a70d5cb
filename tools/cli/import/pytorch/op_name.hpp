// Formats a PyTorch op's name as OpRange does: aten::mm[(64,128)fp32,(128,256)fp32].
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/text.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace command::import {

/// PyTorch writes the C++ type, as named by the compiler that built PyTorch.
inline std::optional<std::string_view> our_dtype(std::string_view type) {
  static constexpr std::pair<std::string_view, std::string_view> dtypes[] = {
      {"float", "fp32"},
      {"c10::BFloat16", "bf16"},
      {"c10::Half", "fp16"},
      {"long int", "i64"},
      {"long", "i64"},
      {"long long", "i64"},
      {"__int64", "i64"},
      {"int", "i32"},
      {"bool", "bool"},
      {"double", "fp64"},
      {"short int", "i16"},
      {"short", "i16"},
      {"signed char", "i8"},
      {"unsigned char", "u8"},
      {"short unsigned int", "u16"},
      {"unsigned short", "u16"},
      {"unsigned int", "u32"},
      {"long unsigned int", "u64"},
      {"unsigned long", "u64"},
      {"c10::Float8_e4m3fn", "fp8e4m3"},
      {"c10::Float8_e5m2", "fp8e5m2"},
      {"c10::complex<float>", "c64"},
      {"c10::complex<double>", "c128"},
  };
  consume(type, "struct ");
  for (const auto& [theirs, ours] : dtypes) {
    if (type == theirs) return ours;
  }
  if (consume(type, "c10::")) return type;
  return std::nullopt;
}

/// Appends the inputs that are tensors. `Field` shows the formats of `dims` and `types`.
inline void append_shapes(std::string& name, std::string_view dims, std::string_view types) {
  const std::size_t bare_size = name.size();
  while (!dims.empty()) {
    const std::string_view shape = take_until(dims, ';');
    const std::string_view type = take_until(types, ';');
    const std::optional<std::string_view> dtype = type.empty() ? std::nullopt : our_dtype(type);
    if (!starts_with(shape, "(") || (shape == "()" && !dtype)) continue;
    if (name.size() != bare_size) name += ',';
    if (!starts_with(shape, "((")) {
      name += shape;
      name += dtype.value_or(type);
      continue;
    }
    name += '[';  // the trace has no dtypes for the tensors of a list
    for (const char byte : shape.substr(1, shape.size() - 2)) {
      if (byte == '(' && name.back() == ')') name += ',';
      name += byte;
    }
    name += ']';
  }
}

/// Overwrites `name`, to reuse its memory.
inline void name_op(std::string& name, std::string_view bare, std::string_view dims,
                    std::string_view types) {
  constexpr std::size_t max_op_name_bytes = 4096;
  name = bare.empty() ? "(unnamed)" : bare;
  const bool is_ours = ends_with(bare, "]") && contains(bare, ")[");
  if (!dims.empty() && !is_ours) {
    name += '[';
    append_shapes(name, dims, types);
    name += ']';
  }
  if (name.size() > max_op_name_bytes) name = clipped(name, max_op_name_bytes);
}

}  // namespace command::import
