// Include this, not fmt's own headers: `tools/amalgamate --bundle-fmt` replaces it with a private
// copy of fmt, which `fmt::` then names inside autokernel::detail.
#pragma once

#if __has_include(<fmt/format.h>)
#include <fmt/format.h>
#else
#error \
    "autokernel needs fmt: install it (libfmt-dev), or use the header of `tools/amalgamate --bundle-fmt`. Kernels alone need only <autokernel/device.hpp>"
#endif

#if defined(__NVCC__) && __cplusplus >= 202002L && FMT_VERSION == 90100 && !FMT_USE_CONSTEXPR
#warning "nvcc cannot compile fmt 9.1 in C++20: add -DFMT_USE_CONSTEXPR=1, or use fmt 10 or later"
#endif
