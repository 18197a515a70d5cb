// Parses the kernel names that encode a configuration: those of cuBLAS, cuDNN, CUTLASS and NCCL,
// such as `cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2`.
#pragma once

#include <autokernel/detail/names/pattern.hpp>
#include <autokernel/detail/names/text.hpp>

#include <string>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::names {

/// `list` has `meaning=phrases` entries. Returns the meaning of the first with a phrase in `words`.
inline std::string_view first_meaning(std::string_view list, const Words& words) {
  while (!list.empty()) {
    std::string_view entry = take_until(list, ' ');
    const std::string_view meaning = take_until(entry, '=');
    if (words.contains_any(entry)) return meaning;
  }
  return {};
}

/// The type of the inputs, which is the narrowest one named. nvjet's is the first of three letters.
inline std::string_view coded_type(const Words& words) {
  return first_meaning(
      "fp4=_e2m1|_f4_|_nvf4 fp8=_e4m3|_e5m2|_f8_|_fp8|_qq i8=_i8|_s8_|_int8|icudnn "
      "bf16=_bf16|_bfloat16|_tst_|_tss_|_bbs_ "
      "fp16=_f16|_fp16|_half|_h#gemm|_h#cudnn|hgemm|hcudnn|_hsh_|_hss_|_hhh_|_hhs_ "
      "tf32=_tf32|tensorop_s1688gemm c64=_cgemm|_cf32 c128=_zgemm|_cf64 "
      "fp64=_f64|_double|_dgemm|_d#gemm fp32=_f32|_float|_sgemm|_scudnn|_sss_|_sb_ "
      "i32=_i32|_int32 i64=_i64|_int64 u8=_u8_|_uint8 u32=_u32|_uint32 u64=_u64|_uint64",
      words);
}

inline std::string_view direction(const Words& words) {
  return first_meaning("dgrad=dgrad wgrad=wgrad fprop=fprop bprop=bprop", words);
}

inline std::string_view collective(const Words& words) {
  const std::string_view name = first_meaning(
      "all-reduce=allreduce all-gather=allgather reduce-scatter=reducescatter all-to-all=alltoall "
      "send-recv=sendrecv broadcast=broadcast reduce=reduce",
      words);
  return name.empty() ? "kernel" : name;
}

/// NCCL's algorithm, then the protocol and the reduction unless they are the usual LL and sum.
inline std::string algorithm(const Words& words) {
  std::string text(
      first_meaning("ring=_ring_ nvls-tree=_nvls_tree tree=_tree_ nvls=_nvls_ "
                    "collnet=_collnet pat=_pat_",
                    words));
  join(text, " ", first_meaning("ll128=_ll128 simple=_simple", words));
  join(text, " ",
       first_meaning("premul=premul prod=_prod_ minmax=minmax max=_max_ min=_min_", words));
  return text;
}

struct Configuration {
  std::string tile;
  std::string layout;
  /// What is left once the tile, the layout, the types and the boilerplate are taken out.
  std::string options;
};

inline bool is_boilerplate(std::string_view token) {
  return listed(token,
                "cutlass cutlass3x xmma tensorop implicit optimized execute kernel segment k off "
                "cudnn cublas nvjet nhwc nhwckrsc g1 5x v1 f2f ldg8 ldg4 stages bz v void stride "
                "generated fort native sdpa flash Cijk UserArgs maxwell pascal volta turing ampere "
                "hopper blackwell infer train knob tst hsh sss") ||
         is_number(token) ||
         Words(token).contains_any(
             "gemm|fprop|dgrad|wgrad|bprop|cudnn|^sm#$|^f#|^bf#|^tf#|^fp#|^e#m#|^warpsize|"
             "^warpgroupsize1x1x1|^tensor#|^1x1x1$");
}

inline Configuration configuration_of(std::string_view name) {
  Configuration result;
  std::string alignment;
  for (name = name.substr(0, 512); !name.empty();) {
    std::string_view token = take_until(name, '_');
    const Words words(token);
    if (result.tile.empty() && words.contains_any("^#x#$|^#x#x#$|^tilesize#|^tile#x#|^mt#x#")) {
      result.tile = token.substr(token.find_first_of("0123456789"));
    } else if (listed(token, "nn nt tn tt nnn ntn tnn ttn tnt NNT NTT TNT TTT NNN NTN TNN TTN")) {
      for (const char c : token) result.layout += to_lower(c);
    } else if (starts_with(token, "align")) {
      join(alignment, " ", token);
    } else if (!is_boilerplate(token) &&
               !words.contains_any("^#x3$|^stage3$")) {  // 3 is the default
      join(result.options, " ", token);
    }
  }
  join(alignment, " ", result.options);
  result.options = alignment;
  return result;
}

}  // namespace detail::names
AK_DETAIL_NAMESPACE_END
