// Names a PyTorch op as OpRange does: aten::mm[(64,128)fp32,(128,256)fp32].
#pragma once

#include <common/pytorch/op_call.hpp>

#include <autokernel/detail/ranges/range_key.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pytorch {

using autokernel::detail::KeyToken;
using autokernel::detail::RangeKey;

/// A longer list is summed up, as in [tensors=291,total=(124439808)fp32].
inline constexpr std::size_t max_listed_tensors = 8;

/// So are all of an op's tensors if it has more such arguments, as a compiled graph does.
inline constexpr std::ptrdiff_t max_tensor_arguments = 16;

/// `size(axis)` gives each of the `rank` extents.
template <class Size>
void add_shape(RangeKey& key, std::size_t rank, const Size& size, std::string_view dtype) {
  const std::uint64_t packed = autokernel::detail::pack_name(dtype);
  std::uint64_t* word = key.reserve(1 + rank);
  *word++ = key_token(KeyToken::tensor, packed) + rank;
  for (std::size_t axis = 0; axis < rank; ++axis) *word++ = static_cast<std::uint64_t>(size(axis));
  key.end_at(word);
  if (packed == 0 && !dtype.empty()) key.add(KeyToken::suffix, dtype);
}

/// A shape that is unknown becomes (-1).
inline void add_tensor(RangeKey& key, const OpCall& call, const OpCall::Tensor& tensor) {
  const auto size = [&](std::size_t axis) {
    return tensor.has_shape ? call.size(tensor, axis) : -1;
  };
  add_shape(key, tensor.has_shape ? tensor.rank : 1, size, tensor.dtype.name);
}

inline void add_tensors(RangeKey& key, const OpCall& call, const OpCall::Argument& list) {
  const OpCall::Tensor* tensors = &call.tensors()[list.first];
  key.add(KeyToken::opening, '[');
  if (list.count <= max_listed_tensors) {
    for (std::size_t i = 0; i < list.count; ++i) add_tensor(key, call, tensors[i]);
  } else {
    double total = 0;
    std::string_view dtype = tensors[0].dtype.name;
    for (std::size_t i = 0; i < list.count; ++i) {
      total += tensors[i].elements;
      if (tensors[i].dtype.name != dtype) dtype = {};
    }
    key.add(KeyToken::label, "tensors");
    key.add_extent(static_cast<std::int64_t>(list.count));
    key.add(KeyToken::label, "total");
    add_shape(key, 1, [&](std::size_t) { return std::clamp(total, 0.0, 0x1p62); }, dtype);
  }
  key.add(KeyToken::closing, ']');
}

/// Adds the arguments that are tensors or lists of them.
inline void add_arguments(RangeKey& key, const OpCall& call) {
  const auto is_tensor = [](const OpCall::Argument& argument) {
    return argument.kind == OpCall::Kind::tensor && argument.count != 0;
  };
  if (std::count_if(call.arguments().begin(), call.arguments().end(), is_tensor) >
      max_tensor_arguments)
    return add_tensors(key, call, {OpCall::Kind::tensors, 0, call.tensors().size()});
  for (const OpCall::Argument& argument : call.arguments()) {
    if (argument.count == 0) continue;
    if (argument.kind == OpCall::Kind::tensor)
      add_tensor(key, call, call.tensors()[argument.first]);
    if (argument.kind == OpCall::Kind::tensors) add_tensors(key, call, argument);
  }
}

}  // namespace pytorch
