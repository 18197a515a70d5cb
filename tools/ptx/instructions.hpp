// What a function's instructions do, apart from their accesses and their control flow.
#pragma once

#include <ptx/module.hpp>

#include <cstdint>
#include <set>
#include <string_view>

namespace ptx {

/// One instruction that has machine code.
struct Instruction {
  std::uint32_t line = 0;    ///< of the PTX
  std::uint32_t length = 1;  ///< more for a division or a root, which becomes a sequence
  bool is_fp64 = false;
  bool is_conversion = false;  ///< between fp64 and a narrower real number
  bool is_special = false;     ///< these two are as in CountedLine
  bool is_matrix = false;
};

Instruction instruction_of(const Statement& statement);

/// Whether the function can see what other blocks write while it runs.
bool can_poll(const Function& function);

/// The registers whose values depend on what the function has read from memory.
std::set<std::string_view> loaded_registers(const Function& function);

}  // namespace ptx
