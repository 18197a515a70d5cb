// A tensor's shape and dtype, and how they are written: "(2,3)bf16".
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/ops/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One extent, from any integer type, so that a braced list may mix them without narrowing.
struct Extent {
  template <class Integer,
            class = std::enable_if_t<std::is_constructible_v<std::int64_t, Integer> ||
                                     std::is_enum_v<Integer>>>
  // NOLINTNEXTLINE(google-explicit-constructor, hicpp-explicit-conversions): for braced lists
  constexpr Extent(Integer extent) : value(static_cast<std::int64_t>(extent)) {
    static_assert(!std::is_floating_point_v<Integer>,
                  "autokernel: a tensor's extents are integers; cast this one to an integer type");
  }
  std::int64_t value;
};

template <class Extents>
using IfExtents = decltype(Extent(*std::begin(std::declval<const Extents&>())));

}  // namespace detail

/// A tensor's shape and dtype. Owns both, and allocates nothing up to rank 8.
class TensorMeta {
 public:
  /// No tensor: it formats as "", and leaves nothing in a range's name.
  TensorMeta() = default;

  /// `TensorMeta({2, 3}, DType::bf16)`; `{}` is a scalar.
  AK_DETAIL_ALWAYS_INLINE TensorMeta(std::initializer_list<detail::Extent> shape, DType dtype)
      : TensorMeta(shape.begin(), shape.size(), dtype) {}

  /// From a vector, array or span of integers.
  template <class Extents, class = detail::IfExtents<Extents>>
  TensorMeta(const Extents& shape, DType dtype) : dtype_(dtype), defined_(true) {
    for (const auto& extent : shape) append(extent);
  }

  /// From `rank` integers at `shape`. With no loop, so that a known rank leaves only registers.
  template <class Integer>
  AK_DETAIL_ALWAYS_INLINE TensorMeta(const Integer* shape, detail::Extent rank, DType dtype)
      : low_{at(shape, rank, 0), at(shape, rank, 1), at(shape, rank, 2), at(shape, rank, 3),
             at(shape, rank, 4), at(shape, rank, 5), at(shape, rank, 6), at(shape, rank, 7)},
        dtype_(dtype),
        rank_(static_cast<std::uint32_t>(rank.value > 0 ? rank.value : 0)),
        defined_(true) {
    if (rank_ > max_low_rank) high_ = copy_of(shape + max_low_rank, rank_ - max_low_rank);
  }

  // By hand, since a vector's destructor would force each TensorMeta into memory.
  TensorMeta(const TensorMeta& other) { *this = other; }
  TensorMeta(TensorMeta&& other) noexcept { *this = std::move(other); }
  AK_DETAIL_ALWAYS_INLINE ~TensorMeta() { delete[] high_; }

  TensorMeta& operator=(const TensorMeta& other) {
    if (this == &other) return *this;
    const bool is_high = other.rank_ > max_low_rank;
    become(other, is_high ? copy_of(other.high_, other.rank_ - max_low_rank) : nullptr);
    return *this;
  }

  TensorMeta& operator=(TensorMeta&& other) noexcept {
    if (this == &other) return *this;
    become(other, std::exchange(other.high_, nullptr));
    if (other.rank_ > max_low_rank) other.rank_ = max_low_rank;
    return *this;
  }

  [[nodiscard]] bool defined() const { return defined_; }
  [[nodiscard]] std::size_t rank() const { return rank_; }
  /// `axis` must be below `rank()`.
  [[nodiscard]] std::int64_t extent(std::size_t axis) const {
    return axis < max_low_rank ? low_[axis] : high_[axis - max_low_rank];
  }
  [[nodiscard]] const DType& dtype() const { return dtype_; }

  /// "(2,3)bf16", as its formatter gives it.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const TensorMeta& a, const TensorMeta& b) {
    if (a.defined_ != b.defined_ || a.rank() != b.rank() || a.dtype_ != b.dtype_) return false;
    for (std::size_t axis = 0; axis < a.rank(); ++axis) {
      if (a.extent(axis) != b.extent(axis)) return false;
    }
    return true;
  }
  friend bool operator!=(const TensorMeta& a, const TensorMeta& b) { return !(a == b); }

 private:
  friend detail::PlainTensor;

  static constexpr std::size_t max_low_rank = 8;

  template <class Integer>
  AK_DETAIL_ALWAYS_INLINE static std::int64_t at(const Integer* shape, detail::Extent rank,
                                                 int axis) {
    return axis < rank.value ? detail::Extent(shape[axis]).value : 0;
  }

  /// It has space for one more extent.
  template <class Integer>
  __attribute__((noinline)) static std::int64_t* copy_of(const Integer* extents,
                                                         std::size_t count) {
    auto* copy = new std::int64_t[count + 1];
    for (std::size_t i = 0; i < count; ++i) copy[i] = detail::Extent(extents[i]).value;
    return copy;
  }

  void append(detail::Extent next) {
    if (rank_ < max_low_rank) {
      low_[rank_] = next.value;
    } else {
      delete[] std::exchange(high_, copy_of(high_, rank_ - max_low_rank));
      high_[rank_ - max_low_rank] = next.value;
    }
    ++rank_;
  }

  void become(const TensorMeta& other, std::int64_t* high) {
    delete[] std::exchange(high_, high);
    std::memcpy(low_, other.low_, sizeof low_);
    dtype_ = other.dtype_;
    rank_ = other.rank_;
    defined_ = other.defined_;
  }

  std::int64_t low_[max_low_rank] = {};  ///< the first extents
  std::int64_t* high_ = nullptr;         ///< the rest
  DType dtype_;
  std::uint32_t rank_ = 0;
  bool defined_ = false;
};

namespace detail {

template <class T>
AK_DETAIL_ALWAYS_INLINE DType dtype_of_pointee() {
  static_assert(!std::is_void_v<T>,
                "autokernel: a void* has no dtype; write TensorMeta({...}, DType::fp32) instead");
  return dtype_of<T>();
}

}  // namespace detail

/// `tensor(ptr, {B, T, C})`: the dtype is the pointer's, which is never read and may be null.
template <class T>
AK_DETAIL_ALWAYS_INLINE TensorMeta tensor(T* /*data*/,
                                          std::initializer_list<detail::Extent> shape) {
  return {shape, detail::dtype_of_pointee<T>()};
}

template <class T, class Extents, class = detail::IfExtents<Extents>>
TensorMeta tensor(T* /*data*/, const Extents& shape) {
  return {shape, detail::dtype_of_pointee<T>()};
}

namespace detail {

/// A buffer for a range's name, which stays on the stack up to this size.
using NameBuffer = fmt::basic_memory_buffer<char, 1024>;

inline void write_text(NameBuffer& out, std::string_view text) {
  out.append(text.data(), text.data() + text.size());
}

/// The parts of a TensorMeta that a range key needs. Its address is never taken, so the compiler
/// can keep it in registers.
class PlainTensor {
 public:
  AK_DETAIL_ALWAYS_INLINE explicit PlainTensor(const TensorMeta& meta)
      : low_{meta.low_[0], meta.low_[1], meta.low_[2], meta.low_[3],
             meta.low_[4], meta.low_[5], meta.low_[6], meta.low_[7]},
        packed_dtype_(meta.rank_ > max_low_rank ? 0 : meta.dtype_.packed_name_),
        rank_(meta.rank_) {
    if (packed_dtype_ == 0) ::new (&rare_) Rare{meta.dtype_, meta.high_, meta.defined_};
  }

  AK_DETAIL_ALWAYS_INLINE void write(RangeKey& out) const {
    if (packed_dtype_ == 0) return write_rare(out);
    const std::size_t rank = rank_;
    std::uint64_t* words = out.reserve(1 + max_low_rank);
    out.end_at(words + 1 + rank);
    words[0] = key_token(KeyToken::tensor, packed_dtype_) + rank;
    // Writing past the rank is faster than a loop, and the next token overwrites the excess.
    write_four<0>(words + 1);
    if (rank > 4) write_four<4>(words + 1);
  }

 private:
  static constexpr std::size_t max_low_rank = TensorMeta::max_low_rank;

  struct Rare {
    DType dtype;
    const std::int64_t* high;
    bool defined;
  };

  template <std::size_t First>
  AK_DETAIL_ALWAYS_INLINE void write_four(std::uint64_t* words) const {
    words[First] = static_cast<std::uint64_t>(low_[First]);
    words[First + 1] = static_cast<std::uint64_t>(low_[First + 1]);
    words[First + 2] = static_cast<std::uint64_t>(low_[First + 2]);
    words[First + 3] = static_cast<std::uint64_t>(low_[First + 3]);
  }

  __attribute__((noinline)) void write_rare(RangeKey& out) const {
    if (!rare_.defined) return;
    out.add(KeyToken::opening, '(');
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      out.add_extent(axis < max_low_rank ? low_[axis] : rare_.high[axis - max_low_rank]);
    }
    out.add(KeyToken::closing, ')');
    out.add(KeyToken::suffix, rare_.dtype.name());
  }

  std::int64_t low_[max_low_rank];
  std::uint64_t packed_dtype_;  ///< 0 if the dtype does not fit one token
  std::uint32_t rank_;
  union {
    Rare rare_;  ///< set only in that case
  };
};

inline void write_meta(RangeKey& out, const TensorMeta& meta) { PlainTensor(meta).write(out); }

}  // namespace detail

inline std::string TensorMeta::text() const {
  detail::RangeKey key;
  detail::write_meta(key, *this);
  detail::NameBuffer name;
  detail::format_key(name, key.data(), key.size());
  return {name.data(), name.size()};
}

AK_DETAIL_NAMESPACE_END

// These formatters are for the user's fmt. With a bundled fmt, the user may not have included one.
#ifdef FMT_VERSION
AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Gives a formatter the fill, alignment and width of strings. It holds fmt's own formatter rather
/// than deriving from it, or fmt would put quotes around the elements of a list.
class TextFormatter {
 public:
  template <class ParseContext>
  constexpr auto parse(ParseContext& context) {
    return text_.parse(context);
  }

 protected:
  template <class Context>
  auto format_text(const char* text, std::size_t size, Context& context) const {
    return text_.format(::fmt::string_view(text, size), context);
  }

  template <class Context>
  auto format_as_name(const RangeKey& key, Context& context) const {
    NameBuffer text;
    format_key(text, key.data(), key.size());
    return format_text(text.data(), text.size(), context);
  }

 private:
  ::fmt::formatter<::fmt::string_view> text_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END

template <>
struct fmt::formatter<autokernel::DType> : autokernel::detail::TextFormatter {
  template <class Context>
  auto format(const autokernel::DType& dtype, Context& context) const {
    return format_text(dtype.name().data(), dtype.name().size(), context);
  }
};

template <>
struct fmt::formatter<autokernel::TensorMeta> : autokernel::detail::TextFormatter {
  template <class Context>
  auto format(const autokernel::TensorMeta& meta, Context& context) const {
    autokernel::detail::RangeKey key;
    autokernel::detail::write_meta(key, meta);
    return format_as_name(key, context);
  }
};
#endif
