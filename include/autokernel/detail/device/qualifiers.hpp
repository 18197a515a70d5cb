// Function qualifiers for code that both nvcc and a plain host compiler read.
#pragma once

#ifdef __CUDACC__
#define AK_DETAIL_ANYWHERE __host__ __device__ __forceinline__
#else
#define AK_DETAIL_ANYWHERE inline
#endif
