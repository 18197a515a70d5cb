// A JSON handler that extracts, as text, the fields that we use from one trace event.
#pragma once

#include <cli/import/json/cursor.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace command::import {

enum class Field : std::uint8_t {
  unused,
  ph,
  cat,
  name,
  pid,
  tid,
  ts,
  dur,
  args,
  correlation,
  external_id,
  device,
  bytes,
  registers,
  shared_bytes,
  name_argument,  ///< this field and the next two are JAX's
  module,
  details,
  block,  ///< "128,1,1,"; this field and all later ones are lists
  grid,
  input_dims,     ///< "(2,3);();((4)(5));" for a matrix, no shape and a list of two vectors
  input_strides,  ///< the same
  input_types,    ///< "float;Scalar;TensorList;"
  input_values,   ///< ";1.;[1, 1];"
};

class TraceEvent : public JsonHandler {
 public:
  /// Empty if it is absent.
  std::string_view operator[](Field field) const {
    return field < Field::block ? scalars_[index(field)] : lists_[index(field) - scalar_count];
  }

  /// For an event that does not come from JSON. `text` must outlive its use.
  void set(Field field, std::string_view text) {
    if (field < Field::block) {
      scalars_[index(field)] = text;
    } else {
      lists_[index(field) - scalar_count] = text;
    }
  }

  static std::size_t error_offset() { return 0; }

  void begin(const rapidjson::InsituStringStream&, bool /*is_limited*/) {
    for (std::string_view& scalar : scalars_) scalar = {};
    for (std::string& list : lists_) list.clear();
    field_ = Field::unused;
    in_args_ = false;
  }

  bool Key(const char* text, unsigned size, bool) {
    if (depth == 1) {
      field_ = event_field({text, size});
      in_args_ = field_ == Field::args;
    } else {
      field_ = depth == 2 && in_args_ ? argument_field({text, size}) : Field::unused;
    }
    return true;
  }

  bool String(const char* text, unsigned size, bool) {
    if (field_ < Field::block) {
      scalars_[index(field_)] = {text, size};
    } else if (depth > 2) {
      list().append(text, size) += field_ >= Field::input_types ? ';' : ',';
    }
    return true;
  }
  bool RawNumber(const char* text, unsigned size, bool copy) { return String(text, size, copy); }
  static bool Null() { return true; }
  static bool Bool(bool) { return true; }

  bool StartArray() {
    if (is_nested_list() && depth > 2) list() += '(';
    return enter();
  }
  bool EndArray(unsigned) {
    --depth;
    if (!is_nested_list() || depth <= 2) return true;
    if (list().back() == ',') list().pop_back();
    list() += ')';
    if (depth == 3) list() += ';';
    return true;
  }
  bool StartObject() { return enter(); }
  bool EndObject(unsigned) {
    --depth;
    field_ = Field::unused;
    return true;
  }

 private:
  static constexpr std::size_t index(Field field) { return static_cast<std::size_t>(field); }
  static constexpr auto scalar_count = static_cast<std::size_t>(Field::block);

  static Field event_field(std::string_view key) {
    if (key == "ph") return Field::ph;
    if (key == "ts") return Field::ts;
    if (key == "cat") return Field::cat;
    if (key == "pid") return Field::pid;
    if (key == "tid") return Field::tid;
    if (key == "dur") return Field::dur;
    if (key == "name") return Field::name;
    return key == "args" ? Field::args : Field::unused;
  }

  static Field argument_field(std::string_view key) {
    if (key == "correlation") return Field::correlation;
    if (key == "External id" || key == "external id") return Field::external_id;
    if (key == "Input Dims" || key == "Input dims") return Field::input_dims;
    if (key == "Input type") return Field::input_types;
    if (key == "Input Strides") return Field::input_strides;
    if (key == "Concrete Inputs") return Field::input_values;
    if (key == "device") return Field::device;
    if (key == "bytes") return Field::bytes;
    if (key == "grid") return Field::grid;
    if (key == "block") return Field::block;
    if (key == "shared memory") return Field::shared_bytes;
    if (key == "name") return Field::name_argument;
    if (key == "hlo_module") return Field::module;
    if (ends_with(key, "_details")) return Field::details;
    return key == "registers per thread" ? Field::registers : Field::unused;
  }

  [[nodiscard]] bool is_nested_list() const {
    return field_ == Field::input_dims || field_ == Field::input_strides;
  }

  std::string& list() { return lists_[index(field_) - scalar_count]; }

  std::array<std::string_view, scalar_count> scalars_;
  std::array<std::string, 6> lists_;
  Field field_ = Field::unused;
  bool in_args_ = false;
};

}  // namespace command::import
