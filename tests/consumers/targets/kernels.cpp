// Launches a kernel from a static initialiser and again when called, with no session of its own.
// lint flags: -DAUTOKERNEL_EMULATE
#include <autokernel/profile.hpp>

namespace {

__global__ void first_lanes(unsigned live) {
  AK_KERNEL();
  AK_MASK(threadIdx.x < live);
}

bool run(unsigned live) noexcept {
  autokernel::launch(first_lanes, {1, 32}, live);
  return autokernel::classify("softmax_kernel") == autokernel::OpType::softmax;
}

const bool ran_before_main = run(20);

}  // namespace

bool run_kernels() { return ran_before_main && run(30); }  // NOLINT(misc-use-internal-linkage)
