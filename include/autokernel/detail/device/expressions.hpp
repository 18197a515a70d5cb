// The helpers that the macros expand to whether or not counting is enabled.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/device/qualifiers.hpp>

#include <type_traits>

struct __half;         // NOLINT(bugprone-reserved-identifier): CUDA's
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier): CUDA's

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <class Reference>
using Loaded = std::remove_cv_t<std::remove_reference_t<Reference>>;

/// These must be passed by value: device code may read a `constexpr` number that is declared
/// outside it, but cannot bind a reference to one.
template <class T>
constexpr bool is_plain_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// A float that makes argument-dependent lookup search the namespace of `T`, so that we can call
/// CUDA's conversions without including their headers.
template <class T>
struct FloatFor {
  float value;
  AK_DETAIL_HOST_DEVICE operator float() const { return value; }
};

/// AK_LOAD's `other` as a `T`: zero if left out. Numbers become half and bfloat16 even where those
/// types' own conversions are switched off, as they are in PyTorch builds.
template <class T>
struct Other {
  T value;

  AK_DETAIL_HOST_DEVICE Other() : value() {}
  AK_DETAIL_HOST_DEVICE Other(std::conditional_t<std::is_scalar_v<T>, T, const T&> other)
      : value(other) {}

  template <class From, std::enable_if_t<!std::is_pointer_v<T> && is_plain_number<From>, int> = 0>
  AK_DETAIL_HOST_DEVICE Other(From other) : value(convert(other)) {}

  template <class From, std::enable_if_t<!std::is_pointer_v<T> && !is_plain_number<From>, int> = 0>
  AK_DETAIL_HOST_DEVICE Other(const From& other) : value(convert(other)) {}

 private:
  template <class From>
  AK_DETAIL_HOST_DEVICE static T convert(const From& other) {
    if constexpr (std::is_same_v<T, ::__half> && std::is_arithmetic_v<From>) {
      return __float2half(FloatFor<T>{static_cast<float>(other)});
    } else if constexpr (std::is_same_v<T, ::__nv_bfloat16> && std::is_arithmetic_v<From>) {
      return __float2bfloat16(FloatFor<T>{static_cast<float>(other)});
    } else {
      static_assert(std::is_constructible_v<T, const From&>,
                    "AK_LOAD's third argument must convert to the loaded type; omit it for zero");
      return static_cast<T>(other);
    }
  }
};

/// The bytes of an element: one part comes from its type, and the other from the user.
struct ElementSize {
  unsigned long long fixed;
  unsigned long long given;
  bool is_given = false;  ///< if so, it may differ between lanes
};

/// Replaces a Probe where nothing is counted.
struct NoProbe {
  AK_DETAIL_HOST_DEVICE static bool element(bool on, ElementSize /*size*/) { return on; }
};

/// Counts an AK_READ or an AK_WRITE. Overloading handles their optional arguments.
template <class Pointer, class AnyProbe, class Bytes>
AK_DETAIL_HOST_DEVICE void count_access(const AnyProbe& probe, Bytes bytes, bool mask) {
  static_assert(std::is_integral_v<Bytes> && !std::is_same_v<Bytes, bool>,
                "AK_READ and AK_WRITE take (pointer, bytes, mask): put the size before the mask");
  probe.element(mask, {0, static_cast<unsigned long long>(bytes), true});
}

/// No size was given.
struct WholePointee {};

template <class Pointer, class AnyProbe>
AK_DETAIL_HOST_DEVICE void count_access(const AnyProbe& probe, WholePointee /*bytes*/, bool mask) {
  static_assert(
      std::is_pointer_v<Pointer> && !std::is_void_v<std::remove_pointer_t<Pointer>>,
      "AK_READ and AK_WRITE need a size for a void pointer, or for a value that is not a pointer");
  probe.element(mask, {sizeof(std::remove_pointer_t<Pointer>), 0});
}

/// Accepts any type that an `if` condition accepts.
struct MaskArgument {
  bool value;

  template <class T, std::enable_if_t<is_plain_number<T>, int> = 0>
  AK_DETAIL_HOST_DEVICE MaskArgument(T mask) : value(static_cast<bool>(mask)) {}
  template <class T, std::enable_if_t<!is_plain_number<T>, int> = 0>
  AK_DETAIL_HOST_DEVICE MaskArgument(const T& mask) : value(static_cast<bool>(mask)) {}
};

/// Takes a reference, or else nvcc can lose the pointer's alias information and emit other loads.
template <class AnyProbe, class Pointer, class Bytes = WholePointee,
          std::enable_if_t<!std::is_const_v<std::remove_reference_t<Pointer>>, int> = 0>
AK_DETAIL_HOST_DEVICE std::decay_t<Pointer> access(AnyProbe&& probe, Pointer&& pointer,
                                                   Bytes bytes = {}, MaskArgument mask = true) {
  count_access<std::decay_t<Pointer>>(probe, bytes, mask.value);
  return static_cast<Pointer&&>(pointer);
}

/// Chosen only for a constant pointer, to which device code may be unable to bind a reference.
template <class AnyProbe, class Pointer, class Bytes = WholePointee>
AK_DETAIL_HOST_DEVICE Pointer access(const AnyProbe& probe, Pointer pointer, Bytes bytes = {},
                                     MaskArgument mask = true) {
  count_access<Pointer>(probe, bytes, mask.value);
  return pointer;
}

/// Counts a loop's trips, and reports them however the loop is left.
template <class AnyProbe>
class LoopGuard {
 public:
  AK_DETAIL_HOST_DEVICE explicit LoopGuard(const AnyProbe& probe) : probe_(probe) {}
  AK_DETAIL_HOST_DEVICE ~LoopGuard() { probe_.loop(trips_); }
  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;

  AK_DETAIL_HOST_DEVICE void trip() { ++trips_; }

 private:
  AnyProbe probe_;
  unsigned long long trips_ = 0;
};

template <class AnyProbe>
AK_DETAIL_HOST_DEVICE LoopGuard<AnyProbe> guard_loop(const AnyProbe& probe) {
  return LoopGuard<AnyProbe>(probe);
}

/// Only named inside `sizeof`, to use AK_KERNEL's values without evaluating them.
template <class... Values>
AK_DETAIL_HOST_DEVICE char use_unevaluated(Values... /*values*/) {
  return 0;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
