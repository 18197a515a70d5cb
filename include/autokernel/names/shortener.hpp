// Short labels for kernel names.
#pragma once

#include <autokernel/detail/names/kernel_name.hpp>
#include <autokernel/detail/names/label_fields.hpp>
#include <autokernel/detail/names/label_rules.hpp>
#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/model/op_type.hpp>
#include <autokernel/names/classify.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

/// Gives `label` to the kernels that match `pattern`: at its simplest, text that the name holds.
struct LabelRule {
  std::string pattern;
  std::string label;
};

/// Labels for the steps of LLM sampling: `KernelNameShortener{sampling_rules()}`.
inline std::vector<LabelRule> sampling_rules() {
  const std::string fused = "fn=^triton_ fn=_fused_ ";
  return {
      {"fused_mm_sample", "fmms_kernel"},
      {"triton_red_fused_add_gather_max|triton_per_fused_add_gather_max", "reduction"},
      {"triton_poi_fused_argmax_gather_stack", "TP winner select"},
      {fused + "_arange_", "arange"},
      {fused + "_softmax_", "softmax + masking"},
      {fused + "_amax_|_where_", "top-k masking"},
      {fused + "_div_", "temp scaling"},
      {"CatArrayBatchedCopy", "all-gather concat"},
  };
}

/// Labels mangled or demangled names in at most 40 bytes of valid UTF-8. A label depends on nothing
/// but the name and the rules, and any number of threads may share one shortener.
class KernelNameShortener {
 public:
  KernelNameShortener() = default;

  /// The rules are tried in order, before the built-in ones. `labels` serve both kinds of label.
  explicit KernelNameShortener(std::vector<LabelRule> labels, std::vector<TypeRule> types = {})
      : labels_(std::move(labels)), types_(std::move(types)) {}

  /// The legend label, which a family of kernels shares: `cuBLAS matmul`.
  [[nodiscard]] std::string operator()(std::string_view name) const {
    namespace names = detail::names;
    const names::KernelName kernel = names::read_name(name);
    if (const LabelRule* rule = own_rule(kernel.words)) return names::cut_label(rule->label);
    const names::LabelRow* row = names::first_match(names::legend_rules, kernel.words);
    return names::cut_label(names::fill(row != nullptr ? row->label : "{function}", kernel));
  }

  /// The label that tells the members of a family apart: `gemm bf16 256x128 tn align2`.
  [[nodiscard]] std::string detailed(std::string_view name) const {
    namespace names = detail::names;
    const names::KernelName kernel = names::read_name(name);
    if (const LabelRule* rule = own_rule(kernel.words)) return names::cut_label(rule->label);
    const names::LabelRow* row = names::first_match(names::detailed_rules, kernel.words);
    return names::fit_words(names::fill(row != nullptr ? row->label : "{signature}", kernel));
  }

  /// `autokernel::classify` with this shortener's type rules.
  [[nodiscard]] OpType classify(std::string_view name) const {
    return autokernel::classify(name, types_);
  }

 private:
  [[nodiscard]] const LabelRule* own_rule(const detail::names::NameWords& words) const {
    for (const LabelRule& rule : labels_) {
      if (detail::names::matches(rule.pattern, words, words.whole)) return &rule;
    }
    return nullptr;
  }

  std::vector<LabelRule> labels_;
  std::vector<TypeRule> types_;
};

AK_DETAIL_NAMESPACE_END
