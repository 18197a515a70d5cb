// What ptxas made of each line of a kernel's PTX.
#pragma once

#include <cstdint>
#include <functional>

namespace ptx {

struct MachineCode {
  bool exists = false;     ///< if not, the line was dropped or became part of another's instruction
  bool has_sum = false;    ///< FADD or DADD
  bool has_fused = false;  ///< FFMA or DFMA
  bool is_source_guessed = false;  ///< no line under its `.loc` has machine code
};

/// Takes a line's number, from 1.
using CodeOfLine = std::function<MachineCode(std::uint32_t line)>;

}  // namespace ptx
