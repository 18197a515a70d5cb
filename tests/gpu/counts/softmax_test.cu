// A padded softmax at full size: its counts, its report and its output.
#include <autokernel/device.hpp>

#include "gpu/harness.hpp"
#include "gpu/resources.hpp"

#include <cmath>
#include <cstring>
#include <vector>

namespace gpu_test {
namespace {

/// A warp per row, which it treats as 1,024 wide.
__global__ void softmax_rows(const float* in, float* out, int cols) {
  AK_KERNEL(cols);
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  in += row * cols;
  out += row * cols;

  float values[32];
  float total = 0;
  AK_FOR(int c = threadIdx.x; c < 1024; c += 32) {
    values[c / 32] = expf(AK_LOAD(in + c, c < cols, -INFINITY));
    total += values[c / 32];
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    total += __shfl_xor_sync(~0U, total, distance);
  }
  for (int c = threadIdx.x; c < 1024; c += 32) AK_STORE(out + c, values[c / 32] / total, c < cols);
}

constexpr int cols = 576;

void softmax(const DeviceArray<float>& in, const DeviceArray<float>& out, int rows) {
  softmax_rows<<<rows / 4, dim3(32, 4)>>>(in.data(), out.data(), cols);
}

TEST_CASE_ON_GPU("a softmax over 65,536 rows of 576 in 1,024 lanes wastes 43.8% of them") {
  constexpr int rows = 65536;
  const DeviceArray<float> in(rows * cols), out(rows * cols);
  const Profile profile = profile_of([&] { softmax(in, out, rows); });

  for (const char* macro : {"AK_LOAD(in + c, c < cols, -INFINITY)",
                            "AK_STORE(out + c, values[c / 32] / total, c < cols)"}) {
    CHECK(expect_site(profile, macro, 67'108'864, 29'360'128).bytes == in.bytes());
  }
  expect_loop(profile, "AK_FOR(int c = threadIdx.x; c < 1024; c += 32)",
              {2'097'152, 67'108'864, 32, 32});
  expect_ledger(profile, 1);
  CHECK(kernel_of(profile, "softmax_rows").op_type == autokernel::OpType::softmax);
  CHECK(out.at(0) * cols == doctest::Approx(1));
  CHECK(out.at(rows * cols - 1) * cols == doctest::Approx(1));

  const std::string report = report_of(profile);
  INFO(report);
  CHECK(profile.warnings.empty());
  CHECK(contains(report, "Total elements: 67,108,864"));
  CHECK(contains(report, "False elements: 29,360,128 (43.8%)"));
  CHECK(contains(report, "values[c / 32] = expf(AK_LOAD(in + c, c < cols, -INFINITY));"));
}

TEST_CASE_ON_GPU("outputs are bit-identical with and without a session") {
  constexpr int rows = 512;
  std::vector<float> values(rows * cols);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 5 * std::sin(static_cast<float>(i));
  const DeviceArray<float> in(values), alone(values.size()), profiled(values.size());

  softmax(in, alone, rows);
  profile_of([&] { softmax(in, profiled, rows); });

  CHECK(alone.at(0) > 0);
  CHECK(std::memcmp(alone.read().data(), profiled.read().data(), alone.bytes()) == 0);
}

}  // namespace
}  // namespace gpu_test
