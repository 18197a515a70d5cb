// Finds attention that runs as separate kernels, which write its scores to memory.
#include <advice/rules.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace advice {
namespace {

constexpr std::string_view math_backend = "_scaled_dot_product_attention_math";

/// A tensor of scores, whatever its batch and heads are folded into: elements, rows and columns.
using Scores = std::tuple<double, std::uint64_t, std::uint64_t>;

/// The backward pass has them transposed too.
Scores scores_like(double elements, std::uint64_t rows, std::uint64_t columns) {
  return {elements, std::min(rows, columns), std::max(rows, columns)};
}

Scores scores_like(const Tensor& tensor) {
  return scores_like(tensor.elements(), tensor.from_end(1), tensor.from_end(0));
}

bool is_batched_product(const Row& row) {
  return starts_with(row.split->op, "aten::bmm") || starts_with(row.split->op, "aten::baddbmm");
}

/// The shapes that a softmax normalizes and a batched product then reads.
std::set<Scores> find_scores(const Program& program) {
  std::set<Scores> normalized;
  for (const Row& row : program.rows) {
    if (row.inside("softmax") == nullptr || row.inside("log_softmax") != nullptr) continue;
    for (const Tensor& tensor : *row.tensors) {
      if (tensor.sizes.size() >= 3) normalized.insert(scores_like(tensor));
    }
  }
  std::set<Scores> scores;
  for (const Row& row : program.rows) {
    for (const Tensor& tensor : *row.tensors) {
      if (is_batched_product(row) && normalized.count(scores_like(tensor)) != 0)
        scores.insert(scores_like(tensor));
    }
  }
  return scores;
}

bool touches(const Row& row, const std::set<Scores>& scores) {
  const std::vector<Tensor>& tensors = *row.tensors;
  if (is_batched_product(row) && tensors.size() >= 2) {
    const Tensor& left = tensors[tensors.size() - 2];
    const std::uint64_t columns = tensors.back().from_end(0);
    const double outputs = real(left.from_end(2)) * real(left.from_end(1)) * real(columns);
    if (scores.count(scores_like(outputs, left.from_end(1), columns)) != 0) return true;
  } else if (!is_memory_bound(row.type())) {
    return false;
  }
  return std::any_of(tensors.begin(), tensors.end(), [&](const Tensor& tensor) {
    return tensor.sizes.size() >= 3 && scores.count(scores_like(tensor)) != 0;
  });
}

/// Without shapes, a softmax that is a good part of the batched products' time must do.
bool has_attention_by_names(const Program& program) {
  double softmax_ns = 0;
  double products_ns = 0;
  for (const Row& row : program.rows) {
    if (!row.tensors->empty()) continue;
    if (starts_with(row.split->op, "aten::_softmax")) softmax_ns += row.time_ns();
    if (is_batched_product(row)) products_ns += row.time_ns();
  }
  return softmax_ns > 0.1 * products_ns && products_ns > 0.1 * softmax_ns;
}

/// The share of a batched product's time that a fused kernel needs for the same arithmetic.
double fused_share(Program& program, const Row& row) {
  // The math backend computes in fp32 whatever it is given.
  std::string_view dtype = row.dtype();
  if (const std::string* call = row.inside("scaled_dot_product_attention")) {
    if (const auto& inputs = program.tensors_of(*call); !inputs.empty()) dtype = inputs[0].dtype;
  } else if (is_half(program.main_dtype())) {
    dtype = program.main_dtype();
  }
  const Peaks& peaks = row.workload->peaks;
  // In fp32 the fused kernel makes three TF32 products for each one.
  const double peak = is_half(dtype)
                          ? peaks.flops_per_ns(dtype)
                          : std::max(peaks.flops_per_ns("tf32") / 3, peaks.flops_per_ns("fp32"));
  const double rate = point_of(*row.workload).flops_per_ns();
  if (rate > 0 && peak > 0) return rate / (0.3 * peak);
  return is_half(dtype) ? 0.7 : 1.5;
}

}  // namespace

void find_attention(Program& program) {
  const std::set<Scores> scores = find_scores(program);
  const bool goes_by_names = has_attention_by_names(program);
  Selection selection;
  double math_ns = 0;
  for (Row& row : program.rows) {
    const bool is_math = row.inside(math_backend) != nullptr;
    const bool is_named =
        goes_by_names && (is_batched_product(row) || starts_with(row.split->op, "aten::_softmax"));
    if (!is_math && !is_named && !(row.is_eager() && touches(row, scores))) continue;
    selection.add(row, is_product(row.type()) ? 1 - fused_share(program, row) : 1);
    if (is_math) math_ns += row.time_ns();
  }
  if (selection.saved_ns <= 0) return;
  selection.claim();

  FindingText text{
      "Attention runs as separate kernels",
      fmt::format("Its products, softmax, masks and dropout take {}, and each moves the whole "
                  "matrix of scores through memory.",
                  program.time(selection.time_ns)),
      "Call the fused kernel. In transformers, load the model with attn_implementation=\"sdpa\".",
      "out = F.scaled_dot_product_attention(q, k, v, mask)  # or is_causal=True",
      "Results change in their last bits, and dropout draws other random numbers."};
  if (math_ns > 0.2 * selection.time_ns) {
    text.evidence += " scaled_dot_product_attention chose its math backend.";
    text.change =
        "Allow a fused backend. It needs 4-D inputs that are contiguous in the last dimension, and "
        "a "
        "head size that is a multiple of 8. With this line, PyTorch says what is in the way:";
    text.code = "with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):";
  }
  // One fused call replaces about five launches.
  program.report(Cause::attention, selection, text,
                 0.7 * real(selection.calls) * program.context.split.launch_ns);
}

}  // namespace advice
