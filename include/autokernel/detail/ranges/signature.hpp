// Builds the part of an op's name that comes before the shapes, such as "Softmax(x, out)".
#pragma once

#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/ranges/shapes.hpp>
#include <autokernel/detail/ranges/type_name.hpp>
#include <autokernel/ops/tensor_traits.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline std::string parameter_list(std::initializer_list<std::string_view> printed_types) {
  std::string list;
  for (const std::string_view type : printed_types)
    names::join(list, ", ", TypeNameTidier::tidy(type));
  return '(' + list + ')';
}

template <class... Types>
struct Parameters {
  static std::string text() { return parameter_list({raw_type_name<Types>()...}); }
};

// Never defined. A pointer to a noexcept function converts to the one without.
template <class Result, class... Types>
Parameters<Types...> parameters_of(Result (*)(Types...));
#define AK_DETAIL_PARAMETERS_OF(...)                   \
  template <class Result, class Class, class... Types> \
  Parameters<Types...> parameters_of(Result (Class::*)(Types...) __VA_ARGS__)
AK_DETAIL_PARAMETERS_OF();
AK_DETAIL_PARAMETERS_OF(&);
AK_DETAIL_PARAMETERS_OF(&&);
AK_DETAIL_PARAMETERS_OF(const);
AK_DETAIL_PARAMETERS_OF(const&);
AK_DETAIL_PARAMETERS_OF(const&&);
#undef AK_DETAIL_PARAMETERS_OF

// These do not match a function that is overloaded, a template or private.
template <class Op>
using ForwardParameters = decltype(parameters_of(std::declval<decltype(&Op::forward)>()));
template <class Op>
using CallParameters = decltype(parameters_of(std::declval<decltype(&Op::operator())>()));
template <class Op>
using SignatureAddress = decltype(&Op::signature);
template <class Op>
using SignatureText = std::enable_if_t<!std::is_member_pointer_v<SignatureAddress<Op>> &&
                                       is_text<Bare<decltype(Op::signature)>>>;

template <class Op>
std::string signature_of() {
  static_assert(has<SignatureText, Op> || !has<SignatureAddress, Op>,
                "autokernel: declare it as `static constexpr auto signature = \"(x, out)\";`");
  if constexpr (has<SignatureText, Op>) {
    const std::string text(text_of(Op::signature));
    return names::starts_with(text, "(") ? text : '(' + text + ')';
  } else if constexpr (has<ForwardParameters, Op>) {
    return ForwardParameters<Op>::text();
  } else if constexpr (has<CallParameters, Op>) {
    return CallParameters<Op>::text();
  } else {
    return "()";
  }
}

/// This is a class because nvcc rejects a visibility attribute on a function template that is
/// instantiated with a type of internal linkage.
struct AK_DETAIL_PER_OBJECT Titles {
  /// Computed on first use and never freed, so that a static destructor may open a range.
  template <class Op>
  static std::string_view of() {
    static const std::string* const title = new std::string(type_name<Op>() + signature_of<Op>());
    return *title;
  }
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
