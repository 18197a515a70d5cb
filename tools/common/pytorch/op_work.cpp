#include <common/pytorch/op_work.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <unordered_map>

namespace pytorch {
namespace {

using Kind = OpCall::Kind;
using Tensor = OpCall::Tensor;

double extent(const OpCall& call, const Tensor& tensor, std::size_t axis) {
  return static_cast<double>(call.size(tensor, axis));
}

/// The product of the extents from `axis` on.
double extents_from(const OpCall& call, const Tensor& tensor, std::size_t axis) {
  double product = 1;
  for (; axis < tensor.rank; ++axis) product *= extent(call, tensor, axis);
  return product;
}

double bytes_of(const Tensor* tensor) { return tensor != nullptr ? tensor->bytes() : 0; }

/// Outside products, kernels compute in fp32 whatever they store, unless that is fp64.
OpWork pointwise_work(double flops, double bytes, const DType& dtype) {
  const bool is_real = dtype.name.substr(0, 2) == "fp" || dtype.name == "bf16";
  return {is_real ? flops : 0, bytes, dtype.name == "fp64" ? "fp64" : "fp32"};
}

// Products.

/// (..., M, K) by (..., K, N), where a vector stands for M = 1 or N = 1.
OpWork matrix_product(const OpCall& call, const Formula& formula) {
  const Tensor* left = call.tensor(formula.operands);
  const Tensor* right = call.tensor(formula.operands + 1);
  if (left == nullptr || right == nullptr || left->rank == 0 || left->elements == 0) return {};
  const double columns = right->rank > 1 ? extent(call, *right, right->rank - 1) : 1;
  const double outputs = left->elements / extent(call, *left, left->rank - 1) * columns;
  const double output_bytes = formula.output_bytes != 0 ? formula.output_bytes : left->dtype.bytes;
  const double bias_bytes = formula.operands != 0 ? bytes_of(call.tensor(0)) : 0;
  return {2 * left->elements * columns,
          left->bytes() + right->bytes() + bias_bytes + (outputs * output_bytes), left->dtype.name};
}

/// One value of a list such as `stride`, which may give a single value for all axes.
double for_axis(const OpCall& call, const OpCall::Argument& list, std::size_t axis) {
  return static_cast<double>(call.number(list, std::min(axis, list.count - 1)));
}

bool has_numbers(const OpCall& call, std::initializer_list<std::size_t> positions) {
  return std::all_of(positions.begin(), positions.end(), [&](std::size_t position) {
    return call[position].count != 0 && !OpCall::has_tensors(call[position].kind);
  });
}

/// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
OpWork convolution(const OpCall& call, const Formula& /*formula*/) {
  const Tensor* input = call.tensor(0);
  const Tensor* weight = call.tensor(1);
  if (input == nullptr || weight == nullptr || input->rank < 3 || input->rank != weight->rank ||
      !has_numbers(call, {3, 4, 5, 6, 8})) {
    return {};
  }
  const bool is_transposed = call.number(call[6], 0) != 0;
  double positions = 1;
  for (std::size_t axis = 0; axis + 2 < input->rank; ++axis) {
    const double size = extent(call, *input, axis + 2);
    const double stride = for_axis(call, call[3], axis);
    const double reach = (for_axis(call, call[5], axis) * (extent(call, *weight, axis + 2) - 1)) -
                         (2 * for_axis(call, call[4], axis));
    const double extra = has_numbers(call, {7}) ? for_axis(call, call[7], axis) : 0;
    positions *= 1 + (is_transposed ? ((size - 1) * stride) + reach + extra
                                    : std::floor((size - 1 - reach) / stride));
  }
  const double batch = extent(call, *input, 0);
  const double channels = is_transposed ? extent(call, *weight, 1) * for_axis(call, call[8], 0)
                                        : extent(call, *weight, 0);
  // Each weight is used once at each position of the smaller side.
  const double uses = batch * (is_transposed ? extents_from(call, *input, 2) : positions);
  const double output_bytes = batch * channels * positions * input->dtype.bytes;
  return {2 * uses * weight->elements,
          input->bytes() + weight->bytes() + bytes_of(call.tensor(2)) + output_bytes,
          input->dtype.name};
}

/// (grad_output, input, weight, ..., transposed at 7, ..., output_mask at 10). The gradients of the
/// input and of the weight each cost as much as the convolution.
OpWork convolution_backward(const OpCall& call, const Formula& /*formula*/) {
  const Tensor* gradient = call.tensor(0);
  const Tensor* input = call.tensor(1);
  const Tensor* weight = call.tensor(2);
  if (gradient == nullptr || input == nullptr || weight == nullptr || input->rank < 3 ||
      !has_numbers(call, {7, 10})) {
    return {};
  }
  const Tensor& smaller = call.number(call[7], 0) != 0 ? *input : *gradient;
  const double products = for_axis(call, call[10], 0) + for_axis(call, call[10], 1);
  const double uses = extent(call, *input, 0) * extents_from(call, smaller, 2);
  // Each gradient reads one of the two, and writes a tensor like the other.
  return {2 * products * uses * weight->elements,
          gradient->bytes() + (products * (input->bytes() + weight->bytes())), input->dtype.name};
}

/// In every backend's signature, `is_causal` is the first bool after `dropout_p`.
bool is_causal(const OpCall& call) {
  bool is_after_dropout = false;
  for (const OpCall::Argument& argument : call.arguments()) {
    if (is_after_dropout && argument.kind == Kind::boolean) return call.number(argument, 0) != 0;
    is_after_dropout |= argument.kind == Kind::real;
  }
  return false;
}

/// Query, key and value are (batch, heads, length, size). The backward pass has the output's
/// gradient before them, and computes the scores again.
OpWork attention(const OpCall& call, const Formula& formula) {
  const std::array<const Tensor*, 3> inputs = {call.tensor(formula.operands),
                                               call.tensor(formula.operands + 1),
                                               call.tensor(formula.operands + 2)};
  double input_bytes = 0;
  for (const Tensor* input : inputs) {
    if (input == nullptr || input->rank != 4) return {};
    input_bytes += input->bytes();
  }
  const auto [query, key, value] = inputs;
  const double heads = extent(call, *query, 0) * extent(call, *query, 1);
  const double queries = extent(call, *query, 2);
  const double keys = extent(call, *key, 2);
  const double diagonal = is_causal(call) ? std::min(queries, keys) : 0;
  const double scores = heads * ((diagonal * (diagonal + 1) / 2) + ((queries - diagonal) * keys));
  const double size = extent(call, *query, 3);
  const double value_size = extent(call, *value, 3);
  const double output_bytes = heads * queries * value_size * query->dtype.bytes;
  if (formula.operands == 0)
    return {2 * scores * (size + value_size), input_bytes + output_bytes, query->dtype.name};
  return {2 * scores * ((3 * size) + (2 * value_size)), 2 * (input_bytes + output_bytes),
          query->dtype.name};
}

// Ops that are bound by memory.

/// The output has the inputs' broadcast shape.
OpWork elementwise(const OpCall& call, const Formula& formula) {
  std::array<double, OpCall::max_rank> shape{};  // from the last axis
  shape.fill(1);
  const Tensor* widest = nullptr;
  double bytes = 0;
  std::size_t rank = 0;
  for (std::size_t position = 0; position < formula.operands; ++position) {
    const Tensor* input = call.tensor(position);
    if (input == nullptr) continue;
    bytes += input->bytes();
    // A scalar tensor does not widen the result.
    if (widest == nullptr || std::pair(input->rank != 0, input->dtype.bytes) >
                                 std::pair(widest->rank != 0, widest->dtype.bytes)) {
      widest = input;
    }
    rank = std::max(rank, input->rank);
    for (std::size_t axis = 0; axis < input->rank; ++axis) {
      if (shape[axis] == 1) shape[axis] = extent(call, *input, input->rank - 1 - axis);
    }
  }
  if (widest == nullptr) return {};
  double outputs = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) outputs *= shape[axis];
  bytes += outputs * (formula.output_bytes != 0 ? formula.output_bytes : widest->dtype.bytes);
  return pointwise_work(outputs * formula.flops_per_element, bytes, widest->dtype);
}

/// Norms and softmax: the output is like the first input. Weights and statistics are left out.
OpWork normalization(const OpCall& call, const Formula& formula) {
  const Tensor* first = call.tensor(0);
  if (first == nullptr) return {};
  double bytes = first->elements * first->dtype.bytes;
  for (std::size_t i = 0; i < formula.operands; ++i) bytes += bytes_of(call.tensor(i));
  return pointwise_work(first->elements * formula.flops_per_element, bytes, first->dtype);
}

/// Reduces the axes in the first list, or else the one in the second argument, or else all. That
/// argument is an axis only if there are two `operands`: a norm has its order there.
OpWork reduction(const OpCall& call, const Formula& formula) {
  const Tensor* input = call.tensor(0);
  if (input == nullptr || call[1].kind == Kind::tensor) return {};
  const auto is_list = [](const OpCall::Argument& each) { return each.kind == Kind::integers; };
  const auto list = std::find_if(call.arguments().begin(), call.arguments().end(), is_list);
  const OpCall::Argument axes = list != call.arguments().end() ? *list
                                : formula.operands == 2        ? call[1]
                                                               : OpCall::Argument{};
  double outputs = input->elements;
  bool reduces_some = false;
  for (std::size_t i = 0; i < axes.count && axes.kind != Kind::boolean; ++i) {
    const auto rank = static_cast<std::int64_t>(input->rank);
    const std::int64_t axis = call.number(axes, i);
    if (axis < -rank || axis >= rank) continue;
    outputs /= std::max(extent(call, *input, static_cast<std::size_t>((axis + rank) % rank)), 1.0);
    reduces_some = true;
  }
  return pointwise_work(input->elements * formula.flops_per_element,
                        input->bytes() + ((reduces_some ? outputs : 1) * input->dtype.bytes),
                        input->dtype);
}

/// Writes the first argument, and reads the second if it is a tensor.
OpWork overwrite(const OpCall& call, const Formula& /*formula*/) {
  return {0, bytes_of(call.tensor(0)) + bytes_of(call.tensor(1))};
}

/// (table, indices): each index copies a row.
OpWork embedding(const OpCall& call, const Formula& /*formula*/) {
  const Tensor* table = call.tensor(0);
  const Tensor* indices = call.tensor(1);
  if (table == nullptr || indices == nullptr) return {};
  const double row_bytes = extents_from(call, *table, 1) * table->dtype.bytes;
  return {0, indices->bytes() + (2 * indices->elements * row_bytes)};
}

/// Reads each list among the operands, and writes `output_bytes` times the bytes of the first.
OpWork over_lists(const OpCall& call, const Formula& formula) {
  if (call[0].kind != Kind::tensors || call[0].count == 0) return {};
  double bytes = 0;
  double elements = 0;
  for (std::size_t position = 0; position < formula.operands; ++position) {
    const OpCall::Argument list = call[position];
    for (std::size_t i = 0; list.kind == Kind::tensors && i < list.count; ++i) {
      const Tensor& tensor = call.tensors()[list.first + i];
      bytes += tensor.bytes();
      if (position != 0) continue;
      bytes += formula.output_bytes * tensor.elements * tensor.dtype.bytes;
      elements += tensor.elements;
    }
  }
  return pointwise_work(elements * formula.flops_per_element, bytes,
                        call.tensors()[call[0].first].dtype);
}

struct Family {
  Formula formula;
  std::string_view names;  ///< with spaces between them, and without an in-place op's last `_`
};

constexpr Family families[] = {
    {{matrix_product, 0}, "mm bmm mv dot"},
    {{matrix_product, 1}, "addmm baddbmm addmv _addmm_activation"},
    {{matrix_product, 0, 0, 2}, "_scaled_mm"},
    {{matrix_product, 0, 0, 4}, "_int_mm"},
    {{convolution}, "convolution _convolution"},
    {{convolution_backward}, "convolution_backward"},
    {{attention, 0},
     "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
     "_scaled_dot_product_cudnn_attention _scaled_dot_product_flash_attention_for_cpu"},
    {{attention, 1},
     "_scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward "
     "_scaled_dot_product_cudnn_attention_backward "
     "_scaled_dot_product_flash_attention_for_cpu_backward"},
    {{normalization, 1, 5},
     "native_layer_norm native_group_norm native_batch_norm cudnn_batch_norm miopen_batch_norm "
     "_native_batch_norm_legit _fused_rms_norm _softmax _log_softmax"},
    {{normalization, 2, 8},
     "native_layer_norm_backward native_group_norm_backward native_batch_norm_backward "
     "cudnn_batch_norm_backward miopen_batch_norm_backward _fused_rms_norm_backward "
     "_softmax_backward_data _log_softmax_backward_data"},
    {{reduction, 2, 1}, "sum nansum mean prod amax amin max min argmax argmin any all"},
    {{reduction, 1, 2}, "norm linalg_vector_norm var std var_mean std_mean"},
    {{elementwise, 1, 1},
     "abs neg sign sgn reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan tanh "
     "erf sigmoid relu leaky_relu elu gelu silu mish softplus hardtanh hardsigmoid hardswish "
     "threshold floor ceil round trunc nan_to_num bitwise_not cumsum native_dropout"},
    {{elementwise, 2, 1},
     "add sub rsub mul div pow remainder fmod floor_divide maximum minimum clamp_min clamp_max "
     "bitwise_and bitwise_or bitwise_xor masked_fill threshold_backward leaky_relu_backward "
     "gelu_backward silu_backward mish_backward tanh_backward sigmoid_backward softplus_backward "
     "hardtanh_backward hardsigmoid_backward hardswish_backward native_dropout_backward"},
    {{elementwise, 3, 1}, "where clamp"},
    {{elementwise, 3, 3}, "addcmul addcdiv lerp"},
    {{elementwise, 1, 1, 1}, "isnan logical_not"},
    {{elementwise, 2, 1, 1}, "eq ne lt le gt ge logical_and logical_or"},
    {{overwrite}, "copy fill zero"},
    {{embedding}, "embedding"},
    {{over_lists, 1, 0, 1}, "cat"},
    {{over_lists, 1, 2, 0}, "_foreach_norm"},
    {{over_lists, 2, 1, 1},
     "_foreach_add _foreach_sub _foreach_mul _foreach_div _foreach_sqrt _foreach_neg "
     "_foreach_reciprocal _foreach_maximum"},
    {{over_lists, 3, 3, 1}, "_foreach_addcmul _foreach_addcdiv _foreach_lerp"},
    {{over_lists, 4, 12, 3}, "_fused_adam _fused_adamw"},
};

}  // namespace

const Formula* formula_of(std::string_view name) {
  static const auto* const by_name = [] {
    auto* formulas = new std::unordered_map<std::string_view, const Formula*>;
    for (const Family& family : families) {
      for (std::size_t at = 0; at < family.names.size();) {
        const std::size_t end = std::min(family.names.find(' ', at), family.names.size());
        formulas->emplace(family.names.substr(at, end - at), &family.formula);
        at = end + 1;
      }
    }
    return formulas;
  }();
  constexpr std::string_view prefix = "aten::";
  if (name.size() <= prefix.size() || name.substr(0, prefix.size()) != prefix) return nullptr;
  name.remove_prefix(prefix.size());
  if (name.back() == '_') name.remove_suffix(1);
  const auto found = by_name->find(name);
  return found != by_name->end() ? found->second : nullptr;
}

OpWork work_of(const Formula& formula, const OpCall& call) {
  for (const Tensor& tensor : call.tensors()) {
    if (!tensor.has_shape || tensor.dtype.bytes == 0 || tensor.elements < 0) return {};
  }
  const OpWork work = formula.compute(call, formula);
  // Also false for NaN, which a trace with a stride of 0 would give.
  const auto is_possible = [](double amount) { return amount >= 0 && amount < 0x1p64; };
  return is_possible(work.flops) && is_possible(work.bytes) ? work : OpWork{};
}

}  // namespace pytorch
