// The library's version, and the namespaces that keep unlike builds apart in one program.
#pragma once

#if __cplusplus < 201703L
#error "autokernel needs C++17: add -std=c++17"
#endif

#define AUTOKERNEL_VERSION "0.3.0"

#define AK_DETAIL_QUOTE_AS_IS(...) #__VA_ARGS__
#define AK_DETAIL_QUOTE(...) AK_DETAIL_QUOTE_AS_IS(__VA_ARGS__)

// Each release has symbols of its own, or the linker would mix the inline functions of two.
#define AK_DETAIL_NAMESPACE_BEGIN \
  namespace autokernel {          \
  inline namespace v1 {           \
  inline namespace r0_3_0 {
#define AK_DETAIL_NAMESPACE_END \
  }                             \
  }                             \
  }

// Whatever is defined differently under a build switch goes in `inline namespace AK_DETAIL_MODE`.
// Plain values (Profile, TensorMeta) stay outside it, so they can pass between such builds.
#if defined(AUTOKERNEL_DISABLE)
#define AK_DETAIL_MODE disabled
#else
#define AK_DETAIL_MODE enabled
#endif

// Sessions, the report and the file writer are most of the library's compile time, so they are
// reached through a few functions, whose bodies a file may leave out. nvcc's device pass always
// does.
#if !defined(AUTOKERNEL_DISABLE) && !defined(__CUDA_ARCH__) && \
    (!defined(AUTOKERNEL_SEPARATE) || defined(AUTOKERNEL_IMPLEMENTATION))
#define AK_DETAIL_WITH_BODIES
#endif

#if defined(AUTOKERNEL_IMPLEMENTATION)
#define AK_DETAIL_IS_IMPLEMENTATION
#define AK_DETAIL_BODY __attribute__((used)) inline
#else
#define AK_DETAIL_BODY inline
#endif

/// The inline namespace of those functions. A linker that misses them thus says what to do.
#define AK_DETAIL_BODIES define_AUTOKERNEL_IMPLEMENTATION_in_one_file
