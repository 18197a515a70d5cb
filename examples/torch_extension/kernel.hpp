// Declares the kernel's launcher, for files that a host compiler builds.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

/// Writes `in`, each row times its `scale`, to rows of `out` that are `out_stride` apart.
void launch_scale_rows(const float* in, const float* scale, float* out, std::int64_t rows,
                       std::int64_t cols, std::int64_t out_stride, cudaStream_t stream);
