// The element type of a tensor, and which one a C++ type stands for.
#pragma once

#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/detail/ranges/type_name.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class PlainTensor;  // ops/tensor_meta.hpp

/// A dtype name up to this size is held in the DType itself.
constexpr std::size_t short_dtype_size = 23;

/// A copy of `name` that is never freed, made once for each distinct name. Any thread may call it.
AK_DETAIL_PER_OBJECT inline const std::string* keep_dtype_name(std::string_view name) {
  struct Kept {
    std::string name;
    Kept* next;
  };
  static Kept* newest = nullptr;
  Kept* first = load_shared(newest);
  for (const Kept* kept = first; kept != nullptr; kept = kept->next) {
    if (kept->name == name) return &kept->name;
  }
  auto* fresh = new Kept{std::string(name), first};
  while (!__atomic_compare_exchange_n(&newest, &fresh->next, fresh, false, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
  return &fresh->name;
}

}  // namespace detail

/// The element type of a tensor. It consists only of a name, which it owns.
class DType {
 public:
  // Per object, because the loader never unloads a library that exports an inline variable.
  AK_DETAIL_PER_OBJECT static const DType fp64, fp32, tf32, fp16, bf16, fp8e4m3, fp8e5m2, fp4;
  AK_DETAIL_PER_OBJECT static const DType i64, i32, i16, i8, i4, u64, u32, u16, u8;
  AK_DETAIL_PER_OBJECT static const DType boolean, c64, c128;

  /// Unknown: its name is empty.
  constexpr DType() = default;

  /// Any other type, such as "q4_K". `name` is copied.
  static constexpr DType custom(std::string_view name) {
    DType dtype;
    if (name.size() > detail::short_dtype_size) {
      dtype.long_name_ = detail::keep_dtype_name(name);
    } else {
      for (const char c : name) dtype.short_name_[dtype.short_size_++] = c;
      dtype.packed_name_ = detail::pack_name(name);
    }
    return dtype;
  }

  /// Lasts as long as this object.
  [[nodiscard]] constexpr std::string_view name() const {
    if (long_name_ != nullptr) return *long_name_;
    return {short_name_, short_size_};
  }

  friend constexpr bool operator==(const DType& a, const DType& b) { return a.name() == b.name(); }
  friend constexpr bool operator!=(const DType& a, const DType& b) { return !(a == b); }

 private:
  friend detail::PlainTensor;

  char short_name_[detail::short_dtype_size] = {};
  std::uint8_t short_size_ = 0;
  const std::string* long_name_ = nullptr;
  std::uint64_t packed_name_ = 0;  ///< the name again, in a form that fits a register
};

inline constexpr DType DType::fp64 = DType::custom("fp64");
inline constexpr DType DType::fp32 = DType::custom("fp32");
inline constexpr DType DType::tf32 = DType::custom("tf32");
inline constexpr DType DType::fp16 = DType::custom("fp16");
inline constexpr DType DType::bf16 = DType::custom("bf16");
inline constexpr DType DType::fp8e4m3 = DType::custom("fp8e4m3");
inline constexpr DType DType::fp8e5m2 = DType::custom("fp8e5m2");
inline constexpr DType DType::fp4 = DType::custom("fp4");
inline constexpr DType DType::i64 = DType::custom("i64");
inline constexpr DType DType::i32 = DType::custom("i32");
inline constexpr DType DType::i16 = DType::custom("i16");
inline constexpr DType DType::i8 = DType::custom("i8");
inline constexpr DType DType::i4 = DType::custom("i4");
inline constexpr DType DType::u64 = DType::custom("u64");
inline constexpr DType DType::u32 = DType::custom("u32");
inline constexpr DType DType::u16 = DType::custom("u16");
inline constexpr DType DType::u8 = DType::custom("u8");
inline constexpr DType DType::boolean = DType::custom("bool");
inline constexpr DType DType::c64 = DType::custom("c64");
inline constexpr DType DType::c128 = DType::custom("c128");

namespace detail {

/// "half_t" of "cutlass::half_t", and "complex<c10::Half>" of "c10::complex<c10::Half>".
constexpr std::string_view without_scope(std::string_view type) {
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t at = 0; at < type.size(); ++at) {
    if (type[at] == '<') ++depth;
    if (type[at] == '>') --depth;
    if (type[at] == ':' && depth == 0) begin = at + 1;
  }
  return type.substr(begin);
}

/// Matching types by name avoids including the headers of CUDA, PyTorch and CUTLASS.
constexpr std::string_view dtype_name_of_class(std::string_view type) {
  if (type == "__half" || type == "half" || type == "Half" || type == "half_t" ||
      type == "_Float16" || type == "__fp16") {
    return "fp16";
  }
  if (type == "__nv_bfloat16" || type == "BFloat16" || type == "bfloat16_t" || type == "__bf16") {
    return "bf16";
  }
  if (type == "__nv_fp8_e4m3" || type == "Float8_e4m3fn" || type == "float_e4m3_t")
    return "fp8e4m3";
  if (type == "__nv_fp8_e5m2" || type == "Float8_e5m2" || type == "float_e5m2_t") return "fp8e5m2";
  if (type == "__nv_fp4_e2m1" || type == "float_e2m1_t") return "fp4";
  if (type == "tfloat32_t") return "tf32";
  if (type == "complex<float>") return "c64";
  if (type == "complex<double>") return "c128";
  if (type == "byte") return "u8";
  return type;
}

template <class T>
constexpr std::string_view dtype_name_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_same_v<T, float>) {
    return "fp32";
  } else if constexpr (std::is_same_v<T, double>) {
    return "fp64";
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T>;
    if (sizeof(T) == 1) return is_signed ? "i8" : "u8";
    if (sizeof(T) == 2) return is_signed ? "i16" : "u16";
    if (sizeof(T) == 4) return is_signed ? "i32" : "u32";
    if (sizeof(T) == 8) return is_signed ? "i64" : "u64";
    return is_signed ? "i128" : "u128";
  } else {
    return dtype_name_of_class(without_scope(raw_type_name<T>()));
  }
}

/// The dtype of elements of type `T`; for a type that we do not know, its own name.
template <class T>
AK_DETAIL_ALWAYS_INLINE DType dtype_of() {
  constexpr std::string_view name = dtype_name_of<std::remove_cv_t<T>>();
  if constexpr (name.size() <= short_dtype_size) {
    constexpr DType dtype = DType::custom(name);
    return dtype;
  } else {
    return DType::custom(name);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
