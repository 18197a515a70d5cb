// KernelNameShortener: short labels for kernel names. See docs/names.md.
#pragma once

#include <autokernel/model/op_type.hpp>
#include <autokernel/names/classify.hpp>
#include <autokernel/names/rules.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {
inline namespace AK_DETAIL_BODIES {
std::string legend_label_of(std::string_view name, const std::vector<LabelRule>& rules);
std::string detailed_label_of(std::string_view name, const std::vector<LabelRule>& rules);
}  // namespace AK_DETAIL_BODIES
}  // namespace detail

/// Labels mangled or demangled names in at most 40 bytes of valid UTF-8. A label depends only on
/// the name and the rules, and any number of threads may share one shortener.
class KernelNameShortener {
 public:
  KernelNameShortener() = default;

  /// The rules are tried in order, before the built-in ones. `labels` apply to both kinds of label.
  explicit KernelNameShortener(std::vector<LabelRule> labels, std::vector<TypeRule> types = {})
      : labels_(std::move(labels)), types_(std::move(types)) {}

  /// The legend label, which a family of kernels shares: `cuBLAS matmul`.
  [[nodiscard]] std::string operator()(std::string_view name) const {
    return detail::legend_label_of(name, labels_);
  }

  /// The label that distinguishes the members of a family: `gemm bf16 256x128 tn align2`.
  [[nodiscard]] std::string detailed(std::string_view name) const {
    return detail::detailed_label_of(name, labels_);
  }

  /// `autokernel::classify` with this shortener's type rules.
  [[nodiscard]] OpType classify(std::string_view name) const {
    return autokernel::classify(name, types_);
  }

 private:
  std::vector<LabelRule> labels_;
  std::vector<TypeRule> types_;
};

AK_DETAIL_NAMESPACE_END
