// The built-in labels. The first rule that matches wins; label_fields.hpp fills in the `{fields}`.
#pragma once

#include <autokernel/detail/base/config.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

struct LabelRow {
  const char* label;
  const char* pattern;
};

/// Legend labels: one for a whole family of kernels.
inline constexpr LabelRow legend_rules[] = {
    {"torch.compile fused",
     "^triton_poi_fused|^triton_red_fused|^triton_per_fused|^triton_for_fused|^triton_spl_fused"},
    {"torch.compile template", "^triton_tem_fused"},

    // cuDNN's convolutions are named like cuBLAS's GEMMs, so they go first.
    {"cuDNN attention", "name=_cudnn_ sdpa|fmha|_flash_|_dot_do_o|convert_dq"},
    {"cuDNN batch norm", "name=_cudnn ^bn_|batchnorm"},
    {"cuDNN pooling", "name=_cudnn ^pooling_"},
    {"cuDNN layout", "^nchw_to_nhwc_kernel|^nhwc_to_nchw_kernel|_add_padding_kernel"},
    {"cuDNN convolution",
     "name=_cudnn|_xmma_ name=fprop|dgrad|wgrad|winograd|_conv_|_convol|implicit_gemm|_cask_"},
    {"cuDNN convolution",
     "scudnn|hcudnn|icudnn|_s#cudnn|_h#cudnn|_i#cudnn|convolve_sgemm|^convolve_common_engine|"
     "^wgrad#d_|^dgrad#d_|^conv2d_grouped_direct|^conv2d_c1_k1|^wgrad_alg#|^dgrad_engine"},
    {"cuDNN matmul", "name=_cudnn gemm|^reduce_splitk"},
    {"cuBLAS matmul",
     "^nvjet|^gemv2t_|^gemv2n_|^gemvnsp_|^gemvk_|^gemmsn_|^gemmk1_|^splitkreduce_kernel|"
     "^magma_sgemmex|gemm_largek|^gemm_kernel#x#_|^batch_gemm_kernel#x#_"},
    // These are written in assembly, and so have no parameters; a user's `hopper_gemm` has.
    {"cuBLAS matmul",
     "gemm|gemv #x# params=^$ "
     "^kepler_|^maxwell_|^pascal_|^volta_|^turing_|^ampere_|^hopper_|^blackwell_"},
    {"cuBLAS matmul", "gemm_#x#x#_nn|gemm_#x#x#_nt|gemm_#x#x#_tn|gemm_#x#x#_tt params=^$"},
    {"cuBLAS matmul", "gemm|gemv ^sm#_xmma_|^cutlass_#_|^cutlass3x_sm#_"},
    {"cuBLAS dot", "^dot_kernel|^reduce_1_block name=cublas"},
    {"cuBLAS matmul", "name=cublasgemv|cublasgemm|_gemvx_"},
    {"rocBLAS matmul", "^cijk_|^custom_cijk_"},

    {"FI SamplingFromLogits", "ns=^flashinfer fn=SamplingFromLogits"},
    {"FI TopPSamplingFromProb", "ns=^flashinfer fn=TopPSamplingFromProb"},
    {"FI RadixTopKMask", "ns=^flashinfer fn=RadixTopKMask"},
    {"FI {function}", "ns=^flashinfer"},

    // ATen.
    {"softmax", "name=cunn_SoftMax|cunn_SpatialSoftMax|softmax_warp_forward|softmax_warp_backward"},
    {"rand / multinomial", "name=distribution_elementwise"},
    {"argmax", "name=ArgMaxOps"},
    {"reduce", "fn=^reduce_kernel$ name=^at_native|ReduceOp"},
    {"copy / cast", "name=direct_copy"},
    {"copy / cast", "fn=elementwise_kernel ^bfloat16_copy|^float16_copy|^copy_device_to_device"},
    {"elementwise", "fn=elementwise_kernel"},
    {"assert_async", "name=_assert_async"},
    {"concat", "name=CatArrayBatchedCopy"},
    {"foreach", "fn=^multi_tensor_apply_kernel"},
    {"layer norm", "ns=^at_native layer_norm|gamma_beta_backward"},
    {"batch norm", "ns=^at_native batch_norm"},
    {"top-k", "ns=^at_native_sbtopk|^at_native_mbtopk"},
    {"sort", "ns=^at_native sort_kv_in_place"},
    {"efficient attention", "^fmha_cutlass"},

    {"FlashAttention", "^flash_fwd_|^flash_bwd_|^flash_attn_fwd|^flash_attn_bwd"},
    {"CUTLASS convolution", "ns=^cutlass name=fprop|dgrad|wgrad|_conv_"},
    {"CUTLASS matmul", "ns=^cutlass gemm|gemv"},
    {"CUTLASS {operation}", "ns=^cutlass"},
    {"vLLM {function}", "ns=^vllm"},
    {"NCCL {collective}", "^nccl"},
    {"CUB sort", "ns=_cub_ sort"},
    {"CUB scan", "ns=_cub_ scan"},
    {"CUB reduce", "ns=_cub_ reduce"},
    {"CUB {operation}", "ns=_cub_"},
    {"Thrust {operation}", "ns=^thrust"},
    {"XLA matmul", "^gemm_fusion_|^triton_gemm_dot"},
    {"XLA fusion", "^loop_|^input_|^fusion_# _fusion_"},
    {"XLA fusion", "^wrapped_ args=^$ params=^$"},
    {"ggml matmul", "^mul_mat_|^dequantize_mul_mat"},
    {"ggml attention",
     "^flash_attn_ext|^flash_attn_vec|^flash_attn_tile|^flash_attn_stream_k|^flash_attn_combine"},
    {"ggml quantize", "^quantize_q8_1|^quantize_mmq|^dequantize_block"},
    {"ggml elementwise", "fn=^k_bin_bcast|^unary_op_kernel|^unary_gated_op_kernel"},
    {"ggml rope", "^rope_neox|^rope_norm$|^rope_multi$|^rope_vision"},
    {"Eigen expression", "fn=^eigen_meta_kernel"},
    {"cuFFT", "^regular_fft|^vector_fft|^composite_#way_fft|^prime_fft"},
    {"CK {operation}", "ns=^ck_tile"},
};

/// Detailed labels: one for each kernel. Words that do not fit are dropped from the end.
inline constexpr LabelRow detailed_rules[] = {
    {"{fusion}", "^triton_ _fused_"},
    {"{fusion}", "^loop_|^input_ _fusion_"},
    {"{fusion}", "^wrapped_ args=^$ params=^$"},
    {"nccl {collective} {coded_type} {algorithm}", "^nccl"},

    // Names that encode a configuration.
    // cuDNN's attention says "f16" for bf16 as well.
    {"sdpa {direction} 16-bit {tile} {options}", "^cudnn_generated sdpa _f16_"},
    {"sdpa {direction} {coded_type} {tile} {options}", "^cudnn_generated sdpa"},
    {"conv {direction} {coded_type} {tile} {options}",
     "fprop|dgrad|wgrad|cudnn_ _#x#|tilesize|_tile#x# !_xmma_gemm "
     "_sm#_|^cutlass|_maxwell_|_pascal_|_volta_|_turing_|_ampere_"},
    {"gemm {coded_type} {tile} {layout} {options}",
     "gemm|^nvjet|_cijk_ _#x#|tilesize ^sm#_|^cutlass|^nvjet|_cijk_|^maxwell_|^pascal_|^volta_|"
     "^turing_|^ampere_|^hopper_|^blackwell_"},

    // Kernel classes, whose arguments hold a tile among much else.
    {"conv {direction} {type} {shape} {flags}", "fn=^kernel$ args=implicit_gemm"},
    {"gemv {type} {flags} {sizes}", "ns=gemvx"},
    {"gemv {type} {flags} {sizes}", "fn=^kernel$ args=cublas_gemv_params"},  // ncu drops namespaces
    {"split-k reduce {type} {flags} {sizes}", "^splitkreduce_kernel|^reduce_splitk"},
    {"grouped gemm {type} {shape} {flags}", "ns=^cutlass gemm args=group_problem|gemm_grouped"},
    {"gemm {namespace} {type} {shape} {flags}", "ns=^cutlass gemm"},
    {"{words} {type} {flags} {sizes}", "^flash_fwd_splitkv_combine"},
    {"{words} {type} {shape} {flags}", "^flash_fwd_|^flash_bwd_|^flash_attn_fwd|^flash_attn_bwd"},
    {"FI {words} {type} {flags} {sizes}", "ns=^flashinfer with_paged_kv|with_ragged_kv|with_kv"},

    // ATen, and others that pass a functor to a launcher.
    {"reduce argmax {type} {reduce_shape}", "fn=^reduce_kernel$ ArgMaxOps"},
    {"reduce {words} {type} {reduce_shape}", "fn=^reduce_kernel$ args=ReduceOp"},
    {"rand {functor} {type} {sizes}", "fn=^distribution_elementwise"},
    {"{words} {type}", "fn=^multi_tensor_apply _adam|_sgd|adagrad|_lamb_"},
    {"foreach {functor} {type} {words}", "fn=^multi_tensor_apply"},
    {"{words} {functor} {type}", "fn=^scatter_gather_elementwise|^eigen_meta_kernel"},
    {"copy {type} {variant}", "fn=elementwise_kernel ^copy_device_to_device"},
    {"cast {type} to bf16 {variant}", "fn=elementwise_kernel ^bfloat16_copy"},
    {"cast {type} to fp16 {variant}", "fn=elementwise_kernel ^float16_copy"},
    {"{words} {type} {variant}", "fn=elementwise_kernel"},
    {"{words} {type} {sizes}", "^CatArrayBatchedCopy"},
    {"cub {words} {types} {flags} {sizes}", "ns=_cub_"},
};

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
