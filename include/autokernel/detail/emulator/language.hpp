// Defines CUDA C++'s keywords for a host compiler, and includes the rest of the emulator.
#pragma once

// First, so that its message comes before the errors that it explains.
#include <autokernel/detail/emulator/no_toolkit.hpp>

#include <autokernel/detail/device/macros.hpp>
#include <autokernel/detail/emulator/counts.hpp>
#include <autokernel/detail/emulator/half.hpp>
#include <autokernel/detail/emulator/launch.hpp>
#include <autokernel/detail/emulator/math.hpp>
#include <autokernel/detail/emulator/memory.hpp>
#include <autokernel/detail/emulator/runtime.hpp>
#include <autokernel/detail/emulator/sync.hpp>
#include <autokernel/detail/emulator/vectors.hpp>

#if defined(AUTOKERNEL_DEEP) && !defined(AUTOKERNEL_DISABLE)
#include <autokernel/detail/emulator/deep.hpp>
#endif

// nvcc includes these implicitly.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <memory>  // has __noinline__ in an attribute, so it must come before that is a macro

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
/// A worker runs one block at a time.
#define __shared__ thread_local
/// Otherwise clang assumes that no other thread writes through such a pointer during a barrier.
#define __restrict__
#define __restrict

#undef AK_DYNAMIC_SHARED
#define AK_DYNAMIC_SHARED(T, name)                     \
  [[maybe_unused]] static thread_local T* const name = \
      static_cast<T*>(::autokernel::detail::emulator::dynamic_shared)

#pragma GCC diagnostic ignored "-Wunknown-pragmas"  // `unroll`; g++ honours this from version 13
