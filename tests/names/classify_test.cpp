// The op types of kernel names.
#include <autokernel/names/shortener.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <fstream>
#include <initializer_list>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string type_of(const std::string& name) {
  return std::string(to_string(autokernel::classify(name)));
}

void check_all(const std::string& type, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    CAPTURE(name);
    CHECK(type_of(name) == type);
  }
}

struct Sample {
  std::string type;
  std::string name;
  std::string mangled;
};

/// Real names with model-labelled types. They live beside the project, and may be absent.
constexpr const char* samples_path = AK_SOURCE_DIR "/../shared/kernel-names.tsv";

bool has_samples() { return std::ifstream(samples_path).good(); }

std::vector<Sample> read_samples() {
  std::vector<Sample> samples;
  std::ifstream file(samples_path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream columns(line);
    Sample sample;
    std::getline(columns, sample.type, '\t');
    std::getline(columns, sample.name, '\t');
    std::getline(columns, sample.mangled, '\t');
    if (!sample.name.empty() && line[0] != '#' && sample.type != "op_type") {
      samples.push_back(sample);
    }
  }
  REQUIRE(!samples.empty());
  return samples;
}

}  // namespace

TEST_CASE("an op that contains another has the type of the whole") {
  check_all("flash_attention",
            {"attention_softmax_gemm_flash", "paged_attention_v2_reduce_kernel"});
  check_all("cross_entropy", {"softmax_cross_entropy_fwd", "nll_loss_forward_reduce_kernel"});
  check_all("convolution", {"implicit_convolve_sgemm", "xmma_cudnn::implicit_gemm::helper(int)",
                            "volta_s884cudnn_fp16_128x128_relu_nhwc2nchw_tt_v1"});
  check_all("communication", {"ncclDevKernel_ReduceScatter_Sum_f32", "one_shot_all_reduce"});
  check_all("matmul", {"splitKreduce_kernel<float>(float*)", "gemm_bias_relu", "lora_expand"});
  check_all("rmsnorm", {"fused_add_rms_norm_kernel", "QKRMSNormKernel", "cuApplyRMSNorm"});
  check_all("fused_mlp", {"silu_and_mul", "_swiglu_backward_kernel"});
  check_all("sort_scan", {"topkGatingSoftmax", "gatherTopK"});
}

TEST_CASE("a launcher has the type of what it runs") {
  const auto run = [](const std::string& function) {
    return "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<" + function +
           "(at::TensorIteratorBase&)::{lambda(float)#1}> >(int)";
  };
  check_all("copy", {run("direct_copy_kernel_cuda"), run("flip_kernel_impl")});
  check_all("elementwise", {run("copysign_kernel_cuda"), run("max_kernel"), run("unheard_of")});
  check_all("norm_other", {run("batch_norm_elementwise")});
  check_all("optimizer", {"void multi_tensor_apply_kernel<TensorListMetadata<3>, SGDFunctor>(T)"});
  check_all("reduce", {"void multi_tensor_apply_kernel<TensorListMetadata<1>, L2NormFunctor>(T)"});
}

TEST_CASE("a truncated launcher or a generic function is typed by the rest of its name") {
  check_all("reduce", {"void at::native::reduce_kernel<512, 1, at::nat..."});
  check_all("matmul", {"_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniversalIN4cute5tupl..."});
  check_all("flash_attention", {"void my::attention::forward<64>(Params)"});
}

TEST_CASE("a compiler's fusion is typed by the ops in its name") {
  check_all("rmsnorm", {"triton_red_fused_add_mean_mul_pow_rsqrt_90"});
  check_all("layernorm", {"triton_per_fused_add_native_layer_norm_90"});
  check_all("softmax", {"triton_per_fused_amax_div_exp_sub_sum_90"});
  check_all("rotary_embedding", {"triton_poi_fused_add_cat_mul_neg_90"});
  check_all("fused_mlp", {"triton_poi_fused_mul_silu_90"});
  check_all("matmul", {"triton_tem_fused_addmm_relu_90", "gemm_fusion_dot_90"});
  check_all("elementwise", {"triton_poi_fused_convolution_relu_90", "loop_convert_floor_fusion"});
  check_all("copy", {"triton_poi_fused_bmm_clone_90", "loop_pad_slice_fusion_90"});
  check_all("reduce", {"triton_red_fused_mul_sum_90", "input_add_reduce_fusion"});
}

TEST_CASE("ATen's layer norm kernels are RMS norms when their last flag says so") {
  const std::string kernel = "void at::native::vectorized_layer_norm_kernel<float, float, ";
  check_all("layernorm", {kernel + "false>(int)", kernel + "(bool)0>(int)"});
  check_all("rmsnorm", {kernel + "true>(int)", kernel + "(bool)1>(int)"});
}

TEST_CASE("a word inside another word, a parameter or a library's name decides nothing") {
  check_all("other", {"", "tensor_tick", "europe_map", "step(SoftmaxParams, GemmParams)",
                      "void fbgemm_gpu::bucketize<int>(int*)", "flashinfer::plan_kernel(int)"});
  check_all("fused_mlp", {"void flashinfer::activation::act_and_mul_kernel<half>(half*)"});
}

TEST_CASE("95% of real names are typed right" * doctest::skip(!has_samples())) {
  const std::vector<Sample> samples = read_samples();
  std::size_t right = 0;
  for (const Sample& sample : samples) {
    const std::string type = type_of(sample.name);
    if (type == sample.type) ++right;
    WARN_MESSAGE(type == sample.type, sample.name);
  }
  MESSAGE(right, " of ", samples.size(), " typed right");
  CHECK(right * 100 >= samples.size() * 95);
}

TEST_CASE("real names give the same results mangled as demangled" * doctest::skip(!has_samples())) {
  const autokernel::KernelNameShortener shorten;
  for (const Sample& sample : read_samples()) {
    if (sample.mangled == "-") continue;
    CAPTURE(sample.mangled);
    CHECK(type_of(sample.mangled) == type_of(sample.name));
    CHECK(shorten(sample.mangled) == shorten(sample.name));
    CHECK(shorten.detailed(sample.mangled) == shorten.detailed(sample.name));
  }
}

TEST_CASE("90% of real names have a unique detailed label" * doctest::skip(!has_samples())) {
  const std::vector<Sample> samples = read_samples();
  std::map<std::string, int> uses;
  for (const Sample& sample : samples) {
    const std::string label = autokernel::KernelNameShortener{}.detailed(sample.name);
    CHECK(label.size() <= 40);
    ++uses[label];
  }
  std::size_t alone = 0;
  for (const auto& [label, count] : uses) alone += count == 1 ? 1 : 0;
  MESSAGE(alone, " of ", samples.size(), " share their label with no other");
  CHECK(alone * 100 >= samples.size() * 90);
}
