// The library's version, its namespaces, and which files compile the runtime.
#pragma once

#if __cplusplus < 201703L
#error "autokernel needs C++17: add -std=c++17"
#endif

#include <cstddef>  // for the standard library's own macros

#define AUTOKERNEL_VERSION "0.4.0"

#define AK_DETAIL_QUOTE_AS_IS(...) #__VA_ARGS__
#define AK_DETAIL_QUOTE(...) AK_DETAIL_QUOTE_AS_IS(__VA_ARGS__)

// Each release has its own symbols. Otherwise the linker would mix the inline functions of two
// releases in one program.
#define AK_DETAIL_NAMESPACE_BEGIN \
  namespace autokernel {          \
  inline namespace v1 {           \
  inline namespace r0_4_0 {
#define AK_DETAIL_NAMESPACE_END \
  }                             \
  }                             \
  }

/// Gives each executable or shared object its own copy, whatever its default visibility.
#define AK_DETAIL_PER_OBJECT __attribute__((visibility("hidden")))

/// For a small function with many callers and no need of speed. Inlining it at each would slow the
/// compilation of a header-only build. Not `cold`, which GCC passes on to the user's callers.
#define AK_DETAIL_NOT_INLINED __attribute__((noinline)) inline

// Anything whose definition depends on AUTOKERNEL_DISABLE goes in `inline namespace
// AK_DETAIL_MODE`. Plain values (Profile, TensorMeta) stay outside it, so that both kinds of file
// can share them.
#if defined(AUTOKERNEL_DISABLE)
#define AK_DETAIL_MODE disabled
#else
#define AK_DETAIL_MODE enabled
#endif

// The runtime (sessions, analyses, the report and the file writer) is nearly all of the library's
// compile time. The public headers reach it through a few functions, and include their bodies only
// in the files that need them:
//
//   by default                   every file
//   AUTOKERNEL_SEPARATE          the user's file with AUTOKERNEL_IMPLEMENTATION
//   the CMake and Meson targets  implementation.cpp; they define AK_DETAIL_LINKS_RUNTIME
//
// nvcc's device pass never needs them.

#if defined(_GLIBCXX_USE_CXX11_ABI) && _GLIBCXX_USE_CXX11_ABI
#define AK_DETAIL_DEFAULT_STRING_ABI
#endif

// The linked runtime has libstdc++'s default ABI. A file with another layout of std::string or
// std::vector compiles its own copy.
#if defined(AK_DETAIL_LINKS_RUNTIME) && !defined(AUTOKERNEL_IMPLEMENTATION) && \
    !defined(AUTOKERNEL_DISABLE) && defined(AK_DETAIL_DEFAULT_STRING_ABI) &&   \
    !defined(_GLIBCXX_DEBUG)
#define AK_DETAIL_USES_LINKED_RUNTIME
#endif

#if !defined(AK_DETAIL_USES_LINKED_RUNTIME) && !defined(__CUDA_ARCH__)
// Kernel names and wasted() also work under AUTOKERNEL_DISABLE, and with no implementation file.
#define AK_DETAIL_WITH_QUERY_BODIES
#if !defined(AUTOKERNEL_DISABLE) && \
    (!defined(AUTOKERNEL_SEPARATE) || defined(AUTOKERNEL_IMPLEMENTATION))
#define AK_DETAIL_WITH_BODIES
#endif
#endif

#if defined(AUTOKERNEL_IMPLEMENTATION)
#define AK_DETAIL_IS_IMPLEMENTATION
#define AK_DETAIL_BODY __attribute__((used)) inline
#else
#define AK_DETAIL_BODY inline
#endif

/// The inline namespace of those functions. It is named so that a linker error gives the remedy.
#define AK_DETAIL_BODIES define_AUTOKERNEL_IMPLEMENTATION_in_one_file
