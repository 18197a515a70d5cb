// The op type of a kernel that a compiler fused and named after its parts.
#pragma once

#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/type_rules.hpp>
#include <autokernel/model/op_type.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// Inductor, XLA, TVM, nvFuser and TensorRT's Myelin.
inline bool is_fusion(const NameWords& name) {
  const Words& function = name.function;
  return function.contains_any(
             "^triton_poi_|^triton_red_|^triton_per_|^triton_tem_|^triton_for_|^triton_spl_|"
             "^triton_mix_|^wrapped_|^fusion_|^tvmgen_|^nvfuser_|^myl_") ||
         (function.contains_any("^loop_|^input_") && function.contains_any("_fusion_"));
}

/// Inductor also lists neighbouring ops that run elsewhere: a pointwise kernel with `bmm` or
/// `convolution` in its name only prepares their input or adds their bias.
inline constexpr TypeRow fusion_rules[] = {
    {OpType::flash_attention, "^triton_tem_ flex_attention|flex_decoding"},
    {OpType::flash_attention, "^triton_tem_ attention !_mm_|_bmm_|_addmm_"},
    {OpType::convolution, "^triton_tem_|^tvmgen_ _conv_|_convolution !_mm_|_addmm_"},
    {OpType::matmul, "^triton_tem_|^nvfuser_matmul|^myl_fc"},
    {OpType::matmul, "!^triton_ _dot_|gemm|matmul|_dense_"},
    {OpType::flash_attention, "^myl_ _mha"},
    {OpType::cross_entropy, "nll_loss|cross_entropy"},
    {OpType::softmax, "softmax"},
    {OpType::layernorm, "layer_norm"},
    {OpType::norm_other, "batch_norm|group_norm|instance_norm|weight_norm"},
    {OpType::rmsnorm, "rms_norm"},
    {OpType::layernorm, "_rsqrt_|_sqrt_ _var_"},
    {OpType::layernorm, "_rsqrt_|_sqrt_ _mean_ _sub_"},
    {OpType::rmsnorm, "_rsqrt_ _mean_ !_cos_"},
    {OpType::rmsnorm, "^triton_red_|^triton_per_ _pow_ _sum_ _mul_ _div_ _add_"},  // its backward
    {OpType::rotary_embedding, "rotary|_rope_"},
    {OpType::rotary_embedding, "_cos_ _sin_ _cat_|_neg_|_stack_|_bmm_ _mul_"},
    {OpType::rotary_embedding, "^triton_poi_ _cat_|_slice_backward _neg_ _mul_"},
    {OpType::softmax, "_amax_ _exp_ _sum_"},
    {OpType::sort_scan, "_sort_|_topk_|cumsum|cumprod|_scan_|^triton_spl_"},
    {OpType::pooling, "_pool_|reduce_window|select_and_scatter"},
    {OpType::reduce,
     "^triton_red_|^triton_per_|^triton_mix_|_reduce_|reduction|persistent !_all_reduce"},
    {OpType::fused_mlp, "_silu_|_gelu_ _mul_"},
    {OpType::random, "dropout|_rand|bernoulli|_rng_|threefry|philox"},
    {OpType::other, "upsample"},
    {OpType::index, "embedding|_index_|gather|scatter !slice_scatter|select_scatter|all_gather"},
    {OpType::elementwise,
     "_add|_sub_|_rsub_|_subtract|_mul_|_multiply|_div|_neg|_abs_|_exp_|_expm|_exponential|_log|"
     "_pow|sqrt|_cbrt|_sin|_cos|_tan|_atan|_erf|_relu|_gelu|_silu|_elu_|sigmoid|hardtanh|hardswish|"
     "threshold|_clamp|_max|_min|_floor|_ceil|_round|_sign_|remainder|reciprocal|_lerp|_shift|"
     "_where_|_compare|finite|_and_|_or_|_xor_|_not_|_eq_|_ne_|_lt_|_le_|_gt_|_ge_|_tril_|_triu_|"
     "_fill_|_full_|_zeros|_ones|_arange|_iota|_sum_|_mean_"},
    {OpType::elementwise, "!^triton_ _select_"},  // XLA's `where`; ATen's is a view
    {OpType::copy,
     "copy|clone|_cat_|concat|_stack_|_pad_|slice|transpose|permute|convert|_cast|bitcast|_view_|"
     "reshape|_expand_|broadcast|_repeat|_roll_|_flip_|reverse|_split_|squeeze|_t_|_select_"},
    {OpType::other, "^fusion_|^input_fusion_|^myl_"},
    {OpType::elementwise, "^"},
};

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
