// `--format plan`: the profile_report.json that extract.py of RightNow-AI/autokernel reads.
#pragma once

#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/text.hpp>

#include <common/main_op.hpp>

#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/analysis/waste.hpp>
#include <autokernel/detail/json/writer.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/report/finding_text.hpp>

#include <fmt/format.h>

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
    const bool is_valid =
        names::consume(rest, ")") && std::count(shape.begin(), shape.end(), 0) == 0;
    if (is_valid && shape.size() >= 2) shapes.push_back(shape);
  }
  return shapes;
}

/// The product of all dimensions but the last.
inline std::uint64_t rows_of(const Shape& shape) {
  std::uint64_t rows = 1;
  for (std::size_t i = 0; i + 1 < shape.size(); ++i)
    rows = detail::saturating_product(rows, shape[i]);
  return rows;
}

/// M includes the batch dimensions. `op` is in lower case and has no shapes.
inline std::string matmul_sizes(const std::string& op, const std::vector<Shape>& shapes) {
  const auto has = [&op](const char* word) { return op.find(word) != std::string::npos; };
  const std::size_t first = (has("addmm") || has("baddbmm")) && shapes.size() > 2 ? 1 : 0;
  const auto matmul_names = {"mm", "matmul", "linear", "dense", "proj", "mlp", "glu", "ffn"};
  if (std::none_of(matmul_names.begin(), matmul_names.end(), has) || shapes.size() < 2) return {};
  const Shape& left = shapes[first];
  const Shape& right = shapes[first + 1];
  const std::uint64_t rows = right[right.size() - 2];
  const bool fits_transposed = left.back() == right.back();
  if (left.back() != rows && !fits_transposed) return {};
  return fmt::format("M={}, N={}, K={}", rows_of(left), fits_transposed ? rows : right.back(),
                     left.back());
}

/// Returns text such as "M=4096, N=576", or "" if the op's name does not give the sizes.
inline std::string shape_info(OpType type, std::string_view op_name) {
  const std::vector<Shape> shapes = matrices_in(op_name);
  if (shapes.empty()) return {};
  const std::string op = import::lower(op_name.substr(0, op_name.find('[')));
  if (op.find("compiled") != std::string::npos) return {};  // These are a whole graph's inputs.
  const Shape& input = shapes[0];
  switch (type) {
    case OpType::matmul:
    case OpType::fused_mlp:
      return matmul_sizes(op, shapes);
    case OpType::flash_attention:
    case OpType::rotary_embedding: {
      if (input.size() != 4) return {};
      // These take the sequence before the heads, unlike scaled_dot_product_attention.
      const bool is_swapped = detail::names::starts_with(op, "aten::_flash_attention_") ||
                              detail::names::starts_with(op, "aten::_efficient_attention_");
      return fmt::format("B={}, H={}, N={}, D={}", input[0], input[is_swapped ? 2 : 1],
                         input[is_swapped ? 1 : 2], input[3]);
    }
    case OpType::cross_entropy:
      return fmt::format("batch={}, vocab={}", rows_of(input), input.back());
    case OpType::softmax:
    case OpType::layernorm:
    case OpType::rmsnorm:
    case OpType::reduce:
      return fmt::format("M={}, N={}", rows_of(input), input.back());
    default:
      return {};
  }
}

/// Has no double quotes or backslashes, because extract.py pastes it into a Python docstring.
inline std::string model_for_plan(const Run& run) {
  std::string model = run.model.empty() ? "an unnamed model" : detail::printable(run.model);
  std::replace(model.begin(), model.end(), '"', '\'');
  std::replace(model.begin(), model.end(), '\\', '/');
  return model;
}

inline std::string plan_report(const Profile& profile, const Shortener& shortener, Length length) {
  const detail::Ranking ranking = ranking_of(profile, shortener);
  if (ranking.total_ns == 0)
    throw Failure("a plan needs kernel times, and this profile has none. Add --times-from FILE.");
  detail::JsonWriter json({/*multiline_object_depth=*/1});
  const auto percent = [&](const char* key, std::uint64_t time_ns) {
    json.key(key).decimal(100 * detail::share(time_ns, ranking.total_ns), 1);
  };
  const auto milliseconds = [&](const char* key, std::uint64_t time_ns) {
    json.key(key).decimal(detail::share(time_ns, 1'000'000), 6);
  };
  json.begin_object();
  json.member("model", model_for_plan(profile.run));
  json.member("gpu_name", profile.run.gpu);
  milliseconds("total_gpu_time_ms", ranking.total_ns);
  json.member("total_kernels", ranking.rows.size());
  json.member("profile_iters", profile.run.iterations);
  json.key("top_kernels").begin_array();
  detail::KernelLabels labels(shortener);
  std::vector<std::string> without_shape;
  for (std::size_t at = 0; at < std::min(length.top, ranking.rows.size()); ++at) {
    const detail::RankedKernel& row = ranking.rows[at];
    const Kernel& kernel = *row.kernel;
    const std::string_view op = detail::main_op(kernel);
    const std::string shape = shape_info(row.type, op);
    if (row.supported && shape.empty()) without_shape.push_back(labels(kernel.name));
    json.begin_object();
    json.member("rank", at + 1);
    json.member("name", kernel.name);
    json.member("op_type", to_string(row.type));
    json.member("op", op);
    json.key("shape_info").string(shape);
    milliseconds("gpu_time_ms", row.total_ns);
    json.member("call_count", kernel.calls);
    json.member("avg_time_us", detail::share(row.total_ns, kernel.calls) / 1000);
    percent("pct_total", row.total_ns);
    percent("cumulative_pct", row.cumulative_ns);
    json.member("autokernel_supported", row.supported);
    json.member("optimization_priority",
                detail::priority_name(detail::priority_of(row.total_ns, ranking.total_ns)));
    json.end_object();
  }
  json.end_array();
  json.key("optimization_summary").object([&] {
    percent("supported_kernels_pct", ranking.supported_ns);
    percent("top5_pct", detail::top_ns(ranking, 5));
  });
  json.end_object();

  if (ranking.supported_ns == 0)
    detail::warn("no kernel is of a supported type, so extract.py will find nothing to do.");
  if (!without_shape.empty()) {
    detail::warn(fmt::format(
        "no op gives the shape of {}, so extract.py will use its default sizes for them.",
        first_few(without_shape)));
  }
  return std::move(json).finish();
}

}  // namespace command
