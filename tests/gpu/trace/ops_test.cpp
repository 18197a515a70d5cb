// Tests which op a kernel's time and a site's counts are attributed to.
#include <autokernel/profile.hpp>

#include "gpu/harness.hpp"
#include "gpu/kernels.hpp"
#include "gpu/resources.hpp"

#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace gpu_test {
namespace {

using autokernel::OpRange;
using Names = std::vector<std::string>;

struct Scale {
  static constexpr auto signature = "(x)";

  static void forward(int n) {
    const autokernel::ScopedOpRange<Scale> range(
        autokernel::TensorMeta({n}, autokernel::DType::fp32));
    run_masked(n);
  }
};

TEST_CASE_ON_GPU("one op with two shapes is two rows, each with its own times and counts") {
  const Profile profile = profile_of([] {
    for (const int n : {100, 1000, 100}) Scale::forward(n);
  });

  const std::string small = "Scale(x)[(100)fp32]", large = "Scale(x)[(1000)fp32]";
  const auto& kernel = kernel_of(profile, "masked_kernel");
  expect_ledger(profile, 3);
  CHECK(profile.ops.size() == 2);
  CHECK(op_of(profile, small).calls == 2);
  CHECK(op_of(profile, large).calls == 1);
  CHECK(split_under(kernel, small).calls == 2);
  CHECK(op_of(profile, small).gpu_ns.value() == split_under(kernel, small).total_ns.value());
  CHECK(op_of(profile, large).gpu_ns.value() == split_under(kernel, large).total_ns.value());

  const auto& site = expect_site(profile, masked_site, 2 * 128 + 1024, 2 * 28 + 24);
  CHECK(split_under(site, small).kernel == kernel.name);
  CHECK(split_under(site, small).false_count == 56);
  CHECK(split_under(site, small).launches.value() == 2);
  CHECK(split_under(site, small).shared_by.empty());
  CHECK(split_under(site, large).false_count == 24);
}

TEST_CASE_ON_GPU("a loop's counts are joined to its kernel and op") {
  const Profile profile = profile_of([] { in_op("looping", [] { run_looped(3); }); });

  const auto& loop = expect_loop(profile, looped_loop, {32, 96, 3, 3});
  REQUIRE(loop.splits.size() == 1);
  CHECK(loop.splits[0].kernel == kernel_of(profile, "looped_kernel").name);
  CHECK(loop.splits[0].op == "looping[]");
}

TEST_CASE_ON_GPU("counts of one key under two ops name both, and are attributed to neither") {
  // However rarely the second op runs, and however long ago.
  const Profile profile = profile_of([] {
    for (int launch = 0; launch < 50; ++launch) {
      in_op(launch == 5 ? "rare" : "common", [] { run_masked(100); });
    }
  });

  const auto& site = expect_site(profile, masked_site, 50 * 128, 50 * 28);
  REQUIRE(site.splits.size() == 1);
  const Names& ops = site.splits[0].shared_by;
  CHECK(site.splits[0].op.empty());
  CHECK((ops == Names{"common[]", "rare[]"} || ops == Names{"rare[]", "common[]"}));
  CHECK(split_under(kernel_of(profile, "masked_kernel"), "rare[]").calls == 1);
}

TEST_CASE_ON_GPU("AK_KERNEL values distinguish two ops with the same geometry") {
  const Profile profile = profile_of([] {
    for (int round = 0; round < 20; ++round) {
      Scale::forward(100);
      Scale::forward(127);
    }
  });

  const auto& site = expect_site(profile, masked_site, 40 * 128, 20 * (28 + 1));
  CHECK(split_with(site, 100).op == "Scale(x)[(100)fp32]");
  CHECK(split_with(site, 127).op == "Scale(x)[(127)fp32]");
}

TEST_CASE_ON_GPU("a kernel belongs to the innermost range, and to those around it inclusively") {
  const Profile profile = profile_of([] {
    const OpRange model("model");
    {
      const OpRange layer("layer");
      const OpRange norm("norm");
      run_alpha();
    }
    run_beta();
  });

  const auto& alpha = split_under(kernel_of(profile, "alpha_kernel"), "norm[]");
  const auto& beta = split_under(kernel_of(profile, "beta_kernel"), "model[]");
  CHECK(alpha.parents == Names{"model[]", "layer[]"});
  CHECK(beta.parents.empty());
  CHECK(op_of(profile, "layer[]").gpu_ns.value_or(0) == 0);
  CHECK(op_of(profile, "layer[]").inclusive_ns.value() == alpha.total_ns.value());
  CHECK(op_of(profile, "model[]").gpu_ns.value() == beta.total_ns.value());
  CHECK(op_of(profile, "model[]").inclusive_ns.value() ==
        alpha.total_ns.value() + beta.total_ns.value());
}

TEST_CASE_ON_GPU("a range that an exception has closed gets no more kernels") {
  const Profile profile = profile_of([] {
    CHECK_THROWS(in_op("failing", [] { throw std::runtime_error("expected"); }));
    run_alpha();
  });
  CHECK(split_under(kernel_of(profile, "alpha_kernel"), "").calls == 1);
}

TEST_CASE_ON_GPU("kernels from a thread with no range are outside any op") {
  const Profile profile = profile_of([] {
    const OpRange range("main_thread");
    std::thread([] { run_masked(100); }).join();
    run_alpha();
  });

  expect_ledger(profile, 2);
  CHECK(split_under(kernel_of(profile, "masked_kernel"), "").calls == 1);
  CHECK(split_under(kernel_of(profile, "alpha_kernel"), "main_thread[]").calls == 1);
  CHECK(split_under(expect_site(profile, masked_site, 128, 28), "").shared_by.empty());
}

TEST_CASE_ON_GPU("threads that launch at once keep their own ranges") {
  constexpr int thread_count = 4, launches = 500;
  const Profile profile = profile_of([] {
    std::vector<std::thread> threads(thread_count);
    int next = 0;
    for (std::thread& thread : threads) {
      thread = std::thread([n = 100 + next++] {
        for (int launch = 0; launch < launches; ++launch) Scale::forward(n);
      });
    }
    for (std::thread& thread : threads) thread.join();
  });

  expect_ledger(profile, thread_count * launches);
  const auto& site = expect_site(profile, masked_site, thread_count * launches * 128,
                                 launches * (28 + 27 + 26 + 25));
  for (int n = 100; n < 100 + thread_count; ++n) {
    const std::string op = "Scale(x)[(" + std::to_string(n) + ")fp32]";
    CHECK(op_of(profile, op).calls == launches);
    CHECK(split_under(kernel_of(profile, "masked_kernel"), op).calls == launches);
    CHECK(split_with(site, n).op == op);
  }
}

TEST_CASE_ON_GPU("past max_rows, rows merge and no launch is lost") {
  autokernel::SessionOptions options;
  options.max_rows = 50;
  autokernel::Session session{options};
  for (int op = 0; op < 1000; ++op) in_op("op" + std::to_string(op), [] { run_alpha(); });
  const Profile profile = session.stop();

  // A few more than 50, for the rows that take the rest.
  expect_ledger(profile, 1000);
  CHECK(profile.ops.size() <= 55);
  CHECK(kernel_of(profile, "alpha_kernel").splits.size() <= 55);
}

}  // namespace
}  // namespace gpu_test
