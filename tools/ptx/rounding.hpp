// Makes a twin round as its original does.
//
// ptxas may fuse a multiplication with an addition, which rounds once in place of twice. The probes
// can change that choice, so the twin states the one that was made for the original.
#pragma once

#include <ptx/machine_code.hpp>
#include <ptx/module.hpp>

#include <cstddef>
#include <map>
#include <string>

namespace ptx {

struct Rounding {
  std::string declarations;                       ///< for the start of the function
  std::map<std::size_t, std::string> statements;  ///< in place of those at these positions
};

/// Throws Unsupported if the original's choice cannot be told.
Rounding rounding_of(const Function& function, const CodeOfLine& code_of);

}  // namespace ptx
