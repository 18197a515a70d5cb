// Rewrites a kernel's PTX into a twin: a kernel that computes the same, and counts what it does.
#pragma once

#include <ptx/accesses.hpp>
#include <ptx/instructions.hpp>
#include <ptx/module.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptx {

/// Each probe has the position of its first word in a row of the table. See probes.hpp.
struct BlockProbe {
  std::size_t word = 0;
  std::vector<Instruction> instructions;
};

struct LineProbe {
  std::size_t word = 0;
  std::uint32_t line = 0;  ///< of the PTX
};

struct BranchProbe : LineProbe {
  std::size_t on_block = 0;  ///< where the lanes that are on go, in `Twin::dominators`
};

struct AccessProbe : LineProbe {
  std::size_t block = 0;  ///< in `Twin::dominators`
  Direction direction = Direction::load;
  Space space = Space::global;
  std::uint32_t bytes = 0;
  std::uint32_t elements = 0;
  bool is_indirect = false;  ///< its address follows from a value that was read from memory
};

struct Twin {
  std::string text;  ///< a module, whose kernel has the original's name
  std::size_t row_words = 0;
  bool may_wait = false;  ///< for other blocks, which then all have to be on the GPU at once
  std::vector<BlockProbe> blocks;
  std::vector<std::size_t> dominators;  ///< as `Block::dominator`, for the blocks of all functions
  std::vector<BranchProbe> branches;
  std::vector<AccessProbe> accesses;
  std::vector<LineProbe> loops;
};

struct TwinRequest {
  std::string_view kernel;
  std::uint32_t max_threads = 1024;  ///< of the original's blocks, which the twin must allow too
  CodeOfLine code_of;
  /// The address of one of the original's variables in global or constant memory.
  std::function<std::optional<std::uint64_t>(const std::string& name)> address_of;
};

/// Throws Unsupported if the twin might not do what the original does.
Twin twin_of(const Module& module, const TwinRequest& request);

}  // namespace ptx
