// The library's version, and the namespaces that keep unlike builds apart in one program.
#pragma once

#define AUTOKERNEL_VERSION "0.1.0"

#define AK_DETAIL_QUOTE_AS_IS(...) #__VA_ARGS__
#define AK_DETAIL_QUOTE(...) AK_DETAIL_QUOTE_AS_IS(__VA_ARGS__)

#define AK_DETAIL_NAMESPACE_BEGIN \
  namespace autokernel {          \
  inline namespace v1 {
#define AK_DETAIL_NAMESPACE_END \
  }                             \
  }

// Whatever is defined differently under a build switch goes in `inline namespace AK_DETAIL_MODE`.
// Plain values (Profile, TensorMeta) stay outside it, so they can pass between such builds.
#if defined(AUTOKERNEL_DISABLE)
#define AK_DETAIL_MODE disabled
#else
#define AK_DETAIL_MODE enabled
#endif
