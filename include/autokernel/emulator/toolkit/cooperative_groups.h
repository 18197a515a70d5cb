// Replaces the Toolkit's header when this folder is on the include path. The thread block is the
// only group that it supports.
#pragma once

#include <autokernel/detail/emulator/language.hpp>

namespace cooperative_groups {
inline namespace emulated {

struct thread_block {
  static void sync(AK_DETAIL_WHERE) { __syncthreads(where); }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
};

inline thread_block this_thread_block() { return {}; }
inline void sync(const thread_block& /*block*/, AK_DETAIL_WHERE) { __syncthreads(where); }

template <bool HasGridSync = false>
auto this_grid() {
  static_assert(HasGridSync, "autokernel's emulator has no grid-wide sync: split the kernel there");
}

}  // namespace emulated
}  // namespace cooperative_groups
