// Redefines the macros' internals to count, through the GPU's or the emulator's
// AK_DETAIL_PROBE(counter, text). It may be included after device.hpp, so the order of a user's
// includes does not matter.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/device/macros.hpp>
#include <autokernel/detail/device/qualifiers.hpp>
#include <autokernel/detail/device/table.hpp>

#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// AK_KERNEL's arguments.
struct KernelValues {
  const char* names;
  unsigned short count;
  long long values[3];
  u64 hash;
};

/// Takes the values in a separate call, since C++17 cannot drop the comma before empty __VA_ARGS__.
struct KernelValuesOf {
  const char* names;

  template <class... Values>
  AK_DETAIL_HOST_DEVICE KernelValues operator()(Values... values) const {
    static_assert(sizeof...(Values) <= 3, "AK_KERNEL takes at most three values: combine some");
    static_assert((... && (std::is_integral_v<Values> || std::is_enum_v<Values>)),
                  "AK_KERNEL takes integers that are the same across the grid, such as sizes");
    // Narrow values are not sign-extended, which would cost every thread a few instructions.
    const u64 bits[3] = {
        static_cast<std::conditional_t<sizeof(Values) <= 4, unsigned, u64>>(values)...};
    // With these factors, home_index() spreads values that go in steps of any power of two.
    const u64 hash = bits[0] * scramble(513) + bits[1] * scramble(8) + bits[2] * scramble(9);
    return {names, sizeof...(Values), {static_cast<long long>(values)...}, hash};
  }
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END

/// Describes a macro to the host; counters/site_text.hpp parses it. The counter only orders the
/// macros of one line, so units in which it has different values still generate the same code.
#define AK_DETAIL_TEXT(counter, kind, macro) \
  kind "\n" AK_DETAIL_QUOTE(__LINE__) "\n" AK_DETAIL_QUOTE(counter) "\n" __FILE__ "\n" macro

#undef AK_DETAIL_SITE
#define AK_DETAIL_SITE(kind, macro) AK_DETAIL_SITE_AT(__COUNTER__, kind, macro)
#define AK_DETAIL_SITE_AT(counter, kind, macro) \
  (AK_DETAIL_PROBE(counter, AK_DETAIL_TEXT(counter, kind, macro)))

#undef AK_DETAIL_ACCESS
#define AK_DETAIL_ACCESS AK_DETAIL_CALL_ACCESS

#undef AK_DETAIL_TEST
#define AK_DETAIL_TEST(probe, on, bytes) (probe).element(on, {bytes, 0})

#ifndef AUTOKERNEL_DISABLE_LOOPS
#undef AK_DETAIL_LOOP
#define AK_DETAIL_LOOP(kind, macro, ...) AK_DETAIL_GUARDED(__COUNTER__, kind, macro, __VA_ARGS__)
#undef AK_DETAIL_PRAGMA_LOOP
#define AK_DETAIL_PRAGMA_LOOP(kind, macro, pragma, ...) \
  AK_DETAIL_GUARDED(__COUNTER__, kind, macro, AK_DETAIL_UNROLL(pragma) __VA_ARGS__)
// Every `if` has its `else`, so the user's body and any `else` after it bind as for a plain loop.
#define AK_DETAIL_GUARDED(counter, kind, macro, ...)                                 \
  if (auto AK_DETAIL_GUARD(counter) =                                                \
          ::autokernel::detail::guard_loop(AK_DETAIL_SITE_AT(counter, kind, macro)); \
      false) {                                                                       \
  } else                                                                             \
    __VA_ARGS__ if (AK_DETAIL_GUARD(counter).trip(); false) {}                       \
  else
#define AK_DETAIL_GUARD(counter) ak_detail_loop_##counter
#endif
