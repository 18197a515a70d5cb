// Reads lines of Python files: the user's own, and those that Inductor generated.
#pragma once

#include <autokernel/detail/names/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace pytorch {

/// Calls `visit(text)` for the file's first `count` lines. Returns whether it has that many.
template <class Visit>
bool for_each_line(const std::string& path, std::uint32_t count, const Visit& visit) {
  // Not a stream, which would start the locales of our private C++ library inside a CUDA call.
  std::FILE* file = path.rfind('<', 0) != 0 ? std::fopen(path.c_str(), "re") : nullptr;
  if (file == nullptr) return false;
  char* text = nullptr;
  std::size_t capacity = 0;
  for (ssize_t size = 0; count != 0 && (size = getline(&text, &capacity, file)) >= 0; --count)
    visit(autokernel::detail::names::trim({text, static_cast<std::size_t>(size)}));
  std::free(text);
  static_cast<void>(std::fclose(file));
  return count == 0;
}

/// Empty if the file or the line does not exist.
inline std::string source_line(const std::string& path, std::uint32_t line) {
  constexpr std::size_t max_bytes = 200;
  std::string code;
  const auto keep = [&](std::string_view text) {
    std::size_t size = std::min(text.size(), max_bytes);
    while (size != 0 && size < text.size() &&
           autokernel::detail::names::is_continuation(text[size]))
      --size;
    code = text.substr(0, size);
  };
  return for_each_line(path, line, keep) ? code : "";
}

/// Inductor names its files by a hash: a "c", and 51 letters and digits.
inline bool is_generated_file(std::string_view path) {
  namespace names = autokernel::detail::names;
  std::string_view name = path.substr(path.rfind('/') + 1);
  return names::consume(name, "c") && names::take_while(name, names::is_alnum).size() == 51 &&
         name == ".py";
}

/// "fused(aten.add, aten.relu)" for a line of generated code that launches a kernel. The ops are in
/// a comment above it. Empty if there is none since the launch before.
inline std::string fused_ops(const std::string& path, std::uint32_t line) {
  constexpr std::string_view lead = "Original ATen: [";
  std::string ops;
  bool is_used = false;
  const auto follow = [&](std::string_view text) {
    if (is_used) ops.clear();
    is_used = text.find(".run(") != std::string_view::npos || text.rfind("def ", 0) == 0 ||
              text.rfind("extern_kernels.", 0) == 0;
    if (const std::size_t at = text.find(lead); at != std::string_view::npos) {
      text.remove_prefix(at + lead.size());
      ops = text.substr(0, text.find(']'));
    }
  };
  return for_each_line(path, line, follow) && !ops.empty() ? fmt::format("fused({})", ops) : "";
}

}  // namespace pytorch
