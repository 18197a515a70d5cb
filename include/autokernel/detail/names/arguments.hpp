// Flattens template arguments into their leaves: types, sizes, flags and names.
#pragma once

#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// The short name of a C++ element type; empty for any other identifier.
inline std::string_view element_type(std::string_view identifier) {
  std::string_view table =
      "fp32 float,fp64 double,i32 int,i64 long,bool bool,i16 short,i8 char,"
      "bf16 BFloat16 __nv_bfloat16 bfloat16_t bfloat16 __hip_bfloat16 hip_bfloat16 __bf16 "
      "__nv_bfloat162 nv_bfloat16,fp16 Half __half half half_t float16 _Float16 __half2,"
      "tf32 tfloat32_t,fp8e4m3 Float8_e4m3fn Float8_e4m3fnuz __nv_fp8_e4m3 float_e4m3_t,"
      "fp8e5m2 Float8_e5m2 __nv_fp8_e5m2 float_e5m2_t,fp4 __nv_fp4_e2m1 float_e2m1_t";
  if (table.find(identifier) == npos) return {};
  while (!table.empty()) {
    std::string_view entry = take_until(table, ',');
    const std::string_view name = take_until(entry, ' ');
    if (listed(identifier, entry)) return name;
  }
  return {};
}

struct Leaf {
  enum class Kind : std::uint8_t { type, number, flag, name };
  Kind kind;
  std::string text;
};

/// Reads the type that starts with `word`: `unsigned long long`, `complex<float>`, or ATen's
/// `OpaqueType<4>`, which is only a size. Empty if it is not an element type.
inline std::string take_element_type(std::string_view word, std::string_view& rest) {
  if (word == "complex" && peek(rest, 0) == '<')
    return take_group(rest) == "double" ? "c128" : "c64";
  if (word == "OpaqueType" && peek(rest, 0) == '<') return std::string(take_group(rest)) + 'B';
  const bool is_unsigned = word == "unsigned";
  if ((is_unsigned || word == "signed") && consume(rest, " ")) {
    word = take_while(rest, is_identifier);
  }
  if (word == "long") consume(rest, " long");
  std::string type(element_type(word));
  if (is_unsigned && !type.empty()) type[0] = 'u';
  return type;
}

/// The leaves of `arguments`, in order, up to a length limit. Namespaces and the parameters of a
/// lambda's enclosing function are left out. A lambda's own parameters give its element type.
inline std::vector<Leaf> leaves_of(std::string_view arguments) {
  constexpr std::size_t length_limit = 4096;
  std::string_view rest = arguments.substr(0, length_limit);
  std::vector<Leaf> leaves;
  while (!rest.empty()) {
    const bool negative = consume(rest, "-");
    const std::string_view word = take_while(rest, is_identifier);
    if (word.empty()) {
      if (consume(rest, "#")) {
        take_while(rest, is_digit);
      } else if (starts_with(rest, "(") && !starts_with(rest, "(&")) {
        take_group(rest);
      } else if (!negative) {
        rest.remove_prefix(1);
      }
    } else if (word == "lambda") {
      consume(rest, "(");
    } else if (is_digit(word[0])) {
      leaves.push_back({Leaf::Kind::number, (negative ? "-" : "") + std::string(word)});
    } else if (word == "true" || word == "false") {
      leaves.push_back({Leaf::Kind::flag, word == "true" ? "T" : "F"});
    } else if (const std::string type = take_element_type(word, rest); !type.empty()) {
      if (type != "i8" || peek(rest, 0) != '*') leaves.push_back({Leaf::Kind::type, type});
    } else if (!starts_with(rest, "::") && !listed(word, "_ void const volatile operator")) {
      leaves.push_back({Leaf::Kind::name, std::string(word)});
    }
  }
  return leaves;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
