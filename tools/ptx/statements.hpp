// Quotes the statement at a line of a Python or C++ file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ptx {

/// Reads each file once. Not thread-safe.
class Statements {
 public:
  /// The line without its indentation, and the next few while a bracket is open. Empty if the file
  /// or the line does not exist.
  std::string at(const std::string& path, std::uint32_t line);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

/// Whether the statement has a whole call of Triton's `store` or of an atomic, with no mask.
bool is_unmasked_store(std::string_view code);

}  // namespace ptx
