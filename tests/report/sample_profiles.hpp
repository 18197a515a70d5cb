// Made-up profiles, for the tests of the analyses and the report.
#pragma once

#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/profile.hpp>

#include "analysis/equal_trips.hpp"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace sample {

using autokernel::Kernel;
using autokernel::Loop;
using autokernel::LoopKind;
using autokernel::OpType;
using autokernel::Origin;
using autokernel::Profile;
using autokernel::Site;
using autokernel::SiteKind;
using autokernel::detail::add;

/// Adds launches under `stack`, the ranges from the outermost in.
inline void launch(Kernel& kernel, std::vector<std::string> stack,
                   const std::vector<std::uint64_t>& durations_ns) {
  autokernel::KernelSplit& split = kernel.splits.emplace_back();
  if (!stack.empty()) {
    split.op = stack.back();
    stack.pop_back();
  }
  split.parents = std::move(stack);
  for (const std::uint64_t each_ns : durations_ns) autokernel::detail::add_call(split, each_ns);
  add(kernel, split);
}

/// A kernel that was launched once.
inline Kernel kernel(std::string name, OpType type, std::uint64_t total_ns,
                     std::vector<std::string> stack = {}) {
  Kernel result;
  result.name = std::move(name);
  result.op_type = type;
  launch(result, std::move(stack), {total_ns});
  return result;
}

inline Origin origin(std::string kernel, std::vector<autokernel::NamedValue> values = {},
                     std::string op = {}) {
  Origin result;
  result.kernel = std::move(kernel);
  result.values = std::move(values);
  result.op = std::move(op);
  return result;
}

inline void count(Site& site, const Origin& from, std::uint64_t total, std::uint64_t false_count) {
  const std::uint64_t bytes = site.kind == SiteKind::mask ? 0 : 4 * (total - false_count);
  site.splits.push_back({from, {total, false_count, bytes}});
  add(site, site.splits.back());
}

inline Site site(std::uint32_t line, SiteKind kind, std::uint64_t total, std::uint64_t false_count,
                 const Origin& from = origin("kernel")) {
  Site result;
  result.file = "kernels.cu";
  result.line = line;
  result.kind = kind;
  result.macro = result.code = "AK_MASK(i < n)";
  count(result, from, total, false_count);
  return result;
}

/// `entries` entries made `trips` trips each.
struct Repeat {
  std::uint64_t trips;
  std::uint64_t entries;
};

inline void count(Loop& loop, const Origin& from, const std::vector<Repeat>& repeats) {
  autokernel::Trips sum;
  for (const Repeat& each : repeats) {
    add(sum, equal_trips(each.trips, each.entries));
  }
  loop.splits.push_back({from, sum});
  add(loop, sum);
}

inline Loop loop(const std::vector<Repeat>& repeats, const Origin& from = origin("kernel")) {
  Loop result;
  result.file = "kernels.cu";
  result.line = 7;
  result.macro = result.code = "AK_FOR(int c = threadIdx.x; c < cols; c += blockDim.x)";
  count(result, from, repeats);
  return result;
}

inline Loop hinted(Loop loop, std::uint32_t factor) {
  loop.kind = LoopKind::hinted;
  loop.unroll = factor;
  return loop;
}

inline const char* const softmax_op = "Softmax(x, out)[(65536,576)fp32,out=(65536,576)fp32]";

/// 65,536 rows of 576 in 1,024 lanes.
inline Profile softmax() {
  const std::string name = "softmax_rows(float const*, float*, int)";
  Origin from = origin(name, {{"cols", 576}}, softmax_op);
  from.launches = 1;

  Profile profile;
  profile.source = "cupti";
  profile.run = {"demo", "(65536,576)fp32", "NVIDIA H200", 1, 75'000};
  profile.kernels = {kernel(name, OpType::softmax, 75'000, {softmax_op})};
  profile.kernels[0].short_name = "softmax_rows";
  profile.ops = {{softmax_op, 1, 0, 75'000, 75'000}};
  profile.sites = {site(12, SiteKind::load, 65'536ULL * 1024, 65'536ULL * (1024 - 576), from)};
  profile.sites[0].file = "softmax.cu";
  profile.sites[0].macro = "AK_LOAD(row + c, c < cols, -INFINITY)";
  profile.sites[0].code = "float v = AK_LOAD(row + c, c < cols, -INFINITY);";
  profile.loops = {loop({{32, 65'536ULL * 32}}, from)};
  profile.loops[0].file = "softmax.cu";
  profile.loops[0].line = 11;
  profile.loops[0].macro = "AK_FOR(int c = threadIdx.x; c < 1024; c += 32)";
  profile.loops[0].code = profile.loops[0].macro;
  profile.ledger = {1, 1, 0, 0, 0, 0};
  return profile;
}

/// A decoder that has something for every part of the report.
inline Profile transformer() {
  const std::string model = "Decoder(tokens)[(8,577)i32]";
  const std::string block = "Block(x)[(8,577,1408)bf16]";
  const std::string attention =
      "Attention(q, k, v, lengths, out)[(8,16,577,88)bf16,(8,16,577,88)bf16,(8,16,577,88)bf16,"
      "lengths=(8)i32,out=(8,16,577,88)bf16]";
  const std::string norm =
      "RmsNorm(x, weight, out)[(4616,1408)bf16,(1408)bf16,out=(4616,1408)bf16]";
  const std::string up = "Linear(x, w)[(4616,1408)bf16,(7552,1408)bf16]";
  const std::string down = "Linear(x, w)[(4616,3776)bf16,(1408,3776)bf16]";
  const std::string rotary = "Rotary(x)[(8,16,577,88)bf16]";
  const std::string gate = "Gate(x)[(4616,7552)bf16]";

  Profile profile;
  profile.source = "cupti";
  profile.run = {"decoder, 6 layers", "(8,577)i32", "NVIDIA H200", 4, 27'900'000};
  const auto run = [&](const std::string& name, OpType type, std::vector<std::string> stack,
                       std::uint64_t calls, std::uint64_t typical_ns) {
    if (profile.kernels.empty() || profile.kernels.back().name != name) {
      profile.kernels.emplace_back().name = name;
      profile.kernels.back().op_type = type;
    }
    std::vector<std::uint64_t> durations_ns(calls);
    for (std::uint64_t i = 0; i < calls; ++i)
      durations_ns[i] = typical_ns * (97 + (i * 7 % 11)) / 100;
    launch(profile.kernels.back(), std::move(stack), durations_ns);
  };
  const std::string gemm =
      "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2>("
      "cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2::Params)";
  const std::string scores = "void ragged_attention<88>(float const*, int const*, float*)";
  const std::string softmax = "void softmax_rows<1024, float>(float const*, float*, int)";
  const std::string rmsnorm = "rmsnorm_rows(float const*, float*, int)";
  const std::string rope = "apply_rotary(float*, int)";
  run(gemm, OpType::matmul, {model, block, up}, 24, 310'000);
  run(gemm, OpType::matmul, {model, block, down}, 24, 165'000);
  run(scores, OpType::flash_attention, {model, block, attention}, 24, 420'000);
  run(softmax, OpType::softmax, {model, block, attention, softmax_op}, 24, 75'000);
  run(rmsnorm, OpType::rmsnorm, {model, block, norm}, 48, 31'000);
  run(rmsnorm, OpType::rmsnorm, {model, norm}, 4, 31'000);
  run(rope, OpType::rotary_embedding, {model, block, rotary}, 48, 12'000);
  run("silu_gate(float*, int)", OpType::fused_mlp, {model, block, gate}, 24, 48'000);
  run("add_residual(float*, float const*, int)", OpType::elementwise, {model, block}, 48, 19'000);
  run("fill_random(float*, int)", OpType::random, {}, 1, 2'300);

  profile.ops = {
      {model, 2, 2, {}, {}},        {block, 12, 12, {}, {}},  {attention, 12, 12, {}, {}},
      {softmax_op, 12, 12, {}, {}}, {norm, 26, 26, {}, {}},   {up, 12, 12, {}, {}},
      {down, 12, 12, {}, {}},       {rotary, 24, 24, {}, {}}, {gate, 12, 12, {}, {}}};
  profile.transfers.push_back({kernel("", OpType::copy, 8'400), "memcpy HtoD", 18'464});
  profile.transfers.push_back({kernel("", OpType::copy, 1'900), "memset", 13'000'000});

  Origin either = origin(rope);
  either.shared_by = {rotary, ""};
  profile.sites = {
      site(58, SiteKind::load, 1'610'612'736, 704'643'072,
           origin(softmax, {{"cols", 576}}, softmax_op)),
      site(71, SiteKind::store, 1'610'612'736, 704'643'072,
           origin(softmax, {{"cols", 576}}, softmax_op)),
      site(96, SiteKind::mask, 156'008'448, 12'288, either),
      site(22, SiteKind::load, 337'965'056, 0, origin(rmsnorm, {{"cols", 1408}}, norm))};
  count(profile.sites[0], origin(softmax, {{"cols", 1000}}), 1'048'576, 24'576);
  profile.sites[0].macro = "AK_LOAD(row + c, c < cols, -INFINITY)";
  profile.sites[0].code =
      "float v = AK_LOAD(row + c,  // (padded)\n                  c < cols, -INFINITY);";
  profile.sites[1].macro = "AK_STORE(out_row + c, values[i] * inverse_sum, c < cols)";
  profile.sites[1].code = profile.sites[1].macro + ';';

  profile.loops = {loop({{1, 640ULL * 240'032}, {2, 384ULL * 240'032}}, origin(rmsnorm)),
                   loop({{32, 50'331'648}}, origin(softmax)),
                   hinted(loop({{64, 400'000}, {301, 900'000}, {577, 472'544}}, origin(scores)), 4),
                   loop({{88, 1'772'544}}, origin(scores))};
  profile.loops[1].line = 57;
  profile.loops[2].line = 120;
  profile.loops[2].code = "AK_FOR_UNROLL(4, int key = 0; key < lengths[batch]; ++key)";
  profile.loops[3].line = 131;
  profile.loops[3].kind = LoopKind::static_;
  profile.loops[3].code = "AK_FOR_STATIC(int d = 0; d < head_size; ++d)";
  profile.ledger = {269, 269, 0, 0, 0, 0};
  return profile;
}

}  // namespace sample
