// A user's own rules for the labels and op types of kernels. docs/names.md describes the patterns.
#pragma once

#include <autokernel/model/op_type.hpp>

#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

/// Gives `label` to the kernels that match `pattern`. The simplest pattern is part of the name.
struct LabelRule {
  std::string pattern;
  std::string label;
};

/// Gives `type` to the kernels that match `pattern`.
struct TypeRule {
  std::string pattern;
  OpType type = OpType::other;
};

/// Labels for the steps of LLM sampling: `KernelNameShortener{sampling_rules()}`.
inline std::vector<LabelRule> sampling_rules() {
  return {
      {"fused_mm_sample", "fmms_kernel"},
      {"triton_red_fused_add_gather_max|triton_per_fused_add_gather_max", "reduction"},
      {"triton_poi_fused_argmax_gather_stack", "TP winner select"},
      {"fn=^triton_ fn=_fused_ _arange_", "arange"},
      {"fn=^triton_ fn=_fused_ _softmax_", "softmax + masking"},
      {"fn=^triton_ fn=_fused_ _amax_|_where_", "top-k masking"},
      {"fn=^triton_ fn=_fused_ _div_", "temp scaling"},
      {"CatArrayBatchedCopy", "all-gather concat"},
  };
}

AK_DETAIL_NAMESPACE_END
