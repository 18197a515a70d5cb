// The same program for a host compiler, which runs its kernels on the CPU.
#include <autokernel/emulate.hpp>

#include "main.cu"
