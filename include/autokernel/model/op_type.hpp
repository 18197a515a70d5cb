// The kinds of work that a kernel can be.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN

enum class OpType : std::uint8_t {
  matmul,
  flash_attention,
  softmax,
  layernorm,
  rmsnorm,
  fused_mlp,
  cross_entropy,
  rotary_embedding,
  reduce,
  convolution,
  norm_other,
  pooling,
  elementwise,
  copy,
  index,
  sort_scan,
  random,
  optimizer,
  communication,
  other,
};

namespace detail {
/// In the order of the enumerators.
inline constexpr std::array<std::string_view, 20> op_type_names = {
    "matmul",     "flash_attention", "softmax",          "layernorm",     "rmsnorm",
    "fused_mlp",  "cross_entropy",   "rotary_embedding", "reduce",        "convolution",
    "norm_other", "pooling",         "elementwise",      "copy",          "index",
    "sort_scan",  "random",          "optimizer",        "communication", "other"};

/// Matrix products, alone or inside a larger kernel. They can run on tensor cores.
constexpr bool is_product(OpType type) {
  return type == OpType::matmul || type == OpType::convolution || type == OpType::flash_attention;
}

/// Each output depends on one element of each input.
constexpr bool is_pointwise(OpType type) {
  return type == OpType::elementwise || type == OpType::copy || type == OpType::random ||
         type == OpType::rotary_embedding;
}

/// Pointwise kernels and reductions, which do little arithmetic and which a compiler can fuse.
constexpr bool is_memory_bound(OpType type) {
  return is_pointwise(type) || type == OpType::reduce || type == OpType::softmax ||
         type == OpType::layernorm || type == OpType::rmsnorm || type == OpType::norm_other ||
         type == OpType::cross_entropy;
}
}  // namespace detail

/// The enumerator's name, which the profile file also uses.
constexpr std::string_view to_string(OpType type) {
  const auto position = static_cast<std::size_t>(type);
  return position < detail::op_type_names.size() ? detail::op_type_names[position] : "other";
}

AK_DETAIL_NAMESPACE_END
