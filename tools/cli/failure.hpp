// How any part of the command gives up.
#pragma once

#include <stdexcept>

namespace command {

/// Bad input or usage. `main` prints "autokernel: " and the text, and exits with 2.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace command
