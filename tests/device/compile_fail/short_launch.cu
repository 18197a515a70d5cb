// A launch with too few arguments, which must not compile.
#include <autokernel/device.hpp>

__global__ void kernel(float*, int) {}

void run(float* data) { autokernel::launch(kernel, {1, 32}, data); }
