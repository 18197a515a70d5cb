// Demangles C++ symbols, with limits that make it safe for any input.
#pragma once

#include <autokernel/detail/names/mangled.hpp>

#include <cxxabi.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
namespace names {

/// `__cxa_demangle` recurses, keeps its tables on the stack and has no limit on its output.
inline bool is_safe_to_demangle(std::string_view name) {
  constexpr std::size_t max_length = 1024;  // libstdc++ takes no more, since GCC 9
  constexpr std::size_t max_depth = 96;
  constexpr double max_demangled_size = 16e6;
  if (!is_mangled(name) || name.size() > max_length || name.find('\0') != npos) return false;
  const MangledReader reader(name);
  return reader.depth() <= max_depth && reader.demangled_size() <= max_demangled_size;
}

}  // namespace names

/// The demangled name, or `name` itself if it is not mangled, is malformed or is too large.
inline std::string demangle(std::string_view name) {
  std::string result(name);
  if (!names::is_safe_to_demangle(name)) return result;
  char* text = abi::__cxa_demangle(result.c_str(), nullptr, nullptr, nullptr);
  if (text != nullptr) result = text;
  std::free(text);  // NOLINT(*-no-malloc, *-owning-memory): the ABI's contract
  return result;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
