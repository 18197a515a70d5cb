#include <ptx/rounding.hpp>

#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>

#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace ptx {
namespace {

std::string_view type_of(const Statement& statement) {
  return statement.opcode.substr(statement.opcode.rfind('.') + 1);
}

/// Arithmetic on real numbers that names no rounding mode, which lets ptxas fuse it.
bool may_fuse(const Statement& statement, std::string_view operations) {
  using autokernel::detail::names::listed;
  return statement.kind == Statement::Kind::instruction && statement.operands.size() == 3 &&
         listed(statement.operation(), operations) &&
         listed(type_of(statement), "f32 f64 f16 f16x2 bf16 bf16x2 f32x2") &&
         !statement.has("rn") && !statement.has("rz") && !statement.has("rm") &&
         !statement.has("rp");
}

/// ptxas turns it into a multiplication by a reciprocal, which it may fuse too.
bool is_quick_division(const Statement& statement) {
  return statement.operation() == "div" && statement.operands.size() == 3 &&
         (statement.has("full") || statement.has("approx"));
}

/// Sets `left` and `right` to the factors that ptxas makes of it. It first scales both operands if
/// the divisor's reciprocal would be out of range.
std::string factors_of_division(const Statement& division, const std::string& left,
                                const std::string& right) {
  const std::string_view flush = division.has("ftz") ? ".ftz" : "";
  const auto scale_if = [&](std::string_view comparison, std::string_view limit,
                            std::string_view scale) {
    return fmt::format("setp.{0}.f32 %ak_p, {1}, {2}; selp.f32 {3}, {4}, {3}, %ak_p; ", comparison,
                       left, limit, right, scale);
  };
  return fmt::format("abs.f32 {}, {}; mov.f32 {}, 0f3F800000; ", left, division.operands[2],
                     right) +
         (division.has("full") ? scale_if("gt", "0f7E800000", "0f3E800000") : "") +
         (flush.empty() ? scale_if("lt", "0f00800000", "0f4B800000") : "") +
         fmt::format(
             "mul.rn{0}.f32 {1}, {3}, {2}; mul.rn{0}.f32 {2}, {4}, {2}; rcp.approx.ftz.f32 {2}, "
             "{2};",
             flush, left, right, division.operands[1], division.operands[2]);
}

/// The type of a register that holds such a value.
std::string_view storage_of(std::string_view type) {
  if (type == "f32" || type == "f64") return type;
  if (type == "f32x2") return "b64";
  return type.back() == '2' ? "b32" : "b16";
}

class RoundingFinder {
 public:
  RoundingFinder(const Function& function, const CodeOfLine& code_of)
      : body_(function.body), code_of_(code_of) {
    for (std::size_t at = 0; at < body_.size(); ++at) {
      if (body_[at].kind != Statement::Kind::instruction || body_[at].operands.empty() ||
          body_[at].operands[0].substr(0, 1) == "[")
        continue;
      for (const std::string_view word : words_of(body_[at].operands[0]))
        writers_[word].push_back(at);
    }
  }

  Rounding result() && {
    for (std::size_t at = 0; at < body_.size(); ++at) {
      if (may_fuse(body_[at], "add sub")) decide(at);
    }
    return std::move(rounding_);
  }

 private:
  /// A multiplication whose result is one operand of a sum.
  struct Product {
    std::size_t position;
    std::size_t operand;  ///< of the sum
    bool is_negated;
  };

  [[nodiscard]] std::optional<Product> product_in(const Statement& sum, std::size_t operand) const {
    constexpr int max_copies = 8;
    std::string_view name = sum.operands[operand];
    bool is_negated = operand == 2 && sum.operation() == "sub";
    for (int copies = 0; copies < max_copies; ++copies) {
      const auto found = writers_.find(name);
      if (found == writers_.end() || found->second.size() != 1) break;
      const Statement& writer = body_[found->second[0]];
      if (!writer.guard.empty() || writer.operands[0] != name) break;
      if ((may_fuse(writer, "mul") || is_quick_division(writer)) && type_of(writer) == type_of(sum))
        return Product{found->second[0], operand, is_negated};
      if (writer.operands.size() != 2 ||
          (writer.operation() != "mov" && writer.operation() != "neg"))
        break;
      is_negated ^= writer.operation() == "neg";
      name = writer.operands[1];
    }
    return std::nullopt;
  }

  void decide(std::size_t at) {
    const Statement& sum = body_[at];
    const MachineCode own = code_of_(sum.line);
    std::vector<Product> products;
    for (const std::size_t operand : {1U, 2U}) {
      if (const auto product = product_in(sum, operand)) products.push_back(*product);
    }
    // A product with no instruction of its own, or that has become the fused one, is in this sum.
    std::vector<Product> absorbed;
    for (const Product& product : products) {
      const MachineCode code = code_of_(body_[product.position].line);
      if (!code.exists || code.has_fused) absorbed.push_back(product);
    }
    // The machine code of other types does not show it.
    const bool is_plain_type = type_of(sum) == "f32" || type_of(sum) == "f64";
    const bool is_fused = is_plain_type && own.exists ? own.has_fused : !absorbed.empty();
    if (!is_fused) return keep_apart(at);
    if (!absorbed.empty()) products = absorbed;
    if (products.size() != 1 || own.has_sum)
      throw Unsupported(
          "a twin might round differently. Build it with -fmad=false, or in Triton with "
          "enable_fp_fusion=False");
    fuse(at, products[0]);
  }

  static std::string start_of(const Statement& statement, std::string_view operation) {
    const std::string guard =
        statement.guard.empty()
            ? ""
            : fmt::format("@{}{} ", statement.is_negated ? "!" : "", statement.guard);
    return fmt::format("{}{}.rn{}", guard, operation,
                       statement.opcode.substr(statement.operation().size()));
  }

  void keep_apart(std::size_t at) {
    const Statement& sum = body_[at];
    rounding_.statements[at] = fmt::format("{} {}, {}, {};", start_of(sum, sum.operation()),
                                           sum.operands[0], sum.operands[1], sum.operands[2]);
  }

  /// The factors are copied, since their registers may change before the sum.
  void fuse(std::size_t at, const Product& product) {
    const Statement& sum = body_[at];
    const Statement& factors = body_[product.position];
    const std::string_view storage = storage_of(type_of(sum));
    if (rounding_.statements.count(product.position) == 0) {
      rounding_.declarations +=
          fmt::format(".reg .{0} %ak_left{1}, %ak_right{1};\n", storage, product.position);
      const std::string left = fmt::format("%ak_left{}", product.position);
      const std::string right = fmt::format("%ak_right{}", product.position);
      rounding_.statements[product.position] =
          (is_quick_division(factors)
               ? factors_of_division(factors, left, right)
               : fmt::format("mov.{0} {1}, {2}; mov.{0} {3}, {4};", storage, left,
                             factors.operands[1], right, factors.operands[2])) +
          ' ' + std::string(factors.text);
    }
    rounding_.declarations += fmt::format(".reg .{0} %ak_factor{1}, %ak_term{1};\n", storage, at);
    const auto copy = [&](bool negates) {
      return negates ? fmt::format("neg.{}", type_of(sum)) : fmt::format("mov.{}", storage);
    };
    rounding_.statements[at] = fmt::format(
        "{1} %ak_factor{0}, %ak_left{2}; {3} %ak_term{0}, {4}; {5} {6}, %ak_factor{0}, "
        "%ak_right{2}, %ak_term{0};",
        at, copy(product.is_negated), product.position,
        copy(product.operand == 1 && sum.operation() == "sub"), sum.operands[3 - product.operand],
        start_of(sum, "fma"), sum.operands[0]);
  }

  const std::vector<Statement>& body_;
  const CodeOfLine& code_of_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> writers_;  ///< by register
  Rounding rounding_;
};

}  // namespace

Rounding rounding_of(const Function& function, const CodeOfLine& code_of) {
  return RoundingFinder(function, code_of).result();
}

}  // namespace ptx
