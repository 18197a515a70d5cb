// Keeps out the CUDA Toolkit's headers, whose place the emulator takes.
#pragma once

#if defined(__VECTOR_TYPES_H__) || defined(__DRIVER_TYPES_H__)
#error \
    "A CUDA Toolkit header came before autokernel's emulator, which takes its place: include <autokernel/emulate.hpp> first"
#endif

// With these, the Toolkit's own headers are empty where they are on the include path.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __VECTOR_TYPES_H__
