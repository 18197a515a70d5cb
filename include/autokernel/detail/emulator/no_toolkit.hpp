// Disables the CUDA Toolkit's headers, which the emulator replaces.
#pragma once

#if defined(__VECTOR_TYPES_H__) || defined(__DRIVER_TYPES_H__)
#error \
    "A CUDA Toolkit header came before autokernel's emulator, which replaces it: include <autokernel/emulate.hpp> first"
#endif

// These are the Toolkit's include guards, so its headers are empty if they are included later.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __VECTOR_TYPES_H__
