// first.cu for a host compiler, which runs its kernel on the CPU.
#include <autokernel/emulate.hpp>

#include "first.cu"
