// The device macros alone: no fmt, no CUPTI, next to no compile time. See docs/macros.md.
#pragma once

// AK_DETAIL_HOST_ONLY is for the runtime of a CMake project whose only compiler is nvcc.
#if defined(__CUDACC__) && !defined(AK_DETAIL_HOST_ONLY)
#include <autokernel/detail/device/launch.hpp>
#ifndef AUTOKERNEL_DISABLE
#include <autokernel/detail/device/counting.hpp>
#ifdef AUTOKERNEL_DEEP
#include <autokernel/detail/device/deep.hpp>
#endif
#endif
#elif defined(AUTOKERNEL_EMULATE)
#include <autokernel/detail/emulator/language.hpp>
#endif

#include <autokernel/detail/device/macros.hpp>
