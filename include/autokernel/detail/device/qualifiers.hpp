// Function qualifiers for code that both nvcc and a plain host compiler compile.
#pragma once

#ifdef __CUDACC__
#define AK_DETAIL_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define AK_DETAIL_HOST_DEVICE inline
#endif
