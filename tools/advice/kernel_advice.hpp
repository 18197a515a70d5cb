// The advice on kernels that only the command gives.
#pragma once

#include <advice/rows.hpp>

namespace advice {

/// Runs the rules that need a twin's counts, checks the findings against any samples of stalls, and
/// words them for Triton where the kernel is in Python.
void find_in_kernels(ProgramContext& context);

}  // namespace advice
