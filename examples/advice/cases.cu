// Six common mistakes with their fixes, and three well-tuned kernels. See docs/tutorial.md.
#include "loops.cuh"
#include "softmax.cuh"
#include "streams.cuh"
#include "transpose.cuh"
