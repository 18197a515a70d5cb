// Failure: the exception that ends the command with a message.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace command {

/// Bad input or usage. `main` prints "autokernel: " and the text, and exits with 2.
class Failure : public std::runtime_error {
 public:
  /// A single argument is the message itself, and is never taken as a format.
  using std::runtime_error::runtime_error;

  template <class First, class... Rest>
  Failure(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : std::runtime_error(
            fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

}  // namespace command
