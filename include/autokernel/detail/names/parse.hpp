// Splits a kernel's name into return type, namespaces, function, arguments and parameters.
#pragma once

#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/names/mangled.hpp>
#include <autokernel/detail/names/normalize.hpp>
#include <autokernel/detail/names/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// `return_type scope::function<arguments>(parameters)`, in normalized form.
struct ParsedName {
  std::string return_type;
  std::string scope;
  std::string function;
  std::string arguments;
  std::string parameters;
};

/// Removes the bracketed group that `text` starts with and returns its inside; a group that was cut
/// short runs to the end. Inside other brackets `<` and `>` may be operators, and are not counted.
inline std::string_view take_group(std::string_view& text) {
  std::size_t angles = 0;
  std::size_t others = 0;
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (c == '(' || c == '[' || c == '{') ++others;
    if ((c == ')' || c == ']' || c == '}') && others > 0) --others;
    if (c == '<' && others == 0) ++angles;
    if (c == '>' && others == 0 && angles > 0) --angles;
    if (angles == 0 && others == 0) break;
  }
  const std::string_view inside = text.substr(1, end - 1);
  text.remove_prefix(end < text.size() ? end + 1 : end);
  return inside;
}

/// Removes the return type. Names from Triton, XLA and the like have none, and may contain spaces.
inline std::string_view take_return_type(std::string_view& text) {
  const std::string_view whole = text;
  if (consume(text, "void ")) return "void";
  // Nsight leaves the `>` in an `enable_if` condition bare, so brackets cannot be trusted there.
  const std::size_t trait = text.find(">::type ");
  if (trait != npos && text.substr(0, text.find('<')).find("enable_if") != npos) {
    text.remove_prefix(trait + 8);
    return whole.substr(0, trait + 7);
  }
  std::size_t name_start = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t position = whole.size() - rest.size();
    if (rest[0] == '<' || rest[0] == '(') {
      take_group(rest);
      const bool attached = is_identifier(peek(whole, position - 1));
      if (attached && name_start > 0) {
        text.remove_prefix(name_start);
        return whole.substr(0, name_start - 1);
      }
      if (peek(rest, 0) == '(') break;
    } else {
      if (rest[0] == ' ') name_start = position + 1;
      rest.remove_prefix(1);
    }
  }
  return {};
}

/// Removes one identifier, or free text such as `Memcpy HtoD (Pageable -> Device)`.
inline std::string_view take_component(std::string_view& text) {
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (c == ':' && peek(text, end + 1) == ':') break;
    if ((c == '<' || c == '(' || c == '[') && end > 0 && text[end - 1] != ' ') break;
    if (c == '[' && starts_with(text.substr(end), "[clone ")) break;
  }
  const std::string_view component = text.substr(0, end);
  text.remove_prefix(end);
  return trim(component);
}

/// Accepts any bytes, and takes time in proportion to their number.
inline ParsedName parse_name(std::string_view name) {
  std::string text = demangle(trim(name));
  if (is_mangled(text)) {
    const MangledReader reader(text);
    if (!reader.outline().empty()) text = reader.outline();
  }
  text = normalize_name(text);

  std::string_view rest = text;
  ParsedName parsed;
  parsed.return_type = take_return_type(rest);
  do {  // NOLINT(*-avoid-do-while)
    const std::string_view component = take_component(rest);
    if (component.empty()) continue;
    join(parsed.scope, "::", parsed.function);
    parsed.function = component;
    while (peek(rest, 0) == '[') take_group(rest);  // ABI tags, Numba's among them
    parsed.arguments = peek(rest, 0) == '<' ? take_group(rest) : "";
    parsed.parameters = peek(rest, 0) == '(' ? take_group(rest) : "";
  } while (consume(rest, "::"));
  if (parsed.function.empty()) parsed.function = trim(name);
  if (ends_with(parsed.function, ".kd") && parsed.function.size() > 3) {
    parsed.function.resize(parsed.function.size() - 3);  // ROCm's kernel descriptor
  }
  return parsed;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
