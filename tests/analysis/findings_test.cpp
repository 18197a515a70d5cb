// Checks each rule against the arithmetic of its model, which docs/advice.md describes.
#include "equal_trips.hpp"
#include "scene.hpp"

#include <autokernel/detail/report/finding_text.hpp>

#include <doctest/doctest.h>

namespace {

using namespace scene;

/// The top of the only finding's range, in microseconds; -1 if it has none.
double top_us(const Scene& scene, Cause cause) {
  const std::vector<Finding> found = scene.findings();
  REQUIRE(found.size() == 1);
  CHECK(found[0].cause == cause);
  if (!found[0].saving) return -1;
  const Saving saving = found[0].saving.value_or(Saving{});
  CHECK(saving.high_ns == 2 * saving.low_ns);
  return static_cast<double>(saving.high_ns) / 1000;
}

doctest::Approx about(double value) { return doctest::Approx(value).epsilon(1e-4); }

Scene padded(std::uint64_t bytes) {
  Scene scene;
  scene.site("AK_LOAD(p, c < cols)", {1'024'000, 448'000, bytes}, {{"rows", 9000}, {"cols", 576}});
  return scene;
}

Elements strided(std::uint64_t sectors, std::uint64_t ideal) {
  return {8 * ideal, 0, 32 * ideal, Requests{ideal / 4, 0, 0, sectors, ideal, 0, 0}};
}

Elements conflicted(std::uint64_t requests, std::uint64_t conflicts) {
  return {32 * requests, 0, 128 * requests, Requests{requests, 0, 0, 0, 0, requests, conflicts}};
}

TEST_CASE("576 columns in 1,024 lanes should be 640, if memory is known not to be the limit") {
  const Scene scene = padded(90'000'000);
  CHECK(top_us(scene, Cause::oversized_tile) == about(1000 * (1 - 640.0 / 1024) * 4 / 3));
  const Finding finding = scene.findings().at(0);
  CHECK(finding.argument == "cols");
  CHECK(finding.whole == 1024);
  CHECK(finding.better == 640);
  CHECK(finding.priority == Priority::high);
  CHECK(fitting_lanes(5, 32) == 8);
  CHECK(fitting_lanes(40, 128) == 64);
}

TEST_CASE("a saving never includes the time that the bytes need") {
  CHECK(top_us(padded(630'000'000), Cause::oversized_tile) == about(1000 - 630 / 0.9 - 1.5));
}

TEST_CASE("masked lanes alone get no estimate") {
  const Scene at_roof = padded(700'000'000);
  CHECK(at_roof.findings().empty());
  CHECK(findings_of(at_roof.profile).coverage.at_roof.size() == 1);

  CHECK(top_us(padded(3'000'000'000), Cause::oversized_tile) == -1);  // a cache may be the limit
  Scene no_peaks = padded(90'000'000);
  no_peaks.profile.gpus.clear();
  CHECK(top_us(no_peaks, Cause::oversized_tile) == -1);
  Scene ragged = padded(90'000'000);
  ++ragged.profile.sites[0].splits[0].false_count;
  CHECK(top_us(ragged, Cause::masked_lanes) == -1);
}

TEST_CASE("one lane that stores for its warp is not a finding") {
  Scene scene;
  scene.site("AK_STORE(p, sum, lane == 0)", {32'000, 31'000, 4000});
  scene.profile.sites[0].kind = SiteKind::store;
  CHECK(scene.findings().empty());
  CHECK(findings_of(scene.profile).coverage.uninspected.size() == 1);
}

TEST_CASE("threads that exit immediately cost the start of their blocks") {
  Scene scene(1'000'000, 200'000);
  scene.site("AK_EXIT_IF(i >= n)", {200'000 * 256, 150'000 * 256, 0});
  CHECK(top_us(scene, Cause::oversized_grid) == about(150 * block_start_cycles * 4 / 3));

  Scene rows;
  rows.site("AK_EXIT_IF(threadIdx.x >= cols)", {80'000 * 256, 80'000 * 196, 0}, {{"cols", 60}});
  rows.site("AK_READ(p)", {80'000 * 60, 0, 90'000'000});
  CHECK(top_us(rows, Cause::oversized_tile) == about(1000 - 90 / 0.9 - 1.5));
  CHECK(rows.findings().at(0).better == 64);
}

TEST_CASE("an excess sector costs a DRAM burst, unless there are few") {
  Scene scene;
  scene.site("a", strided(2'500'000, 2'000'000));
  CHECK(scene.findings().empty());
  scene.site("b", strided(5'000'000, 500'000));
  CHECK(top_us(scene, Cause::uncoalesced) == about(4500.0 * 64 / 900 * 4 / 3));
  CHECK(scene.findings().at(0).place->macro == "b");
}

TEST_CASE("a bank conflict costs an SM a cycle, and shared memory does not count as bandwidth") {
  Scene scene;
  scene.site("tile", conflicted(1'000'000, 30'000'000));
  CHECK(top_us(scene, Cause::bank_conflicts) == about(300.0 * 4 / 3));
  CHECK(scene.roofline().empty());
}

TEST_CASE("padding is the remedy for a walk down a column, and not for runs of eight floats") {
  const auto change = [](std::uint64_t passes, std::uint64_t floats = 1) {
    Scene scene;
    Elements counts = conflicted(10'000'000, 10'000'000 * (passes - 1));
    counts.bytes *= floats;
    scene.site("tile", counts);
    const Findings all = findings_of(scene.profile);
    return words_of(all.ranked.at(0), all).change;
  };
  CHECK(change(32).rfind("Pad each row", 0) == 0);
  CHECK(change(16).rfind("Pad each row", 0) == 0);
  CHECK(change(32, 4).find("pad each row by 16 bytes") != std::string::npos);
  CHECK(change(8).rfind("Give adjacent lanes", 0) == 0);
  CHECK(change(4).rfind("Change nothing yet", 0) == 0);  // 16 threads across a tile of 128
}

TEST_CASE("small conflicts of loads that ptxas may merge get no estimate, unless they are masked") {
  Scene scene;
  SiteSplit& loads = scene.site("tile", conflicted(10'000'000, 30'000'000));
  CHECK(top_us(scene, Cause::bank_conflicts) == -1);
  loads.requests = Requests{6'000'000, 0, 4'000'000, 0, 0, 10'000'000, 30'000'000};
  CHECK(top_us(scene, Cause::bank_conflicts) == about(300.0 * 4 / 3));
}

TEST_CASE("a mask that splits most warps by their data is divergence, and not an oversized tile") {
  Scene scene;
  scene.site("AK_MASK(x[i] > 0)", {1'024'000, 512'000, 0, Requests{0, 0, 32'000, 0, 0, 0, 0}},
             {{"n", 128}});
  CHECK(top_us(scene, Cause::divergence) == -1);
}

TEST_CASE("blocks of one warp are too small, if there are enough of them to fill the GPU") {
  Scene scene;
  scene.setup().block_threads = 32;
  // Two thirds of the time, and a third more.
  CHECK(top_us(scene, Cause::small_blocks) == about(1000.0 * 2 / 3 * 4 / 3));
  scene.setup().block_threads = 64;
  CHECK(scene.findings().empty());
}

TEST_CASE("a loop's bound is a finding only if it is known to be a run-time value") {
  const auto with = [](const char* macro, std::uint64_t trips) {
    Scene scene;
    scene.loop(macro, sample::equal_trips(trips, 160'000'000), {{"n", 8}});
    return scene;
  };
  CHECK(top_us(with("AK_FOR(i = 0; i < n; ++i)", 8), Cause::runtime_bound) ==
        about(5000.0 * (16 + 8) / 400 * 4 / 3));
  CHECK(with("AK_FOR(int i = 0; i < lanes; ++i)", 8).findings().empty());
  CHECK(with("AK_FOR(i = 0; i < n; ++i)", 33).findings().empty());
}

TEST_CASE("lanes that wait for their warp's longest row cost that share of the time") {
  Scene scene;
  LoopSplit& rows = scene.loop("", {1000, 60'000, 10, 100, 1, {}, 40'000});
  CHECK(top_us(scene, Cause::unbalanced_warp) == about(400.0 * 4 / 3));
  rows.idle_trips = 1000;
  CHECK(scene.findings().empty());
  rows = {rows, {1000, 1400, 1, 2, 1, {}, 600}};  // the end of a strided loop
  CHECK(scene.findings().empty());
}

TEST_CASE("one long row delays a launch only if the others cannot fill its time") {
  constexpr std::uint64_t threads = 100 * 2048;
  Scene scene;
  LoopSplit& rows = scene.loop("", {40 * threads, 400 * threads, 1, 1000, 1, {}, 0});
  CHECK(top_us(scene, Cause::unbalanced_grid) == about(1000 * (1 - 400.0 / 1000) * 4 / 3));
  rows.max_trips = 500;
  CHECK(scene.findings().empty());
  rows.idle_trips.reset();  // then its warp may be waiting
  CHECK(top_us(scene, Cause::unbalanced_grid) == -1);
}

TEST_CASE("tiny launches could save their gaps, and the part of a wave that they leave empty") {
  Scene scene(200'000, 8, 100);
  scene.kernel().splits[0].waits = Waits{99, 400'000, 9'000'000};
  // A tenth more than the gaps and 99% of the kernels would be more than all the wall time.
  CHECK(top_us(scene, Cause::tiny_launches) == about(400 - 2 * 99 + 200));
  CHECK(findings_of(scene.profile).split.sum() == about(600'000 - (2000 * 99)));
  CHECK(scene.roofline().at(0).bound == Bound::launch);

  Scene wider(200'000, 320, 100);  // each launch fills 40% of a wave
  wider.kernel().splits[0].waits = scene.kernel().splits[0].waits;
  CHECK(top_us(wider, Cause::tiny_launches) == about(1.1 * (400 - 2 * 99 + 200 * 0.6)));

  scene.profile.run.iterations = 10;  // then there is nothing to batch
  CHECK(top_us(scene, Cause::launch_bound) == about((400 - 3 * 99) * 4.0 / 3));
  scene.profile.run.iterations = 50;  // as if the host waited after each
  CHECK(scene.findings().empty());
}

TEST_CASE("many kernels that wait for the host make one finding, which blames none of them") {
  Scene scene(200'000, 8, 100);
  scene.kernel().splits[0].waits = Waits{100, 1'000'000, 0};
  for (const char* name : {"a", "b", "c"}) {
    scene.profile.kernels.push_back(scene.kernel());
    scene.profile.kernels.back().name = name;
  }
  CHECK(top_us(scene, Cause::launch_bound) == about(1.1 * 4 * (1000 - 200)));
  CHECK(scene.findings().at(0).subject.kernel == nullptr);
}

TEST_CASE("a library's kernel gets no advice on its grid") {
  for (const char* name :
       {"ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_nn", "triton_red_fused_sum_0",
        "void cudnn::bn_bw_1C11_kernel_new<float>(float)", "nvjet_tst_128x256_64x4_2x1_v_bz_TNN",
        "void at::native::reduce_kernel<512, 1>(int)", "Cijk_Ailk_Bljk_HHS_BH_MT128x128x32",
        "std::enable_if<((8)>(0)), void>::type vllm::fused_add_rms_norm_kernel<8>(int)",
        "void dot_kernel<float, 128, 0, cublasDotParams<float> >(int)",
        "void cutlass::Kernel2<cutlass_80_simt_sgemm_64x64_8x5_nn_align1>(int)",
        "loop_add_fusion_3"}) {
    Scene scene(1'001'500, 40);
    scene.kernel().name = name;
    CHECK_MESSAGE(scene.findings().empty(), name);
  }
  for (const char* name :
       {"block::scan(float*)", "sensor_fusion(float*)", "maxwell_update_e(float*)",
        "igemm_naive(int*)", "gemm_vs_cublas(float*)", "void my_reduce<cub::Sum>(float*)"}) {
    Scene scene(1'001'500, 40);
    scene.kernel().name = name;
    CHECK_MESSAGE(scene.findings().size() == 1, name);
  }
  Scene in_op(1'001'500, 40);
  in_op.kernel().splits[0].op = "aten::sort";
  CHECK(in_op.findings().empty());
}

TEST_CASE("SMs idle in a small grid and in the last wave, unless other kernels run there") {
  CHECK(top_us(Scene(1'001'500, 40), Cause::small_grid) == about(600.0 * 4 / 3));
  CHECK(top_us(Scene(1'001'500, 110), Cause::tail) == about(1000 * (1 - 1.1 / 2) * 4 / 3));
  CHECK(Scene(1'001'500, 190).findings().empty());
  CHECK(Scene(1'001'500, 1010).findings().empty());
  Scene overlapped(1'001'500, 40);
  overlapped.profile.run.gpu_busy_ns = 500'000;
  CHECK(top_us(overlapped, Cause::small_grid) == -1);
}

TEST_CASE("the counters' registers and stack frame never cause a finding") {
  Scene scene;
  scene.use_bandwidth(0.2);
  scene.site("AK_MASK(true)", {100, 0, 0});
  scene.setup().registers = 112;
  CHECK(top_us(scene, Cause::low_occupancy) == -1);
  scene.setup().registers = 32;
  scene.setup().local_bytes = 400;
  CHECK(top_us(scene, Cause::local_memory) == -1);

  scene.setup().registers = 112;
  scene.kernel().op_type = OpType::matmul;
  scene.setup().local_bytes = 120;
  CHECK(scene.findings().empty());

  scene.kernel().op_type = OpType::other;
  scene.kernel().timed_apart = false;
  CHECK(scene.findings().empty());
}

TEST_CASE("times that AUTOKERNEL_DEEP has inflated are not used for an estimate") {
  Scene scene = padded(90'000'000);
  scene.profile.sites[0].splits[0].requests = Requests{1, 0, 0, 3'000'000, 3'000'000, 0, 0};
  scene.kernel().timed_apart = false;
  CHECK(top_us(scene, Cause::oversized_tile) == -1);

  Scene banks;
  banks.kernel().timed_apart = false;
  banks.site("tile", conflicted(1'000'000, 30'000'000));
  CHECK(top_us(banks, Cause::bank_conflicts) == about(300));  // the cost, without the extra third
  banks.use_bandwidth(0.3);                                   // which may hide them
  CHECK(top_us(banks, Cause::bank_conflicts) == -1);
}

TEST_CASE("findings rank by their savings, which add up over ops, and so does priority") {
  Scene scene;
  scene.site("strided", strided(5'000'000, 500'000));
  scene.site("tile", conflicted(1'000'000, 60'000'000));
  scene.add_op("idle", 15'000'000);
  std::vector<Finding> found = scene.findings();
  REQUIRE(found.size() == 2);
  CHECK(found[0].cause == Cause::bank_conflicts);
  CHECK(found[0].priority == Priority::medium);  // 0.6 ms of 16
  CHECK(found[1].priority == Priority::low);

  for (const char* op : {"second", "third", "fourth"}) {
    scene.add_op(op, 1'000'000);
    std::vector<SiteSplit>& splits = scene.profile.sites[1].splits;
    splits.push_back(splits[0]);
    splits.back().op = op;
  }
  found = scene.findings();
  REQUIRE(found.size() == 2);
  CHECK(found[0].others == 3);
  CHECK(found[0].priority == Priority::high);  // 2.4 ms of 19
}

TEST_CASE("counts that ops share are compared with the time of all those ops") {
  Scene scene;
  scene.add_op("twin", 3'000'000);
  scene.add_op("apart", 5'000'000);
  SiteSplit& shared = scene.site("", {100, 0, 2'000'000'000});
  shared.op.clear();
  shared.shared_by = {"op", "twin"};
  const std::vector<RooflinePoint> points = scene.roofline();
  REQUIRE(points.size() == 1);
  CHECK(points[0].op == "twin");
  CHECK(points[0].bytes_per_ns() == about(500));
}

TEST_CASE("a kernel is bound by a peak only if its rate is near a known one") {
  const auto bound_of = [](const Work& work) {
    Scene scene;
    scene.profile.ops[0].work = work;
    return scene.roofline().at(0).bound;
  };
  CHECK(bound_of({0, 0.8e9, ""}) == Bound::memory);
  CHECK(bound_of({0, 0.6e9, ""}) == Bound::unknown);
  CHECK(bound_of({0, 1.5e9, ""}) == Bound::unknown);
  CHECK(bound_of({20e9, 0.1e9, "fp32"}) == Bound::compute);  // of 25.6e9
  CHECK(bound_of({20e9, 0.1e9, "bf16"}) == Bound::unknown);
  CHECK(bound_of({20e9, 0.1e9, "q4_K"}) == Bound::unknown);
  CHECK(bound_of({200e9, 0.1e9, "fp32"}) == Bound::unknown);
}

TEST_CASE("a card that runs above its rated clock is still compute-bound") {
  Scene scene;
  scene.profile.ops[0].work = Work{1.1 * 25.6e9, 0.1e9, "fp32"};
  CHECK(scene.roofline().at(0).bound == Bound::compute);
  CHECK(findings_of(scene.profile).coverage.at_roof.size() == 1);
}

TEST_CASE("a kernel that may be at an unknown peak is not assumed to be below its roof") {
  const auto with = [](const Work& work) {
    Scene scene = padded(90'000'000);
    scene.profile.ops[0].work = work;
    return scene;
  };
  CHECK(top_us(with({1e9, 90e6, "fp32"}), Cause::oversized_tile) == about(375.0 * 4 / 3));
  CHECK(top_us(with({1e9, 90e6, "bf16"}), Cause::oversized_tile) == -1);
  CHECK(top_us(with({50e9, 90e6, "fp32"}), Cause::oversized_tile) == -1);  // twice the peak
  Scene integrated = with({1e9, 90e6, "fp32"});
  integrated.profile.gpus[0].compute_major = 11;
  CHECK(top_us(integrated, Cause::oversized_tile) == -1);
}

TEST_CASE("excess sectors get no estimate on a GPU of unknown bandwidth") {
  Scene scene;
  scene.site("b", strided(5'000'000, 500'000));
  scene.profile.gpus[0].compute_major = 11;
  CHECK(top_us(scene, Cause::uncoalesced) == -1);
}

TEST_CASE("an op of several kernels has a point of its own") {
  Scene scene;
  scene.use_bandwidth(1.6);
  scene.profile.ops[0].inclusive_ns = 2'000'000;
  const std::vector<RooflinePoint> points = scene.roofline();
  REQUIRE(points.size() == 1);
  CHECK(points[0].kernel == nullptr);
  CHECK(points[0].bound == Bound::memory);
}

TEST_CASE("occupancy names its limit, and says whether it is an estimate") {
  const auto of = [](std::uint32_t threads, std::uint32_t registers, std::uint32_t shared_bytes) {
    return residency_of(gpu, {1, threads, registers, shared_bytes, {}, {}, 0, 0, {}})
        .value_or(Residency{});
  };
  CHECK(of(256, 34, 0).warps == 48);
  CHECK(of(256, 34, 0).limit == Limit::registers);
  CHECK(of(700, 16, 0).warps == 44);
  CHECK(of(700, 16, 0).limit == Limit::threads);
  CHECK(of(32, 16, 0).limit == Limit::blocks);
  CHECK(of(64, 16, 19'400).wave == 1100);
  CHECK(of(64, 16, 19'400).limit == Limit::shared_memory);
#if !__has_include(<cuda_occupancy.h>)
  CHECK(of(64, 16, 0).estimated);
#endif
  CHECK(of(0, 16, 0).warps == 0);
  CHECK(of(64, UINT32_MAX, 0).warps == 0);
}

TEST_CASE("an SM of compute capability 8.6 holds 16 blocks, and one of 8.9 holds 24") {
  const LaunchSetup warp{1, 32, 16, 0, {}, {}, 0, 0, {}};
  CHECK(estimated_occupancy({0, 8, 6, 82, 1536, 65536, 102'400, 1024}, warp).blocks == 16);
  CHECK(estimated_occupancy({0, 8, 9, 128, 1536, 65536, 102'400, 1024}, warp).blocks == 24);
}

}  // namespace
