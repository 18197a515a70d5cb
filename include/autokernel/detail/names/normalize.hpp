// Normalizes the differing output of the demanglers of GCC, LLVM, Nsight and nvprof.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// ggml's name for the `ggml_type` with this value; else the value.
inline std::string_view ggml_type_name(std::string_view value) {
  std::string_view table =
      "0=f32 1=f16 2=q4_0 3=q4_1 6=q5_0 7=q5_1 8=q8_0 9=q8_1 10=q2_K 11=q3_K 12=q4_K 13=q5_K "
      "14=q6_K 15=q8_K 16=iq2_xxs 17=iq2_xs 18=iq3_xxs 19=iq1_s 20=iq4_nl 21=iq3_s 22=iq2_s "
      "23=iq4_xs 29=iq1_m 30=bf16 39=mxfp4";
  while (!table.empty()) {
    std::string_view entry = take_until(table, ' ');
    if (take_until(entry, '=') == value) return entry;
  }
  return value;
}

/// Moves the integer that `rest` starts with, whose type was written as `type`, to `out`.
inline void normalize_value(std::string_view type, std::string_view& rest, std::string& out) {
  if (consume(rest, "-")) out += '-';
  const std::string_view digits = take_while(rest, is_digit);
  if (type == "bool") {
    out += digits == "0" ? "false" : "true";
  } else {
    out += type == "ggml_type" ? ggml_type_name(digits) : digits;
  }
}

inline bool starts_with_value(std::string_view text) {
  return is_digit(peek(text, peek(text, 0) == '-' ? 1 : 0));
}

/// `(int)4`, `(anonymous namespace)::` and the tail of `[lambda() (instance 1)]`.
inline bool normalize_parenthesis(std::string_view& rest, std::string& out) {
  if (consume(rest, "(anonymous namespace)::")) return true;
  if (consume(rest, "(instance ")) {
    if (ends_with(out, " ")) out.pop_back();
    out += '#';
    out += take_while(rest, is_digit);
    if (consume(rest, ")]")) out += '}';
    return true;
  }
  constexpr std::size_t longest_cast = 160;
  const std::size_t close = rest.substr(0, longest_cast).find(')');
  if (close == npos || !starts_with_value(rest.substr(close + 1))) return false;
  const std::string_view type = rest.substr(1, close - 1);
  if (type.find('(') != npos) return false;
  rest.remove_prefix(close + 1);
  normalize_value(type, rest, out);
  return true;
}

/// `4ul`, nvprof's `int=4` and `_GLOBAL__N_1::`; other words are copied.
inline void normalize_word(std::string_view& rest, std::string& out) {
  std::string_view word = take_while(rest, is_identifier);
  if (peek(rest, 0) == '=' && starts_with_value(rest.substr(1))) {
    if (ends_with(out, "unsigned ")) out.resize(out.size() - 9);
    rest.remove_prefix(1);
    normalize_value(word, rest, out);
    return;
  }
  if (starts_with(word, "_GLOBAL__N") && consume(rest, "::")) return;
  // ncu cuts "<unnamed>::" to "unnamed>::", and "::[lambda(" to " lambda(" after an operator.
  if (word == "unnamed" && consume(rest, ">::")) return;
  if (word == "lambda" && ends_with(out, ") ") && peek(rest, 0) == '(') {
    out.pop_back();
    out += "::{";
  }
  if (is_digit(word[0]) && is_number(trim(word, "ul"))) word = trim(word, "ul");
  out += word;
  if (word == "operator" && consume(rest, " (")) out += '(';
}

/// `name` without casts on integers, anonymous namespaces or optional spaces, and with lambdas as
/// `{lambda()#1}`. Takes time in proportion to its length.
inline std::string normalize_name(std::string_view name) {
  std::string out;
  out.reserve(name.size());
  while (!name.empty()) {
    const char c = name[0];
    if (is_identifier(c)) {
      normalize_word(name, out);
      continue;
    }
    if (c == '(' && normalize_parenthesis(name, out)) continue;
    if (c == '<' && consume(name, "<unnamed>::")) continue;
    const bool lambda = c == '[' && starts_with(name, "[lambda(");
    name.remove_prefix(1);
    const char next = peek(name, 0);
    const bool optional = next == '>' || next == '*' || (next == '&' && !ends_with(out, ","));
    if (c != ' ' || !optional) out += lambda ? '{' : c;
  }
  return out;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
