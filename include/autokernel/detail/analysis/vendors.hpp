// Recognizes code that the user did not write, and so cannot change.
#pragma once

#include <autokernel/detail/names/parse.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/model/profile.hpp>

#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Whether `text` contains any of the space-separated `parts`.
inline bool contains_any(std::string_view text, std::string_view parts) {
  while (!parts.empty()) {
    if (text.find(names::take_until(parts, ' ')) != names::npos) return true;
  }
  return false;
}

inline bool is_aten(std::string_view op) { return names::starts_with(op, "aten::"); }

inline bool is_pytorch(const Profile& profile) {
  bool found = profile.run.host.has_value();
  for (const Op& op : profile.ops) found = found || is_aten(op.name);
  for (const Kernel& kernel : profile.kernels)
    found = found || contains_any(kernel.name, "at::native:: triton_poi_ triton_red_ triton_per_");
  return found;
}

inline bool is_amd(const Run& run) { return contains_any(run.gpu, "AMD Radeon Instinct"); }

/// Whether a library supplied the kernel, or a compiler generated it.
inline bool is_vendor_kernel(const std::string& name) {
  const names::ParsedName parts = names::parse_name(name);
  std::string_view scope = parts.scope;
  if (names::listed(names::take_until(scope, ':'),
                    "at at_cuda_detail c10 caffe2 vision cublasLt cudnn cudnn_infer cudnn_train "
                    "cusparse cutlass__5x_cudnn cutlass_cudnn cutlass_cudnn_infer cask_cudnn "
                    "cask_plugin__5x_cudnn xmma_cudnn gemvx cub thrust flash pytorch_flash "
                    "flashinfer vllm sglang deep_ep deep_gemm dpsk tensorrt_llm transformer_engine "
                    "fbgemm_gpu stream_executor ck ck_tile aiter rocprim"))
    return true;
  if (contains_any(parts.arguments + parts.parameters,
                   "at::native:: cublasGemv cublasDot cublasNrm2 "
                   "cublasTrsm fbgemm_gpu:: TensorListMetadata rng_config"))
    return true;
  const std::string_view function = parts.function.empty() ? name : parts.function;
  if (parts.scope == "cutlass") return names::starts_with(parts.arguments, "cutlass_");
  if (contains_any(function, "_xmma_ _cudnn _cublas") && names::starts_with(function, "sm"))
    return true;
  for (std::string_view generations = "maxwell_ volta_ turing_ ampere_ hopper_";
       !generations.empty();) {
    if (names::starts_with(function, names::take_until(generations, ' ')))
      return contains_any(function, "gemm cudnn");
  }
  for (std::string_view starts =
           "nvjet_ cutlass3x_ cudnn_ magma_ gemmSN_ gemmk1_ gemv2N_ gemv2T_ gemvNSP_ sgemm_largek_ "
           "sgemm_32x32x32_ splitKreduce_ implicit_convolve_ wgrad_alg nchwToNhwc nhwcToNchw "
           "fft2d_r2c fft2d_c2r regular_fft vector_fft getrf_pivot ncclKernel ncclDevKernel "
           "fmha_cutlass triton_poi_ triton_red_ triton_per_ triton_tem_ triton_for_ triton__ "
           "gemm_fusion_ split_embedding_ Cijk_ miopen MIOpen igemm_fwd_ igemm_bwd_ igemm_wrw_";
       !starts.empty();) {
    if (names::starts_with(function, names::take_until(starts, ' '))) return true;
  }
  const bool is_xla =
      names::starts_with(function, "loop_") || names::starts_with(function, "input_");
  return function == "triton_" || (is_xla && contains_any(function, "_fusion"));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
