// Include this, not fmt's own headers: `tools/amalgamate --bundle-fmt` replaces it with a private
// copy of fmt, which `fmt::` then names inside autokernel::detail.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <iterator>
#include <string>

#if __has_include(<fmt/format.h>)
#include <fmt/format.h>
#else
#error \
    "autokernel needs fmt: install it (libfmt-dev), or use the header of `tools/amalgamate --bundle-fmt`. Kernels alone need only <autokernel/device.hpp>"
#endif

#if defined(__NVCC__) && __cplusplus >= 202002L && FMT_VERSION == 90100 && !FMT_USE_CONSTEXPR
#warning "nvcc cannot compile fmt 9.1 in C++20: add -DFMT_USE_CONSTEXPR=1, or use fmt 10 or later"
#endif

// A system's libfmt has fmt::format only for the default std::string. Under libc++ or the old ABI
// of libstdc++, `fmt::format` in our code is this function, which passes no string to the library.
#if !defined(AK_DETAIL_DEFAULT_STRING_ABI)
AK_DETAIL_NAMESPACE_BEGIN
namespace detail::fmt {

using namespace ::fmt;

template <class... Args>
std::string format(string_view pattern, const Args&... args) {
  std::string text;
  ::fmt::vformat_to(std::back_inserter(text), pattern, ::fmt::make_format_args(args...));
  return text;
}

}  // namespace detail::fmt
AK_DETAIL_NAMESPACE_END
#endif
