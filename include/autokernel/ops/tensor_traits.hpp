// Which types are tensors: the user's own, and those of other libraries, known by their members.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/ops/dtype.hpp>
#include <autokernel/ops/tensor_meta.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

template <template <class> class Expression, class T, class = void>
struct Detect : std::false_type {};
template <template <class> class Expression, class T>
struct Detect<Expression, T, std::void_t<Expression<T>>> : std::true_type {};

/// Whether `Expression<T>` is well formed.
template <template <class> class Expression, class T>
constexpr bool has = Detect<Expression, T>::value;

template <class T>
using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

/// Lets a table be written as names, which become DTypes at compile time.
struct ConstantDType {
  // NOLINTNEXTLINE(google-explicit-constructor, hicpp-explicit-conversions): for braced lists
  constexpr ConstantDType(const char* name) : dtype(DType::custom(name)) {}
  DType dtype;
};

/// By c10::ScalarType's numbers, which PyTorch's file format depends on and so never change.
AK_DETAIL_PER_OBJECT inline DType dtype_of_torch(int scalar_type) {
  static constexpr ConstantDType known[] = {
      "u8",      "i8",          "i16",         "i32",   "i64",      "fp16",      // 0
      "fp32",    "fp64",        "c32",         "c64",   "c128",     "bool",      // 6
      "qint8",   "quint8",      "qint32",      "bf16",  "quint4x2", "quint2x4",  // 12
      "bits1x8", "bits2x4",     "bits4x2",     "bits8", "bits16",   "fp8e5m2",   // 18
      "fp8e4m3", "fp8e5m2fnuz", "fp8e4m3fnuz", "u16",   "u32",      "u64",       // 24
      "u1",      "u2",          "u3",          "u4",    "u5",       "u6",        // 30
      "u7",      "i1",          "i2",          "i3",    "i4",       "i5",        // 36
      "i6",      "i7",          "fp8e8m0",     "fp4x2"};                         // 42
  const auto index = static_cast<std::size_t>(scalar_type);
  if (index < std::extent_v<decltype(known)>) return known[index].dtype;
  NameBuffer name;
  write_text(name, "dtype");
  write_text(name, fmt::format_int(scalar_type).c_str());
  return DType::custom({name.data(), name.size()});
}

/// By the fields of a DLDataType. Vector types end in their lanes: "fp32x4".
AK_DETAIL_PER_OBJECT inline DType dtype_of_dlpack(unsigned code, unsigned bits, unsigned lanes) {
  if (lanes == 1) {  // the common ones need no formatting
    if (code == 2 && bits == 32) return DType::fp32;
    if (code == 2 && bits == 16) return DType::fp16;
    if (code == 4 && bits == 16) return DType::bf16;
  }
  constexpr const char* families[] = {"i", "u", "fp", "handle", "bf", "c"};  // then the bits
  constexpr const char* formats[] = {"bool",    "fp8e3m4",     "fp8e4m3ieee", "fp8e4m3b11fnuz",
                                     "fp8e4m3", "fp8e4m3fnuz", "fp8e5m2",     "fp8e5m2fnuz",
                                     "fp8e8m0", "fp6e2m3",     "fp6e3m2",     "fp4"};
  constexpr std::size_t family_count = std::extent_v<decltype(families)>;
  NameBuffer name;
  const auto write_numbered = [&](const char* prefix, unsigned number) {
    write_text(name, prefix);
    write_text(name, fmt::format_int(number).c_str());
  };
  if (code < family_count) {
    write_numbered(families[code], bits);
  } else if (code - family_count < std::extent_v<decltype(formats)>) {
    write_text(name, formats[code - family_count]);
  } else {
    write_numbered("dtype", code);
  }
  if (lanes > 1) write_numbered("x", lanes);
  return DType::custom({name.data(), name.size()});
}

/// `Float` is 6 in c10::ScalarType. Another library's numbers would mislead `dtype_of_torch`.
template <class T>
using LikeTorchTensor =
    decltype(std::begin(std::declval<const T&>().sizes()),
             std::enable_if_t<static_cast<int>(
                                  Bare<decltype(std::declval<const T&>().scalar_type())>::Float) ==
                              6>());
template <class T>
using DefinedQuery = decltype(std::declval<const T&>().defined());
template <class T>
using NestedQuery = decltype(std::declval<const T&>().is_nested(), std::declval<const T&>().dim());
template <class T>
using LikeDlTensor =
    decltype(std::declval<const T&>().shape[std::declval<const T&>().ndim] +
             std::declval<const T&>().dtype.code + std::declval<const T&>().dtype.bits +
             std::declval<const T&>().dtype.lanes);
template <class T>
using LikeManagedDlTensor = LikeDlTensor<decltype(T::dl_tensor)>;
template <class T>
using LikeMdspan = std::void_t<typename T::value_type, typename T::extents_type,
                               decltype(std::declval<const T&>().extent(T::rank()))>;

template <class T>
TensorMeta meta_of_torch(const T& value) {
  if constexpr (has<DefinedQuery, T>) {
    if (!value.defined()) return {};
  }
  const DType dtype = dtype_of_torch(static_cast<int>(value.scalar_type()));
  if constexpr (has<NestedQuery, T>) {
    if (value.is_nested()) {  // ragged, so sizes() would throw
      return {std::vector<std::int64_t>(static_cast<std::size_t>(value.dim()), -1), dtype};
    }
  }
  return {value.sizes(), dtype};
}

template <class T>
TensorMeta meta_of_dlpack(const T& value) {
  if (value.ndim > 0 && value.shape == nullptr) return {};
  return {value.shape, value.ndim,
          dtype_of_dlpack(value.dtype.code, value.dtype.bits, value.dtype.lanes)};
}

template <class T, std::size_t... Axes>
TensorMeta meta_of_mdspan([[maybe_unused]] const T& value, std::index_sequence<Axes...> /*axes*/) {
  return TensorMeta({Extent(value.extent(Axes))...}, dtype_of<typename T::value_type>());
}

template <class T>
constexpr bool is_known_tensor =
    std::is_same_v<T, TensorMeta> || has<LikeTorchTensor, T> || has<LikeDlTensor, T> ||
    has<LikeManagedDlTensor, T> || has<LikeMdspan, T>;

/// The base of `tensor_traits` when it is not specialised.
struct NotATensor {};

template <class T>
struct KnownTensor {
  static TensorMeta meta(const T& value) {
    if constexpr (std::is_same_v<T, TensorMeta>) {
      return value;
    } else if constexpr (has<LikeTorchTensor, T>) {
      return meta_of_torch(value);
    } else if constexpr (has<LikeDlTensor, T>) {
      return meta_of_dlpack(value);
    } else if constexpr (has<LikeManagedDlTensor, T>) {
      return meta_of_dlpack(value.dl_tensor);
    } else {
      return meta_of_mdspan(value, std::make_index_sequence<T::rank()>());
    }
  }
};

}  // namespace detail

/// Makes `T` a tensor: specialise it with `static TensorMeta meta(const T&)`, which may return `{}`
/// for "no tensor". The second parameter is for `std::enable_if_t`. A specialisation overrides the
/// built-in support for at::Tensor, DLTensor and mdspan.
template <class T, class = void>
struct tensor_traits  // NOLINT(readability-identifier-naming): named like the standard's traits
    : std::conditional_t<detail::is_known_tensor<T>, detail::KnownTensor<T>, detail::NotATensor> {};

namespace detail {

template <class T>
constexpr bool is_tensor = !std::is_base_of_v<NotATensor, tensor_traits<T>>;

template <class T>
using MetaQuery = std::enable_if_t<
    std::is_convertible_v<decltype(tensor_traits<T>::meta(std::declval<const T&>())), TensorMeta>>;

template <class T>
void write_tensor(RangeKey& out, const T& value) {
  static_assert(has<MetaQuery, T>,
                "autokernel: give tensor_traits<T> a public `static TensorMeta meta(const T&)`");
  if constexpr (std::is_same_v<T, TensorMeta>) {
    write_meta(out, value);
  } else if constexpr (has<MetaQuery, T>) {
    PlainTensor(tensor_traits<T>::meta(value)).write(out);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
