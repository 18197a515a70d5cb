// The legend labels and detailed labels of kernel names.
#include <autokernel/names/shortener.hpp>

#include <doctest/doctest.h>

#include <set>
#include <string>

using autokernel::KernelNameShortener;
using autokernel::OpType;

namespace {

std::string legend(const std::string& name) { return KernelNameShortener{}(name); }
std::string detailed(const std::string& name) { return KernelNameShortener{}.detailed(name); }

std::string elementwise(const std::string& functor) {
  return "void at::native::vectorized_elementwise_kernel<4, at::native::" + functor +
         ", std::array<char*, 2ul> >(int, at::native::" + functor + ", std::array<char*, 2ul>)";
}

std::string lambda_in(const std::string& function) {
  return function +
         "(at::TensorIteratorBase&)::{lambda()#1}::operator()() const::{lambda(float)#1}";
}

std::string reduction(const std::string& functor) {
  return "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::" +
         functor + "<float>, unsigned int, float, 4> >(T3)";
}

const std::string cutlass_gemm =
    "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2>(T1)";
const std::string cudnn_fprop =
    "sm90_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x64_cudnn";

}  // namespace

TEST_CASE("Inductor's fusions share one legend label") {
  for (const std::string kind : {"poi", "red", "per"}) {
    CHECK(legend("triton_" + kind + "_fused_add_gemm_softmax_7") == "torch.compile fused");
  }
}

TEST_CASE("cuBLAS's GEMM and GEMV kernels share one legend label") {
  CHECK(legend(cutlass_gemm) == "cuBLAS matmul");
  for (const std::string name :
       {"ampere_sgemm_64x64_tn", "turing_fp16_s1688gemm_fp16_64x64_ldg8_f2f_nn",
        "sgemm_32x32x32_NN_vec", "nvjet_tst_64x8_64x16_4x1_v_bz_TNT",
        "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize64x64x64_cublas",
        "void gemv2T_kernel_val<int, int, float, 128, 16>(float)",
        "std::enable_if<!T7, void>::type internal::gemvx::kernel<int, int, float>(T13)"}) {
    CAPTURE(name);
    CHECK(legend(name) == "cuBLAS matmul");
  }
}

TEST_CASE("convolutions and a user's own GEMM are not called cuBLAS") {
  CHECK(legend(cudnn_fprop) == "cuDNN convolution");
  CHECK(legend("void implicit_convolve_sgemm<float, 128>(int)") == "cuDNN convolution");
  CHECK(legend("void my::gemm_tiled<128>(float const*, float*)") == "gemm_tiled");
  CHECK(legend("sgemm_naive") == "sgemm_naive");
  CHECK(legend("hopper_gemm_128x128(half*, half*)") == "hopper_gemm_128x128");
}

TEST_CASE("FlashInfer's kernels are labelled with FI and their name") {
  const std::string prefix = "void flashinfer::sampling::";
  CHECK(legend(prefix + "SamplingFromLogitsKernel<1024u>(float*)") == "FI SamplingFromLogits");
  CHECK(legend(prefix + "TopPSamplingFromProbKernel<1024u>(float*)") == "FI TopPSamplingFromProb");
  CHECK(legend(prefix + "RadixTopKMaskLogitsKernel_MultiCTA<4u>(float*)") == "FI RadixTopKMask");
  CHECK(legend("void flashinfer::MergeStateKernel<8u, half>(half*)") == "FI MergeStateKernel");
}

TEST_CASE("ATen's kernels are labelled by family") {
  CHECK(legend("void at::native::cunn_SoftMaxForward<4, float>(float*)") == "softmax");
  CHECK(legend("void at::native::distribution_elementwise_grid_stride_kernel<float, 4>(int)") ==
        "rand / multinomial");
  CHECK(legend(reduction("ArgMaxOps")) == "argmax");
  CHECK(legend(reduction("MeanOps")) == "reduce");
  CHECK(legend(elementwise(lambda_in("direct_copy_kernel_cuda"))) == "copy / cast");
  CHECK(legend(elementwise("FillFunctor<float>")) == "elementwise");
  CHECK(legend("void at::native::_assert_async_cuda_kernel<bool>(bool const*)") == "assert_async");
  CHECK(legend("void at::native::CatArrayBatchedCopy_contig<float, 2>(float*)") == "concat");
}

TEST_CASE("the other libraries have legend labels too") {
  CHECK(legend("void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<X> >(T1)") ==
        "CUTLASS matmul");
  CHECK(legend("void ck_tile::kentry<ck_tile::gfx950_t, 2, ck_tile::FmhaFwdKernel<P> >(int)") ==
        "CK FmhaFwdKernel");
  CHECK(legend("void flash::flash_bwd_convert_dq_kernel<Traits>(int)") == "FlashAttention");
  CHECK(legend("void cutlass::device_kernel<flash::enable_sm90<flash::FlashAttnFwdSm90<X>>>(T1)") ==
        "FlashAttention");
  CHECK(legend("void vllm::rms_norm_kernel<float>(float*)") == "vLLM rms_norm_kernel");
  CHECK(legend("ncclDevKernel_AllGather_RING_LL(ncclDevComm*)") == "NCCL all-gather");
  CHECK(legend("void cub::CUB_200500_900_NS::DeviceScanKernel<P, int*>(int*)") == "CUB scan");
  CHECK(legend("loop_add_fusion_12") == "XLA fusion");
  CHECK(legend("void mul_mat_vec_q<(ggml_type)12, 1>(void const*)") == "ggml matmul");
}

TEST_CASE("an unknown kernel is labelled with its function's name, cut to 40 characters") {
  CHECK(legend("void a::(anonymous namespace)::step<b::Cell<3> >(b::Cell<3>*, int)") == "step");
  CHECK(legend("_ZN2my4stepEPfi") == "step");
  CHECK(legend("void my::kernel<my::Advect>(my::Advect)") == "kernel");
  CHECK(legend("wrapped_step(float*)") == "wrapped_step");
  CHECK(legend("void " + std::string(60, 'x') + "(int)") == std::string(40, 'x'));
}

TEST_CASE("the sampling preset is tried before the defaults, in its own order") {
  const KernelNameShortener shorten{autokernel::sampling_rules()};
  CHECK(shorten("fused_mm_sample_triton_kernel") == "fmms_kernel");
  CHECK(shorten("triton_red_fused_add_gather_max_0") == "reduction");
  CHECK(shorten("triton_per_fused_add_gather_max_div_1") == "reduction");
  CHECK(shorten("triton_poi_fused_argmax_gather_stack_2") == "TP winner select");
  CHECK(shorten("triton_red_fused__softmax_arange_div_3") == "arange");
  CHECK(shorten("triton_red_fused__softmax_div_where_4") == "softmax + masking");
  CHECK(shorten("triton_red_fused_amax_div_5") == "top-k masking");
  CHECK(shorten("triton_poi_fused_div_where_6") == "top-k masking");
  CHECK(shorten("triton_poi_fused__to_copy_div_7") == "temp scaling");
  CHECK(shorten("void at::native::CatArrayBatchedCopy<float>(float*)") == "all-gather concat");
  CHECK(shorten("triton_poi_fused_add_8") == "torch.compile fused");
  CHECK(shorten("my_div_kernel") == "my_div_kernel");
}

TEST_CASE("a user's rules are tried in order, before the built-in ones") {
  const KernelNameShortener shorten{{{"sgemm _tn", "projection"}, {"sgemm", "other GEMM"}},
                                    {{"ns=^ocean$ fn=advect", OpType::elementwise}}};
  CHECK(shorten("ampere_sgemm_64x64_tn") == "projection");
  CHECK(shorten.detailed("ampere_sgemm_64x64_tn") == "projection");
  CHECK(shorten("ampere_sgemm_64x64_nn") == "other GEMM");
  CHECK(shorten("nvjet_tst_64x8_TNT") == "cuBLAS matmul");
  CHECK(shorten.classify("ocean::advect_sum(float*)") == OpType::elementwise);
  CHECK(shorten.classify("air::advect_sum(float*)") == OpType::reduce);
}

TEST_CASE("a user's label is taken as it is, and cut between characters") {
  CHECK(KernelNameShortener({{"step", "{function}"}}, {})("step") == "{function}");
  const std::string start(39, 'a');
  CHECK(KernelNameShortener({{"step", start + "\xC2\xB5"}}, {})("step") == start);
}

TEST_CASE("a detailed label is what a person would call the kernel") {
  CHECK(detailed(elementwise("CUDAFunctor_add<c10::BFloat16>")) == "add bf16");
  CHECK(detailed(elementwise(lambda_in("GeluCUDAKernelImpl"))) == "gelu fp32");
  CHECK(detailed(elementwise(lambda_in("bfloat16_copy_kernel_cuda"))) == "cast fp32 to bf16");
  CHECK(detailed(reduction("MeanOps")) == "reduce mean fp32");
  CHECK(detailed("void at::native::multi_tensor_apply_kernel<at::native::TensorListMetadata<4>, "
                 "at::native::FusedAdamMathFunctor<float, 4>, float*>(T1)") == "fused adam fp32");
  CHECK(detailed(cutlass_gemm) == "gemm bf16 256x128 tn align2");
  CHECK(detailed("void "
                 "cutlass::Kernel<cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2>("
                 "T1::Params)") == "gemm bf16 256x128 tn align2");
  CHECK(detailed(cudnn_fprop) == "conv fprop fp16 128x128x64");
  CHECK(detailed("triton_red_fused__softmax_div_ge_3") == "fused softmax+div+ge 3");
  CHECK(detailed("ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevComm*)") ==
        "nccl all-reduce bf16 ring");
  CHECK(detailed("void my::softmax_rows<1024, float>(float const*, float*, int)") ==
        "softmax_rows<1024, float>");
  CHECK(detailed("void mul_mat_q<(ggml_type)12, (int)64>(char*)") == "mul_mat_q<q4_K, 64>");
}

TEST_CASE("a long fusion keeps its serial number and its most distinctive ops") {
  CHECK(detailed("triton_red_fused__to_copy_clone_expand_permute_softmax_unsqueeze_view_tanh_41") ==
        "fused to_copy+clone+softmax+tanh+.. 41");
}

TEST_CASE("instantiations that differ in one of ten flags have different labels") {
  std::set<std::string> labels;
  for (unsigned bits = 0; bits < 1024; bits += 7) {
    std::string name = "void flash::flash_fwd_splitkv_kernel<Traits<128, 64, 128, cutlass::half_t>";
    for (unsigned bit = 10; bit-- > 0;) name += ((bits >> bit) & 1U) != 0 ? ", true" : ", false";
    const std::string label = detailed(name + ">(Params)");
    CHECK(std::stoul(label.substr(label.rfind(' ')), nullptr, 16) == bits);
    CHECK(labels.insert(label).second);
  }
}

TEST_CASE("a name as ncu shortens it has the label of the whole name") {
  const std::string whole =
      "void at::native::vectorized_elementwise_kernel<4, at::native::<unnamed>::mish_kernel("
      "at::TensorIteratorBase &)::[lambda() (instance 1)]::operator ()() const::[lambda(c10::Half) "
      "(instance 1)], std::array<char *, 2>>(int, T2, T3)";
  const std::string cut =
      "void vectorized_elementwise_kernel<4, unnamed>::mish_kernel(TensorIteratorBase "
      "&)::[lambda() "
      "(instance 1)]::operator ()() lambda(Half) (instance 1)], array<char *, 2>>(int, T2, T3)";
  CHECK(detailed(whole) == "mish fp16");
  CHECK(detailed(cut) == "mish fp16");
  const std::string gemv = "kernel<int, int, __half, 8, cublasGemvParamsEx<int, float>>(T13)";
  CHECK(detailed("enable_if<!T7, void>::type " + gemv) ==
        detailed("std::enable_if<!T7, void>::type internal::gemvx::" + gemv));
}

TEST_CASE("GEMM classes that differ only by namespace are told apart") {
  CHECK(detailed("void cutlass::device_kernel<acme::rowwise::GemmKernel>(T1)") == "gemm rowwise");
  CHECK(detailed("void cutlass::Kernel<cutlass::gemm::kernel::Gemm<float>>(T1)") == "gemm fp32");
}

TEST_CASE("cuDNN's attention does not say which 16-bit type it has") {
  const std::string label =
      detailed("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7_64x128x128");
  CHECK(label.substr(0, 17) == "sdpa fprop 16-bit");
}

TEST_CASE("casts to 16 bits share the legend label of other casts") {
  for (const std::string type : {"bfloat16", "float16"})
    CHECK(legend(elementwise(lambda_in(type + "_copy_kernel_cuda"))) == "copy / cast");
}
