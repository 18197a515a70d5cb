// Turns a mangled symbol into the name a person would write.
#pragma once

#include <autokernel/model/version.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string demangle(std::string_view name) {
  std::string result(name);
  if (name.substr(0, 2) != "_Z" || name.size() > 1024) return result;
  char* text = abi::__cxa_demangle(result.c_str(), nullptr, nullptr, nullptr);
  if (text != nullptr) result = text;
  std::free(text);
  return result;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
