// The op type of a hand-written or library kernel. The first rule that matches wins, so operations
// that contain others come first: attention before matmul, cross entropy before softmax.
#pragma once

#include <autokernel/model/op_type.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

struct TypeRow {
  OpType type;
  const char* pattern;
};

inline constexpr TypeRow type_rules[] = {
    {OpType::communication,
     "^nccl|^rccl|^mscc|nvshmem|allreduce|allgather|reducescatter|alltoall|_all2all|_a2a_|"
     "sendrecv|cross_device_reduce|userbuffers|multimem|quickreduce|^one_rank_reduce"},
    {OpType::communication, "ns=nccl|nvshmem|deep_ep|pplx|symmetric_memory"},
    {OpType::communication, "ns=internode|intranode|_ep_|expert_parallel dispatch|combine"},

    // Set-up, checking and resampling kernels, whose names mention the op that they support.
    {OpType::other, "ns=stream_executor"},
    {OpType::other,
     "_assert_|prepare_varlen|_mla_metadata|_attn_metadata|kv_indices|slot_mapping|req_to_token|"
     "gemm_starts|gemm_args|upsampl|interpolat|grid_sampl"},

    {OpType::cross_entropy,
     "crossentropy|_nll|xentropy|_xent_|_ce_loss|_ce_fwd|_ce_bwd|_cce_|fused_classifier|"
     "softmax_loss"},
    {OpType::index, "split_embedding|embedding_bag|embedding_nobag|_tbe_"},  // optimiser fused in
    {OpType::optimizer,
     "_adam_|_adamw|_adamax|adagrad|adadelta|adafactor|_radam_|_nadam_|rmsprop|_sgd|_lamb_|_lars_|"
     "_lion_|_muon_|novograd|_ftrl|optimizer|apply_momentum|momentum_update|momentum_functor|"
     "^momentum_kernel|keras_momentum|gradient_descent|beta_pow|_opt_step"},
    {OpType::rotary_embedding,
     "rotary|_rope|_mrope|_qkrope|rotate_half !decode_attn|decode_attention|^fwd_grouped_kernel"},
    {OpType::rotary_embedding, "^kn_entry_ _sbhd_|_thd_"},  // AITER names only the layout
    {OpType::copy,
     "_and_cache|append_paged_kv|kv_cache_append|store_kv|set_kv_buffer|set_mla_kv|update_kv_cache|"
     "write_kv|kv_write|copy_blocks|swap_blocks|concat_mla|^quantize_|^dequantize_block|_repack"},

    // Attention.
    {OpType::softmax, "attn_softmax|attention_softmax !flash"},
    {OpType::flash_attention,
     "_flash_|fmha|attention|attn|_sdpa|_mha_|_mmha|_mla_|_gqa_|_mqa_|_xqa|_fa#_|paged_decode|"
     "paged_prefill|batch_prefill|batch_decode|single_prefill|single_decode|with_kv_cache|"
     "merge_state|^fwd_kernel|^bwd_kernel|^fwd_grouped_kernel|^bwd_preprocess|^pa_|"
     "scaled_dot_product|^reduce_segments$|_splitkv !flash_infer"},
    {OpType::flash_attention, "ns=_flash_|fmha !norm|_ln_"},
    {OpType::flash_attention, "fn=^device_kernel$|^kernel$|^kentry$ args=_flash_|fmha"},
    {OpType::flash_attention, "name=_cudnn_ _dot_do_o|convert_dq|reduce_head"},

    // Convolutions, which cuDNN and CUTLASS often run as GEMMs.
    {OpType::matmul, "^splitkreduce|^reduce_splitk"},
    {OpType::copy,
     "nchw_to_nhwc|nhwc_to_nchw|^nchw2nhwc|^nhwc2nchw|add_padding|tensor_transform|swap_dim"},
    {OpType::convolution,
     "_conv_|_convol|_deconv|_dwconv|fprop|dgrad|wgrad|winograd|implicit_gemm|_igemm_fwd|"
     "_igemm_bwd|_igemm_wrw|scudnn|hcudnn|icudnn|_s#cudnn|_h#cudnn|_i#cudnn|depthwise|im2col|"
     "col2im|vol2col|col2vol|im#d2col|first_layer|miopen_sp3 !norm|_ln_|_bn_"},
    {OpType::convolution,
     "fn=^kernel$|^kernel#$|^device_kernel$ args=implicit_gemm|fprop|dgrad|wgrad|_conv_"},
    {OpType::convolution, "ns=_cask|winograd|cudnn_cnn|cudnn_gemm|implicit_gemm|^dse$"},
    {OpType::convolution, "name=_cudnn_ _fft|splitk"},
    {OpType::convolution, "^fft#d_r2c|^fft#d_c2r|pointwise_mult_and_sum_complex|^flip_filter"},

    // Matrix products.
    {OpType::fused_mlp, "_mlp|_ffn|feedforward|^fmoe_"},
    {OpType::reduce, "^dot_kernel|^reduce_1_block name=cublas"},  // its arguments say GEMV
    {OpType::matmul,
     "gemm|gemv|matmul|matvec|_mul_mat|matrix_mul|matrix_vec|_mm_|_bmm_|_addmm|^nvjet|_cijk_|"
     "splitkreduce|reduce_splitk|marlin|machete|_mmq_|_mmvq_|_spmm|_spmv|_csrmm|_csrmv|_sddmm|"
     "syrk|_wvsplitk|_llmm|^fused_moe_kernel|^moe_q#|^moe_vec_q|moe_wna|contraction|_einsum|"
     "_gmm_|_bgmv|_sgmv|lora_shrink|lora_expand !fbgemm"},
    {OpType::matmul, "_w#a#_ !quant"},
    {OpType::matmul, "ns=gemv|gemm|marlin|cublaslt !ns=fbgemm !transpose"},
    {OpType::matmul, "fn=^kernel$|^kernel#$|^device_kernel$ args=gemm|gemv"},
    {OpType::matmul, "ns=^fused_moe$ fn=^run_global"},
    {OpType::matmul, "name=cublaslt_epilogue|cublasgemv|cublasgemm"},

    // Normalisation. ATen's layer norm kernels compute an RMS norm when their last flag is set;
    // before they had that flag, the gamma-beta kernel ended in two others.
    {OpType::rmsnorm, "_rms_|rmsnorm|rms_norm|t5_layernorm|_qknorm"},
    {OpType::rmsnorm,
     "ns=^at_native layer_norm|rowwise_moments|^cu_compute|gamma_beta_backward_simple args=_true$"},
    {OpType::rmsnorm,
     "^gamma_beta_backward "
     "args=_false_false_true$|_false_true_true$|_true_false_true$|_true_true_true$"},
    {OpType::norm_other,
     "batchnorm|groupnorm|instancenorm|weightnorm|_bn_|_gn_|_lrn|local_response|"
     "compute_internal_gradients|fused_params|gamma_beta_1d"},
    {OpType::layernorm,
     "layernorm|layer_norm|_ln_|_adaln|gamma_beta|rowwise_moments|^cu_compute_grad_input|"
     "^norm_f32|^fused_norm_f32|^norm_fwd|^norm_bwd"},
    {OpType::layernorm, "ns=layernorm"},

    {OpType::fused_mlp,
     "swiglu|geglu|reglu|_glu_|act_and_mul|silu_and_mul|gelu_and_mul|tanh_and_mul|relu_and_mul|"
     "quick_and_mul|silu_mul|gelu_mul|_act_mul|mul_silu|mul_gelu|mul_relu|mul_and_silu|_gated_act|"
     "gated_silu|gated_gelu|_gated_op|gate_up|silu_gate|do_activation"},

    // Generic kernels: the launcher decides the type, except for a few functors.
    {OpType::reduce, "fn=^reduce_kernel$"},
    {OpType::random, "fn=distribution_"},
    {OpType::elementwise, "copysign"},
    {OpType::copy, "fn=^index_elementwise|^elementwise_kernel _flip_"},
    {OpType::index, "fn=^index_elementwise|^scatter_gather_elementwise"},
    {OpType::copy, "fn=^multi_tensor_apply args=_copy_"},
    {OpType::copy, "fn=^eigen_meta_kernel ^tensor_conversion !args=_scalar_"},

    {OpType::sort_scan,
     "_topk|_topp_|_minp_|sampling|_sample_|_sampler|multinomial|_sort|argsort|mergesort|_radix|"
     "bitonic|searchsorted|_scan_|cumsum|cumprod|cummax|cummin|cumulative|prefix_sum|_kthvalue|"
     "_median|moe_align|fused_gate|^routing_|_beam_search|_unique|device_select|device_compact|"
     "device_partition|device_rle|merge_agent|partition_agent|fill_reverse_indices|"
     "fill_index_and_segment !_negative_sampl"},
    {OpType::sort_scan, "ns=topk|sampling|_sort_|_scan_ !softmax"},
    {OpType::softmax, "softmax"},
    {OpType::random,
     "dropout|_rand_|_randn|_randint|_randperm|random|curand|philox|threefry|_rng|bernoulli|"
     "xorwow|gumbel|masked_scale|^gen_sequenced|^generate_seed|^gen_mtgp"},
    {OpType::pooling,
     "_pool_|pooling|maxpool|avgpool|averagepool|meanpool|_unpool|roi_align|adaptive_average|"
     "adaptivemax|adaptiveaverage|reduce_window|select_and_scatter !mem_pool|token_pool"},
    {OpType::index,
     "embedding|_embed_|gather|scatter|index_select|index_put|index_add|index_copy|index_fill|"
     "index_func|index_kernel|index_reduce|indexing|lookup|get_rows|set_rows|_take_|_put_|"
     "masked_select|nonzero|write_indices|^compute_grad_weight|^krn_partial|partial_segment|"
     "segment_offsets|^encoder_forward|^encoder_backward|^wte_|^wpe_|expand_input_rows|"
     "moe_permute|unpermute|_one_hot|linearize_index"},
    {OpType::copy,
     "copy|_cpy|memcpy|d2dcpy|_cast_|autocast|_convert|transpose|permute|_cat_|concat|_pad_|"
     "_padding|_slice|slicing|shuffl|_roll_|_flip_|reverse|reshape|reformat|relayout|interleave|"
     "contiguous|_clone|_quant|_dequant|_to_float|_to_half|_to_bfloat|_float_to_|_half_to_|"
     "float2half|half2float|_to_fp#|_to_bf#|_cvt_|_repeat|tensor_broadcasting_op|tensor_chipping "
     "!_gelu|_relu"},
    {OpType::reduce, "fn=^multi_tensor_apply norm|_max_"},
    {OpType::reduce, "fn=^eigen_meta_kernel args=reduction|reducer"},
    {OpType::elementwise,
     "fn=elementwise|elemwise|eltwise|pointwise|^multi_tensor_apply|^eigen_meta_kernel|"
     "^vectorized_kernel|_vectorized#_kernel|broadcast_kernel|_bcast|_unary|_binary_op|"
     "^transform_kernel|^op_tensor|^op_generic_tensor|^op#d_tensor|^sub_tensor_op"},

    // Common words, tried last because they also occur inside the names above.
    {OpType::reduce,
     "reduc|_sum_|_mean_|argmax|argmin|_amax_|_absmax|_max_|_min_|_dot_|_nrm2|_asum|_iamax|l2norm|"
     "lpnorm|global_norm|norm_squared|variance|welford|_moments|logsumexp|backward_bias|bias_grad"},
    {OpType::elementwise,
     "_relu|_gelu|_silu|_elu_|_prelu|_swish|_mish_|sigmoid|_tanh|softplus|hardswish|activation|"
     "_add_|_vecadd|_vadd|_sub_|_subtract|_mul_|_multiply|_div_|_divide|_neg_|_abs_|_exp_|_log_|"
     "_sqrt|_rsqrt|_pow_|_square|_sin_|_cos_|_clamp|_clip_|_scale|_scal_|axpy|axpby|_bias_|"
     "_residual|_fill|memset|_zero|_arange|_iota|linspace|_where_|_mask_|_triu|_tril|_unscale|"
     "_lerp|softcap|_greater|_less_|_equal|_logical|_maximum|_minimum|_select_|^cupy_|"
     "^set_tensor|^set_value|_temperature|_penalt|_gpu_dt_"},
    {OpType::matmul, "_linear_|_dense_"},
    {OpType::copy, "_split_|_stack_|_tile_kernel|_pack_|_unpack|_expand_|_broadcast"},
    {OpType::index, "_index_"},
    {OpType::norm_other, "_norm_|normaliz"},

    // A function with a generic name takes the type of its namespace.
    {OpType::flash_attention, "ns=attention|_attn_|_mla_"},
    {OpType::rmsnorm, "ns=rmsnorm"},
    {OpType::softmax, "ns=softmax"},
    {OpType::rotary_embedding, "ns=rotary|_rope_"},
    {OpType::convolution, "ns=_conv_|convolution"},
    {OpType::matmul, "ns=matmul"},
    {OpType::reduce, "ns=_reduc"},
    {OpType::elementwise, "ns=for_each|_transform_|elementwise"},
    {OpType::elementwise, "ns=^thrust args=parallel_for"},
};

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
