// Reads an op's arguments from a trace event.
#pragma once

#include <cli/import/pytorch/trace_event.hpp>
#include <cli/import/text.hpp>
#include <common/pytorch/op_call.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace command::import {

/// PyTorch writes the C++ type, as named by the compiler that built PyTorch. Empty if `type` is not
/// that of a tensor's elements.
inline std::optional<pytorch::DType> dtype_of(std::string_view type) {
  static constexpr std::pair<std::string_view, std::string_view> names[] = {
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
  for (const auto& [theirs, ours] : names) {
    if (type != theirs) continue;
    for (const pytorch::DType& dtype : pytorch::dtypes) {
      if (dtype.name == ours) return dtype;
    }
  }
  if (consume(type, "c10::")) return pytorch::DType{type};
  return std::nullopt;
}

/// Reads the numbers in "2,3" or "True, False". Anything else becomes -1.
inline std::vector<std::int64_t> numbers_in(std::string_view list) {
  std::vector<std::int64_t> numbers;
  while (!list.empty()) {
    const std::string_view item = trim(take_until(list, ','));
    std::int64_t& number = numbers.emplace_back(item == "True" ? 1 : item == "False" ? 0 : -1);
    std::from_chars(item.data(), item.data() + item.size(), number);
  }
  return numbers;
}

/// `shape` and `strides` are like "(2,3)".
inline void add_tensor(pytorch::OpCall& call, pytorch::DType dtype, std::string_view shape,
                       std::string_view strides) {
  std::vector<std::int64_t> sizes = numbers_in(trim(shape, "()"));
  const std::vector<std::int64_t> steps = numbers_in(trim(strides, "()"));
  sizes.reserve(1);  // so that a scalar's sizes are not null
  call.add_tensor(dtype, sizes.size(), sizes.data(),
                  steps.size() == sizes.size() ? steps.data() : nullptr);
}

/// `value` is one of "Concrete Inputs", such as "[1, 1]", "0." or "False".
inline void add_value(pytorch::OpCall& call, std::string_view value) {
  using Kind = pytorch::OpCall::Kind;
  Kind kind = Kind::integer;
  if (value.find_first_of(".en") != std::string_view::npos) kind = Kind::real;
  if (value == "True" || value == "False") kind = Kind::boolean;
  if (starts_with(value, "[")) kind = Kind::integers;
  call.add_argument(value.empty() ? Kind::other : kind);
  if (kind == Kind::real) return;
  for (const std::int64_t number : numbers_in(trim(value, "[]"))) call.add_number(number);
}

/// The result refers to the event's text. A trace has no dtypes for the tensors of a list.
inline pytorch::OpCall arguments_of(const TraceEvent& event) {
  using Kind = pytorch::OpCall::Kind;
  pytorch::OpCall call;
  std::string_view all_dims = event[Field::input_dims];
  std::string_view all_types = event[Field::input_types];
  std::string_view all_strides = event[Field::input_strides];
  std::string_view all_values = event[Field::input_values];
  while (!all_dims.empty()) {
    std::string_view shape = take_until(all_dims, ';');
    const std::string_view type = take_until(all_types, ';');
    const std::string_view strides = take_until(all_strides, ';');
    const std::string_view value = take_until(all_values, ';');
    const std::optional<pytorch::DType> dtype = dtype_of(type);
    if (!starts_with(shape, "(") || (shape == "()" && !dtype)) {
      add_value(call, value);
    } else if (starts_with(shape, "((")) {
      call.add_argument(Kind::tensors);
      for (shape = shape.substr(1, shape.size() - 2); !shape.empty();)
        add_tensor(call, {}, take_until(shape, ')'), {});
    } else {
      call.add_argument(Kind::tensor);
      add_tensor(call, dtype.value_or(pytorch::DType{type}), shape, strides);
    }
  }
  return call;
}

}  // namespace command::import
