#include <ptx/statements.hpp>

#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/source/files.hpp>

#include <algorithm>

namespace ptx {

std::string Statements::at(const std::string& path, std::uint32_t line) {
  namespace source = autokernel::detail::source;
  constexpr std::size_t max_lines = 6;
  constexpr std::size_t max_bytes = 1000;
  const auto [file, is_new] = files_.try_emplace(path);
  std::vector<std::string>& lines = file->second;
  const std::string text = is_new ? source::read_text(path, source::max_file_bytes) : "";
  for (std::string_view rest = text; !rest.empty();)
    lines.emplace_back(autokernel::detail::names::take_until(rest, '\n'));
  if (line == 0 || line > lines.size()) return {};

  const std::size_t indentation = lines[line - 1].find_first_not_of(" \t");
  std::string code;
  int open = 0;
  for (std::size_t at = line - 1; at < std::min(lines.size(), line - 1 + max_lines); ++at) {
    const std::string& next = lines[at];
    code += next.substr(std::min({indentation, next.find_first_not_of(" \t"), next.size()}));
    for (const char c : next)
      open += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
    if (open <= 0) break;
    code += '\n';
  }
  if (code.size() > max_bytes) return {};  // generated text, which would fill the report
  return code.substr(0, code.find_last_not_of(" \t\n") + 1);
}

}  // namespace ptx
