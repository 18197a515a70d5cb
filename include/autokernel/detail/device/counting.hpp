// Routes each macro's counts to the enclosing scope, or directly to the table if there is none.
#pragma once

#include <autokernel/detail/device/probes.hpp>
#include <autokernel/detail/device/qualifiers.hpp>
#include <autokernel/detail/device/scope.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/device/unscoped.hpp>

/// The macros' default scope, which AK_KERNEL and AK_SCOPE shadow with a local ScopeHandle.
enum AkDetailNoScope : unsigned char { ak_detail_scope };

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Copyable, unlike the scope, so that lambdas may capture it by value or by reference. `Base` is
/// `__COUNTER__` at the start of the scope; a macro's slot follows from its own `__COUNTER__`.
template <int Base, class AnyScope>
struct ScopeHandle {
  AnyScope* scope;
};

/// A macro's slot. An index of `slots_per_scope` or more means that it has none.
template <int Counter, class Handle>
struct SlotOf {
  static constexpr unsigned index = slots_per_scope;
};

template <int Counter, int Base, class AnyScope>
struct SlotOf<Counter, ScopeHandle<Base, AnyScope>> {
  static constexpr unsigned index = static_cast<unsigned>(Counter - Base - 1);
};

/// The temporary through which one thread counts one execution of a macro.
template <int Counter, class Handle>
struct Probe {
  Handle handle;
  const char* text;
  const char* function;

  /// Counts one element, and returns `on`.
  AK_DETAIL_HOST_DEVICE bool element(bool on, [[maybe_unused]] ElementSize size) const {
#ifdef __CUDA_ARCH__
    if constexpr (slot < slots_per_scope) {
      handle.scope->template count_element<slot>(text, on, size);
    } else {
      record_element<0>(unscoped_id(text, function), text, on, size);
    }
#endif
    return on;
  }

  /// Counts one entry of a loop.
  AK_DETAIL_HOST_DEVICE void loop([[maybe_unused]] u64 trips) const {
#ifdef __CUDA_ARCH__
    if constexpr (slot < slots_per_scope) {
      handle.scope->template count_loop<slot>(text, trips);
    } else {
      record_unscoped_loop(text, function, trips);
    }
#endif
  }

  static constexpr unsigned slot = SlotOf<Counter, Handle>::index;
};

template <int Counter, class Handle>
AK_DETAIL_HOST_DEVICE Probe<Counter, Handle> probe_at(Handle handle, const char* text,
                                                      const char* function) {
  return {handle, text, function};
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#define AK_DETAIL_PROBE(counter, text) \
  ::autokernel::detail::probe_at<counter>(ak_detail_scope, text, __PRETTY_FUNCTION__)

#define AK_DETAIL_COUNTS(is_kernel, ...) \
  ::autokernel::detail::Scope<is_kernel> ak_detail_counts(ak_detail_histograms, __VA_ARGS__)

// One for each of `slots_per_scope`, which the type of Scope::Histograms checks.
#define AK_DETAIL_FIVE(x) x, x, x, x, x
#define AK_DETAIL_TEN(x) AK_DETAIL_FIVE(x), AK_DETAIL_FIVE(x)
#define AK_DETAIL_EACH_SLOT(x) AK_DETAIL_TEN(x), AK_DETAIL_TEN(x), AK_DETAIL_TEN(x)

#define AK_DETAIL_OPEN_SCOPE(counter, is_kernel, ...)                                           \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                 \
      const ::autokernel::detail::HistogramReference ak_detail_histograms[] = {                 \
          AK_DETAIL_EACH_SLOT({::autokernel::detail::HistogramReference::Histogram()})};        \
  AK_DETAIL_COUNTS(is_kernel, __VA_ARGS__);                                                     \
  [[maybe_unused]] const ::autokernel::detail::ScopeHandle<counter, decltype(ak_detail_counts)> \
      ak_detail_scope{&ak_detail_counts};                                                       \
  _Pragma("GCC diagnostic pop") static_cast<void>(0)

#undef AK_DETAIL_KERNEL
// The static variable's address identifies the instantiation. Names are ambiguous for lambdas.
#define AK_DETAIL_KERNEL(names, ...)                                                     \
  static double ak_detail_kernel;                                                        \
  AK_DETAIL_OPEN_SCOPE(                                                                  \
      __COUNTER__, true, reinterpret_cast<::autokernel::detail::u64>(&ak_detail_kernel), \
      __PRETTY_FUNCTION__, ::autokernel::detail::KernelValuesOf{names}(__VA_ARGS__))

#undef AK_DETAIL_SCOPE
#define AK_DETAIL_SCOPE() AK_DETAIL_SCOPE_AT(AK_DETAIL_TEXT(__COUNTER__, "", ""))
#define AK_DETAIL_SCOPE_AT(text)                                                     \
  AK_DETAIL_OPEN_SCOPE(__COUNTER__, false,                                           \
                       ::autokernel::detail::location_id(text, __PRETTY_FUNCTION__), \
                       __PRETTY_FUNCTION__)
