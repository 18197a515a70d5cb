// Converts an NVTX range's message to an op name.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace common {

/// Appends the shapes in a list such as "[[2, 3], [], [4]]" as "[(2,3),(4)]". Inputs that are not
/// tensors have no sizes, and are skipped.
inline void append_sizes(std::string& name, std::string_view list) {
  std::string shapes;
  std::string shape;
  int depth = 0;
  for (const char byte : list) {
    if (byte == '[') {
      ++depth;
      shape.clear();
    } else if (byte == ']') {
      if (!shape.empty()) shapes += fmt::format("{}({})", shapes.empty() ? "" : ",", shape);
      shape.clear();
      if (--depth <= 0) break;
    } else if (byte != ' ' && depth > 1) {
      shape += byte;
    }
  }
  name += fmt::format("[{}]", shapes);
}

/// PyTorch's emit_nvtx writes "aten::mm, seq = 7, op_id = 41, sizes = [[2, 3], [3, 4]], ...", whose
/// numbers would make each call an op of its own. That becomes "aten::mm[(2,3),(3,4)]". XLA's
/// "Thunk:#name=jit(f)/add,hlo_op=add.1#" becomes its first value. Any other message stays as it
/// is.
inline void name_range(std::string& name, std::string_view message) {
  if (message.rfind("Thunk:#", 0) == 0 || message.rfind("XlaModule:#", 0) == 0) {
    message.remove_prefix(message.find('=') + 1);
    message = message.substr(
        0, std::min({message.find(",hlo_op="), message.find(",program_id="), message.rfind('#')}));
  }
  constexpr std::string_view sizes = ", sizes = ";
  std::size_t end = message.size();
  if (message.find('=') != std::string_view::npos) {
    end = std::min(
        {end, message.find(", seq = "), message.find(", op_id = "), message.find(", sizes = [")});
  }
  name.assign(end != 0 ? message.substr(0, end) : "(unnamed)");
  if (const std::size_t at = message.find(sizes, end); at != std::string_view::npos)
    append_sizes(name, message.substr(at + sizes.size()));
}

}  // namespace common
