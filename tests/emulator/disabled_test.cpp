// Emulated kernels under AUTOKERNEL_DISABLE, in a program whose other files count.
// lint flags: -DAUTOKERNEL_EMULATE
#define AUTOKERNEL_DISABLE
#include "emulator/harness.hpp"

namespace {

__global__ void fill_some(int* out, unsigned n) {
  AK_KERNEL(n);
  if (AK_EXIT_IF(threadIdx.x >= n)) return;
  __syncthreads();
  AK_STORE(out + threadIdx.x, 7, threadIdx.x != 0);
}

TEST_CASE("a disabled kernel runs, counts nothing, and may still leave before a barrier") {
  const autokernel::Profile profile =
      profile_of([] { CHECK(output_of(fill_some, {1, 4}, 4, 3) == std::vector<int>{0, 7, 7, 0}); });
  CHECK(profile.sites.empty());
  CHECK(profile.warnings.empty());
}

}  // namespace
