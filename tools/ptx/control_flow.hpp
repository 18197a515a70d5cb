// Finds a function's basic blocks and loops.
#pragma once

#include <ptx/module.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ptx {

inline constexpr std::size_t no_block = SIZE_MAX;

/// Statements are positions in `Function::body`. The braces of inline assembly or of a call lie
/// within one block, whatever branches they hold.
struct Block {
  std::size_t begin = 0;  ///< after the label that starts it
  std::size_t end = 0;
  std::size_t last = 0;                      ///< its last instruction; `end` if it has none
  std::vector<std::size_t> successors = {};  ///< a branch's target comes first
  std::size_t dominator = no_block;  ///< the nearest other block that is on every path to it
  /// The instructions from its start to the function's end, if each branch is taken half the time.
  double remaining = 0;
  bool is_loop_header = false;
  bool branches_back = false;  ///< its last instruction starts a loop's next trip
  bool falls_back = false;     ///< it does so by running into the next block
};

/// In the order of the text. Throws Unsupported if a branch has no target.
std::vector<Block> blocks_of(const Function& function);

}  // namespace ptx
