// Finds the tensors among a range's arguments, at any depth, and writes their shapes to its key.
#pragma once

#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/ops/tensor_meta.hpp>
#include <autokernel/ops/tensor_traits.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// What `arg` returns. Refers to lvalues and owns temporaries, so it may be kept in a variable.
template <class Name, class Value>
struct NamedArg {
  Name name;
  Value value;
};

template <class Text>
constexpr bool is_text = std::is_convertible_v<const Text&, std::string_view>;

/// Treats a null pointer as an empty string.
template <class Text>
std::string_view text_of(const Text& text) {
  if constexpr (std::is_pointer_v<Text> || std::is_null_pointer_v<Text>) {
    const char* characters = text;
    return characters == nullptr ? "" : characters;
  } else {
    return text;
  }
}

}  // namespace detail

/// Labels a tensor, or a list or tuple of them: `arg("k", t)` gives "k=(2,3)bf16".
template <class Name, class Value>
detail::NamedArg<Name, Value> arg(Name&& name, Value&& value) {
  static_assert(detail::is_text<detail::Bare<Name>>,
                "autokernel: arg takes the name first: write arg(\"k\", tensor)");
  return {std::forward<Name>(name), std::forward<Value>(value)};
}

namespace detail {

// These let the unqualified calls below find the standard functions as well as a type's own.
namespace lookup {
using std::begin;
using std::end;
using std::get;

template <class T>
using Dereferenced = decltype(end(std::declval<const T&>()), *begin(std::declval<const T&>()));
/// The size is checked because `get<0>` on an empty tuple is a hard error, not a SFINAE failure.
template <class T>
using TupleAccess = decltype(get<std::enable_if_t<(std::tuple_size<T>::value > 0), std::size_t>{0}>(
    std::declval<const T&>()));

template <std::size_t Index, class T>
decltype(auto) member(const T& tuple) {
  return get<Index>(tuple);
}
}  // namespace lookup

template <class T>
struct IsNamedArg : std::false_type {};
template <class Name, class Value>
struct IsNamedArg<NamedArg<Name, Value>> : std::true_type {};

template <class T>
using Pointee = Bare<decltype(*std::declval<const T&>())>;
template <class T>
using LikeOptional = std::void_t<decltype(std::declval<const T&>().has_value()), Pointee<T>>;
template <class T>
using LikeSmartPointer =
    std::void_t<typename T::element_type, decltype(std::declval<const T&>().get()), Pointee<T>,
                decltype(static_cast<bool>(std::declval<const T&>()))>;
template <class T>
using LikeReference =
    std::enable_if_t<std::is_same_v<decltype(std::declval<const T&>().get()), typename T::type&>>;
template <class T>
using LikeVariant = decltype(std::declval<const T&>().valueless_by_exception());

/// A list's element type. Prefers `value_type`, since c10::List iterates over proxies.
template <class T, class = void>
struct ElementOf {
  using Type = Bare<lookup::Dereferenced<T>>;
};
template <class T>
struct ElementOf<T, std::enable_if_t<std::is_convertible_v<lookup::Dereferenced<T>,
                                                           const typename T::value_type&>>> {
  using Type = Bare<typename T::value_type>;
};

enum class ArgKind : std::uint8_t {
  other,
  tensor,
  named,
  list,
  tuple,
  nullable,
  reference,
  variant
};

template <class T>
constexpr ArgKind kind_of() {
  if constexpr (is_tensor<T>) {
    return ArgKind::tensor;
  } else if constexpr (std::is_pointer_v<T>) {
    return is_tensor<Bare<std::remove_pointer_t<T>>> ? ArgKind::nullable : ArgKind::other;
  } else if constexpr (IsNamedArg<T>::value) {
    return ArgKind::named;
  } else if constexpr (has<LikeOptional, T> || has<LikeSmartPointer, T>) {
    return ArgKind::nullable;
  } else if constexpr (has<lookup::Dereferenced, T>) {
    return ArgKind::list;
  } else if constexpr (has<lookup::TupleAccess, T>) {
    return ArgKind::tuple;
  } else if constexpr (has<LikeReference, T>) {
    return ArgKind::reference;
  } else {
    return has<LikeVariant, T> ? ArgKind::variant : ArgKind::other;
  }
}

/// Whether a `T` could contain a tensor, so that a list of a million floats is never walked.
/// `Outer` are the enclosing types. They end the recursion for a type that is a list of itself,
/// such as a path or a JSON value.
template <class T, class... Outer>
constexpr bool may_hold_tensor();

template <class Tuple, class... Outer, std::size_t... Indices>
constexpr bool member_may_hold_tensor(std::index_sequence<Indices...> /*indices*/) {
  return (may_hold_tensor<Bare<std::tuple_element_t<Indices, Tuple>>, Tuple, Outer...>() || ...);
}

template <class... Outer, template <class...> class Variant, class... Choices>
constexpr bool choice_may_hold_tensor(const Variant<Choices...>* /*variant*/) {
  return (may_hold_tensor<Bare<Choices>, Outer...>() || ...);
}

template <class T, class... Outer>
constexpr bool may_hold_tensor() {
  constexpr ArgKind kind = (std::is_same_v<T, Outer> || ...) ? ArgKind::other : kind_of<T>();
  if constexpr (kind == ArgKind::named) {
    return may_hold_tensor<Bare<decltype(T::value)>, T, Outer...>();
  } else if constexpr (kind == ArgKind::list) {
    return may_hold_tensor<typename ElementOf<T>::Type, T, Outer...>();
  } else if constexpr (kind == ArgKind::tuple) {
    return member_may_hold_tensor<T, Outer...>(
        std::make_index_sequence<std::tuple_size<T>::value>());
  } else if constexpr (kind == ArgKind::nullable) {
    return may_hold_tensor<Pointee<T>, T, Outer...>();
  } else if constexpr (kind == ArgKind::reference) {
    return may_hold_tensor<Bare<typename T::type>, T, Outer...>();
  } else if constexpr (kind == ArgKind::variant) {
    return choice_may_hold_tensor<T, Outer...>(static_cast<const T*>(nullptr));
  } else {
    return kind == ArgKind::tensor;
  }
}

/// Appends the tensors in `value`, or nothing at all if it has none.
template <class T>
void write_shapes(RangeKey& out, const T& value);

AK_DETAIL_ALWAYS_INLINE void write_shapes(RangeKey& out, const PlainTensor& tensor) {
  tensor.write(out);
}

/// Writes an opening bracket or a label, and removes it again if nothing follows.
class ShapeGroup {
 public:
  template <class Text>
  ShapeGroup(RangeKey& out, KeyToken kind, Text opening) : out_(&out), begin_(out.size()) {
    out.add(kind, opening);
    first_item_ = out.size();
  }

  /// Pass '\0' for no closing bracket.
  void close(char closing) {
    if (out_->size() == first_item_) {
      out_->shrink_to(begin_);
    } else if (closing != '\0') {
      out_->add(KeyToken::closing, closing);
    }
  }

 private:
  RangeKey* out_;
  std::size_t begin_;
  std::size_t first_item_;
};

template <class Tuple, std::size_t... Indices>
void write_tuple(RangeKey& out, const Tuple& tuple, std::index_sequence<Indices...> /*indices*/) {
  ShapeGroup group(out, KeyToken::opening, '(');
  (write_shapes(out, lookup::member<Indices>(tuple)), ...);
  group.close(')');
}

template <class T>
void write_shapes([[maybe_unused]] RangeKey& out, [[maybe_unused]] const T& value) {
  using Type = Bare<T>;
  constexpr ArgKind kind = may_hold_tensor<Type>() ? kind_of<Type>() : ArgKind::other;
  if constexpr (kind == ArgKind::tensor) {
    write_tensor(out, value);
  } else if constexpr (kind == ArgKind::named) {
    ShapeGroup group(out, KeyToken::label, text_of(value.name));
    write_shapes(out, value.value);
    group.close('\0');
  } else if constexpr (kind == ArgKind::list) {
    ShapeGroup group(out, KeyToken::opening, '[');
    for (auto&& element : value) write_shapes<typename ElementOf<Type>::Type>(out, element);
    group.close(']');
  } else if constexpr (kind == ArgKind::tuple) {
    write_tuple(out, value, std::make_index_sequence<std::tuple_size<Type>::value>());
  } else if constexpr (kind == ArgKind::nullable) {
    if (value) write_shapes(out, *value);
  } else if constexpr (kind == ArgKind::reference) {
    write_shapes(out, value.get());
  } else if constexpr (kind == ArgKind::variant) {
    if (value.valueless_by_exception()) return;
    visit([&out](const auto& choice) { write_shapes(out, choice); }, value);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#ifdef FMT_VERSION
template <class Name, class Value>
struct fmt::formatter<autokernel::detail::NamedArg<Name, Value>>
    : autokernel::detail::TextFormatter {
  template <class Context>
  auto format(const autokernel::detail::NamedArg<Name, Value>& named, Context& context) const {
    autokernel::detail::RangeKey key;
    autokernel::detail::write_shapes(key, named);
    return format_as_name(key, context);
  }
};
#endif
