// Redefines the load and store macros for AUTOKERNEL_DEEP, so that they pass their addresses to the
// GPU's or the emulator's `probe.request(access, size)`.
#pragma once

#include <autokernel/detail/device/expressions.hpp>
#include <autokernel/detail/device/probes.hpp>
#include <autokernel/detail/device/qualifiers.hpp>
#include <autokernel/detail/device/request_row.hpp>

#ifdef __CUDA_ARCH__
#include <autokernel/detail/device/gpu.hpp>
#endif

#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One lane's part in a load or a store.
struct Access {
  const void* address = nullptr;  ///< null if there is none, as for a proxy
  unsigned on = 0;                ///< not a bool, which nvcc would pack into a byte and unpack
  Space space = Space::global;    ///< determined early, while it is a compile-time constant
};

AK_DETAIL_HOST_DEVICE Access access_of(const void* address, bool on) {
#ifdef __CUDA_ARCH__
  return {address, on ? 1U : 0U, space_of(address)};
#else
  return {address, on ? 1U : 0U, Space::global};
#endif
}

template <class Pointer>
AK_DETAIL_HOST_DEVICE const void* address_in([[maybe_unused]] const Pointer& pointer) {
  if constexpr (std::is_convertible_v<const Pointer&, const volatile void*>) {
    return const_cast<const void*>(static_cast<const volatile void*>(pointer));
  } else {
    return nullptr;
  }
}

template <class Reference>
AK_DETAIL_HOST_DEVICE Access
access_to([[maybe_unused]] std::remove_reference_t<Reference>& element) {
  if constexpr (std::is_lvalue_reference_v<Reference>) {
    return access_of(address_in(&reinterpret_cast<const volatile char&>(element)), true);
  } else {
    return {nullptr, 1, Space::other};
  }
}

// An expression cannot declare a variable. So each arm of the conditional in AK_LOAD and AK_STORE
// returns its Access, which is counted after the arms have reconverged.

template <class T>
struct Fetched {
  T value;
  Access access;
};

template <class Reference>
AK_DETAIL_HOST_DEVICE Fetched<Loaded<Reference>> fetch(Reference&& element) {
  return {static_cast<Loaded<Reference>>(static_cast<Reference&&>(element)),
          access_to<Reference>(element)};
}

template <class AnyProbe, class T>
AK_DETAIL_HOST_DEVICE T count_load(const AnyProbe& probe, Fetched<T>&& fetched) {
  probe.request(fetched.access, {sizeof(T), 0});
  return static_cast<T&&>(fetched.value);
}

/// The left side of AK_STORE's assignment.
template <class Reference>
struct Target {
  using T = Loaded<Reference>;
  struct Unused {};
  Reference&& element;

  // NOLINTBEGIN(*-unconventional-assign-operator, *-c-copy-assignment-signature)
  /// Not a template, so that a literal converts as it would in the plain code.
  AK_DETAIL_HOST_DEVICE Access operator=(std::conditional_t<std::is_scalar_v<T>, T, Unused> value) {
    return assign(value);
  }

  template <class From, std::enable_if_t<!std::is_scalar_v<T> && is_plain_number<From>, int> = 0>
  AK_DETAIL_HOST_DEVICE Access operator=(From value) {
    return assign(value);
  }

  template <class From,
            std::enable_if_t<!std::is_scalar_v<T> && !is_plain_number<Loaded<From>>, int> = 0>
  AK_DETAIL_HOST_DEVICE Access operator=(From&& value) {
    return assign(static_cast<From&&>(value));
  }
  // NOLINTEND(*-unconventional-assign-operator, *-c-copy-assignment-signature)

  template <class From>
  AK_DETAIL_HOST_DEVICE Access assign(From&& value) {
    static_cast<Reference&&>(element) = static_cast<From&&>(value);
    return access_to<Reference>(element);
  }
};

template <class Reference>
AK_DETAIL_HOST_DEVICE Target<Reference> target(Reference&& element) {
  return {static_cast<Reference&&>(element)};
}

/// The probe of an AK_READ or an AK_WRITE, bound to its address.
template <class AnyProbe>
struct ProbeAt {
  const AnyProbe& probe;
  const void* address;

  AK_DETAIL_HOST_DEVICE void element(bool on, ElementSize size) const {
    probe.request(access_of(address, on), size);
  }
};

/// These two overloads correspond to those of access() in expressions.hpp.
template <class AnyProbe, class Pointer, class Bytes = WholePointee,
          std::enable_if_t<!std::is_const_v<std::remove_reference_t<Pointer>>, int> = 0>
AK_DETAIL_HOST_DEVICE std::decay_t<Pointer> access_at(AnyProbe&& probe, Pointer&& pointer,
                                                      Bytes bytes = {}, MaskArgument mask = true) {
  count_access<std::decay_t<Pointer>>(ProbeAt<Loaded<AnyProbe>>{probe, address_in(pointer)}, bytes,
                                      mask.value);
  return static_cast<Pointer&&>(pointer);
}

template <class AnyProbe, class Pointer, class Bytes = WholePointee>
AK_DETAIL_HOST_DEVICE Pointer access_at(const AnyProbe& probe, Pointer pointer, Bytes bytes = {},
                                        MaskArgument mask = true) {
  count_access<Pointer>(ProbeAt<AnyProbe>{probe, address_in(pointer)}, bytes, mask.value);
  return pointer;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#undef AK_DETAIL_ACCESS
#define AK_DETAIL_ACCESS(...) ::autokernel::detail::access_at(__VA_ARGS__)

#define AK_DETAIL_LOADED(ptr) ::autokernel::detail::Loaded<decltype(*(ptr))>

#undef AK_DETAIL_LOAD
#define AK_DETAIL_LOAD(probe, ptr, mask, ...)                            \
  ::autokernel::detail::count_load(                                      \
      probe, static_cast<bool>(mask)                                     \
                 ? ::autokernel::detail::fetch(*(ptr))                   \
                 : ::autokernel::detail::Fetched<AK_DETAIL_LOADED(ptr)>{ \
                       ::autokernel::detail::Other<AK_DETAIL_LOADED(ptr)>{__VA_ARGS__}.value, {}})

#undef AK_DETAIL_PLAIN_LOAD
#define AK_DETAIL_PLAIN_LOAD(probe, ptr, nothing) \
  ::autokernel::detail::count_load(probe, ::autokernel::detail::fetch(*(ptr)))

#undef AK_DETAIL_STORE
#define AK_DETAIL_STORE(probe, ptr, value, ...)                                                   \
  (probe).request(static_cast<bool>(__VA_ARGS__) ? ::autokernel::detail::target(*(ptr)) = (value) \
                                                 : ::autokernel::detail::Access{},                \
                  {sizeof(*(ptr)), 0})
