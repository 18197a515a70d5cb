// The profile_report.json that extract.py of RightNow-AI/autokernel reads.
#pragma once

#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/json_text.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/report/finding_text.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace command {

using Shape = std::vector<std::uint64_t>;

/// The tensors of two or more dimensions in "Name(signature)[(2,3)bf16,k=(3,4)bf16]".
inline std::vector<Shape> matrices_in(std::string_view op) {
  namespace names = detail::names;
  std::vector<Shape> shapes;
  for (std::size_t at = op.find('(', op.find('[')); at != names::npos; at = op.find('(', at + 1)) {
    std::string_view rest = op.substr(at + 1);
    Shape shape;
    for (bool has_more = true; has_more; has_more = names::consume(rest, ",")) {
      const std::string_view digits = names::take_while(rest, names::is_digit);
      std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back());
    }
    const bool is_whole =
        names::consume(rest, ")") && std::count(shape.begin(), shape.end(), 0) == 0;
    if (is_whole && shape.size() >= 2) shapes.push_back(shape);
  }
  return shapes;
}

inline std::string rows_of(const Shape& shape) {
  std::uint64_t rows = 1;
  for (std::size_t i = 0; i + 1 < shape.size(); ++i)
    rows = detail::saturating_product(rows, shape[i]);
  return std::to_string(rows);
}

/// A batch is folded into M. `op` is in lower case and has no shapes.
inline std::string product_sizes(const std::string& op, const std::vector<Shape>& shapes) {
  const auto is = [&op](const char* word) { return op.find(word) != std::string::npos; };
  const std::size_t first = (is("addmm") || is("baddbmm")) && shapes.size() > 2 ? 1 : 0;
  const auto products = {"mm", "matmul", "linear", "dense", "proj", "mlp", "glu", "ffn"};
  if (std::none_of(products.begin(), products.end(), is) || shapes.size() < 2) return {};
  const Shape& left = shapes[first];
  const Shape& right = shapes[first + 1];
  const std::uint64_t rows = right[right.size() - 2];
  const bool fits_transposed = left.back() == right.back();
  if (left.back() != rows && !fits_transposed) return {};
  return "M=" + rows_of(left) + ", N=" + std::to_string(fits_transposed ? rows : right.back()) +
         ", K=" + std::to_string(left.back());
}

/// As "M=4096, N=576"; empty if the op's name does not tell.
inline std::string shape_info(autokernel::OpType type, std::string_view op_name) {
  using autokernel::OpType;
  const std::vector<Shape> shapes = matrices_in(op_name);
  if (shapes.empty()) return {};
  const std::string op = import::lower(op_name.substr(0, op_name.find('[')));
  if (op.find("compiled") != std::string::npos) return {};  // its inputs are a whole graph's
  const Shape& input = shapes[0];
  switch (type) {
    case OpType::matmul:
    case OpType::fused_mlp:
      return product_sizes(op, shapes);
    case OpType::flash_attention:
    case OpType::rotary_embedding: {
      if (input.size() != 4) return {};
      // These take the sequence before the heads, unlike scaled_dot_product_attention.
      const bool is_swapped = detail::names::starts_with(op, "aten::_flash_attention_") ||
                              detail::names::starts_with(op, "aten::_efficient_attention_");
      return "B=" + std::to_string(input[0]) + ", H=" + std::to_string(input[is_swapped ? 2 : 1]) +
             ", N=" + std::to_string(input[is_swapped ? 1 : 2]) + ", D=" + std::to_string(input[3]);
    }
    case OpType::cross_entropy:
      return "batch=" + rows_of(input) + ", vocab=" + std::to_string(input.back());
    case OpType::softmax:
    case OpType::layernorm:
    case OpType::rmsnorm:
    case OpType::reduce:
      return "M=" + rows_of(input) + ", N=" + std::to_string(input.back());
    default:
      return {};
  }
}

/// extract.py pastes this into a docstring of the Python that it writes.
inline std::string model_for_plan(const autokernel::Run& run) {
  std::string model = run.model.empty() ? "an unnamed model" : detail::printable(run.model);
  std::replace(model.begin(), model.end(), '"', '\'');
  std::replace(model.begin(), model.end(), '\\', '/');
  return model;
}

inline std::string plan_report(const autokernel::Profile& profile, const Shortener& shortener,
                               std::size_t top) {
  const detail::Ranking ranking = ranking_of(profile, shortener);
  if (ranking.total_ns == 0)
    throw Failure("a plan needs kernel times, and this profile has none. Add --times-from FILE.");
  const auto percent = [&](std::uint64_t time_ns) {
    return plain_number(100 * detail::share(time_ns, ranking.total_ns), 1);
  };
  const auto milliseconds = [](std::uint64_t time_ns) {
    return plain_number(detail::share(time_ns, 1'000'000), 6);
  };
  Labels labels(shortener);
  std::vector<std::string> kernels;
  std::vector<std::string> shapeless;
  for (const detail::RankedKernel& row : ranking.rows) {
    if (kernels.size() == top) break;
    const autokernel::Kernel& kernel = *row.kernel;
    const std::string_view op = detail::main_op(kernel).name;
    const std::string shape = shape_info(row.type, op);
    if (row.supported && shape.empty()) shapeless.push_back(labels(kernel.name));
    kernels.push_back(json::object(
        {{"rank", std::to_string(kernels.size() + 1)},
         {"name", json::string(kernel.name)},
         {"op_type", json::string(to_string(row.type))},
         {"op", json::string(op)},
         {"shape_info", '"' + shape + '"'},
         {"gpu_time_ms", milliseconds(row.total_ns)},
         {"call_count", std::to_string(kernel.calls)},
         {"avg_time_us", plain_number(detail::share(row.total_ns, kernel.calls) / 1000, 3)},
         {"pct_total", percent(row.total_ns)},
         {"cumulative_pct", percent(row.cumulative_ns)},
         {"autokernel_supported", json::boolean(row.supported)},
         {"optimization_priority", json::string(detail::priority_name(
                                       detail::priority_of(row.total_ns, ranking.total_ns)))}}));
  }
  if (ranking.supported_ns == 0)
    detail::warn("no kernel is of a supported type, so extract.py will find nothing to do.");
  if (!shapeless.empty()) {
    detail::warn("no op gives the shape of " + first_few(shapeless) +
                 ", so extract.py will use its default sizes for them.");
  }
  return json::document({{"model", json::string(model_for_plan(profile.run))},
                         {"gpu_name", json::string(profile.run.gpu)},
                         {"total_gpu_time_ms", milliseconds(ranking.total_ns)},
                         {"total_kernels", std::to_string(ranking.rows.size())},
                         {"profile_iters", std::to_string(profile.run.iterations)},
                         {"top_kernels", json::list(kernels)},
                         {"optimization_summary",
                          json::object({{"supported_kernels_pct", percent(ranking.supported_ns)},
                                        {"top5_pct", percent(detail::top_ns(ranking, 5))}})}});
}

}  // namespace command
