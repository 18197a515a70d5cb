// Reads back a file that a test wrote.
#pragma once

#include "support/scratch.hpp"
#include "support/stderr.hpp"

#include <fstream>
#include <iterator>
#include <string>

namespace sample {

inline std::string contents(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace sample
