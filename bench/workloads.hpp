// The benchmark's launches, built once with the macros counting and once without.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

/// Device memory. The first three have `buffer_floats`; the others index `a` as a CSR matrix.
struct Buffers {
  float* a;
  float* b;
  float* c;
  int* starts;
  int* columns;
};
constexpr int buffer_floats = 1 << 26;
constexpr int sparse_rows = 500'001;

/// From 0 to 199 entries, in no order.
inline int sparse_row_length(int row) {
  return static_cast<int>((static_cast<unsigned>(row) * 2654435761U >> 12U) % 200);
}

/// The SM resources that a kernel uses.
struct Resources {
  int registers;
  int local_bytes;
  int warps;  ///< that fit at once
};

struct Workload {
  const char* name;
  Resources resources;
  std::function<void()> launch;
  /// What one launch must count at the first site in the source.
  std::uint64_t total;
  std::uint64_t live;
  std::uint64_t trips;  ///< of the first loop, if any
  bool has_helpers = false;
};

namespace plain {
std::vector<Workload> workloads(const Buffers& buffers);
}

namespace annotated {
std::vector<Workload> workloads(const Buffers& buffers);
}
