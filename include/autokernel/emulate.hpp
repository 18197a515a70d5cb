// profile.hpp, and under a host compiler as much of CUDA as it takes to run annotated kernels on
// the CPU. See docs/emulator.md.
#pragma once

#include <autokernel/profile.hpp>

#ifndef __CUDACC__
#include <autokernel/detail/emulator/language.hpp>
#endif
