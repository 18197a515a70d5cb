// A small annotated program that checks its own profile. It exits with 77 if it finds no GPU.
#ifdef SINGLE_HEADER
#include "autokernel.hpp"
#else
#include <autokernel/profile.hpp>
#endif

#include <cstdio>
#include <string>
#include <vector>

namespace {

__device__ float twice(const float* row, unsigned c, unsigned cols) {
  AK_SCOPE();
  return 2 * AK_LOAD(row + c, c < cols);
}

__global__ void double_rows(float* x, unsigned rows, unsigned cols) {
  AK_KERNEL(cols);
  if (AK_EXIT_IF(blockIdx.x >= rows)) return;
  float* row = x + blockIdx.x * cols;
  AK_FOR(unsigned c = threadIdx.x; c < cols + 8; c += 32) {
    const float value = twice(row, c, cols);
    AK_STORE(row + c, value, c < cols);
  }
}

constexpr unsigned blocks = 8, rows = 5, cols = 100;

struct Doubler {
  static constexpr auto signature = "(x)";
  static void forward(float* x) {
    const autokernel::ScopedOpRange<Doubler> range(autokernel::tensor(x, {rows, cols}));
    autokernel::launch(double_rows, {blocks, 32}, x, rows, cols);
  }
};

bool holds(bool condition, const char* what) {
  if (!condition) std::printf("Wrong: %s\n", what);
  return condition;
}
#define HOLDS(condition) holds(condition, #condition)

bool is_right(const autokernel::Profile& profile) {
  if (!HOLDS(profile.sites.size() == 3 && profile.loops.size() == 1)) return false;
  bool right = HOLDS(profile.ops.at(0).name == "Doubler(x)[(5,100)fp32]");
  for (const autokernel::Site& site : profile.sites) {
    const bool is_guard = site.kind == autokernel::SiteKind::mask;
    right &= HOLDS(site.total == (is_guard ? blocks * 32 : rows * (cols + 8)));
    right &= HOLDS(site.false_count == (is_guard ? (blocks - rows) * 32 : rows * 8));
    right &= HOLDS(site.exact);
    if (is_guard) right &= HOLDS(site.code == "if (AK_EXIT_IF(blockIdx.x >= rows))");
  }
  const autokernel::Loop& loop = profile.loops[0];
  right &= HOLDS(loop.entries == rows * 32 && loop.trips == rows * (cols + 8));
  right &= HOLDS(loop.min_trips == 3 && loop.max_trips == 4);
  return right;
}

}  // namespace

int main() {
  std::vector<float> values(rows * cols, 1.5f);
  const std::size_t bytes = values.size() * sizeof(float);
  float* x = nullptr;
  if (cudaMalloc(&x, bytes) != cudaSuccess) return 77;
  cudaMemcpy(x, values.data(), bytes, cudaMemcpyHostToDevice);

  autokernel::Session session;
  Doubler::forward(x);
  const autokernel::Profile profile = session.stop();

  cudaMemcpy(values.data(), x, bytes, cudaMemcpyDeviceToHost);
  cudaFree(x);
  std::string report;
  autokernel::print_report(profile, {&report});
  if (HOLDS(values == std::vector<float>(rows * cols, 3.0f)) && is_right(profile) &&
      HOLDS(report.find("False elements: 96 (37.5%)") != std::string::npos)) {
    std::printf("The counts are right. Source: %s\n", profile.source.c_str());
    return 0;
  }
  std::fputs(report.c_str(), stdout);
  return 1;
}
