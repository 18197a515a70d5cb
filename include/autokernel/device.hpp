// The device macros alone: no fmt, no CUPTI, next to no compile time. See docs/macros.md.
#pragma once

#ifdef __CUDACC__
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
