// Profiles cuBLAS, whose kernels have no macros.
#include "gpu/graph.hpp"
#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

#include <cublas_v2.h>

#include <vector>

namespace gpu_test {
namespace {

/// Squares a matrix of ones.
class Gemm {
 public:
  static constexpr int size = 1024;

  /// Runs once, so that cuBLAS has set itself up before any session.
  Gemm() {
    REQUIRE(cublasCreate(&cublas_) == CUBLAS_STATUS_SUCCESS);
    REQUIRE(cublasSetStream(cublas_, stream) == CUBLAS_STATUS_SUCCESS);
    REQUIRE(cublasSetWorkspace(cublas_, workspace_.data(), workspace_.bytes()) ==
            CUBLAS_STATUS_SUCCESS);
    run();
    REQUIRE_CUDA(cudaDeviceSynchronize());
  }

  Gemm(const Gemm&) = delete;
  Gemm& operator=(const Gemm&) = delete;
  ~Gemm() { cublasDestroy(cublas_); }

  void run() const {
    const float one = 1, zero = 0;
    in_op("gemm", [&] {
      REQUIRE(cublasSgemm(cublas_, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, ones_.data(),
                          size, ones_.data(), size, &zero, square.data(),
                          size) == CUBLAS_STATUS_SUCCESS);
    });
  }

  const Stream stream;
  const DeviceArray<float> square{size * size};

 private:
  const DeviceArray<float> ones_{std::vector<float>(size * size, 1)};
  const DeviceArray<char> workspace_{std::size_t{32} << 20U};
  cublasHandle_t cublas_ = nullptr;
};

/// How many kernels one GEMM takes is up to cuBLAS, but each of them runs at every call.
void expect_gemms(const Profile& profile, Count calls) {
  INFO(report_of(profile));
  Count launches = 0, total_ns = 0;
  bool has_matmul = false;
  for (const auto& kernel : profile.kernels) {
    CHECK(kernel.calls % calls == 0);
    CHECK(split_under(kernel, "gemm[]").calls == kernel.calls);
    launches += kernel.calls;
    total_ns += kernel.total_ns.value();
    has_matmul = has_matmul || kernel.op_type == autokernel::OpType::matmul;
  }
  CHECK(has_matmul);
  CHECK(op_of(profile, "gemm[]").gpu_ns.value() == total_ns);
  expect_ledger(profile, launches);
}

TEST_CASE_ON_GPU("cuBLAS's kernels are timed, typed and credited to their op") {
  const Gemm gemm;
  const Profile profile = profile_of([&] {
    for (int call = 0; call < 7; ++call) gemm.run();
  });
  expect_gemms(profile, 7);
  CHECK(gemm.square.at(0) == doctest::Approx(Gemm::size));
}

TEST_CASE_ON_GPU("cuBLAS's kernels are credited to their op in a graph") {
  const Gemm gemm;
  expect_gemms(profile_of([&] { Graph(gemm.stream, [&] { gemm.run(); }).replay(7); }), 7);
}

}  // namespace
}  // namespace gpu_test
