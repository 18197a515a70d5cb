// Recognizes code that the user did not write, and so cannot change.
#pragma once

#include <autokernel/detail/names/text.hpp>
#include <autokernel/model/profile.hpp>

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
    found = found || contains_any(kernel.name, "at::native::");
  return found;
}

inline bool is_amd(const Run& run) { return contains_any(run.gpu, "AMD Radeon Instinct"); }

/// Whether a library supplied the kernel, or a compiler generated it.
inline bool is_vendor_kernel(std::string_view name) {
  const std::string_view function = name.substr(0, name.find('('));
  return contains_any(name, "at::native:: at::cuda:: cublas cudnn cusparse cusolver") ||
         contains_any(function,
                      "nvjet_ _xmma_ cutlass::Kernel<cutlass cutlass::Kernel2<cutlass cutlass3x_ "
                      "cutlass__ cask_ maxwell_ volta_ turing_ ampere_ hopper_ magma_ gemmSN_ "
                      "gemmk1_ gemv2N_ gemv2T_ gemvx:: gemvNSP_ sgemm_largek sgemm_32x32x32 "
                      "splitKreduce implicit_convolve_ wgrad_alg nchwToNhwc nhwcToNchw fft2d_ "
                      "regular_fft vector_fft nccl rccl cub:: thrust:: flash:: fmha_ flashinfer:: "
                      "vllm:: deep_ep:: deep_gemm:: transformer_engine:: fbgemm triton_poi_ "
                      "triton_red_ triton_per_ "
                      "triton_tem_ triton_for_ _fusion Cijk_ miopen MIOpen igemm_ ck::");
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
