// A set of op types, stored as a bit mask.
#pragma once

#include <autokernel/model/op_type.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Used like a `std::set<OpType>`, without the cost of compiling one.
class OpTypeSet {
 public:
  constexpr OpTypeSet() = default;
  constexpr OpTypeSet(std::initializer_list<OpType> types) { insert(types); }

  constexpr void insert(OpType type) { bits_ |= bit(type); }
  constexpr void insert(std::initializer_list<OpType> types) {
    for (const OpType type : types) insert(type);
  }
  constexpr void erase(OpType type) { bits_ &= ~bit(type); }
  constexpr void clear() { bits_ = 0; }

  [[nodiscard]] constexpr bool contains(OpType type) const { return (bits_ & bit(type)) != 0; }
  [[nodiscard]] constexpr std::size_t count(OpType type) const { return contains(type) ? 1 : 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(__builtin_popcountll(bits_));
  }

 private:
  static constexpr std::uint64_t bit(OpType type) {
    const auto position = static_cast<std::size_t>(type);
    return position < op_type_names.size() ? std::uint64_t{1} << position : 0;
  }
  static_assert(op_type_names.size() <= 64, "widen bits_");

  std::uint64_t bits_ = 0;
};

/// The types that the AutoKernel optimiser rewrites: the report's "supported". See docs/command.md.
inline constexpr OpTypeSet optimiser_op_types = {
    OpType::matmul,        OpType::flash_attention,  OpType::softmax,
    OpType::layernorm,     OpType::rmsnorm,          OpType::fused_mlp,
    OpType::cross_entropy, OpType::rotary_embedding, OpType::reduce};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
