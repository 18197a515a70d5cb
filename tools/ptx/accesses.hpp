// Recognizes the instructions that access memory.
#pragma once

#include <ptx/machine_code.hpp>
#include <ptx/module.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

namespace ptx {

enum class Space : std::uint8_t { global, shared, local, generic };
enum class Direction : std::uint8_t { load, store, atomic };

struct Access {
  Direction direction = Direction::load;
  Space space = Space::global;
  std::uint32_t bytes = 0;     ///< of a lane: a power of two
  std::uint32_t elements = 1;  ///< the values that those bytes are
  std::string_view base;       ///< a register, a variable or a number
  std::int64_t offset = 0;
  std::string_view size = {};  ///< for cp.async: an operand that is 0 or true where it is masked
  std::uint32_t lanes = 32;    ///< only this many give an address, as in ldmatrix.x1
  bool is_matrix = false;
};

/// The accesses among the statements from `begin` to `end`, by their positions. Neighbouring
/// accesses to shared memory that ptxas has merged become one, at the first of them.
std::map<std::size_t, Access> accesses_in(const Function& function, std::size_t begin,
                                          std::size_t end, const CodeOfLine& code_of);

}  // namespace ptx
