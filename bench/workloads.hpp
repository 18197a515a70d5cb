// The benchmark's kernels as things to launch, once with the macros counting and once without.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

/// Three arrays of `buffer_floats` in device memory.
struct Buffers {
  float* a;
  float* b;
  float* c;
};
constexpr int buffer_floats = 1 << 26;

struct Workload {
  const char* name;
  bool is_large;  ///< one of the four that the geometric mean covers
  int registers;
  std::function<void()> launch;
  /// What one launch must count at the kernel's first site.
  std::uint64_t total;
  std::uint64_t live;
};

namespace plain {
std::vector<Workload> workloads(const Buffers& buffers);
}

namespace annotated {
std::vector<Workload> workloads(const Buffers& buffers);
}
