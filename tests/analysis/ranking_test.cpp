// Tests of the rankings of kernels, ops and sites, and of priorities.
#include <common/main_op.hpp>

#include <autokernel/detail/analysis/op_tree.hpp>
#include <autokernel/detail/analysis/plan.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/analysis/waste.hpp>

#include "report/sample_profiles.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <vector>

namespace {

using namespace autokernel;
using namespace autokernel::detail;
using sample::kernel;

TEST_CASE("kernels rank by GPU time, with a running total and the supported share") {
  Profile profile;
  profile.kernels = {kernel("a", OpType::copy, 200), kernel("b", OpType::matmul, 700),
                     kernel("c", OpType::softmax, 100)};
  const Ranking ranking = rank_kernels(profile, optimiser_op_types, KernelNameShortener());
  REQUIRE(ranking.rows.size() == 3);
  CHECK(ranking.rows[0].kernel->name == "b");
  CHECK(ranking.rows[1].kernel->name == "a");
  CHECK(ranking.rows[1].cumulative_ns == 900);
  CHECK(ranking.supported_ns == 800);
  CHECK(top_ns(ranking, 0) == 0);
  CHECK(top_ns(ranking, 1) == 700);
  CHECK(top_ns(ranking, 5) == 1000);
}

TEST_CASE("the nine types that the optimiser rewrites are supported, and no others") {
  CHECK(optimiser_op_types.size() == 9);
  for (const OpType type : {OpType::matmul, OpType::flash_attention, OpType::softmax,
                            OpType::layernorm, OpType::rmsnorm, OpType::fused_mlp,
                            OpType::cross_entropy, OpType::rotary_embedding, OpType::reduce}) {
    CHECK(optimiser_op_types.contains(type));
  }
}

TEST_CASE("priority is HIGH from 10% of GPU time and MEDIUM from 3%") {
  CHECK(priority_of(100'000, 1'000'000) == Priority::high);
  CHECK(priority_of(99'999, 1'000'000) == Priority::medium);
  CHECK(priority_of(30'000, 1'000'000) == Priority::medium);
  CHECK(priority_of(29'999, 1'000'000) == Priority::low);
}

TEST_CASE("Amdahl's bound for three quarters of the time is four") {
  CHECK(amdahl_bound(750, 1000).value() == doctest::Approx(4));
  CHECK(amdahl_speedup(750, 1000, 2) == doctest::Approx(1000.0 / (250 + 375)));
  CHECK_FALSE(amdahl_bound(1000, 1000).has_value());
}

TEST_CASE("a kernel's op is the one with most of its time, over all stacks") {
  Kernel gemm = kernel("gemm", OpType::matmul, 50, {"Up"});
  sample::launch(gemm, {"First", "Down"}, {30});
  sample::launch(gemm, {"Second", "Down"}, {30});
  CHECK(main_op(gemm) == "Down");
}

TEST_CASE("an op's time includes the ops inside it, and not kernels outside any op") {
  Profile profile;
  profile.kernels = {kernel("a", OpType::other, 5, {"Outer"}),
                     kernel("b", OpType::other, 7, {"Outer", "Inner"}),
                     kernel("c", OpType::other, 11)};
  const OpTree tree = op_tree(profile);
  REQUIRE(tree.size() == 3);
  CHECK(tree[0].inclusive_ns == 11U);
  CHECK(tree[1].inclusive_ns == 12U);
  CHECK(tree[2].inclusive_ns == 7U);
  CHECK(tree[2].parent == 1);
}

TEST_CASE("sites rank by how many elements are false, or by what share") {
  const std::vector<Site> sites = {sample::site(1, SiteKind::load, 10, 9),
                                   sample::site(2, SiteKind::load, 1000, 100),
                                   sample::site(3, SiteKind::load, 100, 50)};
  CHECK(by_false_elements(sites) == std::vector<std::size_t>{1, 2, 0});
  CHECK(by_inefficiency(sites) == std::vector<std::size_t>{0, 2, 1});
}

}  // namespace
